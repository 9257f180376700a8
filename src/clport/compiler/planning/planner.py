"""Makes the plan from the decisions on packing, staging, predication and scratch, in that order."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from clport.compiler.analysis.control_dependence import controlling_axes
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.plan import FunctionPlan, KernelPlan, Mode, Optimization, Plan, Scratch, StagingBuffer
from clport.compiler.planning import cliffs, findings, packing, predication, staging
from clport.compiler.planning.predication import ControlFlow, Remedy
from clport.compiler.planning.scratch import MemoryBudget
from clport.compiler.planning.waiting import refuse_waits
from clport.compiler.sema.unit import Function
from clport.targets import WARP


def make_plan(
    context: PassContext, *, may_divide: bool, unmarked: Collection[Function] = ()
) -> Plan | Remedy:
    """Returns the plan, or else how a template has to be split up for each part to have one.

    The kernels in `unmarked` are neither staged nor packed, since those marks cannot be placed in them.
    """
    return _Planner(context, unmarked).plan(may_divide)


class _Planner:
    def __init__(self, context: PassContext, unmarked: Collection[Function]) -> None:
        self._context = context
        self._kernels = context.analysis.kernels
        self._unmarkable = dict.fromkeys(unmarked, "its marks would differ among builds")
        self._disabled = _why_disabled(context)
        self._packing = {function: self._pack(kernel) for function, kernel in self._kernels.items()}
        self._budgets = {
            function: MemoryBudget(context, kernel, self._items(kernel))
            for function, kernel in self._kernels.items()
        }

    def plan(self, may_divide: bool) -> Plan | Remedy:
        context = self._context
        findings.note_implicit_operations(context)
        optimized = {k: budget for k, budget in self._budgets.items() if not self._why_unoptimized(k)}
        buffers, unstaged = staging.choose(context, optimized)
        # Staging moves the convergent operations, and predication decides whether there is room for it.
        while True:
            flow = predication.choose(context, buffers, may_divide=may_divide)
            if not isinstance(flow, ControlFlow):
                return flow
            misfits = self._misfits(flow)
            unstaged |= flow.unstaged | misfits
            buffers = {function: buffer for function, buffer in buffers.items() if function not in unstaged}
            if not misfits:
                break
        context.report.absorb(flow.report)
        refuse_waits(context)
        functions = {
            function: FunctionPlan(each, buffers.get(function), flow.quirks[function])
            for function, each in flow.predications.items()
        }
        kernels = {k: self._kernel(each, flow, functions, unstaged) for k, each in self._kernels.items()}
        constants = frozenset(context.analysis.uniformity.assumed_constants())
        return Plan(context.unit, kernels, functions, flow.barred, constants)

    def _why_unoptimized(self, kernel: Function) -> str | None:
        return self._disabled or self._unmarkable.get(kernel)

    def _pack(self, kernel: Kernel) -> packing.Packing:
        obstacle = self._why_unoptimized(kernel.function)
        return packing.Packing(obstacle) if obstacle else packing.choose(self._context, kernel)

    def _items(self, kernel: Kernel) -> int | None:
        is_packed = not self._packing[kernel.function].obstacle
        return self._context.options.pack if is_packed else kernel.geometry.items

    def _misfits(self, flow: ControlFlow) -> dict[Function, str]:
        """Returns the functions that cannot keep their staging buffers under this control flow, and why."""
        found: dict[Function, str] = {}
        for kernel, budget in self._budgets.items():
            staged = [each for each in kernel.reach if each in flow.buffers]
            if kernel in flow.unpredicated or not flow.failed.isdisjoint(kernel.reach):
                found |= dict.fromkeys(staged, "the stores cannot be predicated")
            elif staged and not budget.fits(flow.buffers, flow.restructures(kernel)):
                found |= dict.fromkeys(staged, staging.NO_ROOM)
        return found

    def _kernel(
        self,
        kernel: Kernel,
        flow: ControlFlow,
        functions: Mapping[Function, FunctionPlan],
        unstaged: Mapping[Function, str],
    ) -> KernelPlan:
        function, pack = kernel.function, self._packing[kernel.function]
        mode = self._mode(function, flow)
        scratch = self._scratch(function, mode, flow.buffers, flow.restructures(function))
        obstacles = {
            Optimization.PACKING: pack.obstacle,
            Optimization.STAGING: None if scratch.staging else self._why_unstaged(function, unstaged),
            Optimization.DOUBLE_BUFFERING: self._why_single_buffered(function, scratch),
            Optimization.WHOLE_WARP_MASKS: self._why_partial_masks(kernel, scratch, flow),
        }
        plan = KernelPlan(
            kernel,
            mode,
            _lowerings(self._context, kernel, mode),
            {each: functions[each] for each in function.reach if each in functions},
            self._items(kernel),
            scratch,
            pack.axes,
            {optimization: why for optimization, why in obstacles.items() if why},
            self._awaiting_shape(kernel),
            flow.launches.get(function),
        )
        return replace(plan, cliff=cliffs.find(self._context, plan))

    def _mode(self, kernel: Function, flow: ControlFlow) -> Mode:
        if kernel in flow.unpredicated:
            return Mode.UNPREDICATED
        if kernel in flow.withheld:
            return Mode.WITHHELD
        return Mode.CONVERGENT if kernel in self._context.analysis.convergent else Mode.INDEPENDENT

    def _scratch(
        self, kernel: Function, mode: Mode, buffers: Mapping[Function, StagingBuffer], has_votes: bool
    ) -> Scratch:
        if mode is Mode.UNPREDICATED or kernel not in self._context.analysis.convergent:
            return Scratch()
        budget = self._budgets[kernel]
        return Scratch(budget.scratch_size(), budget.slots, budget.staging_room(buffers, has_votes))

    def _why_unstaged(self, kernel: Function, unstaged: Mapping[Function, str]) -> str:
        reasons = (unstaged[each] for each in kernel.reach if each in unstaged)
        return self._why_unoptimized(kernel) or next(reasons, "it has no shuffles")

    def _why_single_buffered(self, kernel: Function, scratch: Scratch) -> str | None:
        if not self._context.options.optimize:
            return self._disabled
        if not scratch.size:
            return "it has no scratch"
        if self._exchanges_once(kernel):
            return "it has one exchange, which runs once"
        return self._budgets[kernel].obstacle_to_double_buffering(scratch.size, bool(scratch.staging))

    def _exchanges_once(self, kernel: Function) -> bool:
        body = self._context.analysis.bodies.get(kernel)
        if not body or len(kernel.reach) > 1 or flow_of(body).loops:
            return False
        return sum(each.is_exchange(set()) for each in body.calls.values()) == 1

    def _why_partial_masks(self, kernel: Kernel, scratch: Scratch, flow: ControlFlow) -> str | None:
        """Returns why the sub-groups in a warp may not wait for each other, under one constant mask."""
        function, context = kernel.function, self._context
        if self._disabled:
            return self._disabled
        if (
            "nvidia" not in context.target.lowerings
            or not scratch.size
            or (kernel.geometry.size or 0) >= WARP
        ):
            return "it has no exchanges in part of a warp"
        if flow.restructures(function):
            return "its control flow is predicated"
        is_alone = kernel.geometry.is_one_sub_group and self._packing[function].obstacle
        if is_alone or controlling_axes(context.analysis, function, may_leave=True) is not None:
            return None
        return "its sub-groups may come to different exchanges"

    def _awaiting_shape(self, kernel: Kernel) -> frozenset[Optimization]:
        found = {Optimization.PACKING} if self._packing[kernel.function].awaits_shape else set()
        is_open = not self._why_unoptimized(kernel.function) and not any(each.shape for each in kernel.stated)
        if self._context.options.is_presented and is_open and staging.awaits_shape(self._context, kernel):
            found.add(Optimization.STAGING)
        is_on_warps = (
            self._context.target.name == "nvidia" and kernel.function in self._context.analysis.convergent
        )
        if is_open and is_on_warps and kernel.geometry.rule:
            found.add(Optimization.WHOLE_WARP_MASKS)
        return frozenset(found)


def _why_disabled(context: PassContext) -> str | None:
    if not context.options.optimize:
        return "optimisation is off"
    return "its launches are padded" if context.options.non_uniform else None


def _lowerings(context: PassContext, kernel: Kernel, mode: Mode) -> tuple[str, ...]:
    size, target, features = kernel.geometry.narrowest, context.target, context.options.features
    if kernel.is_lockstep:
        return ("local",)
    if mode is Mode.UNPREDICATED or context.tolerated is Level.SUB_GROUP:
        return target.hardware
    if size and features and size > (features.widest or size):
        return ("local",)
    if size and size > WARP:
        return tuple(each for each in target.lowerings if each != "nvidia")
    return target.hardware if size and target.name == "nvidia" else target.lowerings
