"""What decides how a kernel's sub-groups come to its exchanges.

If nothing does but the work-group's place along some axes, work-groups that differ along the others
come to the same exchanges in the same order, and can be run as one.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.analysis.model import Body
from clport.analysis.study import Study
from clport.analysis.unit import Routine
from clport.analysis.waiting import is_backwards, may_wait
from clport.syntax import tree
from clport.syntax.tree import Node


def steering_axes(study: Study, kernel: Routine, *, may_leave: bool) -> frozenset[int] | None:
    """None if sub-groups of one work-group may part. `may_leave` lets them return from the kernel."""
    routines = [each for each in kernel.reach if each in study.meeting]
    if any(each not in study.bodies for each in routines) or may_wait(study, kernel):
        return None
    deciding = (node for each in routines for node in _deciding(study, study.bodies[each], may_leave))
    return study.uniformity.axes_of(deciding)


def _deciding(study: Study, body: Body, may_leave: bool) -> Iterator[Node]:
    symbols, points = body.symbols, list(_meeting_points(study, body))
    meeting = symbols.around(points)
    for node in meeting:
        if isinstance(node, tree.Loop):
            yield from filter(None, [node.condition])
        elif _is_branch(node) and (node in points or any(arm in meeting for arm in node.children()[1:])):
            yield node.children()[0]
    last = max(map(symbols.position.__getitem__, points), default=0)
    repeats = any(isinstance(each, tree.Jump) and is_backwards(body, each) for each in body.targets)
    for jump, target in body.targets.items():
        if not isinstance(jump, tree.Jump):
            continue
        if jump.keyword.text != "return":
            if jump.label or target in meeting:
                yield jump
        elif not (may_leave and body.routine.is_kernel):
            loops = (each for each in body.ancestors(jump) if isinstance(each, tree.Loop))
            if repeats or symbols.position[jump] < last or not meeting.isdisjoint(loops):
                yield jump


def _is_branch(node: Node) -> bool:
    is_lazy = isinstance(node, tree.Binary) and node.operator in ("&&", "||")
    return is_lazy or isinstance(node, tree.If | tree.Switch | tree.Conditional)


def _meeting_points(study: Study, body: Body) -> Iterator[Node]:
    for call, callee in body.calls.items():
        if (
            callee.builtin.kind.is_exchange
            if callee.builtin
            else not study.meeting.isdisjoint(callee.routines)
        ):
            yield call
    yield from (call for owner, call in study.lane_pointers if owner is body)
    for hazards in (study.hazards, study.global_hazards):
        if found := hazards.get(body.routine):
            yield from (*found.before, *found.values, *found.operands)
