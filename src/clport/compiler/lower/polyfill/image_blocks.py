"""Says what the shims for Intel's blocks on images assume."""

from collections.abc import Iterator

from clport.base.diagnostics import Code
from clport.catalog.builtins import Builtin, Kind
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Edits
from clport.compiler.lower.context import PassContext
from clport.compiler.sema import uses
from clport.syntax import tree

_ELEMENT_BYTES = {"uchar": 1, "ushort": 2}


def run(context: PassContext) -> Edits:
    if not uses.uses_blocks(context.unit):
        return Edits()
    noted: set[int] = set()
    for builtin, name, arguments in uses.builtin_calls(context.unit):
        if builtin.is_on_image(len(arguments)) and name.start not in noted:
            noted.add(name.start)  # once for all the uses of a macro
            advice = "with another format, the kernel prints a message, reads all ones and writes nothing"
            context.report.note(Code.IMAGE_FORMAT, name.shown_at, _assumption(builtin), advice)
    for call in _with_lane_dependent_coordinates(context):
        message = "this coordinate may differ by lane, which is undefined; the port uses each lane's own"
        advice = "if it never differs, `reqd_work_group_size` or --local-size may prove it"
        context.report.warning(Code.LANE_COORDINATE, call.first.shown_at, message, advice)
    return Edits()


def _assumption(builtin: Builtin) -> str:
    most = _ELEMENT_BYTES.get(builtin.element, 4) if builtin.kind is Kind.BLOCK_WRITE else 4
    return (
        f"`{builtin.name}` needs an R, RG, RGBA or BGRA image of integer, UNORM or floating-point channels, "
        f"with at most {most * 8} bits a pixel"
    )


def _with_lane_dependent_coordinates(context: PassContext) -> Iterator[tree.Call]:
    for body in context.analysis.bodies.values():
        for call in (each for each in body.calls if isinstance(each, tree.Call)):
            builtin = body.builtin(call)
            is_on_image = builtin and builtin.is_on_image(len(call.arguments))
            if is_on_image and context.analysis.uniformity.exceeds(call.arguments[1], Level.SUB_GROUP):
                yield call
