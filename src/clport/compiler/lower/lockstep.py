"""Says why a kernel that names no sub-group is ported.

Unless other kernels use sub-groups, the source has no vendor, so no compiler gets its original: Intel's picks
a width of its own, and that may be too narrow.
"""

from clport.base.diagnostics import Code
from clport.compiler.analysis.lockstep.evidence import HINT, Evidence, evidence_in
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Mode, Plan
from clport.compiler.sema.unit import Function

TRIGGER = Trigger(lambda _: HINT, lambda unit, _: bool(evidence_in(unit)))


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
    report, line = context.report, context.report.line_of(evidence.cause)
    if evidence.is_crossed:
        message = (
            "some work-items wait at this barrier for others that come to another; clport cannot port that"
        )
        advice = "move the barrier out of the branch, so that all work-items come to the same one"
        report.error(Code.CONTROL_FLOW, evidence.offset, message, advice)
    elif evidence.is_barrier:
        message = f"by line {line}, only some work-items of `{kernel.name}` may reach this barrier"
        advice = "if all always do, `reqd_work_group_size` may prove it"
        report.note(Code.LOCKSTEP, evidence.offset, f"{message}, so the port brings all to it", advice)
    else:
        message = (
            f"`{kernel.name}` relies on lockstep: work-items meet here in local memory that line {line} uses"
        )
        advice = "add `barrier(CLK_LOCAL_MEM_FENCE)` between the two to make the original portable"
        report.note(Code.LOCKSTEP, evidence.offset, message, advice)
