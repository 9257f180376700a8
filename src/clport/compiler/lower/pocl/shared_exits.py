"""The part of the workaround for `SPLITS_SHARED_EXIT` that `shims/local/stop.cl.j2` leaves: the build stops.

That shim joins the returns where a lifetime ends, and only an optimized build gives variables lifetimes.
"""

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.plan import Plan
from clport.compiler.sema.parameters import named_by
from clport.compiler.sema.unit import Function

_BARRIERS = {"barrier", "work_group_barrier"}


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    checked = {each.kernel for each in named_by(context.options.specialize, context.unit)}
    checked.update(kernel for kernel, planned in plan.kernels.items() if planned.launch)
    if any(_may_return(kernel, context) and _has_barrier(kernel, plan) for kernel in checked):
        edits.needs.polyfills.add("needs_optimizer")
    return edits


def _may_return(kernel: Function, context: PassContext) -> bool:
    """Whether it has a `return`, or gets one for the padding of a non-uniform work-group."""
    return "return" in kernel.words or context.options.non_uniform


def _has_barrier(kernel: Function, plan: Plan) -> bool:
    has_scratch = kernel in plan.kernels and plan.kernels[kernel].scratch.size > 0
    return has_scratch or any(each.words & _BARRIERS for each in kernel.reach)
