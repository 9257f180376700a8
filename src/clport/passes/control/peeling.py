"""Uniform conditions that PoCL 3 needs barriers around.

To learn which way a branch with a barrier goes, PoCL runs the first work-item from the barrier before it
to the next. In a work-group that is one wide along x, it then runs that work-item again with the rest,
so `out[i] += x` happens twice. With a barrier on every side of the branch, nothing is left to repeat.
"""

from collections.abc import Iterator

from clport.analysis.model import Body
from clport.analysis.symbols import Variable
from clport.edits.model import Mark, before, wrapping
from clport.passes.control.counters import counter_of
from clport.passes.control.enclosing import chooses
from clport.passes.control.meetings import Meetings, Outcome
from clport.passes.control.pieces import as_argument
from clport.syntax import tree
from clport.syntax.language import ATOMIC_FUNCTION
from clport.syntax.tree import Node, options, unwrapped, walk

_IDS = ("get_local_id", "get_global_id")


def is_at_risk(bodies: list[Body], updates_buffer: bool) -> bool:
    """`bodies` are a kernel and its helpers."""
    geometry = bodies[0].geometry
    if (geometry.shape[0] or 1) > 1 or geometry.items == 1 or _runs_along_x(bodies):
        return False
    return updates_buffer or any(map(_updates_memory, bodies))


def _runs_along_x(bodies: list[Body]) -> bool:
    """Whether work-items that differ only in y or z would all do the same, so that no host launches them."""
    calls = ((body, call) for body in bodies for call in body.calls if body.name_called(call) in _IDS)
    return {body.symbols.constant(axis) for body, call in calls for axis in call.children()[1:]} == {0}


def _updates_memory(body: Body) -> bool:
    """Repeating anything else changes nothing. A private array is in memory if a variable indexes it."""

    def is_in_memory(variable: Variable) -> bool:
        is_indexed = bool(variable.type.rank) and any(_has_open_index(body, w) for _, w in variable.writes)
        return variable.type.space == "local" or is_indexed or (variable.escapes and variable.is_private)

    has_atomics = any(ATOMIC_FUNCTION.fullmatch(callee.name) for callee in body.calls.values())
    return has_atomics or any(map(is_in_memory, body.symbols.declared))


def _has_open_index(body: Body, write: Node) -> bool:
    indices = (node.index for node in walk(write.children()[0]) if isinstance(node, tree.Subscript))
    return any(body.symbols.constant(index) is None for index in indices)


def unmarkable(meetings: Meetings) -> set[Node]:
    """The operators, switches and `goto`s that decide whether an exchange runs. They must be converted."""
    body = meetings.body
    branches = (node for node in meetings.nodes if chooses(meetings, node))
    found = {node.children()[0] for node in branches if not isinstance(node, tree.If)}
    return found | {jump for jump in body.targets if isinstance(jump, tree.Jump) and jump.label}


def marks(meetings: Meetings, outcome: Outcome) -> list[tuple[Mark, ...]]:
    """For the conditions that decide whether an exchange runs, and that `outcome` leaves as they are."""
    edited = {edit.start.key for edit in outcome.edits if edit.end}
    tests = dict.fromkeys(
        option
        for branch in _deciding(meetings, bool(edited))
        if branch.condition and edited.isdisjoint((before(branch.keyword).key, before(branch.condition).key))
        for option in options(branch.condition)
        if not as_argument(option, [])
        if _is_open(meetings.body, branch, option) and not meetings.diverges(option)
    )
    return [wrapping(test, "CLPORT_TOGETHER") for test in tests]


def _deciding(meetings: Meetings, is_converted: bool) -> Iterator[tree.If | tree.Loop]:
    """Only branches that all work-items come to and take together may get barriers."""
    body = meetings.body
    for node in body.symbols.statements:
        parts = [node.body, node.step] if isinstance(node, tree.Loop) else [node]
        if isinstance(node, tree.If | tree.Loop) and any(part in meetings for part in parts):
            yield node
    for jump, target in () if is_converted else body.targets.items():
        if isinstance(jump, tree.Jump) and _skips_exchange(meetings, jump, target):
            path = body.ancestors(jump)
            left = path[: path.index(target)] if target in path else path
            branches = [each for each in left if isinstance(each, tree.If)]
            if not jump.label and not meetings.diverges(jump):
                yield from branches


def _skips_exchange(meetings: Meetings, jump: tree.Jump, target: Node) -> bool:
    body = meetings.body
    if jump.keyword.text == "break" and isinstance(target, tree.Loop):
        return target.body in meetings
    later = (point for point in meetings.points if meetings.position[point] > meetings.position[jump])
    return any(target is body.function or target in body.ancestors(point) for point in later)


def _is_open(body: Body, branch: Node, test: Node) -> bool:
    """A constant test leaves no branch, and a loop between constants none that passes it by."""
    counter = counter_of(branch, body.symbols) if isinstance(branch, tree.Loop) else None
    parts = [part for each in (test, *([counter.start] if counter else [])) for part in walk(unwrapped(each))]
    variables = {v for v in map(body.symbols.variables.get, parts) if v} - {counter and counter.variable}
    is_fixed = all(v.definition and body.symbols.constant(v.definition) is not None for v in variables)
    return not is_fixed or any(part in body.calls for part in parts)
