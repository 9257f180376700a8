"""Drops the body of each function that needs a vendor's own compiler, and that no kernel reaches.

Its prototype stays, so that a call from a host's macro or a joined source stops the build.
"""

from clport.base.diagnostics import Code
from clport.compiler.context import PassContext
from clport.compiler.edits import Edit, Edits, after, before
from clport.compiler.plan import Plan


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for function, cause in context.unit.unavailable.items():
        attribute = f'__attribute__((__unavailable__("clport: it needs `{cause}`, which is not ported")));'
        for item in function.items:
            edits.tokens.append(Edit(before(item.tokens[item.body]), after(item.tokens[-1]), (attribute,)))
            edits.forks.append((item.tokens[0], item.tokens[-1]))
        message = f"`{function.name}` needs `{cause}` and no kernel calls it, so the port leaves out its body"
        context.report.note(Code.UNPORTED_BUILTIN, function.offset, message, "nothing to do")
    return edits
