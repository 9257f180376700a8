"""Block reads and writes whose pointer, or coordinate in an image, may differ by lane.

The specification wants one for the sub-group. Intel's runtime takes the first lane's, real
kernels rely on that, and so a port has to fetch it.
"""

from collections.abc import Iterable

from clport.compiler.analysis.numbering.algebra import Algebra
from clport.compiler.analysis.numbering.lanes import Lanes
from clport.compiler.analysis.numbering.locations import Storage
from clport.compiler.analysis.numbering.polynomials import axes_of
from clport.compiler.analysis.numbering.values import Frame, Numbering
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Pointer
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
    if may_expand:
        frames = {body: _frame(body, uniformity) for body in varying.values()}
        varying = {call: body for call, body in varying.items() if _varies_there(frames[body], call)}
    spelled = {
        call.delimiters[0].start
        for call, body in varying.items()
        if not (may_expand and _is_expandable(body, call))
    }
    return [(body, call) for body, call in calls if call in varying or call.delimiters[0].start in spelled]


def _frame(body: Body, uniformity: Uniformity) -> Frame:
    algebra = Algebra()
    return Frame(Numbering(algebra, Lanes(algebra, body.geometry, uniformity=uniformity), {}), body)


def _varies_there(frame: Frame, call: tree.Call) -> bool:
    """Uniformity ignores the order of statements, so it also blames the writes that come after the call."""
    body = frame.body
    address = address_of(body, call)
    is_followed = len(body.function.items) == 1 and isinstance(body.types.of_value(address), Pointer)
    if not is_followed:
        return True
    uniform = (each for each in body.symbols.parameters if not frame.lanes.axes_of_variable(each))
    given = (frame.variables.at_start(Storage(frame, each), None, frame.flow.entry) for each in uniform)
    return bool(axes_of(set(frame.value(address).symbols).difference(*(each.symbols for each in given))))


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
