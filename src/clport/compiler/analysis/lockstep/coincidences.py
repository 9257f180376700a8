"""Finds pairs of accesses whose bases the host sets independently, as in `t[a + (lid ^ 1)]` and `t[b + lid]`.

They may be the halves of a double buffer, but nothing in the kernel keeps them apart. So each pair gets
trials in which the bases coincide: with the host's numbers equal, and with both starting at one address.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, combinations, combinations_with_replacement, islice, product
from typing import NamedTuple

from clport.compiler.analysis.lockstep.evaluation import (
    HOST_TYPE_SIZE,
    OBJECT_BITS,
    FirstRounds,
    Given,
    Launch,
    given,
)
from clport.compiler.analysis.lockstep.layouts import Group, Layout, groups_in
from clport.compiler.analysis.lockstep.lengths import lengths_in, macro_name
from clport.compiler.analysis.lockstep.mismatches import Mismatch
from clport.compiler.analysis.lockstep.numbering import GroupNumbering, is_id
from clport.compiler.analysis.lockstep.races import LEAST_GROUP
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.numbering.polynomials import Value
from clport.compiler.sema.types import Space

_PROBES = Launch((16, 1, 1), 16), Launch((8, 8, 1), 8)
"""Launches in which to see how an address moves with a number."""
_MOST_STARTS = 256


class _Side(NamedTuple):
    address: Value
    bases: list[Given]
    """Those that move it and not the other side."""


@dataclass
class _Coincidence(Mismatch):
    """Its `numbers` make the bases equal."""

    numbering: GroupNumbering
    has_one_base: bool

    def may_turn(self, condition: Value) -> bool:
        """Under `lid < n`, the kernel itself keeps `t[n + lid]` from `t[lid ^ 1]`."""
        if not self.has_one_base or not self.numbering.has_input(condition, is_id):
            return True
        return all(given(self.numbering, e) not in self.numbers for e in self.numbering.inputs([condition]))


@dataclass
class _Alignment(_Coincidence):
    """Its bases also make up for the rest of the addresses, such as the 16 in `t[b + 16 + lid]`."""

    sides: tuple[_Side, _Side]
    shared: list[Given]
    """The bases of both. They are 1 where the launch's own numbers, as in `t[a * n + lid]`, will not do."""

    def numbers_in(self, launch: Launch) -> dict[Given, int]:
        starts = self.numbers, dict.fromkeys(self.shared, 1) | self.numbers
        return next(filter(None, (self._aligned(launch._replace(numbers=e)) for e in starts)), self.numbers)

    def _aligned(self, launch: Launch) -> dict[Given, int] | None:
        """Raises the bases until both sides start at one address, which is not before their array."""
        ours, theirs = (_lowest(self.numbering, launch, each.address) for each in self.sides)
        if ours is None or theirs is None:
            return None
        array = ours + (1 << OBJECT_BITS - 1) >> OBJECT_BITS << OBJECT_BITS
        least = max(ours, theirs, array)
        rows = (each for side in self.sides for each in self._raised(launch, side, least))
        for target in chain([least], rows):  # `t[a * 32 + lid]` can only start at a row
            first, second = (self._raised(launch, each, target) for each in self.sides)
            if target in first and target in second:
                return {**launch.numbers, **first[target], **second[target]}
        return None

    def _raised(self, launch: Launch, side: _Side, target: int) -> dict[int, dict[Given, int]]:
        """Returns the first start from `target` on that each base can give a side, with its number."""
        start = _lowest(self.numbering, launch, side.address)
        if start is None or start == target:
            return {target: {}}
        found = {}
        for base in side.bases:
            moved = _lowest(self.numbering, _with(launch, base, 1), side.address)
            if moved is not None and moved > start:
                raised = _with(launch, base, -((start - target) // (moved - start)))
                if (reached := _lowest(self.numbering, raised, side.address)) is not None:
                    found[reached] = {base: raised.numbers[base]}
        return found


def coincidences_in(slice_: Slice) -> Iterator[Mismatch]:
    """Yields those with equal numbers first, since one of them serves two whole groups."""
    pairs = [each for groups in groups_in(slice_, in_first_rounds=True) for each in _rivals(slice_, groups)]
    alignments: list[Iterator[Mismatch]] = []
    for first, second in pairs:
        ours, theirs = first.layout, second.layout
        arrays = frozenset().union(*(slice_.origins[each] for each in first.accesses))
        lengths = lengths_in(slice_.numbering.root.body, arrays)
        own = [_own(one.bases, other, lengths) for one, other in ((ours, theirs), (theirs, ours))]
        factors = _own(ours.strides, theirs, lengths) + _own(theirs.strides, ours, lengths)
        strides = dict.fromkeys(factors, 1)
        shared = [each for each in ours.bases if each in theirs.bases and macro_name(each) not in lengths]
        if any(own):
            numbers = strides | dict.fromkeys((*own[0], *own[1]), 0)
            pair = _Coincidence(first.accesses, second.accesses, numbers, slice_.numbering, not all(own))
            yield pair
            alignments.append(_alignments(slice_, pair, own, shared))
        elif len(shared) > 1:
            alignments.append(_exchanges(slice_, first, second, dict.fromkeys(shared, 1) | strides))
    for each in alignments:
        yield from each


def _own(numbers: Iterable[Given], other: Layout, lengths: set[str]) -> list[Given]:
    """Returns those that the host can choose for one side alone."""
    own = (each for each in numbers if each not in other.bases and each not in other.strides)
    return [each for each in own if macro_name(each) not in lengths]


def _rivals(slice_: Slice, groups: list[Group]) -> Iterator[tuple[Group, Group]]:
    pairs = combinations_with_replacement(groups, 2)
    return (each for each in pairs if slice_.may_race(each[0].accesses, each[1].accesses))


def _alignments(
    slice_: Slice, pair: _Coincidence, own: Sequence[list[Given]], shared: list[Given]
) -> Iterator[Mismatch]:
    """Yields one for each other set of numbers that aligns two of the pair's addresses."""
    tried = [[pair.numbers] * len(_PROBES)]
    for first, second in islice(_starts(slice_, pair), _MOST_STARTS):
        sides = _Side(first, own[0]), _Side(second, own[1])
        found = _Alignment(
            pair.first, pair.second, pair.numbers, pair.numbering, pair.has_one_base, sides, shared
        )
        if (numbers := list(map(found.numbers_in, _PROBES))) not in tried:
            tried.append(numbers)
            yield found


def _starts(slice_: Slice, pair: Mismatch) -> Iterator[tuple[Value, Value]]:
    """Yields the addresses that could race. In `t[a + 64 + lid + 1]`, the 1 may be no part of the base."""
    for (first, ours), (second, theirs) in product(_by_address(pair.first), _by_address(pair.second)):
        if slice_.may_race(ours, theirs):
            yield first, second
            row = LEAST_GROUP * min(each.region.extent.constant or HOST_TYPE_SIZE for each in ours)
            if near := ((second - first).terms.get((), 0) + row // 2) % row - row // 2:
                yield first, second - Value.of(near)


def _exchanges(slice_: Slice, first: Group, second: Group, numbers: dict[Given, int]) -> Iterator[Mismatch]:
    """Yields those that pick among the same bases, as `k ? a : b` and `k ? b : a` do.

    Each side must have a base that moves it alone, which `k * n` and `(1 - k) * n` do not.
    """
    numbering, launch = slice_.numbering, _PROBES[0]._replace(numbers=numbers)
    places = _by_address(first.accesses), _by_address(second.accesses)
    movers = cache(partial(_movers, numbering, launch))
    for ours, theirs in combinations(places[0], 2) if first is second else product(*places):
        if slice_.may_race(ours[1], theirs[1]):
            one, other = movers(ours[0]), movers(theirs[0])
            own = [each for each in one if each not in other], [each for each in other if each not in one]
            if all(own):
                least = numbers | dict.fromkeys((*own[0], *own[1]), 0)
                yield (pair := _Coincidence(ours[1], theirs[1], least, numbering, has_one_base=False))
                yield from _alignments(slice_, pair, own, [])


def _by_address(accesses: set[Access]) -> list[tuple[Value, set[Access]]]:
    found: defaultdict[Value, set[Access]] = defaultdict(set)
    for access in sorted(accesses, key=lambda each: each.index):
        found[access.region.address].add(access)
    return list(found.items())


def _movers(numbering: GroupNumbering, launch: Launch, address: Value) -> list[Given]:
    start = _lowest(numbering, launch, address)
    return [each for each in launch.numbers if _lowest(numbering, _with(launch, each, 1), address) != start]


def _lowest(numbering: GroupNumbering, launch: Launch, address: Value) -> int | None:
    numbers = FirstRounds(numbering, Space.LOCAL, launch).of(address)
    return min(numbers) if isinstance(numbers, list) else numbers


def _with(launch: Launch, base: Given, more: int) -> Launch:
    return launch._replace(numbers={**launch.numbers, base: launch.numbers[base] + more})
