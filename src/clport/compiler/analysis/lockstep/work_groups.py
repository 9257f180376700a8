"""Chooses the work-groups that a kernel may be meant for, from the ids that its accesses depend on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from math import prod

from clport.compiler.analysis.lockstep.distances import distances_in
from clport.compiler.analysis.lockstep.divergent_barriers import local_dimensions
from clport.compiler.analysis.lockstep.evaluation import (
    WAVE,
    Given,
    given,
)
from clport.compiler.analysis.lockstep.functions import ELEMENT
from clport.compiler.analysis.lockstep.numbering import LOCAL_ID
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.sema.types import Space

_EXTENTS = (1024, 512, 256, 128, 64, 32, 16, 8, 4, 2)
TILE = 256
LARGEST_GROUP = 1024
_SQUARE = 16

Extents = tuple[int, int, int]


class WorkGroups:
    def __init__(self, slice_: Slice) -> None:
        self._slice = slice_

    def shapes(self, deep: set[Hashable], most: int = TILE) -> list[Extents]:
        """Returns the work-groups to try, largest first."""
        stated = self._slice.numbering.shape
        extents = [each for each in _EXTENTS if each <= most]
        options = [[extent] if extent else extents if at in deep else [1] for at, extent in enumerate(stated)]
        shapes = [(x, y, z) for x, y, z in product(*options)]
        shapes.sort(key=lambda each: (-prod(each), max(each), each[::-1]))
        return [each for each in shapes if prod(each) <= most] or shapes[-1:]

    def shapes_by_pitch(self) -> Iterator[list[Extents]]:
        """Yields work-groups as wide as a tile's rows, where those are wider than the usual square."""
        stores = (each for each in self._slice.accesses if each.writes and self._slice.space is Space.LOCAL)
        pitch = min(filter(None, (_pitch(each.region.address) for each in stores)), default=0)
        shapes = [each for each in self.shapes({0, 1}) if each[0] <= pitch and each[1] > 1]
        if pitch >= 2 * _SQUARE and not self._slice.numbering.shape[0] and shapes:
            yield sorted(shapes, reverse=True)

    def readings(self) -> Iterator[tuple[set[Hashable], dict[Given, int]]]:
        """Yields the dimensions along which the work-group extends, with numbers for some of the host's.

        A kernel may be meant for one row although it asks for other ids, or for all in a loop.
        """
        numbering = self._slice.numbering
        addressing = self._dimensions(each.region.address for each in self._slice.accesses)
        used = {each.subject for each in self._slice.inputs if each.operator == LOCAL_ID}
        deep = (addressing | used.intersection(local_dimensions(numbering.root.body))) or {0}
        yield deep, {}
        if self._slice.space is Space.LOCAL and (distances := distances_in(self._slice)):
            yield deep, dict.fromkeys(distances, 1)
        rows = [addressing] if self._slice.space is Space.LOCAL and len(addressing) == 1 else []
        for each in self._stores_dimensions() if len(deep) > 1 else ():
            rows += [] if each in rows else [each]
        yield from ((each, {}) for each in rows if each and each < deep)
        if axes := [each.operands[0] for each in self._slice.inputs if _picks_id(each)]:
            yield {0}, {key: 0 for each in numbering.inputs(axes) if (key := given(numbering, each))}

    def _stores_dimensions(self) -> Iterator[set[Hashable]]:
        """Yields those that place or decide each store. Along any other, all would store in one place."""
        for each in self._slice.accesses:
            if each.writes and not each.operand.is_atomic:
                yield self._dimensions([each.region.address, *self._slice.conditions_of(each)])

    def _dimensions(self, values: Iterable[Value]) -> set[Hashable]:
        return {each.subject for each in self._slice.numbering.inputs(values) if each.operator == LOCAL_ID}


def usual_among(shapes: list[Extents]) -> list[Extents]:
    is_linear = sum(each > 1 for each in shapes[0]) == 1
    return [each for each in shapes if not is_linear or prod(each) <= WAVE] or shapes[-1:]


def _picks_id(symbol: Symbol) -> bool:
    """Whether it is the id along a dimension that is no constant."""
    items = symbol.operands[1:] if symbol.operator == ELEMENT else ()
    return any(each.symbol and each.symbol.operator == LOCAL_ID for each in items)


def _pitch(address: Value) -> int | None:
    """Returns how many steps along x move an address as far as one step along y. A variable allows a wave."""
    if any(
        len(term) > 1 and each.operator == LOCAL_ID and each.subject == 1
        for term in address.terms
        for each in term
    ):
        return WAVE
    ids = {term[0]: factor for term, factor in address.terms.items() if len(term) == 1}
    steps = {each.subject: abs(factor) for each, factor in ids.items() if each.operator == LOCAL_ID}
    return steps[1] // steps[0] if {0, 1} <= steps.keys() else None
