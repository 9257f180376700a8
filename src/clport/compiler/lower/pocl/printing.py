"""The workaround for `LOSES_STRUCT_ARGUMENTS`: inlines the helpers that reach `printf`.

PoCL gives each of them more parameters, and then no longer copies the structures that they take by value.
The sub-group's context is one, and the shims for blocks on images print too.
"""

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.inlining import inlined
from clport.compiler.plan import Plan
from clport.compiler.sema import uses
from clport.compiler.sema.unit import reachable


def run(context: PassContext, plan: Plan) -> Edits:
    unit = context.unit
    printing = {each for each in unit.functions if "printf" in each.words}
    if uses.has_image_blocks(unit):
        printing.update(each for each in unit.functions if any(row.kind.is_block for row in each.builtins))
    ported = reachable(plan.kernels if unit.kernels else unit.functions) if printing else ()
    helpers = (each for each in ported if not each.is_kernel and not printing.isdisjoint(each.reach))
    return inlined(context, [each for each in helpers if unit.kernels or each.uses_sub_groups])
