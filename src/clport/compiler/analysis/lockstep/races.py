"""Watches a trial's accesses to one memory, for two work-items that meet with no barrier between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from clport.catalog.operations import Effect
from clport.compiler.analysis.lockstep.atomics import reads_total
from clport.compiler.analysis.lockstep.evaluation import (
    HOST_TYPE_SIZE,
    OBJECT_BITS,
    Evaluation,
    Numbers,
    shared_place,
)
from clport.compiler.analysis.lockstep.numbering import LOCAL_ID, GroupNumbering
from clport.compiler.analysis.lockstep.overruns import InnerArray, inner_array, is_hosts_index
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.lockstep.steps import Barrier
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.sema.types import Array, Pointer, Space, Type
from clport.syntax import tree

LEAST_GROUP = 8
"""No kernel is taken to be meant for a smaller work-group."""


_Cells = Mapping[int, int]
"""For each cell of memory, a bit for each work-item that touched it."""


class Race(NamedTuple):
    earlier: Access
    later: Access
    cell: int
    """The first in which they meet."""
    is_by_shift: bool
    """Whether work-items meet only those far off on one side, as in `t[lid]` and `t[lid + 16]`.

    They would not in a work-group that is no larger than that.
    """


class TooLargeError(Exception):
    """The kernel's arrays are too small for the trial's work-group."""


class RunawayError(TooLargeError):
    """They had room for an access at first, so a loop may have run further than any launch lets it."""


class _Touch(NamedTuple):
    """One access, as a set of work-items made it together."""

    access: Access
    items: _Cells
    array: InnerArray | None = None
    array_starts: Numbers | None = None
    """Where each work-item's `array` lies."""


class Watch:
    def __init__(
        self, evaluation: Evaluation, slice_: Slice, counts: Callable[[Access, Access], bool]
    ) -> None:
        """`counts` says whether a race between two accesses is of interest."""
        self._evaluation = evaluation
        self._slice = slice_
        self._counts = counts
        extents = {each: evaluation.of(each.region.extent) for each in slice_.accesses}
        self._extents = {each: size for each, size in extents.items() if isinstance(size, int) and size > 0}
        self._cell = gcd(*self._extents.values())
        self._stores: dict[int, _Touch] = {}
        self._loads: dict[int, list[_Touch]] = {}
        self._bases: dict[Value, int] = {}
        self._first_loads: dict[Value, Value] = {}
        self._written: set[int] = set()
        self.races: list[Race] = []
        self.made: set[Access] = set()
        self.uninitialized: set[int] = set()
        """The cells of local memory that were loaded before anybody stored to them."""
        self.history: list[tuple[Access, _Cells]] = []

    def barrier(self, kind: Barrier) -> None:
        self._loads.clear()
        if kind is Barrier.FULL:
            self._stores.clear()

    def fills_array(self, cell: int) -> bool:
        """Whether the work-group has stored to the last cell of the array that holds `cell`."""
        number = cell * self._cell >> OBJECT_BITS
        size = _size(self._evaluation.objects[number]) if number in self._evaluation.objects else None
        return bool(size and ((number << OBJECT_BITS) + size - 1) // self._cell in self._written)

    def access(self, access: Access, items: list[int]) -> None:
        if not (touch := self._touch(access, items)):
            return
        self.made.add(access)
        cells = touch.items.keys()
        rivals = {id(each): each for each in map(self._stores.__getitem__, cells & self._stores.keys())}
        self.history.append((access, touch.items))
        if access.reads and self._slice.space is Space.LOCAL:
            self.uninitialized |= cells - self._written
        if access.writes:
            rivals |= {
                id(each): each for cell in cells & self._loads.keys() for each in self._loads.pop(cell)
            }
            self._stores.update(dict.fromkeys(cells, touch))
            self._written.update(cells)
        else:
            for cell in cells:
                self._loads.setdefault(cell, []).append(touch)
        for rival in rivals.values():
            found = self._distances(rival, touch)
            meetings = {cell: apart for cell, apart in found if not self._is_overrun(cell, rival, touch)}
            if meetings and self._counts(rival.access, access):
                least = self._least_group(rival.access, access)
                is_by_shift = min(meetings.values()) >= least or max(meetings.values()) <= -least
                self.races.append(Race(rival.access, access, min(meetings), is_by_shift))

    def _is_overrun(self, cell: int, *touches: _Touch) -> bool:
        """Whether accesses to different arrays meet only since the trial's numbers lead out of one."""
        starts: list[set[int]] = []
        is_outside = False
        for _, items, array, numbers in touches:
            if not array or numbers is None:
                return False
            spread = enumerate(self._evaluation.spread(numbers))
            starts.append({start for item, start in spread if items[cell] >> item & 1})
            if not any(0 <= cell * self._cell - each < array.size for each in starts[-1]):
                is_outside |= is_hosts_index(self._slice.numbering, array)
        return is_outside and not set.intersection(*starts)

    def _least_group(self, first: Access, second: Access) -> int:
        """Results that lie side by side in a buffer, as `a[lid]` and `a[lid + 4]` do, may be short."""
        return LEAST_GROUP if self._slice.space is Space.LOCAL or first.reads or second.reads else 2

    def _touch(self, access: Access, items: list[int]) -> _Touch | None:
        """Returns None if the addresses are not known, or if the trial's arguments put them out of bounds."""
        address, base = self._split(access.region.address)
        numbers = self._evaluation.of(address)
        if numbers is None or self._is_placed_by_host(access) or access not in self._extents:
            if numbers is not None or not self._evaluation.awaits_number(address):
                self.made.add(access)  # no other launch would tell more
            return None
        addresses, extent, cell = self._evaluation.spread(numbers), self._extents[access], self._cell
        starts = tuple(map(addresses.__getitem__, items))
        if not is_inside(self._evaluation, starts[0], starts[0], extent):
            return None
        if not is_inside(self._evaluation, min(starts), max(starts), extent):
            raise RunawayError if access in self.made else TooLargeError
        firsts, cells = _cells(tuple(items), starts, cell, extent // cell)
        if access.writes and not access.operand.is_atomic and len(firsts) < len(items):
            self._check_rows(firsts)
        if self._slice.space is Space.GLOBAL and (array := inner_array(access)):
            return _Touch(access, cells, array, self._evaluation.of(array.start))
        return _Touch(access, {each + base: bits for each, bits in cells.items()} if base else cells)

    def _split(self, address: Value) -> tuple[Value, int]:
        """Returns an address without its unknown base, and a cell far off that stands for that base.

        Accesses that share such a base meet whatever it is, so long as it is the same for all and throughout.
        """
        evaluation = self._evaluation
        if self._slice.space is not Space.LOCAL or evaluation.of(address) is not None:
            return address, 0
        base = Value({m: c for m, c in address.terms.items() if evaluation.of(Value({m: c})) is None})
        if self._slice.numbering.has_input(base, _varies) or evaluation.scatters(base):
            return address, 0
        number = self._bases.setdefault(self._by_places(base), len(self._bases) + 1)
        return address - base, number << 2 * OBJECT_BITS

    def _by_places(self, base: Value) -> Value:
        """Returns a base in which all loads of one element are one, as they are between two barriers."""
        firsts = {}
        for symbol in base.symbols:
            if place := shared_place(self._slice.numbering, symbol):
                firsts[symbol] = self._first_loads.setdefault(place, Value.of(symbol))
        return base.substituted(firsts)

    def _is_placed_by_host(self, access: Access) -> bool:
        """Whether data picks its place in a buffer. A `volatile` load expects what others store."""
        if self._slice.space is Space.LOCAL or (is_volatile(access) and not access.writes):
            return False
        return self._evaluation.scatters(access.region.address)

    def _check_rows(self, cells: _Cells) -> None:
        """In `tile[y][x]`, work-items collide that differ in both ids if the work-group is too wide."""
        for bits in cells.values():
            first, second = _lowest(bits), _lowest(bits & bits - 1)
            differing = sum(ids[first] != ids[second] for ids in self._evaluation.ids)
            if bits & bits - 1 and differing > 1:
                raise TooLargeError

    def _distances(self, earlier: _Touch, later: _Touch) -> Iterator[tuple[int, int]]:
        """Yields each cell at which the order of two work-items matters, with how far apart they are.

        That is zero where more than two meet.
        """
        if self._reads_others(earlier.access, later.access) or self._overwrites(later.access, earlier.access):
            cells = earlier.items.keys() & later.items.keys()
            yield from (
                (each, 0) for each in cells if (earlier.items[each] | later.items[each]).bit_count() > 1
            )
            return
        if earlier.items == later.items and not self._is_shared_update(earlier, later):
            return
        stores_only = not (earlier.access.reads or later.access.reads)
        if stores_only and (_may_store_alike(earlier, later) or self._may_be_laid_apart(earlier, later)):
            return
        for cell in earlier.items.keys() & later.items.keys():
            first, second = earlier.items[cell], later.items[cell]
            if not later.access.writes and not earlier.access.operand.is_atomic:
                second &= ~first  # one that has stored there may be content with its own value
            if first != second and second:
                is_pair = first.bit_count() == second.bit_count() == 1
                yield cell, _lowest(second) - _lowest(first) if is_pair else 0
            elif first == second and first & first - 1:
                yield from [(cell, 0)] if self._is_shared_update(earlier, later) else ()

    def _reads_others(self, store: Access, load: Access) -> bool:
        """Whether a work-item that makes both in one place does so only in the trial.

        So it is if its data picks where it stores but not where it loads, or whether it stores.
        """
        if not store.writes or load.writes:
            return False
        scatters = self._evaluation.scatters
        if scatters(load.region.address):
            return False
        if scatters(store.region.address) or self._overwrites(store, load):
            return True
        only_before = self._slice.conditions_of(store) - self._slice.conditions_of(load)
        return any(map(scatters, only_before))

    def _overwrites(self, store: Access, load: Access) -> bool:
        """Whether data picks where a work-item stores in local memory, and not where it loads."""
        if self._slice.space is not Space.LOCAL or not store.writes or load.writes:
            return False
        follows_data = self._evaluation.follows_data
        return follows_data(store.region.address) and not follows_data(load.region.address)

    def _may_be_laid_apart(self, earlier: _Touch, later: _Touch) -> bool:
        """Whether two stores may overlap only for the macros and arguments that the trial made up."""
        addresses = (each.access.region.address for each in (earlier, later))
        return earlier.items.keys() != later.items.keys() and any(map(self._evaluation.is_guessed, addresses))

    def _is_shared_update(self, earlier: _Touch, later: _Touch) -> bool:
        """Whether all work-items count on one another, as in `atomic_inc(&n); x = n` or `n = n + 1`."""
        if self._slice.space is Space.GLOBAL:
            return False  # such a kernel is launched with one work-item for each place
        if earlier.access.operand.is_atomic:
            return not later.access.writes or reads_total(earlier.access, later.access)
        is_update = not earlier.access.writes and not later.access.operand.is_atomic
        is_in_one_place = not later.access.region.address.axes
        return is_update and is_in_one_place and not _is_constant(later.access)


def is_inside(evaluation: Evaluation, first: int, last: int, extent: int) -> bool:
    """Whether accesses of `extent` bytes, from one address to another, lie in one object."""
    objects, number = evaluation.objects, first >> OBJECT_BITS
    if number not in objects:
        return False
    size = _size(objects[number]) or 1 << OBJECT_BITS - 1
    return last + extent <= (number << OBJECT_BITS) + size


@lru_cache(maxsize=256)
def _cells(items: tuple[int, ...], starts: tuple[int, ...], size: int, count: int) -> tuple[_Cells, _Cells]:
    """Returns the cells of `size` bytes in which accesses start, and all that they touch, `count` each.

    The rounds of a loop, the trials of a launch and the builds of a kernel make the same accesses again.
    """
    firsts: dict[int, int] = {}
    for item, start in zip(items, starts, strict=True):
        firsts[start // size] = firsts.get(start // size, 0) | 1 << item
    if count == 1:
        return firsts, firsts
    cells: dict[int, int] = {}
    for first, bits in firsts.items():
        for each in range(first, first + count):
            cells[each] = cells.get(each, 0) | bits
    return firsts, cells


def _varies(_: GroupNumbering, symbol: Symbol) -> bool:
    return bool(symbol.loops) or symbol.operator == LOCAL_ID


def is_volatile(access: Access) -> bool:
    effects = access.frame.body.effects.own(access.node, constant_macros=True)
    return Effect.VOLATILE in effects and not access.operand.is_atomic


def _may_store_alike(earlier: _Touch, later: _Touch) -> bool:
    """Whether the order of two stores is taken not to matter: a flag is raised, or an index is clamped."""
    if earlier.access is later.access and any(bits & bits - 1 for bits in later.items.values()):
        return True
    first, second = earlier.access, later.access
    return _is_constant(first) and _stored(first) == _stored(second)


def _stored(access: Access) -> object:
    return access.frame.value(access.node.value) if isinstance(access.node, tree.Assignment) else None


def _is_constant(store: Access) -> bool:
    """Whether it stores one value throughout the launch."""
    node = store.node
    if not isinstance(node, tree.Assignment) or node.operator != "=":
        return False
    return all(each.source for each in store.frame.value(node.value).symbols)


def _lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _size(type_: Type) -> int | None:
    """Returns the bytes of a variable, or None if the host decides its length."""
    if isinstance(type_, Array):
        element = type_.element.size or _size(type_.element)
        return type_.length and element and type_.length * element
    return None if isinstance(type_, Pointer) else type_.size or HOST_TYPE_SIZE
