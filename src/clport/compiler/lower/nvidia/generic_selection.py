"""The workaround for `MISSES_GENERIC_TYPES`: stops the build where `_Generic` would go wrong."""

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.plan import Plan


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    if "_Generic" in context.unit.words:
        edits.needs.parts.add("generic")
    return edits
