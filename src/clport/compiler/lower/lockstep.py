"""Says why a kernel that names no sub-group is ported.

Unless other kernels use sub-groups, the source has no vendor, so no compiler gets its original: Intel's picks
a width of its own, and that may be too narrow.
"""

from clport.base.diagnostics import Code
from clport.compiler.analysis.lockstep.evidence import HINT, Evidence, Reliance, evidence_in
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Mode, Plan
from clport.compiler.sema.unit import Function

TRIGGER = Trigger(lambda _: HINT, lambda unit, _: bool(evidence_in(unit)))
_DIAGNOSTICS = {
    Reliance.BARRIER: (
        Code.LOCKSTEP,
        "by line {line}, only some work-items of `{kernel}` may reach this barrier, "
        "so the port brings all to it",
        "if all always do, `reqd_work_group_size` may prove it",
    ),
    Reliance.CROSSED_BARRIERS: (
        Code.CONTROL_FLOW,
        "some work-items wait at this barrier for others that come to another; clport cannot port that",
        "move the barrier out of the branch, so that all work-items come to the same one",
    ),
    Reliance.LOCAL_ORDER: (
        Code.LOCKSTEP,
        "`{kernel}` relies on lockstep: work-items meet here in local memory that line {line} uses",
        "add `barrier(CLK_LOCAL_MEM_FENCE)` between the two to make the original portable",
    ),
    Reliance.GLOBAL_ORDER: (
        Code.LOCKSTEP,
        "`{kernel}` relies on lockstep: work-items meet here in global memory that line {line} uses",
        "add `barrier(CLK_GLOBAL_MEM_FENCE)` between the two to make the original portable",
    ),
    Reliance.WAIT: (
        Code.WAITING,
        "this loop may wait for another work-item of its group, which a device need not let run meanwhile",
        "order the work-items with `barrier`, or update the data with atomics and no lock",
    ),
    Reliance.CONTEST: (
        Code.WAITING,
        "work-items store to one place at line {line} and look here for who has won, which no barrier orders",
        "update the data with atomics, such as `atomic_inc`",
    ),
}


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for kernel, evidence in context.analysis.evidence.items():
        _report(context, kernel, evidence)
    if plan.kernels and all(each.kernel.is_lockstep for each in plan.kernels.values()):
        edits.needs.lacking.add("lockstep")
    for function, planned in plan.kernels.items():
        if planned.kernel.is_lockstep and planned.mode is Mode.UNPREDICATED:
            message = f"`{function.name}` relies on lockstep, and so needs its control flow to be known"
            context.report.error(Code.NEEDS_DEFINES, function.offset, message, "give the host's -D options")
    return edits


def _report(context: PassContext, kernel: Function, evidence: Evidence) -> None:
    code, message, advice = _DIAGNOSTICS[evidence.reliance]
    report = context.report.error if evidence.is_refused else context.report.note
    line = context.report.line_of(evidence.cause)
    report(code, evidence.offset, message.format(kernel=kernel.name, line=line), advice)
