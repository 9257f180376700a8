"""What a kernel takes its work-group for, which decides the size only together with the launch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from clport.catalog.builtins import Kind
from clport.catalog.size_rule import Layout
from clport.compiler.analysis.numbering.algebra import object_of
from clport.compiler.analysis.numbering.polynomials import ZERO, Symbol, Value
from clport.compiler.analysis.sizes.clues import Clue, exactly
from clport.compiler.analysis.sizes.reading import Address, Reading, Site

_WAVEFRONT = 64


def layout_of(reading: Reading) -> Layout:
    if not any(each.result == "sub-group" and each.kind.is_exchange for each in reading.builtins):
        return Layout.ROWS
    if reading.uses("sub_group_id"):
        return Layout.SQUARE if reading.uses("sub_group_local_id") and _transposes(reading) else Layout.ROWS
    is_unaware = not reading.uses("num_sub_groups") and not reading.asks_for_size
    return Layout.ONE_ROW if is_unaware and strides_by_row(reading) else Layout.ROWS


def clues(reading: Reading) -> Iterator[Clue]:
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
    buffers: defaultdict[Symbol | None, list[Address]] = defaultdict(list)
    for address in reading.addresses:
        buffers[object_of(address.value)].append(address)
    for accesses in buffers.values():
        stores = [each.value for each in accesses if each.access.writes]
        strides = {_stride(each, reading.sub_group) for each in stores} - {ZERO}
        for store in stores:  # one that clears a place for each lane
            strides -= {_stride(store, each) for each in store.symbols if _counts_lanes(each)}
        loads = (each for each in accesses if _stride(each.value, reading.lane) in strides)
        if any(not reading.selects_lanes(each.site) for each in loads):
            return True
    return False


def _counts_lanes(symbol: Symbol) -> bool:
    """Whether it is the lane, a linear id, or an id along x."""
    is_along_x = isinstance(symbol.subject, tuple) and not symbol.subject[-1]
    return symbol.operator == "lane" or (symbol.operator == "id" and is_along_x)


def _stride(address: Value, index: Symbol) -> Value:
    return address.substituted({index: Value.of(1)}) - address.substituted({index: ZERO})
