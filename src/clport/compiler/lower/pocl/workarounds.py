"""Tells the planner which functions PoCL's quirks affect, and which branches to predicate for them."""

from clport.compiler.context import PassContext
from clport.compiler.lower.pocl import conditional_barriers, joins, peeling
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.sema.unit import Function
from clport.syntax.tree import Node
from clport.targets.quirks import Quirk


def quirks_by_function(context: PassContext) -> dict[Function, frozenset[Quirk]]:
    """Returns the target's quirks that can affect each function that is analysed."""
    quirks = context.target.quirks
    repeated = peeling.functions_at_risk(context.analysis) if Quirk.REPEATS_WORK_ITEM in quirks else set()
    others = quirks - {Quirk.REPEATS_WORK_ITEM}
    return {function: quirks if function in repeated else others for function in context.analysis.bodies}


def always_predicated(ops: ConvergentOps, quirks: frozenset[Quirk]) -> set[Node]:
    """Returns the uniform conditions and jumps that have to be predicated, whatever else is."""
    return peeling.unmarkable(ops) if Quirk.REPEATS_WORK_ITEM in quirks else set()


def also_predicated(ops: ConvergentOps, quirks: frozenset[Quirk]) -> set[Node]:
    """Returns those that have to be predicated too, given how `ops` has been."""
    if ops.setting.keeps_uniform_branches:
        return set()
    if Quirk.MERGES_JOINS in quirks and not joins.can_be_marked(ops):
        found = conditional_barriers.operators(ops) | conditional_barriers.gotos(ops)
    elif Quirk.EXPONENTIAL_COPIES in quirks and conditional_barriers.has_too_many(ops):
        found = conditional_barriers.operators(ops)
    elif ops.outcome.is_restructured:
        found = set()
    else:
        return set()
    return (found | conditional_barriers.statements(ops)) - ops.divergent
