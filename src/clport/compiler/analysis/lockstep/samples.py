"""Gives arbitrary numbers to all the data and the group ids of which an address takes a part.

The usual trials give all data one number, so that `a - b` is 0 and `lid * a` is `lid`. A pin changes one
number at a time, which does not move `a >> 8 & b >> 8`.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from random import Random

from clport.compiler.analysis.lockstep.evaluation import GROUP_COUNT, Given, choosers_below, is_data, made_up
from clport.compiler.analysis.lockstep.leaps import loop_tests
from clport.compiler.analysis.lockstep.numbering import GROUP_ID, GroupNumbering
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.lockstep.turning_points import EDGES, REMAINDERS
from clport.compiler.analysis.numbering.polynomials import Symbol
from clport.syntax import tree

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
    for length in numbering.inputs(loop_tests(slice_, slice_.joins)):  # which would overrun a row
        if is_data(numbering, length) and (key := made_up(numbering, length)):
            most.pop(key, None)
    random, count = Random(0), 1 if slice_.is_large else _SAMPLES
    for _ in range(count if most else 0):
        yield {each: random.randint(0, high) for each, high in most.items()}


def flags_for(slice_: Slice) -> Iterator[dict[Given, int]]:
    """Yields ones and zeros for the flags that a loop may count for a store's place, and for other data."""
    if slice_.is_large:
        return
    numbering = slice_.numbering
    stores = [each.region.address for each in slice_.accesses if each.writes and each in slice_.rivals]
    stores += [test for each in stores for test in choosers_below(numbering, each)]
    numbers = {each: key for each in numbering.inputs(stores) if (key := made_up(numbering, each))}
    flags = [key for each, key in numbers.items() if _moves_in_loop(numbering, each)]
    data = [key for each, key in numbers.items() if is_data(numbering, each) and key not in flags]
    for flag, other in product((1, 0), (1, 0) if data else (1,)) if flags else ():
        yield dict.fromkeys(flags, flag) | dict.fromkeys(data, other)


def _moves_in_loop(numbering: GroupNumbering, load: Symbol) -> bool:
    """Whether each round loads from another place, as against a stride that it loads again."""
    if not load.loops or load not in numbering.unfollowed:
        return False
    frame, node = numbering.unfollowed[load]
    is_element = isinstance(node, tree.Subscript | tree.Member | tree.Unary)
    return is_element and any(each.loops for each in frame.locations.of(node).address.symbols)
