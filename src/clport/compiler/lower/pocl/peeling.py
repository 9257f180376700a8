"""The workaround for `REPEATS_WORK_ITEM`: barriers around the uniform conditions that guard an exchange.

To learn which way a branch with a barrier goes, PoCL runs the first work-item from the barrier before it
to the next. In a work-group that is one wide along x, it then runs that work-item again with the rest,
so `out[i] += x` happens twice. With a barrier on every side of the branch, nothing is left to repeat.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Tier, wrapping
from clport.compiler.lower.pocl import conditional_barriers
from clport.compiler.lower.pocl.choices import affected, chooses, kept_tests, skips_exchange
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.pieces import as_argument
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Effect
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer, Space
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, walk
from clport.targets.quirks import Quirk

_IDS = ("get_local_id", "get_global_id")


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for ops, predication in affected(context, plan, Quirk.REPEATS_WORK_ITEM):
        is_predicated = any(edit.end for edit in predication.edits)
        for test in kept_tests(ops, predication, _deciding(ops, is_predicated)):
            if not as_argument(test, []):
                edits.marks.append(wrapping(test, edits.use(marks.TOGETHER), Tier.CONDITION))
    return edits


def functions_at_risk(analysis: AnalysisResults) -> set[Function]:
    """Returns the functions of the kernels whose results could change if a work-item ran twice."""
    found: set[Function] = set()
    for kernel in analysis.convergent & analysis.kernels.keys() & analysis.bodies.keys():
        if _is_at_risk(analysis, kernel):
            found.update(kernel.reach)
    return found


def _is_at_risk(analysis: AnalysisResults, kernel: Function) -> bool:
    bodies = [analysis.bodies[each] for each in kernel.reach if each in analysis.bodies]
    geometry = bodies[0].geometry
    if (geometry.shape[0] or 1) > 1 or geometry.items == 1 or _runs_along_x(bodies):
        return False
    return analysis.may_pass_data(kernel) or any(
        _updates_memory(body) or _loops_over_exchange(body, analysis.convergent) for body in bodies
    )


def _runs_along_x(bodies: list[Body]) -> bool:
    """Whether work-items that differ only in y or z would all do the same, so that no host launches them."""
    calls = ((body, call) for body in bodies for call in body.calls if body.name_called(call) in _IDS)
    return {body.symbols.constant(axis) for body, call in calls for axis in call.children()[1:]} == {0}


def _updates_memory(body: Body) -> bool:
    """Whether the function may update memory, so that running a part of it twice could show."""
    has_atomics = any(
        callee.standard and callee.standard.effects & Effect.ATOMIC for callee in body.calls.values()
    )
    return has_atomics or any(_is_in_memory(body, variable) for variable in body.symbols.declared)


def _is_in_memory(body: Body, variable: Variable) -> bool:
    """Whether it is or points to local memory, or is private and cannot be kept in registers."""
    if variable.space is Space.LOCAL or (
        isinstance(variable.type, Pointer) and variable.type.space is Space.LOCAL
    ):
        return True
    is_indexed = variable.is_array and any(_has_open_index(body, write) for _, write in variable.writes)
    return is_indexed or (variable.escapes and variable.is_private)


def _loops_over_exchange(body: Body, convergent: set[Function]) -> bool:
    """Whether an exchange is in a loop, whose counter PoCL then keeps in memory."""
    exchanges = (call for call, callee in body.calls.items() if callee.is_exchange(convergent))
    return any(map(flow_of(body).repeats, exchanges))


def _has_open_index(body: Body, write: Node) -> bool:
    indices = (node.index for node in walk(write.children()[0]) if isinstance(node, tree.Subscript))
    return any(body.symbols.constant(index) is None for index in indices)


def unmarkable(ops: ConvergentOps) -> set[Node]:
    """Returns what guards an exchange and takes no mark: operators, switches, `goto`s, tests with a comma."""
    body = ops.body
    branches = (node for node in ops.nodes if chooses(ops, node))
    found = {node.children()[0] for node in branches if not isinstance(node, tree.If)}
    tests = filter(None, (branch.condition for branch in _deciding(ops, is_predicated=False)))
    if with_commas := {test for test in tests if as_argument(test, [])}:
        found |= with_commas | conditional_barriers.statements(ops)
    return found | {jump for jump in body.targets if isinstance(jump, tree.Jump) and jump.label}


def _deciding(ops: ConvergentOps, is_predicated: bool) -> Iterator[tree.If | tree.Loop]:
    """Yields the branches and loops that guard an exchange, and that all work-items come to."""
    body = ops.body
    for node in body.symbols.statements:
        parts = [node.body, node.step] if isinstance(node, tree.Loop) else [node]
        if isinstance(node, tree.If | tree.Loop) and any(part in ops for part in parts):
            yield node
    passed: set[tuple[Node, Node]] = set()
    for jump, target in () if is_predicated else body.targets.items():
        if not isinstance(jump, tree.Jump) or jump.label:
            continue
        if skips_exchange(ops, jump, target) and not ops.diverges(jump):
            node = jump
            while (node := body.symbols.parent[node]) is not target and (node, target) not in passed:
                passed.add((node, target))
                if isinstance(node, tree.If):
                    yield node
