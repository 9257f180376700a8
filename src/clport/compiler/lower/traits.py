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
from clport.compiler.sema.expressions import Types
from clport.compiler.sema.types import Type, Vector, component
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tokens import closing
from clport.targets import WARP

_BY_TYPE = ("shuffles", "folds")
"""The families whose shims are written only for the types that they are given."""
_STAND_INS = {"half": "float", "double": "float", "long": "int", "ulong": "uint"}
"""What a type becomes where a device lacks it, under a host's macro or with 32-bit addresses."""
_RELATIVE = ("shuffle_xor", "shuffle_down", "shuffle_up", "rotate", "shuffle_pair_down", "shuffle_pair_up")
_CONTROL = frozenset({"if", "for", "while", "do", "switch", "goto", "?", "&&", "||"})
_FENCES = ("barrier", "mem_fence")
_LITERAL_FLAGS = frozenset({"CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "|"})


def run(context: PassContext, plan: Plan) -> Edits:
    needs = Needs(operands=set(_operands(context)))
    for trait, test in _OF_FUNCTIONS.items():
        if any(test(context, function) for function in context.unit.functions):
            needs.traits.add(trait)
    if any(item.tokens[index].invocation for _, item, index in context.unit.builtin_calls):
        needs.traits.add(Trait.PASTED_NAMES)
    for planned in plan.kernels.values():
        needs.traits.update(_traits_of_kernel(context, planned))
    return Edits(needs=needs)


def _operands(context: PassContext) -> Iterator[str]:
    """Yields `operation:type` for each exchange, with no type where that is not known."""
    for row, typed in context.calls_of(lambda row: row.family in _BY_TYPE):
        value = _value_type(*typed, row) if typed else None
        yield from (f"{row.operation}:{each}" for each in _spellings(value, row))


def _value_type(types: Types, call: tree.Call, row: Builtin) -> Type | None:
    """Returns the one type of the values that a call is given."""
    if len(call.arguments) != row.arguments:
        return None
    found = {types.of_value(call.arguments[index]) for index in row.positions(Role.VALUE)}
    return found.pop() if len(found) == 1 else None


def _spellings(value: Type | None, row: Builtin) -> list[str]:
    element = component(value) if value and value.is_known else None
    if not element or element.name not in NUMBERS or not (value is element or isinstance(value, Vector)):
        return [""]
    if isinstance(value, Vector) and row.kind is not Kind.SHUFFLE:
        return [""]
    width = str(value.width) if isinstance(value, Vector) else ""
    return [name + width for name in (element.name, _STAND_INS.get(element.name, element.name))]


def _sees_its_lane(context: PassContext, function: Function) -> bool:
    return any(
        row.kind.is_transfer or any(each in row.name for each in ("local_id", "mask", "mbcnt"))
        for row in function.builtins
    )


def _branches(context: PassContext, function: Function) -> bool:
    body = context.analysis.bodies.get(function)
    return not body or not function.words.isdisjoint(_CONTROL) or not _calls_only_shims(context, body)


def _computes_flags(context: PassContext, function: Function) -> bool:
    for item in function.items:
        for index in item.positions(_FENCES):
            end = closing(item.tokens, index + 1) if item.texts[index + 1] == "(" else 0
            if not end or not _LITERAL_FLAGS.issuperset(item.texts[index + 2 : end]):
                return True
    return False


def _may_read_one_lane(context: PassContext, function: Function) -> bool:
    """Lanes that each look the same constant distance away read different ones."""
    shuffles = [row for row in function.builtins if row.family == "shuffles"]
    body = context.analysis.bodies.get(function)
    if not shuffles or not body or any(row.operation not in _RELATIVE for row in shuffles):
        return bool(shuffles)
    calls = (call for call, callee in body.calls.items() if any(row in shuffles for row in callee.builtins))
    return not all(
        isinstance(call, tree.Call) and call.arguments and body.types.value(call.arguments[-1]) is not None
        for call in calls
    )


_OF_FUNCTIONS = {
    Trait.LANE_INDEX: _sees_its_lane,
    Trait.BRANCHES: _branches,
    Trait.COMPUTED_FLAGS: _computes_flags,
    Trait.COMMON_SOURCE: _may_read_one_lane,
}
"""The traits that a source has if any one function does."""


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
