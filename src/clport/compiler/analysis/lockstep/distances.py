"""Tells which of the host's macros say how far away a work-item loads, as in `t[lid ^ MASK]`.

A trial takes any other macro for the work-group's width, which would put such a load where nobody stores.
So it is with an element in local memory, which would have the same number as one that places the store.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from clport.compiler.analysis.lockstep.evaluation import Given, shared_place
from clport.compiler.analysis.lockstep.numbering import GroupNumbering
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.numbering.polynomials import Symbol, Value


def distances_in(slice_: Slice) -> frozenset[Given]:
    """Returns the macros and the elements that pick a load's neighbour, and place no store."""
    loads = [each.region.address for each in slice_.accesses if not each.writes]
    numbering = slice_.numbering
    inputs = numbering.inputs(loads)
    offsets = list(loads)
    for symbol in (each for each in inputs if each.axes):
        if symbol.operator == "^":
            offsets += symbol.operands
        elif symbol.operator in ("%", "floor%", "&"):
            offsets += (each for each in symbol.operands if each.axes)
    if not (found := _given(numbering, (term for each in offsets for term in _added(each)))):
        return frozenset()
    others = [each.region.address for each in slice_.accesses if each.writes]
    others += (each.operands[1] for each in inputs if each.operator in ("%", "/"))
    return frozenset(found - _given(numbering, numbering.inputs(others)))


def _given(numbering: GroupNumbering, symbols: Iterable[Symbol]) -> set[Given]:
    """Returns the macros among some symbols, and the places of those that are elements."""
    found = (each if each.operator == "host" else shared_place(numbering, each) for each in symbols)
    return set(filter(None, found))


def _added(value: Value) -> Iterator[Symbol]:
    """Yields the symbols that are terms of a sum. With a constant taken off, one is more likely a size."""
    for monomial in value.terms if value.terms.get((), 0) >= 0 else ():
        if len(monomial) == 1:
            yield monomial[0]
