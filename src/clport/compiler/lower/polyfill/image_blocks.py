"""Adds a note on the image format that the shims for Intel's image block reads and writes assume."""

from clport.base.diagnostics import Code
from clport.catalog.builtins import Builtin, Kind
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.plan import Plan
from clport.compiler.sema import uses

_ELEMENT_BYTES = {"uchar": 1, "ushort": 2}


def run(context: PassContext, plan: Plan) -> Edits:
    noted: set[int] = set()
    for (builtin, *_), name, arguments in uses.block_calls(context.unit):
        if builtin.is_on_image(arguments) and name.start not in noted:
            noted.add(name.start)  # once for all the uses of a macro
            advice = "with another format, the kernel prints a message, reads all ones and writes nothing"
            context.report.note(Code.IMAGE_FORMAT, name.shown_at, _assumption(builtin), advice)
    return Edits()


def _assumption(builtin: Builtin) -> str:
    most = _ELEMENT_BYTES.get(builtin.element, 4) if builtin.kind is Kind.BLOCK_WRITE else 4
    return (
        f"`{builtin.name}` needs an image of integer, normalized or floating-point channels, "
        f"with at most {most * 8} bits a pixel"
    )
