"""Gives arbitrary numbers to all the data and the group ids of which an address takes a part.

The usual trials give all data one number, so that `a - b` is 0 and `lid * a` is `lid`. A pin changes one
number at a time, which does not move `a >> 8 & b >> 8`.
"""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from clport.compiler.analysis.lockstep.evaluation import GROUP_COUNT, Given, is_data, made_up
from clport.compiler.analysis.lockstep.numbering import GROUP_ID
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.lockstep.turning_points import EDGES, REMAINDERS

_SAMPLES = 6
_LARGEST = (1 << 31) - 1


def samples_for(slice_: Slice) -> Iterator[dict[Given, int]]:
    """Yields the same numbers in every run, since a port must not hang on chance."""
    numbering, most = slice_.numbering, dict[Given, int]()
    placing = numbering.inputs(each.region.address for each in slice_.accesses if each in slice_.rivals)
    parts = (each for each in placing if each.operator in (*EDGES, *REMAINDERS, "popcount", "ctz", "clz"))
    for symbol in numbering.inputs(operand for each in parts for operand in each.operands):
        if symbol.operator == GROUP_ID:
            most[symbol] = GROUP_COUNT - 1
        elif is_data(numbering, symbol) and (key := made_up(numbering, symbol)):
            most[key] = int(min(symbol.high, _LARGEST))
    random = Random(0)
    for _ in range(_SAMPLES if most else 0):
        yield {each: random.randint(0, high) for each, high in most.items()}
