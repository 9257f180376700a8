"""Finds two barriers that stand for one, since some work-items wait at the first and others at the second.

A GPU counts arrivals, and so lets both groups go on together. Predication runs one arm after the other, which
is another order if the first arm goes on to use what the second has yet to do.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from clport.catalog.operations import Effect
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.lockstep.divergent_barriers import Divergence
from clport.compiler.analysis.numbering.polynomials import ONE, Value
from clport.compiler.analysis.numbering.values import Frame
from clport.syntax import tree

_LOCAL = Effect.READ_LOCAL, Effect.WRITE_LOCAL
_GLOBAL = Effect.READ_GLOBAL, Effect.WRITE_GLOBAL


class _Arm(NamedTuple):
    frame: Frame
    branch: BasicBlock
    start: BasicBlock
    calls: list[tree.Call]


def crossed_barrier(divergences: list[Divergence]) -> tree.Call | None:
    """Returns a barrier after which its arm needs what another arm does before one of its own."""
    arms = sorted((arm for each in divergences for arm in _arms(each)), key=lambda arm: arm.start.index)
    for first, second in combinations(arms, 2):
        if first.frame is second.frame and _are_exclusive(first, second) and _are_crossed(first, second):
            return first.calls[0]
    return None


def _arms(divergence: Divergence) -> Iterator[_Arm]:
    frame, branch, calls = divergence
    for start in branch.successors:
        if inside := [each for each in calls if frame.flow.block_dominates(start, frame.flow.block_of(each))]:
            yield _Arm(frame, branch, start, inside)


def _are_exclusive(first: _Arm, second: _Arm) -> bool:
    """Whether no work-item takes both, as with `warp == 0` and a later `warp == 1`."""
    if not set(first.calls).isdisjoint(second.calls):
        return False  # one lies inside the other
    if first.branch is second.branch:
        return True
    ours, theirs = _test(first), _test(second)
    if ours.symbol and theirs.symbol and ours.symbol.operator == theirs.symbol.operator == "==":
        (left, right), (other_left, other_right) = ours.symbol.operands, theirs.symbol.operands
        return bool((left - right - other_left + other_right).constant)
    return ours + theirs == ONE


def _test(arm: _Arm) -> Value:
    """Returns a number that is one for the work-items that take an arm."""
    assert arm.branch.condition
    holds = arm.frame.algebra.truth(arm.frame.value(arm.branch.condition))
    return holds if arm.start is arm.branch.successors[0] else ONE - holds


def _are_crossed(first: _Arm, second: _Arm) -> bool:
    reach = first.frame.body.function.reach
    fences_global = any("CLK_GLOBAL_MEM_FENCE" in each.words for each in reach)
    after, before = _effects(first, is_after=True), _effects(second, is_after=False)
    for load, store in (_LOCAL, _GLOBAL) if fences_global else (_LOCAL,):
        if (after & store and before & (load | store)) or (after & load and before & store):
            return True
    return False


def _effects(arm: _Arm, is_after: bool) -> Effect:
    """Returns what an arm may do after one of its barriers, or before one."""
    flow, body, found = arm.frame.flow, arm.frame.body, Effect.NONE
    barriers = [flow.point_of(each) for each in arm.calls if not body.calls[each].functions]
    places = [(block.index, step) for block, step in map(flow.point_of, arm.calls)]
    for block in (each for each in flow.blocks if flow.block_dominates(arm.start, each)):
        loop = flow.innermost.get(block)
        repeats = bool(loop and flow.block_dominates(arm.start, loop.header))
        for step, node in enumerate(block.steps):
            place = block.index, step
            is_in_range = repeats or (place >= min(places) if is_after else place <= max(places))
            if is_in_range and (block, step) not in barriers:
                found |= body.effects.of(node)
    return found
