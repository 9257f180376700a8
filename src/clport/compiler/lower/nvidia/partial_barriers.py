"""The workaround for `ALIGNS_BARRIERS`: asks for a barrier that a part of a warp may come to alone.

NVIDIA's `barrier` is PTX's aligned one, which all of a warp's threads must run together unless they have
ended. A sub-group that is narrower than a warp may skip it, and go on.
"""

from clport.compiler.analysis.lockstep.divergent_barriers import has_barrier
from clport.compiler.analysis.lockstep.evidence import divergent_barrier
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.needs import Needs, Trait
from clport.compiler.plan import KernelPlan, Plan
from clport.targets import WARP


def run(context: PassContext, plan: Plan) -> Edits:
    is_needed = any(_may_split_a_warp(context, each) for each in plan.kernels.values())
    return Edits(needs=Needs(traits={Trait.PARTIAL_BARRIERS})) if is_needed else Edits()


def _may_split_a_warp(context: PassContext, planned: KernelPlan) -> bool:
    kernel = planned.kernel.function
    if "nvidia" not in planned.lowerings or (planned.kernel.geometry.narrowest or 0) >= WARP:
        return False
    if not has_barrier(kernel):
        return False
    is_predicated = any(each.predication.uses_active_flag for each in planned.functions.values())
    return is_predicated or divergent_barrier(context.unit, kernel) is not None
