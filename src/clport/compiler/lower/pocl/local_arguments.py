"""The workaround for `LOSES_LOCAL_ARRAYS`: inlines the `static` helpers that take a pointer to local memory.

Where all calls pass one array, LLVM moves its address into the helper. PoCL then gives the work-group its own
array in the kernel only, so the helper reads another.
"""

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.inlining import inlined
from clport.compiler.plan import Plan
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.types import Pointer, Record, Space, Type, innermost
from clport.compiler.sema.unit import Function, reachable
from clport.syntax.outline import Item

_INTERNAL = frozenset({"static", "inline", "__inline", "__inline__"})
_LOCAL = frozenset({"local", "__local"})
_SPACES = (Space.LOCAL, Space.UNKNOWN)


def run(context: PassContext, plan: Plan) -> Edits:
    helpers = (each for each in reachable(plan.kernels) if not each.is_kernel)
    internal = (each for each in helpers if any(map(_may_be_internal, each.items)))
    scope = FileScope(context.unit)
    return inlined(context, [each for each in internal if _takes_local_memory(scope, each)])


def _may_be_internal(item: Item) -> bool:
    """Whether it is `static` or `inline`, or has a host's macro before its type."""
    head = item.texts[: item.parameters - 1]
    return not _INTERNAL.isdisjoint(head) or (len(head) > 1 and head[0].isupper())


def _takes_local_memory(scope: FileScope, function: Function) -> bool:
    words = {word for item in function.items for word in item.inside(item.parameters)}
    if not words.isdisjoint(_LOCAL):
        return True
    if words.isdisjoint((*scope.unit.type_names, "struct")) and not any(word.isupper() for word in words):
        return False
    parameters = (one for each in scope.signatures(function) for one in each.parameters or ())
    return any(map(_holds_local_pointer, parameters))


def _holds_local_pointer(value: Type) -> bool:
    if isinstance(value := innermost(value), Record):
        return any(_holds_local_pointer(field.type) for field in value.fields.values())
    return isinstance(value, Pointer) and value.space in _SPACES
