"""What decides how a kernel's sub-groups come to its exchanges.

If nothing does but the work-group's place along some axes, work-groups that differ along the others
come to the same exchanges in the same order, and can be run as one.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.analysis.model import Body
from clport.analysis.study import Study
from clport.analysis.unit import Routine
from clport.syntax import tree
from clport.syntax.language import ATOMIC_FUNCTION
from clport.syntax.tree import Node, walk

_REPEATING = ("for", "while", "goto")


def steering_axes(study: Study, kernel: Routine, *, may_leave: bool) -> frozenset[int] | None:
    """None if sub-groups of one work-group may part. `may_leave` lets them return from the kernel."""
    routines = [each for each in kernel.reach if each in study.meeting]
    if any(each not in study.bodies for each in routines) or may_wait(study, kernel):
        return None
    deciding = (node for each in routines for node in _deciding(study, study.bodies[each], may_leave))
    return study.uniformity.axes_of(deciding)


def may_wait(study: Study, kernel: Routine) -> bool:
    """Whether a work-item may spin until another has gone on, which one that waits for it never would."""
    words = (word for each in kernel.reach for word in each.words)
    if not any(word == "volatile" or ATOMIC_FUNCTION.fullmatch(word) for word in words):
        return False
    bodies = [study.bodies.get(each) for each in kernel.reach if not each.words.isdisjoint(_REPEATING)]
    return any(
        not body or any(_is_open_ended(body, each) for each in body.symbols.statements) for body in bodies
    )


def _is_open_ended(body: Body, node: Node) -> bool:
    """A loop counts as ending by itself if it has a step, and tests only private numbers."""
    if not isinstance(node, tree.Loop):
        return isinstance(node, tree.Jump) and _is_backwards(body, node)
    if not node.condition or not node.step:
        return not node.runs_once
    return any(_looks_at_memory(body, part) for part in walk(node.condition))


def _is_backwards(body: Body, jump: tree.Jump) -> bool:
    position = body.symbols.position
    return bool(jump.label) and position.get(body.targets[jump], 0) < position[jump]


def _looks_at_memory(body: Body, node: Node) -> bool:
    if variable := body.symbols.variables.get(node):
        is_loaded = any(_is_load(body, part) for _, write in variable.writes for part in walk(write))
        return is_loaded or not variable.is_private
    return _is_load(body, node)


def _is_load(body: Body, node: Node) -> bool:
    if isinstance(node, tree.Call):
        return bool(body.calls[node].routines or ATOMIC_FUNCTION.fullmatch(body.name_called(node)))
    is_followed = isinstance(node, tree.Unary) and node.operator == "*"
    return is_followed or isinstance(node, tree.Subscript) or getattr(node, "through_pointer", False)


def _deciding(study: Study, body: Body, may_leave: bool) -> Iterator[Node]:
    symbols, points = body.symbols, list(_meeting_points(study, body))
    meeting = symbols.around(points)
    for node in meeting:
        if isinstance(node, tree.Loop):
            yield from filter(None, [node.condition])
        elif _is_branch(node) and (node in points or any(arm in meeting for arm in node.children()[1:])):
            yield node.children()[0]
    last = max(map(symbols.position.__getitem__, points), default=0)
    repeats = any(isinstance(each, tree.Jump) and _is_backwards(body, each) for each in body.targets)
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
