"""Uniform branches that have to be converted all the same.

PoCL 3 copies the code after a conditional barrier once for each way into it, and lets the first
work-item choose the copy for all. That goes wrong beside converted code, so in a function that has
some, every branch around an exchange, and every jump past one, becomes a flag too. If the target includes
PoCL, so they do in a function that `joins.py` cannot mark, and in one with very many such branches, whose
copies would never be finished.
"""

from clport.compiler.analysis.uniformity import Level
from clport.compiler.lower.pocl.choices import chooses
from clport.compiler.lower.pocl.joins import Joins
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.flow import Flow
from clport.syntax import tree
from clport.syntax.tree import Node

_MANY_BRANCHES = 16


def enclosing_choices(convergent: ConvergentOps) -> set[Node]:
    """The uniform conditions and jumps that decide whether an exchange runs."""
    body = convergent.body
    choices = [node for node in convergent.nodes if chooses(convergent, node)]
    divergence = convergent.setting.divergence
    is_unmarkable = divergence is not None and not Joins(convergent, divergence).can_be_marked()
    if not is_unmarkable and (len(choices) <= _MANY_BRANCHES or not convergent.setting.is_for_pocl):
        if not any(edit.changes_tokens for edit in convergent.outcome.edits):
            return set()
        choices = [node for node in choices if isinstance(node, tree.If | tree.Switch)]
    found = {node.children()[0] for node in choices}
    for jump, target in body.targets.items():
        if is_unmarkable and isinstance(target, tree.Label):
            found.add(jump)
        ancestors = body.ancestors(jump) if isinstance(jump, tree.Jump) and not jump.label else []
        left = ancestors[: ancestors.index(target) + 1] if target in ancestors else ancestors
        is_early = (
            target is body.definition and convergent.next_point(convergent.position[jump] + 1) is not None
        )
        if is_early or any(isinstance(each, tree.Loop) and each in convergent for each in left):
            found.add(jump)
    return found - convergent.divergent


def may_keep_branch(flow: Flow, condition: Node) -> bool:
    """Barriers in a `switch`, or in a branch inside converted code, are miscompiled unless it folds away."""
    return flow.convergent.setting.tolerated > Level.GROUP or flow.speculation.is_fixed(condition)
