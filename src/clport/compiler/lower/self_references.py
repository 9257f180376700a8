"""Leads a macro's call of the standard function of its own name to that function.

PoCL has the function under another name, and wherever the macro is written out it would expand again.
"""

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.plan import Plan


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for name in context.self_references if plan.kernels or plan.functions else ():
        edits.marks.append((Mark(name, replacement=edits.use(marks.BUILT_IN, name.text)),))
        edits.needs.polyfills.add(f"standard_calls:{name.text}")
    return edits
