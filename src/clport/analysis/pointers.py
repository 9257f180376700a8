"""Block reads and writes whose pointer may differ by lane.

The specification wants one pointer for the sub-group. Intel's runtime takes the first lane's, real
kernels rely on that, and so a port has to fetch it.
"""

from collections.abc import Iterable

from clport.analysis.model import Body
from clport.analysis.uniformity import Level, Uniformity
from clport.syntax import tree


def lane_dependent_blocks(bodies: Iterable[Body], uniformity: Uniformity) -> list[tuple[Body, tree.Call]]:
    """Includes every use of a macro for which one use needs it, so that the macro can be edited in place."""
    calls = [
        (body, call)
        for body in bodies
        for call, callee in body.calls.items()
        if isinstance(call, tree.Call) and callee.builtin and callee.builtin.kind.is_block and call.arguments
        if not callee.builtin.is_on_image(len(call.arguments))
    ]
    spelled = {
        call.delimiters[0].start
        for _, call in calls
        if uniformity.exceeds(call.arguments[0], Level.SUB_GROUP)
    }
    return [(body, call) for body, call in calls if call.delimiters[0].start in spelled]
