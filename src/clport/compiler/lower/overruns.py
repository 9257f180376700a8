"""Drops the stores past the end of a local array that has an element for each lane of one sub-group.

A host may launch such a kernel with several sub-groups, of which only the first matters. Intel's GPUs ignore
a store beyond local memory. NVIDIA ends the context, and a processor overwrites what follows.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Array, Space
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for kernel, planned in plan.kernels.items():
        body = context.analysis.bodies.get(kernel)
        if not body or planned.kernel.is_lockstep or not kernel.uses_sub_groups:
            continue
        for store, array in _stores_by_id(body, _lane_arrays(body)):
            tests = (getattr(each, "condition", None) for each in body.ancestors(store))
            is_guarded = any(context.analysis.uniformity.exceeds(each, Level.GROUP) for each in tests if each)
            if not is_guarded and plan.keeps_whole(kernel, store):
                guard = edits.use(marks.WITHIN, array.name)
                edits.marks.append((Mark(store.first, before=f"{guard} ", tier=Tier.PLACE),))
    return edits


def _lane_arrays(body: Body) -> set[Variable]:
    lanes, width = body.geometry.widest, body.geometry.shape[0]
    local = (each for each in body.symbols.declared if each.space is Space.LOCAL)
    is_roomy = bool(lanes and width and width <= lanes)
    return {
        each for each in local if isinstance(each.type, Array) and each.type.length == lanes and not is_roomy
    }


def _stores_by_id(body: Body, arrays: set[Variable]) -> Iterator[tuple[Node, Variable]]:
    """Yields each statement `array[get_local_id(0)] = value`."""
    for store in body.symbols.effects if arrays else ():
        match store:
            case tree.Assignment(target=tree.Subscript(base=base, index=index)):
                array, call = body.types.variables.get(unwrapped(base)), body.symbols.resolved(index)
                is_id = (
                    body.name_called(call) == "get_local_id" and body.types.value(call.children()[-1]) == 0
                )
                statement = body.symbols.parent[store]
                is_plain = isinstance(statement, tree.ExpressionStatement) and isinstance(
                    body.symbols.parent[statement], tree.Block
                )
                if array and array in arrays and is_id and is_plain and not _has_effects(body, store):
                    yield store, array


def _has_effects(body: Body, store: tree.Assignment) -> bool:
    return any(each in body.calls or each in body.symbols.effects for each in tree.walk(store.value))
