"""Finds where a kernel's port is right but far slower on its target than the source suggests."""

from collections.abc import Iterable, Iterator

from clport.base.diagnostics import Code, Report
from clport.catalog.builtins import Builtin, Kind
from clport.catalog.operations import Role
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.plan import Cliff, KernelPlan, Mode, Plan
from clport.syntax import tree
from clport.targets import WARP
from clport.targets.features import NO_FOLDS, NO_SHUFFLE, SLOW_LOCAL

_WORD = 4
_MANY_ROUNDS = 4
_Exchange = tuple[tree.Call, Builtin]


def find(context: PassContext, plan: KernelPlan) -> Cliff | None:
    """Returns a kernel's worst cliff, at the first exchange that meets it."""
    if plan.mode is not Mode.CONVERGENT or plan.kernel.is_lockstep:
        return None
    if plan.lowerings == ("local",):
        return _many_rounds(context, plan) or _too_wide(context, plan)
    return _broadcast_loop(context, plan)


def report(plans: Iterable[Plan], to: Report) -> None:
    """Warns once for each kernel, however many versions of a template have it."""
    first: dict[str, Cliff] = {}
    for function, planned in (each for plan in plans for each in plan.kernels.items()):
        if planned.cliff:
            first.setdefault(function.name, planned.cliff)
    for cliff in first.values():
        to.warning(Code.SLOW_PORT, *cliff)


def _many_rounds(context: PassContext, plan: KernelPlan) -> Cliff | None:
    size, slots, staging, _ = plan.scratch
    rounds = -(-slots * _WORD // size) if slots and size and not staging else 1
    if rounds < _MANY_ROUNDS or not (first := next(_exchanges(context, plan), None)):
        return None
    cost = f"takes {rounds} rounds of barriers, since only {size} bytes of local memory are free for it"
    advice = "use less local memory or a smaller work-group, or give the device's size with --local-memory"
    return _cliff(context, plan, first, cost, advice)


def _too_wide(context: PassContext, plan: KernelPlan) -> Cliff | None:
    features, size = context.options.features, plan.kernel.geometry.narrowest
    width = WARP if context.target.name == "nvidia" else features and features.widest
    if not (width and size and size > width and (first := next(_exchanges(context, plan), None))):
        return None
    cost = f"goes through local memory and barriers, since the device's sub-groups have {width} lanes"
    advice = f"if its speed matters, write the kernel for sub-groups of {width}"
    return _cliff(context, plan, first, f"{cost} and the kernel's {size}", advice)


def _broadcast_loop(context: PassContext, plan: KernelPlan) -> Cliff | None:
    """With no shuffle and no fast local memory, a lane finds its value by trying each lane's broadcast."""
    features = context.options.features
    if not features or not {NO_SHUFFLE, SLOW_LOCAL}.issubset(features.switches):
        return None
    loop = f"a loop of {features.widest} broadcasts" if features.widest else "a loop of broadcasts"
    is_narrower = (plan.kernel.geometry.widest or WARP) < (features.widest or 0)
    for exchange in _exchanges(context, plan):
        call, builtin = exchange
        if builtin.kind is Kind.SHUFFLE and _source_varies(context, call, builtin):
            cost = f"becomes {loop} for each word, since the device has no shuffle"
            advice = "if its speed matters, read one lane in all lanes, or use a reduction or a scan"
            return _cliff(context, plan, exchange, cost, advice)
        if builtin.family == "folds" and (is_narrower or NO_FOLDS in features.switches):
            cost = f"takes {loop} at each step, since the device has neither it at this size nor a shuffle"
            advice = f"if its speed matters, write the kernel for sub-groups of {features.widest}"
            if NO_FOLDS in features.switches:
                advice = "if its speed matters, combine more values in each lane first"
            return _cliff(context, plan, exchange, cost, advice)
    return None


def _source_varies(context: PassContext, call: tree.Call, builtin: Builtin) -> bool:
    """Returns whether the lanes of a shuffle may read different lanes."""
    if builtin.result != "index":
        return True
    indices = (call.arguments[each] for each in builtin.positions(Role.LANE) if each < len(call.arguments))
    return any(context.analysis.uniformity.likely_level(each) is Level.LANE for each in indices)


def _exchanges(context: PassContext, plan: KernelPlan) -> Iterator[_Exchange]:
    """Yields the shuffles and the collectives that a kernel reaches, less the reads of staged variables."""
    for function, planned in plan.functions.items():
        body = context.analysis.bodies.get(function)
        staged = planned.staging.reads if planned.staging else ()
        for call, callee in body.calls.items() if body else ():
            moves_data = callee.builtin and callee.builtin.kind in (Kind.SHUFFLE, Kind.COLLECTIVE)
            if isinstance(call, tree.Call) and callee.builtin and moves_data and call not in staged:
                yield call, callee.builtin


def _cliff(context: PassContext, plan: KernelPlan, exchange: _Exchange, cost: str, advice: str) -> Cliff:
    call, builtin = exchange
    where = f"`{plan.kernel.function.name}` is slow on {context.options.target_name}"
    return Cliff(call.first.shown_at, f"{where}: `{builtin.name}` {cost}", advice)
