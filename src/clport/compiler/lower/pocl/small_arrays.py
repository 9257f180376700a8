"""The workaround for `SHARES_SMALL_ARRAYS`: makes a private array of up to 8 bytes `volatile`.

LLVM turns a constant initializer of that size into one store, and the array into an integer behind a cast.
If that store is dead, PoCL takes the cast for uniform, and all work-items share one array.
"""

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.syntax.tree import walk

_INTEGER_SIZES = (2, 4, 8)


def run(context: PassContext, plan: Plan) -> Edits:
    edits, beside_barriers = Edits(), set(reachable(context.analysis.convergent))
    for function, body in context.analysis.bodies.items():
        arrays = (each for each in body.symbols.declared if each.is_array and function in beside_barriers)
        for array in (each for each in arrays if _is_at_risk(body, each)):
            names = (each.name for each in array.declarators if _takes_qualifier(body, each))
            edits.marks += [(Mark(name, before=f"{edits.use(marks.VOLATILE)} "),) for name in names if name]
    return edits


def _is_at_risk(body: Body, array: Variable) -> bool:
    """Whether it is small and written, and has an index that keeps it out of registers."""
    symbols = body.symbols
    if not array.is_private or array.type.size not in _INTEGER_SIZES or not array.writes:
        return False
    elements = (node for node in symbols.indirections if isinstance(node, tree.Subscript))
    return any(symbols.root(each) is array and symbols.constant(each.index) is None for each in elements)


def _takes_qualifier(body: Body, declarator: tree.Declarator) -> bool:
    """Whether it has a constant initializer, and a qualifier before its name changes no pointer's type."""
    symbols = body.symbols
    declarators = symbols.parent[declarator].children()
    if not declarator.initializer or any(part in symbols.variables for part in walk(declarator.initializer)):
        return False
    return declarator is declarators[0] and not any(symbols.variables[each].escapes for each in declarators)
