"""Finds pairs of accesses that depend on different numbers, as `t[lid * a]` and `t[lid * b]` do.

The usual trials make such numbers all equal or all large, and either can hide a meeting. Each pair here
gets trials of its own, with the least numbers that tell its two accesses apart.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from clport.compiler.analysis.lockstep.evaluation import Given, given, is_data
from clport.compiler.analysis.lockstep.numbering import LOCAL_ID, GroupNumbering, places_of
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.memory.origins import Origin
from clport.compiler.analysis.numbering.polynomials import Symbol, Value

_SCALING = ("^", "|", "<<", ">>", "/", "floor/")


class Mismatch(NamedTuple):
    first: set[Access]
    second: set[Access]
    numbers: dict[Given, int]
    """What a trial gives the numbers that only one side depends on."""

    def covers(self, earlier: Access, later: Access) -> bool:
        sides = (self.first, self.second), (self.second, self.first)
        return any(earlier in ours and later in theirs for ours, theirs in sides)


class _Layout(NamedTuple):
    """The given numbers in an address, each in the order in which it was found."""

    bases: dict[Given, None]
    """They move all work-items alike, so that the host can set two accesses apart with them."""
    strides: dict[Given, None]
    """They spread the work-items out or permute them, as a factor or a mask does."""


class _Group(NamedTuple):
    """The accesses to one array that have one layout."""

    layout: _Layout
    accesses: set[Access]

    @property
    def stores(self) -> set[Access]:
        return {each for each in self.accesses if each.writes}


def mismatches_in(slice_: Slice) -> Iterator[Mismatch]:
    for groups in _groups(slice_):
        for first, second in combinations(groups, 2):
            if _must_overlap(slice_, first, second, groups) or _must_overlap(slice_, second, first, groups):
                numbers = _numbers(first.layout, second.layout)
                yield from (Mismatch(first.accesses, second.accesses, each) for each in numbers)


def _groups(slice_: Slice) -> list[list[_Group]]:
    """Returns the groups of each array, in the order of the source."""
    layouts = _Layouts(slice_.numbering)
    found: defaultdict[Origin, dict[object, _Group]] = defaultdict(dict)
    for access in slice_.accesses:
        layout = layouts.of(access.region.address)
        key = frozenset(layout.bases), frozenset(layout.strides)
        for origin in slice_.origins[access]:
            found[origin].setdefault(key, _Group(layout, set())).accesses.add(access)
    arrays = [list(each.values()) for each in found.values()]
    return sorted(
        arrays, key=lambda each: sorted(access.index for group in each for access in group.accesses)
    )


def _must_overlap(slice_: Slice, earlier: _Group, later: _Group, groups: list[_Group]) -> bool:
    """Whether they start at one base, or a load that the host set apart would read what nobody has stored."""
    ours, theirs = earlier.layout.bases.keys(), later.layout.bases.keys()
    if ours == theirs:
        return slice_.may_follow(later.accesses, earlier.accesses)
    has_own_bases, stores = not (ours <= theirs or theirs <= ours), earlier.stores
    for load in (each for each in later.accesses if not each.writes and slice_.may_follow({each}, stores)):
        sources = [each.layout.bases.keys() for each in groups for _ in _before(load, each.stores)]
        if (has_own_bases or len(sources) == 1) and all(each == ours for each in sources):
            return True
    return False


def _before(load: Access, stores: set[Access]) -> list[Access]:
    repeats = any(frame.flow.repeats(node) for frame, node in places_of(load))
    return [each for each in stores if repeats or each.index < load.index]


def _numbers(first: _Layout, second: _Layout) -> Iterator[dict[Given, int]]:
    """Of those that only one has, starts with bases of 0 and strides of 1, and changes one at a time."""
    ours, theirs = (dict.fromkeys(each.bases, 0) | dict.fromkeys(each.strides, 1) for each in (first, second))
    least = {each: number for each, number in (ours | theirs).items() if (each in ours) != (each in theirs)}
    yield from [least] if least else ()
    yield from (least | {each: number + 1} for each, number in least.items())
    yield from (least | {each: 0} for each, number in least.items() if number)


class _Layouts:
    def __init__(self, numbering: GroupNumbering) -> None:
        self._numbering = numbering
        self._has_id: dict[Symbol, bool] = {}

    def of(self, address: Value) -> _Layout:
        """A bound, as in `lid % n` or `min(lid, n)`, is left out, since the host can make it large."""
        layout, seen, pending = _Layout({}, {}), set[Symbol](), [(address, False)]
        while pending:
            value, is_scaling = pending.pop()
            for term in value.terms:
                varying = [each for each in term if self._follows_id(each)]
                found = layout.strides if varying or is_scaling else layout.bases
                found.update(dict.fromkeys(self._givens([each for each in term if each not in varying])))
                pending += (part for each in varying if each not in seen for part in self._parts(each))
                seen.update(varying)
        return layout

    def _parts(self, symbol: Symbol) -> Iterator[tuple[Value, bool]]:
        """Yields the parts of a symbol that follows the id, and whether each is a factor or a mask."""
        if join := self._numbering.joins.get(symbol):
            yield from ((each, False) for each in join.operands.values())
        elif not is_data(self._numbering, symbol):
            for operand in symbol.operands:
                if any(map(self._follows_id, operand.symbols)):
                    yield operand, False
                elif symbol.operator in _SCALING:
                    yield operand, True

    def _givens(self, symbols: list[Symbol]) -> Iterator[Given]:
        """Those that pick an element, as `n` does in `s[n]`, count only through that element."""
        seen: set[Symbol] = set()
        for symbol in symbols:  # which grows
            if symbol not in seen:
                seen.add(symbol)
                if key := given(self._numbering, symbol):
                    yield key
                else:
                    join = self._numbering.joins.get(symbol)
                    operands = join.operands.values() if join else symbol.operands
                    symbols += (each for operand in operands for each in operand.symbols)

    def _follows_id(self, symbol: Symbol) -> bool:
        if symbol not in self._has_id:
            inputs = self._numbering.inputs([Value.of(symbol)])
            self._has_id[symbol] = any(each.operator == LOCAL_ID for each in inputs)
        return self._has_id[symbol]
