"""Keeps the value of `__LINE__`, although the port has more lines.

Each use gets a directive of its own, since `emit/numbering.py` serves only messages: it numbers whole lines,
where it can, and no port that is made in place.
"""

from clport.base.diagnostics import Code
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, TextEdit
from clport.compiler.plan import Plan
from clport.syntax.line_control import presumed


def run(context: PassContext, plan: Plan) -> Edits:
    builds, edits = context.unit.configurations, Edits()
    special = {macro.line.start for build in builds for macro, _ in build.uses if macro.name == "__LINE__"}
    sites = {use.start for build in builds for use in build.invocations if special and special & use.macros}
    for site in sorted(sites):
        if place := presumed(context.unit.sources.file_at(site), site):
            edits.text.append(
                TextEdit(site, site, (f"\n#line {place.line} // clport\n",), is_for_vendor=True)
            )
        else:
            message = "`__LINE__` depends on a `#line` that takes a macro, or that only some builds read"
            advice = "put a `#line` with a plain number above this, outside any `#if`"
            context.report.error(Code.PREPROCESSING, site, message, advice)
    return edits
