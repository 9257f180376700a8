"""The workaround for `UNALIGNED_ARRAYS`: aligns private arrays that the kernel also reads as vectors.

Such a cast works where the array lives in registers, as on the vendor's device. PoCL keeps it in memory
across barriers, and crashes on the misaligned load.
"""

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import UNKNOWN, Pointer, innermost
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


def run(context: PassContext, plan: Plan) -> Edits:
    bodies = (
        body for function, body in context.analysis.bodies.items() if function in context.analysis.convergent
    )
    arrays = (each for body in bodies for each in cast_arrays(body))
    # Before the name, since another pass may add an initializer after it.
    names = (declarator.name for each in arrays for declarator in each.declarators)
    edits = Edits()
    edits.marks += [(Mark(name, before=f"{edits.use(marks.ALIGNED)} "),) for name in names if name]
    return edits


def cast_arrays(body: Body) -> list[Variable]:
    symbols = body.symbols
    arrays = {each for each in symbols.declared if each.escapes and each.is_private and each.is_array}
    found = set()
    for cast in (node for node in symbols.position if isinstance(node, tree.Cast)) if arrays else ():
        variable, pointer = symbols.root(_base(cast.operand)), body.types.of(cast)
        if variable and variable in arrays and isinstance(pointer, Pointer):
            target = innermost(pointer.target)
            if target is UNKNOWN or target != innermost(variable.type):
                found.add(variable)
    return sorted(found, key=lambda each: each.position)


def _base(pointer: Node) -> Node:
    """Returns the array `a` of `&a[i]` or `a + i`."""
    match unwrapped(pointer):
        case tree.Unary(operator="&", operand=inner) | tree.Binary(operator="+", left=inner):
            return _base(inner)
    return pointer
