"""What a kernel takes its work-group for, which decides the size only together with the launch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import cast

from clport.catalog.builtins import Kind
from clport.catalog.size_rule import BY_ROW, Layout
from clport.compiler.analysis.numbering.algebra import QUOTIENTS, object_of
from clport.compiler.analysis.numbering.induction import trip_count
from clport.compiler.analysis.numbering.lanes import DIMENSIONS
from clport.compiler.analysis.numbering.polynomials import ONE, ZERO, Symbol, Value
from clport.compiler.analysis.numbering.values import Scope
from clport.compiler.analysis.sizes.clues import LIKELY_SIZES, Clue, exactly
from clport.compiler.analysis.sizes.reading import Address, Reading, Site, host_macro, without_wrapping
from clport.compiler.sema.types import Space

_WAVEFRONT = 64
_COUNTS = range(2, 33)
"""Of sub-groups in a work-group."""


def layout_of(reading: Reading) -> int:
    if counted := _counted_layout(reading):
        return counted
    if not any(each.result == "sub-group" and each.kind.is_exchange for each in reading.builtins):
        return Layout.ROWS
    if reading.uses("sub_group_id"):
        return Layout.SQUARE if reading.uses("sub_group_local_id") and _transposes(reading) else Layout.ROWS
    is_unaware = not reading.uses("num_sub_groups") and not reading.asks_for_size
    return Layout.ONE_ROW if is_unaware and strides_by_row(reading) else Layout.ROWS


def clues(reading: Reading, items: int | None) -> Iterator[Clue]:
    yield from _wavefront_clues(reading)
    if reading.uses("sub_group_id") and not reading.uses("num_sub_groups") and not reading.asks_for_size:
        yield from _count_clues(reading)
        yield from _step_clues(reading, items) if items else ()


def _step_clues(reading: Reading, items: int) -> Iterator[Clue]:
    """Yields 16 where a loop from `sg` steps by 4 in a work-group of 64, in case other code disagrees."""
    for step, site in _steps_from_sub_group(reading):
        if (count := step.constant or 0) in _COUNTS and items % count == 0 and items // count in BY_ROW.sizes:
            what = f"shares a loop among {count} sub-groups"
            yield Clue(exactly(items // count), site.offset, what, reading.is_conditional(site))


def _count_clues(reading: Reading) -> Iterator[Clue]:
    """Yields 16 where `get_local_size(0) / 16` stands for the count of sub-groups."""
    for count, site in _sub_group_counts(reading):
        for divisor in _divisors_of_row(reading, count):
            number, macro = divisor.constant or 0, host_macro(divisor.symbol)
            if macro or number in LIKELY_SIZES:
                what = f"divides its work-group by {f'`{macro}`' if macro else number}"
                is_conditional = reading.is_conditional(site)
                yield Clue(exactly(number), site.offset, what, is_conditional, is_weak=True, macro=macro)


def _sub_group_counts(reading: Reading) -> Iterator[tuple[Value, Site]]:
    """Yields the bound on loads of what was stored at `t[sg]`, and what `sg` is stepped or offset by."""
    for _, loads in _parts(reading):
        for site in (each.site for each in loads):
            tests = (symbol for each in reading.conditions(site) for symbol in each.symbols)
            yield from ((operand, site) for each in tests for operand in each.operands)
    yield from _steps_from_sub_group(reading)
    group = reading.root.lanes.query("get_group_id", 0)
    if not group or not group.symbol:
        return
    for address in reading.addresses:
        step, leap = (_stride(address.value, each) for each in (reading.sub_group, group.symbol))
        yield from ((Value.of(e), address.site) for e in leap.symbols if step * Value.of(e) == leap)


def _steps_from_sub_group(reading: Reading) -> Iterator[tuple[Value, Site]]:
    """Yields the step of each loop that the sub-groups share, as `for (row = sg; row < n; row += 4)`."""
    for counter, site in reading.counters():
        is_shared = without_wrapping(counter).terms.get((reading.sub_group,)) == 1
        if is_shared and not _is_for_some_sub_groups(reading, site):
            yield without_wrapping(site.frame.value(site.node)) - without_wrapping(counter), site


def _divisors_of_row(reading: Reading, count: Value) -> Iterator[Value]:
    """Yields the divisor of each quotient of a row's length in a value, rounded either way."""
    for symbol in without_wrapping(count).symbols:
        if symbol.operator in QUOTIENTS:
            dividend, divisor = symbol.operands
            if reading.row in (dividend, without_wrapping(dividend) - divisor + ONE):
                yield divisor


def _wavefront_clues(reading: Reading) -> Iterator[Clue]:
    """Yields a wavefront's size for a row of 64 whose first work-item stores its sub-group's reduction."""
    is_aware = reading.uses("sub_group_id", "sub_group_local_id", "num_sub_groups") or reading.asks_for_size
    if is_aware or not any(each.kind is Kind.COLLECTIVE for each in reading.builtins):
        return
    for step, site in _steps_from_id(reading):
        if step.constant == _WAVEFRONT and _is_left_to_first(reading):
            what = f"shares a loop among {_WAVEFRONT} work-items and reduces once"
            yield Clue(exactly(_WAVEFRONT), site.offset, what, reading.is_conditional(site), is_weak=True)


def _is_left_to_first(reading: Reading) -> bool:
    """Whether a store stands under `id == 0`."""
    stores = (each for each in reading.addresses if each.access.writes)
    tests = (
        test for each in stores for condition in reading.conditions(each.site) for test in condition.symbols
    )
    for test in tests:
        operands = set(test.operands) - {ZERO} if test.operator == "==" else {Value.of(test)}
        if all(each.symbol and each.symbol.operator == "id" for each in operands):
            return True
    return False


def strides_by_row(reading: Reading) -> bool:
    """Whether a loop starts at the work-item's id, and steps by the length of a row."""
    return any(step == reading.row for step, _ in _steps_from_id(reading))


def _steps_from_id(reading: Reading) -> Iterator[tuple[Value, Site]]:
    for counter, site in reading.counters():
        if any(each.operator == "id" for each in counter.symbols):
            yield site.frame.value(site.node) - counter, site


def _transposes(reading: Reading) -> bool:
    """Whether every lane reads what the sub-group of its number stored, with nothing there for other lanes.

    That is the second step of OpenCV's softmax, whose 256 work-items must be 16 sub-groups of 16.
    """
    for accesses in _by_buffer(reading):
        stores = [each.value for each in accesses if each.access.writes]
        strides = {_stride(each, reading.sub_group) for each in stores} - {ZERO}
        for store in stores:  # one that clears a place for each lane
            strides -= {_stride(store, each) for each in store.symbols if reading.counts_lanes(each)}
        loads = (each for each in accesses if _stride(each.value, reading.lane) in strides)
        if any(not reading.selects_lanes(each.site) for each in loads):
            return True
    return False


def _counted_layout(reading: Reading) -> int | None:
    """Returns that for the number of sub-groups in a work-group, if the kernel shows one number."""
    if not reading.uses("sub_group_id") or reading.uses("num_sub_groups", "enqueued_num_sub_groups"):
        return None
    counts = {*_counts_of_rows(reading, in_stores=False), *_counts_of_parts(reading)}
    counts |= {step.constant or 0 for step, _ in _steps_from_sub_group(reading)}.intersection(_COUNTS)
    layout = Layout.COUNTED if counts else Layout.STORED
    counts = counts or set(_counts_of_rows(reading, in_stores=True))
    return layout + counts.pop() if len(counts) == 1 else None


def _counts_of_rows(reading: Reading, in_stores: bool) -> Iterator[int]:
    """Yields 4 for each load from row `get_group_id(0) * 4 + sg`, or for each store to it."""
    groups = [reading.root.lanes.query("get_group_id", each) for each in DIMENSIONS]
    for address in (each for each in reading.addresses if each.access.writes == in_stores):
        step = _stride(address.value, reading.sub_group)
        if step == ZERO or _is_for_some_sub_groups(reading, address.site):
            continue
        leaps = {_stride(address.value, each.symbol) for each in groups if each and each.symbol}
        yield from (count for count in _COUNTS if step * Value.of(count) in leaps)


def _counts_of_parts(reading: Reading) -> Iterator[int]:
    """Yields 4 for each array of which `t[0]` to `t[3]` are loaded, and only `t[sg]` is ever stored."""
    for stride, loads in _parts(reading):
        counts = [_elements_named(reading, loads, stride)]
        counts += (read(reading, each, stride) for each in loads for read in (_elements_read, _lanes_reading))
        yield from (each for each in counts if each in _COUNTS)


def _parts(reading: Reading) -> Iterator[tuple[Value, list[Address]]]:
    """Yields the stride and the loads of each local array in which only `t[sg]` is ever stored."""
    for accesses in _by_buffer(reading):
        strides = {_stride(each.value, reading.sub_group) for each in accesses if each.access.writes}
        if len(strides) == 1 and ZERO not in strides and accesses[0].access.space is Space.LOCAL:
            yield strides.pop(), [each for each in accesses if not each.access.writes]


def _elements_named(reading: Reading, loads: list[Address], stride: Value) -> int:
    """Returns 4 where the loads are `t[0]` to `t[3]`, whatever the work-group's size is, or else 0."""
    if not loads or not (array := object_of(loads[0].value)):
        return 0
    places = {place - Value.of(array) for each in loads for place in _places(each)}
    if places != {stride * Value.of(each) for each in range(len(places))}:
        return 0
    inputs = (e for each in loads for test in reading.conditions(each.site) for e in reading.sources(test))
    return 0 if any(each.source for each in inputs) else len(places)


def _places(load: Address) -> list[Value]:
    """Returns the address of each element that a load reads, such as the four of a `vload4`."""
    if not (load.access.is_pointer and load.access.stride):
        return [load.value]
    step = load.site.frame.locations.step(load.access.operand)
    return [load.value + step * Value.of(each) for each in range(load.access.stride)]


def _lanes_reading(reading: Reading, load: Address, stride: Value) -> int:
    """Returns 4 for a load of `t[lane]` under `lane < 4`, or else 0."""
    array, lane = object_of(load.value), Value.of(reading.lane)
    if not array or load.value != Value.of(array) + lane * stride:
        return 0
    tests = [each for each in reading.conditions(load.site) if reading.lane in reading.sources(each)]
    test = tests[0].symbol if len(tests) == 1 else None
    is_bound = test and test.operator in ("<", "unsigned<") and test.operands[0] == lane
    return (test.operands[1].constant or 0) if test and is_bound else 0


def _elements_read(reading: Reading, load: Address, stride: Value) -> int:
    """Returns how far into an array a counted loop reads, from its first or second element on, or 0."""
    array = object_of(load.value)
    counters = [each for each in load.value.symbols if each.operator == "rounds"]
    if not array or len(counters) != 1:
        return 0
    [counter] = counters
    tests = [each for each in reading.conditions(load.site) if counter in reading.sources(each)]
    rounds = trip_count(*cast("Scope", counter.subject))
    start = load.value - Value.of(array) - Value.of(counter) * stride
    if not rounds or len(tests) > 1 or start not in (ZERO, stride):
        return 0
    return rounds + (start == stride)


def _is_for_some_sub_groups(reading: Reading, site: Site) -> bool:
    """Whether a test of the sub-group's number alone decides a node, as `if (sg < 4)` does."""
    return any(reading.sources(each) == {reading.sub_group} for each in reading.conditions(site))


def _by_buffer(reading: Reading) -> list[list[Address]]:
    buffers: defaultdict[Symbol | None, list[Address]] = defaultdict(list)
    for address in reading.addresses:
        buffers[object_of(address.value)].append(address)
    return list(buffers.values())


def _stride(address: Value, index: Symbol) -> Value:
    return address.substituted({index: Value.of(1)}) - address.substituted({index: ZERO})
