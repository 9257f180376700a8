"""Finds the number from which on a test or a quotient comes out differently.

A trial sees only the first rounds of a loop, the first work-group, and one value of whatever the host gives.
What the kernel does beyond those starts at such a point.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from clport.compiler.analysis.lockstep.evaluation import Evaluation, Numbers
from clport.compiler.analysis.numbering.polynomials import Symbol, Value

BOUNDS = ("<", "unsigned<")
TESTS = (*BOUNDS, "==")
COARSE = ("/", "floor/", ">>", "&")
"""The operators whose result may stay the same while an operand grows."""
EDGES = (*TESTS, *COARSE)
REMAINDERS = ("%", "floor%")


def outcome(evaluation: Evaluation, symbol: Symbol) -> Numbers | None:
    """Returns a symbol's numbers. For an equality, which a search would step over, tells the side too."""
    if symbol.operator != "==":
        return evaluation.of(Value.of(symbol))
    gaps = evaluation.of(symbol.operands[0] - symbol.operands[1])
    return None if gaps is None else [(each > 0) - (each < 0) for each in evaluation.spread(gaps)]


def turning_point(has_turned: Callable[[int], bool], most: int) -> int | None:
    """Returns the least number from 1 to `most` that passes a test, or one of several such edges."""
    low, high = 0, 1
    while not has_turned(high):
        if high >= most:
            return None
        low, high = high, min(2 * high, most)
    return low + 1 + bisect_left(range(low + 1, high), True, key=has_turned)
