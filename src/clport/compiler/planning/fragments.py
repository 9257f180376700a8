"""Chooses the statements that keep their sums in the tensor cores' layout: the outermost that can."""

from clport.catalog.matrices import PRODUCTS
from clport.compiler.analysis.fragments import ObstacleError, Region, is_tile_product, region_of
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.plan import Fragments, Optimization, Plan
from clport.compiler.planning.versioning import gains_by_whole_rows
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


def choose(context: PassContext, plan: Plan, excluded: set[Function]) -> Fragments:
    bodies = context.analysis.bodies
    users = {each for each in bodies if any(row.name in PRODUCTS for row in each.builtins)}
    if not users or "nvidia" not in context.target.lowerings:
        return Fragments()
    regions: list[Region] = []
    obstacles: dict[Node, str] = {}
    for function in (each for each in bodies if each in plan.functions and each not in excluded):
        body, covered = bodies[function], set[Node]()
        for statement, calls in _candidates(body, plan, users):
            if statement not in covered:
                try:
                    region = region_of(statement, body, bodies)
                    _check_names(region, context.unit.macro_names)
                    region = region._replace(
                        shares_columns=_shares_columns(context, plan, body, region),
                        needs_whole_rows=_asks_for_whole_rows(context, function),
                    )
                    regions.append(region)
                    covered.update(tree.walk(statement))
                except ObstacleError as error:
                    line = context.unit.sources.locate(error.offset).line
                    obstacles |= dict.fromkeys(calls, f"{error} at line {line}")
    return Fragments(tuple(regions), obstacles)


def _shares_columns(context: PassContext, plan: Plan, owner: Body, region: Region) -> bool:
    """The warp must be of one work-group, and its halves cannot be in different rounds of an outer loop."""
    kernel = plan.kernels.get(owner.function)
    if not kernel or kernel.applies(Optimization.PACKING) or flow_of(owner).repeats(region.statement):
        return False
    levels = map(context.analysis.uniformity.level, region.column_places)
    return bool(region.column_places) and all(each is Level.GROUP for each in levels)


def _asks_for_whole_rows(context: PassContext, function: Function) -> bool:
    """Not if a kernel is known to lack them. The test would fail, or pass by the width of a packed launch."""
    kernels = (each for kernel, each in context.analysis.kernels.items() if function in kernel.reach)
    widths = ((each.geometry.shape[0], each.geometry.size) for each in kernels)
    lacks_them = any(width and (not size or width % size) for width, size in widths)
    return not lacks_them and gains_by_whole_rows(context, function)


def _check_names(region: Region, macros: set[str]) -> None:
    """The marks spell out variables and members, which a macro of the same name would replace."""
    names = [*region.inputs, *(name for each in region.sums for name in each.spelled.split("."))]
    if clashes := macros.intersection(names):
        raise ObstacleError(f"`{min(clashes)}` is also a macro", region.statement)


def _candidates(body: Body, plan: Plan, users: set[Function]) -> list[tuple[Node, list[Node]]]:
    """Returns the loops and the calls of helpers that have products, outermost first, each with its own."""
    found: dict[Node, list[Node]] = {}
    for call, callee in body.calls.items():
        is_product = is_tile_product(body, call)
        if not is_product and all(users.isdisjoint(each.reach) for each in callee.functions):
            continue
        for each in body.ancestors(call):
            is_call = (
                not is_product and _is_whole_statement(each, call) and plan.keeps_whole(body.function, each)
            )
            if is_call or isinstance(each, tree.Loop):
                found.setdefault(each, []).extend([call] * is_product)
    return sorted(found.items(), key=lambda each: body.symbols.position[each[0]])


def _is_whole_statement(statement: Node, call: Node) -> bool:
    """Whether it is the call, or assigns its result."""
    if not isinstance(statement, tree.ExpressionStatement) or not statement.expression:
        return False
    value = (
        statement.expression.value
        if isinstance(statement.expression, tree.Assignment)
        else statement.expression
    )
    return unwrapped(value) is call
