"""Tells which of the host's macros say how far away a work-item loads, as in `t[lid ^ MASK]`.

A trial takes any other macro for the work-group's width, which would put such a load where nobody stores.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.numbering.polynomials import Symbol, Value


def distances_in(slice_: Slice) -> frozenset[Symbol]:
    """Returns the macros that pick a load's neighbour, and place no store."""
    loads = [each.region.address for each in slice_.accesses if not each.writes]
    inputs = slice_.numbering.inputs(loads)
    offsets = list(loads)
    for symbol in (each for each in inputs if each.axes):
        if symbol.operator == "^":
            offsets += symbol.operands
        elif symbol.operator in ("%", "floor%", "&"):
            offsets += (each for each in symbol.operands if each.axes)
    if not (found := {macro for each in offsets for macro in _added_macros(each)}):
        return frozenset()
    others = [each.region.address for each in slice_.accesses if each.writes]
    others += (each.operands[1] for each in inputs if each.operator in ("%", "/"))
    return frozenset(found - slice_.numbering.inputs(others).keys())


def _added_macros(value: Value) -> Iterator[Symbol]:
    """Yields the macros that are terms of a sum. With a constant taken off, one is more likely a size."""
    for monomial in value.terms if value.terms.get((), 0) >= 0 else ():
        if len(monomial) == 1 and monomial[0].operator == "host":
            yield monomial[0]
