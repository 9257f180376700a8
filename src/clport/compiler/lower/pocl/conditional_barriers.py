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
    """Returns the jumps that return before an exchange, or leave a loop that holds one."""
    body, found = ops.body, set[Node]()
    for jump, target in body.targets.items():
        ancestors = body.ancestors(jump) if isinstance(jump, tree.Jump) and not jump.label else []
        left = ancestors[: ancestors.index(target) + 1] if target in ancestors else ancestors
        is_early = target is body.definition and ops.next_point(ops.position[jump] + 1) is not None
        if is_early or any(isinstance(each, tree.Loop) and each in ops for each in left):
            found.add(jump)
    return found
