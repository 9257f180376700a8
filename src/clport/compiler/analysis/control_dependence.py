"""What decides how a kernel's sub-groups come to its exchanges.

If nothing does but the work-group's place along some axes, work-groups that differ along the others
come to the same exchanges in the same order, and can be run as one.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.compiler.analysis.graph.flow import ControlFlowGraph, flow_of
from clport.compiler.analysis.lockstep.divergent_barriers import barrier_calls
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.analysis.spinning import may_wait
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.syntax.tree import Node


def controlling_axes(
    analysis: AnalysisResults, kernel: Function, *, may_leave: bool
) -> frozenset[int] | None:
    """Returns the axes along which work-groups may come to different exchanges.

    Returns None if the sub-groups of one work-group may. `may_leave` lets them return from the kernel.
    """
    functions = [each for each in kernel.reach if each in analysis.convergent]
    if any(each not in analysis.bodies for each in functions) or may_wait(analysis, kernel):
        return None
    deciding = (node for each in functions for node in _deciding(analysis, analysis.bodies[each], may_leave))
    return analysis.uniformity.axes_of(deciding)


def _deciding(analysis: AnalysisResults, body: Body, may_leave: bool) -> Iterator[Node]:
    """Yields the conditions on which the function's convergent operations are control dependent."""
    is_free_to_leave = may_leave and body.function.is_kernel
    flow = ControlFlowGraph(body, has_returns=False) if is_free_to_leave else flow_of(body)
    # One that waits at a barrier does not come to the next exchange with those that skip it.
    points = (*_convergent_points(analysis, body), *(barrier_calls(body) if may_leave else ()))
    for branch in flow.controlling(map(flow.block_of, points)):
        if branch.condition:
            yield branch.condition


def _convergent_points(analysis: AnalysisResults, body: Body) -> Iterator[Node]:
    yield from (call for call, callee in body.calls.items() if callee.is_exchange(analysis.convergent))
    yield from (call for owner, call in analysis.exchanging_blocks if owner is body)
    for hazards in (analysis.hazards, analysis.global_hazards):
        if found := hazards.get(body.function):
            yield from (*found.before, *found.values, *found.operands, *found.updates)
