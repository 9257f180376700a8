"""Makes a packed kernel work out its own ids from the shape of the launch."""

import re

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.lower.first_line import at_top
from clport.compiler.plan import Optimization, Plan
from clport.compiler.sema.unit import Function

ATTRIBUTE = "reqd_work_group_size"
ID_QUERY = re.compile(r"get_((local|global)_(id|size)|group_id|num_groups|(num_)?sub_group(s|_id))")


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for kernel, planned in plan.kernels.items():
        if not planned.applies(Optimization.PACKING):
            continue
        line = " " + edits.use(marks.IN_PACK, *planned.kernel.geometry.shape)
        for function in (each for each in kernel.reach if each.is_kernel or asks_for_ids(each)):
            edits.marks += [(at_top(item, line, Tier.CONTEXT),) for item in function.items]
        heads = (token for item in kernel.items for token in item.tokens[: item.body])
        edits.marks += [(Mark(e, replacement="work_group_size_hint"),) for e in heads if e.text == ATTRIBUTE]
    return edits


def asks_for_ids(function: Function) -> bool:
    return any(map(ID_QUERY.fullmatch, function.words))
