"""Parses the versions that configurations have of one function, and merges them.

Versions share most statements with the first. Those are not parsed again: each becomes a lone `;`,
which the merge must then find at the place of its statement.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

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
    """Returns None if some version has a shared statement inside another construct than the first has."""
    first = function_in(versions[0])
    model, merger = _Model(versions[0], first), Merger(first, sources)
    for version in versions[1:]:
        shorter, omitted = model.without_shared(version)
        if not merger.add(function_in(shorter), omitted):
            return None
    return merger.finish()


class _Model:
    """The first version's statements, for finding them again in the other versions."""

    def __init__(self, stream: Stream, function: tree.FunctionDefinition) -> None:
        self._stream = stream
        self._statements: dict[Token, tuple[Node, slice]] = {}
        """By the first terminal."""
        indices = dict(zip(stream.tokens, count()))
        indices.update({lead: indices[token] for token, lead in stream.leads.items() if token in indices})
        for node in _in_blocks(function.body):
            start, last = indices.get(node.first), indices.get(node.last)
            if start is not None and last is not None and last + 1 - start >= _SHORTEST:
                self._statements[stream.tokens[start]] = node, slice(start, last + 1)

    def without_shared(self, version: Stream) -> tuple[Stream, dict[Token, Node]]:
        """Returns the version with `;` for each shared statement, and the statement that each stands for."""
        model, (kinds, tokens, leads) = self._stream, version
        led_apart = {token for token, _ in _places(leads) ^ _places(model.leads)}
        shorter, omitted = Stream([], [], leads), {}
        index = done = 0
        while index < len(tokens):
            if tokens[index] in self._statements:
                node, span = self._statements[tokens[index]]
                end = index + span.stop - span.start
                is_same = tokens[index:end] == model.tokens[span] and kinds[index:end] == model.kinds[span]
                is_whole = kinds[end : end + 1] != ["else"]
                if is_same and is_whole and (not led_apart or led_apart.isdisjoint(model.tokens[span])):
                    shorter.kinds.extend([*kinds[done:index], ";"])
                    shorter.tokens.extend(tokens[done : index + 1])
                    omitted[tokens[index]] = node
                    index = done = end
                    continue
            index += 1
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
