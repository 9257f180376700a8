"""The workaround for `COPIES_AFTER_BARRIERS` and `EXPONENTIAL_COPIES`: predicating uniform branches.

PoCL 3 copies the code after a conditional barrier once for each way into it, and lets the first work-item
choose the copy for all. That goes wrong beside predicated code, so in a function that has some, every
branch around an exchange, and every jump past one, is predicated too. So they are in a function with very
many such branches, whose copies would never be finished.
"""

from clport.compiler.lower.pocl.choices import chooses
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.syntax import tree
from clport.syntax.tree import Node

_MANY_BRANCHES = 16


def has_too_many(ops: ConvergentOps) -> bool:
    return sum(chooses(ops, node) for node in ops.nodes) > _MANY_BRANCHES


def statements(ops: ConvergentOps) -> set[Node]:
    """Returns the conditions of the statements, and the jumps, that decide whether an exchange runs."""
    branches = (node for node in ops.nodes if isinstance(node, tree.If | tree.Switch) and chooses(ops, node))
    return {node.condition for node in branches} | _skipping_jumps(ops)


def operators(ops: ConvergentOps) -> set[Node]:
    """Returns the conditions of the `?:`, `&&` and `||` that decide whether an exchange runs."""
    branches = (node for node in ops.nodes if not isinstance(node, tree.If | tree.Switch))
    return {node.children()[0] for node in branches if chooses(ops, node)}


def gotos(ops: ConvergentOps) -> set[Node]:
    return {jump for jump, target in ops.body.targets.items() if isinstance(target, tree.Label)}


def _skipping_jumps(ops: ConvergentOps) -> set[Node]:
    """Returns the jumps that return before an exchange or a barrier, or leave a loop that holds one."""
    bodies = (node.body for node in ops.nodes if isinstance(node, tree.Loop))
    found: set[Node] = {jump for body in bodies for jump in ops.exits.of(body) if not jump.label}
    points = (*ops.points, *filter(ops.calls_barrier, ops.body.calls))
    last = max(map(ops.position.__getitem__, points), default=-1)
    for jump, target in ops.body.targets.items():
        if target is ops.body.definition and ops.position[jump] < last:
            found.add(jump)
    return found
