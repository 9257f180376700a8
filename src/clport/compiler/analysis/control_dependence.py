"""What decides how a kernel's sub-groups come to its exchanges.

If nothing does but the work-group's place along some axes, work-groups that differ along the others
come to the same exchanges in the same order, and can be run as one.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.analysis.spinning import is_backwards, may_wait
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node


def controlling_axes(
    analysis: AnalysisResults, kernel: Function, *, may_leave: bool
) -> frozenset[int] | None:
    """None if sub-groups of one work-group may part. `may_leave` lets them return from the kernel."""
    functions = [each for each in kernel.reach if each in analysis.convergent]
    if any(each not in analysis.bodies for each in functions) or may_wait(analysis, kernel):
        return None
    deciding = (node for each in functions for node in _deciding(analysis, analysis.bodies[each], may_leave))
    return analysis.uniformity.axes_of(deciding)


def _deciding(analysis: AnalysisResults, body: Body, may_leave: bool) -> Iterator[Node]:
    symbols, points = body.symbols, list(_convergent_points(analysis, body))
    convergent = symbols.around(points)
    for node in convergent:
        if isinstance(node, tree.Loop):
            yield from filter(None, [node.condition])
        elif _is_branch(node) and (node in points or any(arm in convergent for arm in node.children()[1:])):
            yield node.children()[0]
    last = max(map(symbols.position.__getitem__, points), default=0)
    repeats = any(isinstance(each, tree.Jump) and is_backwards(body, each) for each in body.targets)
    for jump, target in body.targets.items():
        if not isinstance(jump, tree.Jump):
            continue
        if jump.keyword.text != "return":
            if jump.label or target in convergent:
                yield jump
        elif not (may_leave and body.function.is_kernel):
            loops = (each for each in body.ancestors(jump) if isinstance(each, tree.Loop))
            if repeats or symbols.position[jump] < last or not convergent.isdisjoint(loops):
                yield jump


def _is_branch(node: Node) -> bool:
    is_lazy = isinstance(node, tree.Binary) and node.operator in ("&&", "||")
    return is_lazy or isinstance(node, tree.If | tree.Switch | tree.Conditional)


def _convergent_points(analysis: AnalysisResults, body: Body) -> Iterator[Node]:
    for call, callee in body.calls.items():
        if (
            callee.builtin.kind.is_exchange
            if callee.builtin
            else not analysis.convergent.isdisjoint(callee.functions)
        ):
            yield call
    yield from (call for owner, call in analysis.lane_pointers if owner is body)
    for hazards in (analysis.hazards, analysis.global_hazards):
        if found := hazards.get(body.function):
            yield from (*found.before, *found.values, *found.operands)
