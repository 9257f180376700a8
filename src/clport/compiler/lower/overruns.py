"""Drops the stores past the end of a local array that has an element for each lane of one sub-group.

A host may launch such a kernel with several sub-groups, of which only the first matters. Intel's GPUs ignore
a store beyond local memory. NVIDIA ends the context, and a processor overwrites what follows.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Array, Space
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_INTELS_SIZES = (8, 16, 32)


def run(context: PassContext, plan: Plan) -> Edits:
    """A source's other kernels count too, since one macro gives them all their sizes."""
    edits, unit = Edits(), context.unit
    shape = context.options.local_size
    for kernel in unit.kernels if any(each.uses_sub_groups for each in plan.kernels) else ():
        own = plan.kernels[kernel].kernel.geometry.widest if kernel.uses_sub_groups else None
        sizes = {each for each in _INTELS_SIZES if own in (each, None) and not (shape and shape[0] <= each)}
        is_suspect = {"local", "__local"} & kernel.words and "reqd_work_group_size" not in kernel.words
        if is_suspect and (body := context.analysis.body_of(kernel)):
            for store, array in _stores_by_id(body, sizes):
                if plan.keeps_whole(kernel, store):
                    guard = edits.use(marks.WITHIN, array.name)
                    edits.marks.append((Mark(store.first, before=f"{guard} ", tier=Tier.PLACE),))
    return edits


def may_overrun(kernel: Body) -> bool:
    """Whether a kernel with no sub-groups of its own has a store that a port may guard."""
    return not kernel.function.uses_sub_groups and any(_stores_by_id(kernel, set(_INTELS_SIZES)))


def _stores_by_id(body: Body, sizes: set[int]) -> Iterator[tuple[Node, Variable]]:
    """Yields each `array[get_local_id(0)] = value;` that stands under no `if`."""
    local = (each for each in body.symbols.declared if each.space is Space.LOCAL)
    arrays = {each for each in local if isinstance(each.type, Array) and each.type.length in sizes}
    for store in body.symbols.effects if arrays else ():
        match store:
            case tree.Assignment(target=tree.Subscript(base=base, index=index)):
                array = body.types.variables.get(unwrapped(base))
                if array and array in arrays and _is_first_id(body, index) and _is_plain(body, store):
                    yield store, array


def _is_first_id(body: Body, index: Node) -> bool:
    call = body.symbols.resolved(index)
    return body.name_called(call) == "get_local_id" and body.types.value(call.children()[-1]) == 0


def _is_plain(body: Body, store: tree.Assignment) -> bool:
    statement = body.symbols.parent[store]
    return (
        isinstance(statement, tree.ExpressionStatement)
        and isinstance(body.symbols.parent[statement], tree.Block)
        and not body.enclosing(store, tree.If, tree.StatementExpression)
        and not any(each in body.calls or each in body.symbols.effects for each in walk(store.value))
    )
