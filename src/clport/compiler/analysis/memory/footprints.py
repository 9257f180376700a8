"""What a function and its helpers do to each object, which tells where two accesses could conflict at all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.memory.origins import Origin, Origins, lies_in, points_to
from clport.compiler.analysis.numbering.values import overloads
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer, Space
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node


@dataclass(slots=True)
class Usage:
    is_read: bool = False
    stores: int = 0
    """How many a sub-group may make one after another. Two stands for any more."""

    def add(self, other: Usage) -> None:
        self.is_read |= other.is_read
        self.stores = min(self.stores + other.stores, 2)

    @property
    def may_conflict(self) -> bool:
        return self.stores + self.is_read > 1


Footprint = dict[Origin, Usage]


class Passed(NamedTuple):
    """What a helper does to the objects of its caller."""

    origins: Origins
    usage: Usage


class Footprints:
    def __init__(self, body_of: Callable[[Function], Body | None]) -> None:
        self.body_of = body_of
        self._known: dict[Function, Footprint] = {}

    def of(self, body: Body) -> Footprint:
        if body.function not in self._known:
            footprint = self._known[body.function] = {}
            for node, origins, usage in self._uses(body):
                is_first = any(each not in footprint or not footprint[each].stores for each in origins)
                if usage.stores == 1 and is_first and _repeats(body, node):
                    usage = Usage(usage.is_read, 2)
                for origin in origins:
                    footprint.setdefault(origin, Usage()).add(usage)
        return self._known[body.function]

    def contended(self, body: Body, space: Space) -> set[Origin]:
        """Returns the objects that a work-item may store to and also access in some other way."""
        footprint = {origin: usage for origin, usage in self.of(body).items() if lies_in(origin, space)}
        total = Usage()
        for usage in footprint.values():
            total.add(usage)
        if any(isinstance(origin, Space) for origin in footprint):  # it may be any of the others
            return set(footprint) if total.may_conflict else set()
        return {origin for origin, usage in footprint.items() if usage.may_conflict}

    def passed(self, body: Body, call: tree.Call, function: Function) -> Iterator[Passed]:
        """Yields what a call of a helper does. An unparsed one may do anything through its arguments."""
        if helper := self.body_of(function):
            for origin, usage in self.of(helper).items():
                yield Passed(in_caller(origin, helper, body, call), usage)
        else:
            yield from (Passed(points_to(body).of(each, False), Usage(True, 2)) for each in call.arguments)

    def _uses(self, body: Body) -> Iterator[tuple[Node, Origins, Usage]]:
        for node, access, origins in points_to(body).sites:
            yield node, origins, Usage(access.reads, access.writes)
        for call in body.symbols.calls:
            for function in overloads(body, call):
                yield from ((call, *each) for each in self.passed(body, call, function))


def in_caller(origin: Origin, helper: Body, caller: Body, call: tree.Call) -> Origins:
    """Returns what one of a helper's origins is to its caller. `#if` may give a call other arguments."""
    if not isinstance(origin, Variable) or not origin.is_parameter:
        return frozenset({origin})
    parameters, found = helper.symbols.parameters, points_to(caller)
    if len(parameters) == len(call.arguments):
        return found.of(call.arguments[parameters.index(origin)], isinstance(origin.type, Pointer))
    return frozenset().union(*(found.of(each, False) for each in call.arguments))


def _repeats(body: Body, node: Node) -> bool:
    """Whether lanes may come to `node` in different rounds of a loop, if only to leave it."""
    if "goto" not in body.function.words and not any(
        type(each) is tree.Loop for each in body.ancestors(node)
    ):
        return False  # most kernels store after their loops, and need no graph to tell
    flow = flow_of(body)
    return flow.repeats(node) or any(
        map(flow.innermost.__contains__, flow.controlling([flow.block_of(node)]))
    )
