"""The workaround for `SINKS_SMALL_STORES`: aligns small private aggregates, which spaces their copies out.

PoCL lays the work-items' copies of a variable side by side, and declares its loop over them free of
dependences. Where they lie up to 8 elements apart, LLVM joins the stores to several elements into one, after
the loads that stood between them. Only a variable that stays in memory has such loads.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.pocl.alignment import cast_arrays
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Array, Record, Type, Vector, innermost
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.syntax.tree import Node, walk

_LONGEST_STRIDE = 8
"""LLVM's `max-interleave-group-factor`."""


def run(context: PassContext, plan: Plan) -> Edits:
    edits, beside_barriers = Edits(), set(reachable(context.analysis.convergent))
    for function, body in context.analysis.bodies.items():
        found = dict.fromkeys(_at_risk(body)) if function in beside_barriers else {}
        aligned = cast_arrays(body) if found and function in context.analysis.convergent else []
        names = (declarator.name for each in found if each not in aligned for declarator in each.declarators)
        edits.marks += [(Mark(name, before=f"{edits.use(marks.ALIGNED)} "),) for name in names if name]
    return edits


def _at_risk(body: Body) -> Iterator[Variable]:
    """Yields each small aggregate whose address is taken, or that has an index which no unrolling fixes."""
    symbols = body.symbols
    small = [each for each in symbols.declared if each.is_private and not each.is_parameter]
    small = [each for each in small if _is_small(each.type)]
    yield from (each for each in small if each.escapes)
    for node in symbols.indirections if small else ():
        is_element = isinstance(node, tree.Subscript) and (variable := symbols.root(node)) in small
        if is_element and variable and not _is_counted(body, node.children()[1]):
            yield variable


def _is_small(type_: Type) -> bool:
    if not isinstance(type_, Array | Record) or isinstance(element := innermost(type_), Vector):
        return False
    return type_.size is not None and type_.size <= _LONGEST_STRIDE * (element.alignment or 1)


def _is_counted(body: Body, index: Node) -> bool:
    """Whether an index is made of constants and of the counters of `for` loops."""
    for node in walk(index):
        if isinstance(node, tree.Call):
            return False
        variable = body.symbols.variables.get(node)
        if variable and body.symbols.constant(node) is None and not _is_counter(body, variable):
            return False
    return True


def _is_counter(body: Body, variable: Variable) -> bool:
    return any(isinstance(body.user(write), tree.Loop) for _, write in variable.writes)
