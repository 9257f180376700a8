"""Finds the branches and jumps that decide whether an exchange runs."""

from collections.abc import Iterable, Iterator

from clport.compiler.context import PassContext
from clport.compiler.edits import before
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.loop_heads import self_contained_head
from clport.compiler.lower.predicate.setting import setting_for
from clport.compiler.plan import Plan, Predication
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node, options, unwrapped, walk
from clport.targets.quirks import Quirk


def affected(context: PassContext, plan: Plan, quirk: Quirk) -> Iterator[tuple[ConvergentOps, Predication]]:
    """Yields each function that a quirk can affect, with how it is predicated."""
    functions = {function: each for function, each in plan.functions.items() if quirk in each.quirks}
    if functions:
        buffers = {function: each.staging for function, each in plan.functions.items() if each.staging}
        setting = setting_for(context, buffers, context.tolerated)
        for function, planned in functions.items():
            yield ConvergentOps(context.analysis.bodies[function], setting), planned.predication


def chooses(ops: ConvergentOps, node: Node) -> bool:
    """Whether `node` branches on its first child when the kernel runs."""
    is_branch = isinstance(node, tree.If | tree.Switch)
    if isinstance(node, tree.Conditional) or (
        isinstance(node, tree.Binary) and node.operator in ("&&", "||")
    ):
        is_branch = any(arm in ops for arm in node.children()[1:])
    return is_branch and _varies(ops, node.children()[0])


def _varies(ops: ConvergentOps, condition: Node) -> bool:
    """Whether a condition has more than constants, which would leave no branch for the compiler to copy."""
    body = ops.body
    return any(part in body.symbols.variables or part in body.calls for part in walk(condition))


def skips_exchange(ops: ConvergentOps, jump: tree.Jump, target: Node) -> bool:
    body = ops.body
    if jump.label:
        start, end = sorted((ops.position[jump], ops.position[target]))
        point = ops.next_point(start)
        return point is not None and ops.position[point] <= end
    if jump.keyword.text == "break" and isinstance(target, tree.Loop):
        return target.body in ops
    point = ops.next_point(ops.position[jump] + 1)
    return point is not None and (target is body.definition or target in body.ancestors(point))


def kept_tests(
    ops: ConvergentOps, predication: Predication, branches: Iterable[tree.If | tree.Loop]
) -> list[Node]:
    """Returns the uniform conditions of `branches` that are not predicated, and that do not fold away."""
    tests = _unpredicated(ops, predication, branches)
    return [test for test, branch in tests.items() if _is_open(ops.body, branch, test)]


def counted_tests(ops: ConvergentOps, predication: Predication, loops: Iterable[tree.Loop]) -> list[Node]:
    """Returns the conditions of the `loops` between constants that are not predicated."""
    counted = (loop for loop in loops if self_contained_head(loop, ops.body))
    tests = _unpredicated(ops, predication, counted)
    return [test for test, loop in tests.items() if not _is_open(ops.body, loop, test)]


def _unpredicated(
    ops: ConvergentOps, predication: Predication, branches: Iterable[tree.If | tree.Loop]
) -> dict[Node, Node]:
    """Returns each uniform condition that stays as it is written, with its branch."""
    edited = {edit.start.key for edit in predication.edits if edit.end}
    return {
        option: branch
        for branch in branches
        if branch.condition and edited.isdisjoint((before(branch.keyword).key, before(branch.condition).key))
        for option in options(branch.condition)
        if not ops.diverges(option)
    }


def _is_open(body: Body, branch: Node, test: Node) -> bool:
    """Whether a test leaves a branch: it is not constant, nor that of a loop between constants."""
    head = self_contained_head(branch, body) if isinstance(branch, tree.Loop) else None
    parts = [part for each in (test, *([head.start] if head else [])) for part in walk(unwrapped(each))]
    variables = {v for v in map(body.symbols.variables.get, parts) if v} - {head and head.variable}
    is_fixed = all(v.definition and body.symbols.constant(v.definition) is not None for v in variables)
    return not is_fixed or any(part in body.calls for part in parts)
