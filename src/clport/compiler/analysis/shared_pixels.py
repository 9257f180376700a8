"""Finds the block writes in which several lanes may share a pixel of an image.

Intel's devices write raw bytes. A port writes whole pixels, so one lane has to fetch the others' values.
"""

from collections.abc import Iterable

from clport.catalog.builtins import Builtin, Kind
from clport.compiler.sema.body import Body
from clport.syntax import tree


def narrow_writes(bodies: Iterable[Body]) -> list[tuple[Body, tree.Call]]:
    """Returns the calls that may write bytes or shorts to an image. The value is their last argument."""
    return [
        (body, call)
        for body in bodies
        for call, callee in body.calls.items()
        if isinstance(call, tree.Call)
        and any(is_narrow_write(row) and row.is_on_image(len(call.arguments)) for row in callee.builtins)
    ]


def is_narrow_write(row: Builtin) -> bool:
    return row.kind is Kind.BLOCK_WRITE and row.element in ("uchar", "ushort")
