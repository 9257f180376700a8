"""Uniform branches that have to be converted all the same.

PoCL 3 copies the code after a conditional barrier once for each way into it, and lets the first
work-item choose the copy for all. That goes wrong beside converted code, so in a function that has
some, every branch around an exchange, and every jump past one, becomes a flag too.
"""

from clport.passes.control.meetings import Meetings
from clport.syntax import tree
from clport.syntax.tree import Node, walk


def enclosing_choices(meetings: Meetings) -> set[Node]:
    """The uniform conditions and jumps that decide whether an exchange runs."""
    body = meetings.body
    if not any(edit.changes_tokens for edit in meetings.outcome.edits):
        return set()
    statements = (node for node in body.symbols.statements if node in meetings)
    branches = (node for node in statements if isinstance(node, tree.If | tree.Switch))
    found = {branch.condition for branch in branches if _varies(meetings, branch.condition)}
    last = max((meetings.position[call] for call in body.calls if meetings.is_exchange(call)), default=0)
    for jump, target in body.targets.items():
        ancestors = body.ancestors(jump) if isinstance(jump, tree.Jump) and not jump.label else []
        left = ancestors[: ancestors.index(target) + 1] if target in ancestors else ancestors
        is_early = target is body.function and meetings.position[jump] < last
        if is_early or any(isinstance(each, tree.Loop) and each in meetings for each in left):
            found.add(jump)
    return found - meetings.divergent


def _varies(meetings: Meetings, condition: Node) -> bool:
    """A condition of constants leaves no branch for the compiler to copy."""
    body = meetings.body
    return any(part in body.symbols.variables or part in body.calls for part in walk(condition))
