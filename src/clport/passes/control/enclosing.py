"""Uniform branches that have to be converted all the same.

PoCL 3 copies the code after a conditional barrier once for each way into it, and lets the first
work-item choose the copy for all. That goes wrong beside converted code, so in a function that has
some, every branch around an exchange, and every jump past one, becomes a flag too. If the target includes
PoCL, so they do in a function that `joins.py` cannot mark, and in one with very many such branches, whose
copies would never be finished.
"""

from clport.analysis.uniformity import Level
from clport.passes.control.choices import chooses
from clport.passes.control.flow import Flow
from clport.passes.control.joins import Joins
from clport.passes.control.meetings import Meetings
from clport.syntax import tree
from clport.syntax.tree import Node

_MANY_BRANCHES = 16


def enclosing_choices(meetings: Meetings) -> set[Node]:
    """The uniform conditions and jumps that decide whether an exchange runs."""
    body = meetings.body
    choices = [node for node in meetings.nodes if chooses(meetings, node)]
    partings = meetings.setting.partings
    is_unmarkable = partings is not None and not Joins(meetings, partings).can_be_marked()
    if not is_unmarkable and (len(choices) <= _MANY_BRANCHES or not meetings.setting.is_for_pocl):
        if not any(edit.changes_tokens for edit in meetings.outcome.edits):
            return set()
        choices = [node for node in choices if isinstance(node, tree.If | tree.Switch)]
    found = {node.children()[0] for node in choices}
    for jump, target in body.targets.items():
        if is_unmarkable and isinstance(target, tree.Label):
            found.add(jump)
        ancestors = body.ancestors(jump) if isinstance(jump, tree.Jump) and not jump.label else []
        left = ancestors[: ancestors.index(target) + 1] if target in ancestors else ancestors
        is_early = target is body.function and meetings.next_point(meetings.position[jump] + 1) is not None
        if is_early or any(isinstance(each, tree.Loop) and each in meetings for each in left):
            found.add(jump)
    return found - meetings.divergent


def may_keep_branch(flow: Flow, condition: Node) -> bool:
    """Barriers in a `switch`, or in a branch inside converted code, are miscompiled unless it folds away."""
    return flow.meetings.setting.tolerated > Level.GROUP or flow.speculation.is_fixed(condition)
