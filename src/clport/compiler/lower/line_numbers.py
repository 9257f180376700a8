"""Keeps the value of `__LINE__`, although the port has more lines."""

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, TextEdit
from clport.compiler.plan import Plan


def run(context: PassContext, plan: Plan) -> Edits:
    builds = context.unit.configurations
    special = {macro.line.start for build in builds for macro, _ in build.uses if macro.name == "__LINE__"}
    sites = {use.start for build in builds for use in build.invocations if special and special & use.macros}
    lines = ((site, context.report.line_of(site)) for site in sorted(sites))
    texts = ((site, f"\n#line {line} // clport\n") for site, line in lines)
    return Edits(text=[TextEdit(site, site, (text,), is_for_vendor=True) for site, text in texts])
