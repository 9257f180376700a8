"""The workaround for `SINKS_SMALL_STORES`: aligns small private aggregates, which spaces their copies out.

PoCL lays the work-items' copies of a variable side by side, and declares its loop over them free of
dependences. Where they lie up to 8 elements apart, LLVM joins the stores to several elements into one, after
the loads that stood between them. Only a variable that stays in memory has such loads.
"""

from clport.catalog import marks
from clport.compiler.analysis.residence import in_memory
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.pocl.alignment import cast_arrays
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Array, Record, Type, Vector, innermost
from clport.compiler.sema.unit import reachable

_LONGEST_STRIDE = 8
"""LLVM's `max-interleave-group-factor`."""


def run(context: PassContext, plan: Plan) -> Edits:
    edits, beside_barriers = Edits(), set(reachable(context.analysis.convergent))
    for function, body in context.analysis.bodies.items():
        found = _at_risk(body) if function in beside_barriers else []
        aligned = cast_arrays(body) if found and function in context.analysis.convergent else []
        names = (declarator.name for each in found if each not in aligned for declarator in each.declarators)
        edits.marks += [(Mark(name, before=f"{edits.use(marks.ALIGNED)} "),) for name in names if name]
    return edits


def _at_risk(body: Body) -> list[Variable]:
    own = (each for each in body.symbols.declared if each.is_private and not each.is_parameter)
    return in_memory(body, [each for each in own if _is_small(each.type)])


def _is_small(type_: Type) -> bool:
    if not isinstance(type_, Array | Record) or isinstance(element := innermost(type_), Vector):
        return False
    return type_.size is not None and type_.size <= _LONGEST_STRIDE * (element.alignment or 1)
