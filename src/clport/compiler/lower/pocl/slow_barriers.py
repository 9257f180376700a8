"""The workaround for `SLOW_BARRIERS`: a kernel with many shuffles keeps recent operands in local memory."""

from clport.compiler.analysis.results import Kernel
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.plan import Plan
from clport.targets import LOCAL_MEMORY_TIERS

_MANY_SHUFFLES = 100
"""From about here, PoCL needs a minute to compile a kernel that stores each operand anew."""


def run(context: PassContext, plan: Plan) -> Edits:
    edits, features = Edits(), context.options.features
    is_small = features and 0 < (features.local_memory or 0) <= LOCAL_MEMORY_TIERS[-1]
    has_room = not context.options.local_memory and not is_small
    if has_room and any(_has_many_shuffles(each.kernel) for each in plan.kernels.values()):
        edits.needs.parts.add("recent")
    return edits


def _has_many_shuffles(kernel: Kernel) -> bool:
    names = {builtin.name for builtin in kernel.function.builtins if builtin.result == "index"}
    count = sum(map(kernel.function.item.texts.count, names))
    return count >= _MANY_SHUFFLES and any(each.shape for each in kernel.stated)
