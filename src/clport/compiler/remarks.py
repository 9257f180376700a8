"""Says, from the plan, which optimisations each exchange got and what prevented the others."""

from collections.abc import Iterator
from dataclasses import dataclass

from clport.base.diagnostics import visible
from clport.catalog import marks
from clport.catalog.builtins import Kind
from clport.catalog.matrices import PRODUCTS
from clport.compiler.plan import KernelPlan, Optimization, Plan, StagingBuffer
from clport.compiler.sema.unit import Function
from clport.syntax.tree import Node
from clport.targets import WARP

_ADDRESS = "the first lane's address"
_IMPLIED = {
    marks.FIRST_LANE: _ADDRESS,
    marks.FIRST_LIVE_LANE: _ADDRESS,
    marks.WITH_NEIGHBORS: "this block write",
}
"""The exchanges that the source leaves implicit, by their marks."""

_Verdict = tuple[Optimization, bool, str]


@dataclass(frozen=True)
class Remark:
    file: str
    line: int
    column: int
    kernel: str
    optimization: str
    applied: bool
    message: str

    def __str__(self) -> str:
        return visible(f"{self.file}:{self.line}: remark: {self.message}")


def remarks_on(plan: Plan) -> Iterator[Remark]:
    """Yields a remark for each exchange that a kernel reaches, and each optimisation that bears on it."""
    for kernel in plan.kernels.values():
        for function, planned in kernel.functions.items():
            verdicts = [
                (call, f"`{call.first.text}`", verdict)
                for call in planned.exchanges
                for verdict in _of_exchange(plan, kernel, function, call)
            ]
            verdicts += [
                (value, _IMPLIED[mark], verdict)
                for value, mark in planned.predication.implied
                if mark in _IMPLIED
                for verdict in _of_implied(kernel, _IMPLIED[mark] == _ADDRESS)
            ]
            for node, subject, (optimization, applied, text) in verdicts:
                at, name = plan.unit.sources.locate(node.first.shown_at), kernel.kernel.function.name
                message = f"{subject} in `{name}` {text}"
                yield Remark(at.file, at.line, at.column, name, optimization.value, applied, message)


def _of_exchange(plan: Plan, kernel: KernelPlan, function: Function, call: Node) -> Iterator[_Verdict]:
    buffer = kernel.functions[function].staging
    if any(row.name in PRODUCTS for row in plan.unit.builtins_named(call.first)):
        yield from _of_product(plan, kernel, call)
        return
    if buffer and call in buffer.reads:
        text = f"is a load of {_stores(plan, kernel, call)}{_condition(kernel, buffer)}"
        yield Optimization.STAGING, True, text
        return
    if not any(row.kind is Kind.BARRIER for row in plan.unit.builtins_named(call.first)):
        yield Optimization.STAGING, False, f"is not staged: {plan.unstaged[call]}"
        yield from _on_scratch(kernel)
    yield from _on_warps(kernel)


def _of_product(plan: Plan, kernel: KernelPlan, call: Node) -> Iterator[_Verdict]:
    regions = [each for each in plan.fragments.regions if call in each.products]
    for region in regions:
        line = plan.unit.sources.locate(region.statement.first.shown_at).line
        text = (
            f"runs on the tensor cores, and its sums stay in fragments through the statement at line {line}"
        )
        loaded = " and ".join(["`a`"] * region.loads_rows + ["`b`"] * region.shares_columns)
        yield Optimization.FRAGMENTS, True, f"{text}, which also loads {loaded} in them" if loaded else text
    if not regions and "nvidia" in kernel.lowerings:
        why = plan.fragments.obstacles.get(call, "no loop around it keeps eight sums of 32 bits")
        yield Optimization.FRAGMENTS, False, f"does without the tensor cores: {why}"
    yield from _on_scratch(kernel)


def _of_implied(kernel: KernelPlan, is_address: bool) -> Iterator[_Verdict]:
    versions = kernel.scratch.versions
    if is_address and versions and versions.needs_whole_rows:
        yield Optimization.STAGING, True, "needs no exchange in the launches that stage"
    yield from _on_scratch(kernel)
    yield from _on_warps(kernel)


def _stores(plan: Plan, kernel: KernelPlan, shuffle: Node) -> str:
    """Names what a shuffle reads. In a helper, each caller may stage something else."""
    values = (value for each in kernel.functions.values() if each.staging for value in each.staging.values)
    read = (each for each in values if any(read.call is shuffle for read in each.reads))
    places = ((each.part.spelled, plan.unit.sources.locate(each.before.first.shown_at)) for each in read)
    texts = (f"`{name}`, staged before line {at.line}" for name, at in places)
    return ", or of ".join(dict.fromkeys(texts))


def _condition(kernel: KernelPlan, buffer: StagingBuffer) -> str:
    room, versions, size = kernel.scratch.staging, kernel.scratch.versions, kernel.kernel.geometry.size
    if versions:
        rows = f" and a multiple of {size} wide" if versions.needs_whole_rows else ""
        return f", in launches whose work-group is up to {versions.items} work-items{rows}"
    if room and buffer.is_tentative and not kernel.items:
        return f", in builds whose work-group is up to {room.most // room.each} work-items"
    return ""


def _on_scratch(kernel: KernelPlan) -> Iterator[_Verdict]:
    if "local" in kernel.lowerings:
        obstacle = kernel.obstacles.get(Optimization.DOUBLE_BUFFERING)
        text = f"has no second scratch: {obstacle}" if obstacle else "saves a barrier by a second scratch"
        yield Optimization.DOUBLE_BUFFERING, not obstacle, text


def _on_warps(kernel: KernelPlan) -> Iterator[_Verdict]:
    if "nvidia" in kernel.lowerings and (kernel.kernel.geometry.size or 0) < WARP:
        obstacle = kernel.obstacles.get(Optimization.WHOLE_WARP_MASKS)
        text = f"has its sub-group's own mask: {obstacle}" if obstacle else "has the whole warp's mask"
        yield Optimization.WHOLE_WARP_MASKS, not obstacle, text
