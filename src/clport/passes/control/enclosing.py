"""Uniform branches that have to be converted all the same.

PoCL 3 copies the code after a conditional barrier once for each way into it, and lets the first
work-item choose the copy for all. That goes wrong where divergent code ends inside a real branch with
barriers, so such a branch, and the jumps of such a loop, become flags too.
"""

from clport.passes.control.meetings import Meetings
from clport.syntax import tree
from clport.syntax.tree import Node, walk


def enclosing_choices(meetings: Meetings) -> set[Node]:
    """The conditions and jumps that are uniform, and stand around control flow that is not."""
    body = meetings.body
    around = {outer for node in meetings.divergent for outer in body.ancestors(node) if outer in meetings}
    found: set[Node] = set()
    for outer in around:
        if isinstance(outer, tree.If | tree.Switch) and _varies(meetings, outer.condition):
            found.add(outer.condition)
    for jump, target in body.targets.items():
        ancestors = body.ancestors(jump) if isinstance(jump, tree.Jump) and not jump.label else []
        left = ancestors[: ancestors.index(target) + 1] if target in ancestors else ancestors
        if any(isinstance(each, tree.Loop) and each in around for each in left):
            found.add(jump)
    return found - meetings.divergent


def _varies(meetings: Meetings, condition: Node) -> bool:
    """A condition of constants leaves no branch for the compiler to copy."""
    body = meetings.body
    return any(part in body.symbols.variables or part in body.calls for part in walk(condition))
