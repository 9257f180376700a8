"""Parses the versions that configurations have of one function, and merges them.

Versions share most statements with earlier ones. Those are not parsed again: each becomes a lone `;`,
which the merge must then find at the place of its statement.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress, count
from typing import NamedTuple

from clport.base import limits
from clport.base.source import ParseError, Sources
from clport.syntax import tree
from clport.syntax.merge import Merger
from clport.syntax.parser import run
from clport.syntax.terminals import Stream
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

_SHORTEST = 4
"""The fewest terminals in a statement that is worth leaving out."""


def merged(versions: Sequence[Stream], sources: Sources) -> tree.FunctionDefinition:
    if len(versions) > 1:
        with suppress(ParseError):
            if function := _merged_with_omissions(versions, sources):
                return function
    merger = Merger(function_in(versions[0]), sources)
    for version in versions[1:]:
        merger.add(function_in(version), {})
    return merger.finish()


def function_in(stream: Stream) -> tree.FunctionDefinition:
    nodes = run(stream)
    if (
        not nodes
        or not isinstance(nodes[-1], tree.FunctionDefinition)
        or not nodes[-1].declarator.derivations
    ):
        first = stream.tokens[0]
        raise ParseError("this is not a function's head", stream.leads.get(first, first).shown_at)
    return nodes[-1]


def _merged_with_omissions(versions: Sequence[Stream], sources: Sources) -> tree.FunctionDefinition | None:
    """Returns None if some version has a shared statement inside another construct than an earlier has."""
    first, known = function_in(versions[0]), _Statements()
    known.add(versions[0], first)
    merger = Merger(first, sources)
    for version in versions[1:]:
        shorter, omitted = known.without_shared(version)
        function = function_in(shorter)
        if version is not versions[-1]:
            known.add(version, function)
        if not merger.add(function, omitted):
            return None
    return merger.finish()


class _Statement(NamedTuple):
    node: Node
    stream: Stream
    span: slice

    def is_at(self, version: Stream, index: int) -> bool:
        """Whether another version has it, with no `else` to follow."""
        (kinds, tokens, leads), own, span = version, self.stream, self.span
        end = index + span.stop - span.start
        if tokens[end - 1 : end] != [own.tokens[span.stop - 1]] or tokens[index:end] != own.tokens[span]:
            return False
        if kinds[index:end] != own.kinds[span] or kinds[end : end + 1] == ["else"]:
            return False
        led_apart = {token for token, _ in _places(leads) ^ _places(own.leads)}
        return not led_apart or led_apart.isdisjoint(tokens[index:end])


class _Statements:
    """The statements of the versions so far, for finding them again in the others."""

    def __init__(self) -> None:
        self._starting: dict[Token, list[_Statement]] = {}

    def add(self, stream: Stream, function: tree.FunctionDefinition) -> None:
        """`function` is the tree of `stream`, and may lack the statements that are known."""
        indices = dict(zip(stream.tokens, count()))
        indices.update({lead: indices[token] for token, lead in stream.leads.items() if token in indices})
        for node in _in_blocks(function.body):
            start, last = indices.get(node.first), indices.get(node.last)
            is_whole = last is not None and stream.kinds[last] in (";", "}")
            if start is not None and last and is_whole and last + 1 - start >= _SHORTEST:
                known = self._starting.setdefault(stream.tokens[start], [])
                if len(known) < limits.CACHED_READINGS:
                    known.append(_Statement(node, stream, slice(start, last + 1)))

    def without_shared(self, version: Stream) -> tuple[Stream, dict[Token, Node]]:
        """Returns the version with `;` for each shared statement, and the statement that each stands for."""
        kinds, tokens, leads = version
        shorter, omitted = Stream([], [], leads), {}
        done = 0
        for index in compress(count(), map(self._starting.__contains__, tokens)):
            known = self._starting[tokens[index]] if index >= done else ()
            if shared := next((each for each in known if each.is_at(version, index)), None):
                shorter.kinds.extend([*kinds[done:index], ";"])
                shorter.tokens.extend(tokens[done : index + 1])
                omitted[tokens[index]] = shared.node
                done = index + shared.span.stop - shared.span.start
        shorter.kinds.extend(kinds[done:])
        shorter.tokens.extend(tokens[done:])
        return shorter, omitted


def _places(leads: dict[Token, Token]) -> set[tuple[Token, tuple[int, int]]]:
    return {(token, lead.place) for token, lead in leads.items()}


def _in_blocks(statement: Node) -> Iterator[Node]:
    """Yields the statements of each block that a merge goes into."""
    pending = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, tree.Block):
            yield from node.items
        if isinstance(node, (tree.Block, tree.If, tree.Loop, tree.Switch)):
            pending += node.children()
