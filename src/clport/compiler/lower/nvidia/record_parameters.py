"""The workaround for `ENDS_ARGUMENTS_EARLY`: has a helper own a structure that it takes by value.

NVIDIA's compiler lets a helper that only reads such a parameter read the caller's temporary, and then gives
its memory to the helper's own arrays. A parameter whose address an `asm` sees gets a true copy.
"""

from clport.catalog import marks
from clport.compiler.analysis.residence import in_memory
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.first_line import at_top
from clport.compiler.lower.nvidia.record_arguments import may_take_record
from clport.compiler.plan import Plan
from clport.compiler.sema.types import Record
from clport.compiler.sema.unit import reachable


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for function in reachable(plan.kernels):
        is_at_risk = not function.is_kernel and may_take_record(context.unit, function)
        if is_at_risk and (body := context.analysis.body_of(function)):
            records = [each for each in body.symbols.parameters if isinstance(each.type, Record)]
            if kept := [edits.use(marks.OWN_MEMORY, each.name) for each in in_memory(body, records)]:
                text = " " + " ".join(kept)
                edits.marks += [(each,) for each in {at_top(item, text) for item in function.items}]
    return edits
