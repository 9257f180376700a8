"""Records the types that the exchanges take, and the traits of the source on which some shims depend."""

from collections.abc import Iterator

from clport.catalog.builtins import Builtin, Kind
from clport.catalog.operations import NUMBERS, Role
from clport.compiler.analysis.hosts.host_uses import host_words
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.needs import Needs, Trait
from clport.compiler.plan import KernelPlan, Mode, Optimization, Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Type, Vector, component
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tokens import closing
from clport.targets import WARP

_BY_TYPE = ("shuffles", "folds")
"""The families whose shims are written only for the types that they are given."""
_STAND_INS = {"half": "float", "double": "float", "long": "int", "ulong": "uint"}
"""What a type becomes where a device lacks it, under a host's macro or with 32-bit addresses."""
_CONTROL = frozenset({"if", "for", "while", "do", "switch", "goto", "?", "&&", "||"})
_FENCES = ("barrier", "mem_fence")
_LITERAL_FLAGS = frozenset({"CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "|"})


def run(context: PassContext, plan: Plan) -> Edits:
    needs = Needs(operands=set(_operands(context)))
    for function in context.unit.functions:
        body = context.analysis.bodies.get(function)
        needs.traits.update(_traits_of_function(context, function, body))
    if any(item.tokens[index].invocation for _, item, index in context.unit.builtin_calls):
        needs.traits.add(Trait.PASTED_NAMES)
    for planned in plan.kernels.values():
        needs.traits.update(_traits_of_kernel(context, planned))
    return Edits(needs=needs)


def _operands(context: PassContext) -> Iterator[str]:
    """Yields `operation:type` for each exchange. One that sema has not typed, as in `sizeof`, has no type."""
    typed = set()
    for body in context.analysis.bodies.values():
        for call, callee in body.calls.items():
            for row in (each for each in callee.builtins if each.family in _BY_TYPE):
                typed.add((call.first.place, row))
                yield from (
                    f"{row.operation}:{each}" for each in _spellings(_value_type(body, call, row), row)
                )
    for rows, item, index in context.unit.builtin_calls:
        untyped = (each for each in rows if (item.tokens[index].place, each) not in typed)
        yield from (f"{each.operation}:" for each in untyped if each.family in _BY_TYPE)


def _value_type(body: Body, call: tree.Node, row: Builtin) -> Type | None:
    """Returns the one type of the values that a call is given."""
    if not isinstance(call, tree.Call) or len(call.arguments) != row.arguments:
        return None
    types = {body.types.of_value(call.arguments[index]) for index in row.positions(Role.VALUE)}
    return types.pop() if len(types) == 1 else None


def _spellings(value: Type | None, row: Builtin) -> list[str]:
    element = component(value) if value and value.is_known else None
    if not element or element.name not in NUMBERS or not (value is element or isinstance(value, Vector)):
        return [""]
    if isinstance(value, Vector) and row.kind is not Kind.SHUFFLE:
        return [""]
    width = str(value.width) if isinstance(value, Vector) else ""
    return [name + width for name in (element.name, _STAND_INS.get(element.name, element.name))]


def _traits_of_function(context: PassContext, function: Function, body: Body | None) -> Iterator[Trait]:
    if any(row.kind.is_block or "local_id" in row.name or "mask" in row.name for row in function.builtins):
        yield Trait.LANE_INDEX
    if not body or not function.words.isdisjoint(_CONTROL) or not _calls_only_shims(context, body):
        yield Trait.BRANCHES
    for item in function.items if not function.words.isdisjoint(_FENCES) else ():
        for index in item.positions(_FENCES):
            end = closing(item.tokens, index + 1) if item.texts[index + 1] == "(" else 0
            if not end or not _LITERAL_FLAGS.issuperset(item.texts[index + 2 : end]):
                yield Trait.COMPUTED_FLAGS


def _calls_only_shims(context: PassContext, body: Body) -> bool:
    """Whether it has no host's macro, and asks the driver only for ids and sizes."""
    is_plain = all(
        callee.builtins or (callee.standard and callee.name.startswith("get_") and "image" not in callee.name)
        for callee in body.calls.values()
    )
    return is_plain and not host_words(context.unit, body.function, body)


def _traits_of_kernel(context: PassContext, planned: KernelPlan) -> Iterator[Trait]:
    kernel = planned.kernel
    size, widest = kernel.geometry.size, kernel.geometry.widest
    if kernel.is_lockstep or context.tolerated is not Level.SUB_GROUP:
        yield Trait.BEYOND_WARP
    if widest is None:
        yield Trait.NAMED_SIZE
    is_whole_warp = size == WARP or planned.applies(Optimization.WHOLE_WARP_MASKS)
    if planned.mode is Mode.UNPREDICATED or (planned.scratch.size and not is_whole_warp):
        yield Trait.OUT_OF_STEP
