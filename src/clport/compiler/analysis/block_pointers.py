"""Block reads and writes whose pointer, or coordinate in an image, may differ by lane.

The specification wants one for the sub-group. Intel's runtime takes the first lane's, real
kernels rely on that, and so a port has to fetch it.
"""

from collections.abc import Iterable

from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.syntax import tree


def lane_dependent_blocks(
    bodies: Iterable[Body], uniformity: Uniformity, may_expand: bool
) -> list[tuple[Body, tree.Call]]:
    """Returns the calls that must fetch the first lane's address.

    If one is in a macro's use that cannot be expanded, the macro itself is edited, so all its uses count.
    """
    calls = [
        (body, call)
        for body in bodies
        for call, callee in body.calls.items()
        if isinstance(call, tree.Call) and callee.builtin and callee.builtin.kind.is_block and call.arguments
    ]
    varying = {
        call: body for body, call in calls if uniformity.exceeds(address_of(body, call), Level.SUB_GROUP)
    }
    spelled = {
        call.delimiters[0].start
        for call, body in varying.items()
        if not (may_expand and _is_expandable(body, call))
    }
    return [(body, call) for body, call in calls if call in varying or call.delimiters[0].start in spelled]


def address_of(body: Body, call: tree.Call) -> tree.Node:
    """Returns a block's pointer, or its coordinate in an image."""
    builtin = body.builtin(call)
    return call.arguments[1 if builtin and builtin.is_on_image(len(call.arguments)) else 0]


def _is_expandable(body: Body, call: tree.Call) -> bool:
    use = call.delimiters[0].invocation
    if use is None:
        return True
    is_plain = not use.is_guessed and not any(token.inert for token in use.tokens)
    return is_plain and len(body.function.items) == 1
