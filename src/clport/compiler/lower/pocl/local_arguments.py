"""The workaround for `LOSES_LOCAL_ARRAYS`: inlines the `static` helpers that take a pointer to local memory.

Where all calls pass one array, LLVM moves its address into the helper. PoCL then gives the work-group its own
array in the kernel only, so the helper reads another.
"""

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.inlining import inlined
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import reachable
from clport.syntax.outline import Item
from clport.syntax.tokens import closing

_INTERNAL = frozenset({"static", "inline", "__inline", "__inline__"})
_LOCAL = frozenset({"local", "__local"})


def run(context: PassContext, plan: Plan) -> Edits:
    helpers = (each for each in reachable(plan.kernels) if not each.is_kernel)
    return inlined(context, [each for each in helpers if any(map(_is_at_risk, each.items))])


def _is_at_risk(item: Item) -> bool:
    if not item.body or _INTERNAL.isdisjoint(item.texts[: item.parameters]):
        return False
    return not _LOCAL.isdisjoint(item.texts[item.parameters : closing(item.tokens, item.parameters)])
