"""Finds smaller numbers and work-groups, where the usual ones cannot be what the kernel is meant for.

Those put `t[side][lid]` outside an array of two rows, and leave `t[lid / W][lid % W]` with a single row.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from clport.compiler.analysis.lockstep.evaluation import FirstRounds, Given, Launch, given, made_up
from clport.compiler.analysis.lockstep.numbering import LOCAL_SIZE, GroupNumbering, is_id
from clport.compiler.analysis.lockstep.races import LEAST_GROUP, is_inside
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.sema.types import Space

_NUMBERS = (32, 16, 8, 4, 2, 1, 0)
_MOST_ALONE = 8


def smaller_groups(slice_: Slice, launches: list[Launch], unplaced: Collection[Access]) -> list[Launch]:
    """Returns the launches from the first on that has room for `t[size + lid]`, if the largest has none."""
    numbering = slice_.numbering
    sized = [each.region.address for each in unplaced if numbering.has_input(each.region.address, _is_size)]
    counts = [_inside(numbering, each, sized)[0] for each in launches] if sized else [0]
    return launches[counts.index(max(counts)) :] if max(counts) > counts[0] else []


def fitting_numbers(
    slice_: Slice, launch: Launch, unplaced: Collection[Access]
) -> Iterator[dict[Given, int]]:
    """`unplaced` are the accesses that no trial has found inside their arrays."""
    numbering = slice_.numbering
    if numbers := _within_arrays(
        numbering, launch, list(dict.fromkeys(each.region.address for each in unplaced))
    ):
        yield numbers
    quotients = (each.operands for each in slice_.inputs if each.operator in ("/", "floor/"))
    widths = numbering.inputs(width for index, width in quotients if numbering.has_input(index, is_id))
    if rows := {key: LEAST_GROUP for each in widths if (key := given(numbering, each))}:
        yield rows


def _within_arrays(numbering: GroupNumbering, launch: Launch, addresses: list[Value]) -> dict[Given, int]:
    """Changes one number or else all, to the largest value that brings the most accesses inside."""
    keys = list(dict.fromkeys(filter(None, (made_up(numbering, e) for e in numbering.inputs(addresses)))))
    changed = [*([each] for each in keys[:_MOST_ALONE]), keys] if keys else []
    choices = [{}, *(dict.fromkeys(each, number) for number in _NUMBERS for each in changed)]
    return max(choices, key=lambda each: _inside(numbering, launch._replace(pinned=each), addresses))


def _inside(numbering: GroupNumbering, launch: Launch, addresses: list[Value]) -> tuple[int, int]:
    """Counts the accesses that lie in their arrays: those of the first work-item, and those of all."""
    evaluation = FirstRounds(numbering, Space.LOCAL, launch)
    starts = (evaluation.spread(evaluation.of(each) or 0) for each in addresses)
    fits = [[is_inside(evaluation, start, start, 1) for start in each] for each in starts]
    return sum(each[0] for each in fits), sum(map(sum, fits))


def _is_size(_: GroupNumbering, symbol: Symbol) -> bool:
    return symbol.operator == LOCAL_SIZE
