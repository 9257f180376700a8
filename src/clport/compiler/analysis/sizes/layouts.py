"""What a kernel takes its work-group for, which decides the size only together with the launch."""

from __future__ import annotations

from collections import defaultdict

from clport.catalog.size_rule import Layout
from clport.compiler.analysis.algebra import object_of
from clport.compiler.analysis.polynomials import ZERO, Symbol, Value
from clport.compiler.analysis.sizes.reading import Address, Reading


def layout_of(reading: Reading) -> Layout:
    if not any(each.result == "sub-group" and each.kind.is_exchange for each in reading.builtins):
        return Layout.ROWS
    if reading.uses("sub_group_id"):
        return Layout.SQUARE if reading.uses("sub_group_local_id") and _transposes(reading) else Layout.ROWS
    is_unaware = not reading.uses("num_sub_groups") and not reading.asks_for_size
    return Layout.ONE_ROW if is_unaware and strides_by_row(reading) else Layout.ROWS


def strides_by_row(reading: Reading) -> bool:
    """Whether a loop starts at the work-item's id, and steps by the length of a row."""
    for counter, site in reading.counters():
        is_from_id = any(each.operator == "id" for each in counter.symbols)
        if is_from_id and site.frame.value(site.node) - counter == reading.row:
            return True
    return False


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
