"""Finds the loads that repeat an earlier access.

A compiler may reuse the earlier value, and then a lane that skips the load has it all the same.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from clport.compiler.analysis.hosts.host_macros import is_macro_call
from clport.compiler.analysis.numbering.lane_values import varying_symbols
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.sema.body import Body
from clport.compiler.sema.places import accessed_space, whole_of
from clport.compiler.sema.types import Space, Vector
from clport.syntax import tree
from clport.syntax.tree import Node


def before(frame: Frame, load: Node) -> Iterator[tuple[Frame, Node]]:
    """Yields the lvalues, or the calls of its callee, that always run before a load, here or in a caller."""
    name = frame.body.name_called(load)
    point: tuple[Frame, Node] | None = frame, load
    while point:
        frame, node = point
        others = (
            _calls_of(frame.body, name) if isinstance(load, tree.Call) else frame.body.symbols.indirections
        )
        yield from ((frame, each) for each in others if frame.flow.dominates(each, node))
        point = frame.caller


def _calls_of(body: Body, name: str) -> list[Node]:
    return [each for each in body.calls if body.name_called(each) == name]


def is_same_load(frame: Frame, load: Node, other_frame: Frame, other: Node) -> bool:
    """Whether two lvalues are one place, or two calls of one callee have the same arguments."""
    if isinstance(load, tree.Call) and isinstance(other, tree.Call):
        return list(map(frame.value, load.arguments)) == list(map(other_frame.value, other.arguments))
    if other_frame.body.symbols.use_of(other).takes_address or not _is_evaluated(other_frame.body, other):
        return False
    whole = whole_of(load, frame.body.types)
    return other_frame.locations.of(other) in (frame.locations.of(load), frame.locations.of(whole))


def _is_evaluated(body: Body, node: Node) -> bool:
    """Whether it is no operand of `sizeof`, of a type or of a host's macro, which may drop it."""
    for inner, outer in pairwise([node, *body.ancestors(node)]):
        is_type = isinstance(outer, tree.Declaration) and inner not in outer.declarators
        if is_type or isinstance(outer, tree.SizeOf) or is_macro_call(body, outer):
            return False
    return True


def can_repeat(frame: Frame, load: Node) -> bool:
    """Whether an inactive lane that made a load before may make it again.

    It must be sure to get the same address. The exchanges on both sides keep it from racing in local memory.
    """
    types = frame.body.types
    if isinstance(load, tree.Call) or types.file.unit.is_padded:
        return False
    if isinstance(types.of(load.children()[0]), Vector):
        return False  # a component has no address
    symbol = frame.value(load).symbol
    is_read_only = bool(symbol and symbol.operator == "load")
    is_loaded = any(each.operator == "load" for each in varying_symbols(frame.locations.of(load).address))
    return not is_loaded and (is_read_only or accessed_space(load, types) is Space.LOCAL)
