"""Gives the carry flag a variable, where it passes between `asm` statements.

A function whose chains are all its own declares one. NVIDIA's compiler inlines helpers, so programs also
wrap each link in a function. Then the kernel declares the flag, and every helper with a link is given it.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from clport.catalog import space_marks
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.edits import Mark, Tier
from clport.compiler.lower.launch.helpers import is_prototype
from clport.compiler.lower.ptx.errors import PtxError
from clport.compiler.lower.ptx.operands import Expressions
from clport.compiler.lower.ptx.statements import Statement, statements_in
from clport.compiler.sema.unit import Function, Unit, call_openings, reachable
from clport.syntax.outline import Item
from clport.syntax.tree import Node

_SETS = re.compile(r"\.cc\b")
_TAKES = re.compile(r"\b(add|sub|mad)c\.")


class Link(NamedTuple):
    """A ported statement that uses the flag."""

    statement: Statement
    expressions: Expressions
    takes: bool
    """Whether it may read the flag before it sets it."""
    always_sets: bool

    @property
    def nodes(self) -> list[Node]:
        return self.expressions.nodes_for(self.statement)


class Carries:
    def __init__(self, unit: Unit, links: Mapping[Function, Sequence[Link]]) -> None:
        self._unit, self._links = unit, links
        self._setting = {each.name for each in unit.functions if any(map(_sets_carry, each.reach))}
        self.holders = {each for each in links if any(link.takes for link in links[each])}
        """The functions that have the flag throughout."""
        self._sharers: set[str] = set()
        """The helpers that are given it."""
        self._crossed: set[Function] = set()
        """The functions that a chain may pass through."""
        if any(self._is_open(each, links[each]) for each in self.holders):
            self._share({each for each in links if links[each]})
            self._crossed.update(reachable(self.holders))

    def _is_open(self, function: Function, links: Sequence[Link]) -> bool:
        """Whether it may take a carry from a caller or a callee."""
        body = links[0].expressions.body
        flow, setters = flow_of(body), [node for link in links if link.always_sets for node in link.nodes]
        calls = [call for call, callee in body.calls.items() if callee.name in self._setting]
        if function.is_kernel and not calls:
            return False

        def is_settled(taker: Node) -> bool:
            leading = list(filter(flow.reaching([taker]), calls)) if calls else []
            earlier = (each for each in setters if each is not taker and flow.dominates(each, taker))
            return any(all(flow.dominates(call, setter) for call in leading) for setter in earlier)

        return not all(link.nodes and all(map(is_settled, link.nodes)) for link in links if link.takes)

    def _share(self, fresh: set[Function]) -> None:
        """Functions of one name change together, since a call does not say which overload it means."""
        functions = {*self._unit.functions, *self._unit.unavailable}
        while fresh:
            self.holders |= fresh
            self._sharers.update(each.name for each in fresh if not each.is_kernel)
            fresh = {
                function
                for function in functions - self.holders
                if any(each.name in self._sharers for each in (function, *function.callees))
            }

    def declares(self, function: Function) -> bool:
        return function in self.holders and function.name not in self._sharers

    def marks(self) -> Iterator[Mark]:
        """Yields the helpers' parameter, and the argument of each call."""
        unreached = (item for function in self._unit.unavailable for item in function.items)
        for item in (*self._unit.distinct_items, *unreached) if self._sharers else ():
            for _, opening in call_openings(item, self._sharers):
                if (item.body or opening == item.parameters) and not self._unit.calls_builtin(item, opening):
                    yield self._mark(item, opening)

    def _mark(self, item: Item, opening: int) -> Mark:
        is_call = 0 < item.body < opening and not is_prototype(self._unit, item, opening)
        parenthesis, following = item.tokens[opening : opening + 2]
        if following.text == ")":
            sole = space_marks.SOLE_CARRY_ARG if is_call else space_marks.NEW_CARRY_PARAM
            return Mark(parenthesis, after=sole.macro)
        if item.texts[opening + 1 : opening + 3] == ["void", ")"]:
            return Mark(following, replacement=space_marks.SOLE_CARRY_PARAM.macro)
        first = space_marks.CARRY_ARG if is_call else space_marks.CARRY_PARAM
        return Mark(parenthesis, after=f"{first.macro} ", tier=Tier.CONTEXT)

    def faults(
        self, function: Function, translated: Container[tuple[int, int]]
    ) -> Iterator[tuple[Statement, PtxError]]:
        """`translated` has the places of all its statements that become C."""
        kernels = {each.name for each in function.callees if each.is_kernel} & self._setting
        for taker in (link.statement for link in self._links[function] if link.takes):
            item = taker.item
            setters = [each.end for each in statements_in(item) if _SETS.search(each.text)]
            setters += (at for _, at in call_openings(item, self._setting - kernels) if at > item.body)
            last = max((at for at in setters if at < taker.end), default=0)
            if names := [name for name, at in call_openings(item, kernels) if last < at < taker.end]:
                message = f"this PTX takes a carry that the kernel `{names[0]}` may have set"
                yield taker, PtxError(message, "move that kernel's code into a helper")
            elif function.is_kernel and not last:
                message = f"this PTX takes a carry that `{function.name}` has not set"
                yield taker, PtxError(message, "start the chain with `add.cc` or `sub.cc`")
        is_taken = function in self.holders or function in self._crossed
        is_set = bool(self._links[function]) or function in self._crossed
        for item in function.items:
            for statement in (each for each in statements_in(item) if each.keyword.place not in translated):
                sets, takes = _SETS.search(statement.text), _TAKES.search(statement.text)
                takes_first = takes and not (sets and sets.start() < takes.start())
                if (sets and is_taken) or (takes_first and is_set):
                    yield (
                        statement,
                        PtxError("this PTX stays as it is, and shares its carry with PTX that is ported"),
                    )


def _sets_carry(function: Function) -> bool:
    return any(_SETS.search(each.text) for item in function.items for each in statements_in(item))
