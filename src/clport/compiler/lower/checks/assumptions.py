"""Makes a build fail if it breaks what the port of a template had to assume."""

import re

from clport.base.diagnostics import Code
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, TextEdit
from clport.compiler.lower import host_binding
from clport.compiler.lower.checks import host_mentions, host_operands
from clport.compiler.lower.checks.check_sites import CheckSites
from clport.compiler.lower.checks.mention_check import may_be_macro
from clport.compiler.plan import Mode, Plan
from clport.syntax.includes import written_texts
from clport.syntax.lines import Line

STOP = """#if !CLPORT_NATIVE
#error "clport: this branch was not ported; port the original with these -D options"
#endif"""
_COLLECTIVE = re.compile(r"sub_group|(?<!reqd_)work_group_(?!size)")


def run(context: PassContext, plan: Plan) -> Edits:
    edits = host_mentions.checks(context, plan)
    edits.extend(host_operands.protections(context))
    edits.extend(host_binding.checks(context))
    edits.text += _library_guards(context)
    unit = context.unit
    missing = (line for each in unit.configurations for line, _ in each.errors if line.name == "include")
    for line in dict.fromkeys([*(branch.line for branch in unit.unexplored), *missing]):
        edits.text.append(_stop(line))
        if line in context.covered:
            continue
        message = "clport found no way to read this branch, so a build that takes it stops with `#error`"
        context.report.warning(
            Code.UNEXPLORED_BRANCH, line.start, message, "to use it, port with -D options that take it"
        )
    for gap in unit.gaps() if _depends_on_all_code(context) else ():
        start = unit.sources.main.base
        edits.text.append(TextEdit(start, start, (f"#if {gap.condition}\n{STOP}\n#endif\n",)))
        message = f"clport did not read this code as a build with `{gap.condition}` has it, so that one stops"
        context.report.warning(
            Code.UNEXPLORED_BRANCH, gap.offset, f"{message} with `#error`", "port it with its -D options"
        )
    withheld = (kernel for kernel, planned in plan.kernels.items() if planned.mode is Mode.WITHHELD)
    for site in {item.tokens[0].site for kernel in withheld for item in kernel.items}:
        edits.text.append(TextEdit(site, site, (f"\n{STOP}\n",)))
    return edits


def _library_guards(context: PassContext) -> list[TextEdit]:
    """Keeps code that was not ported with a source from calling its helpers, which gain a parameter."""
    unit, sites = context.unit, CheckSites(context.unit)
    for function in () if unit.kernels else unit.functions:
        name = function.name
        if any(each.builtins for each in function.reach) and name.isidentifier():
            if function.item.host_named or may_be_macro(unit, name):
                continue
            sites.add([unit.sources.main.base], f"#define {name} clport_ported_{name}")
            poison = f"#undef {name}\n#define {name} clport_needs_one_port_with_the_callers_of_{name}"
            sites.add([unit.sources.main.end], poison)
    return sites.edits()


def _depends_on_all_code(context: PassContext) -> bool:
    """Whether code that clport has not read could change a result. A polyfill serves any code."""
    options, texts = context.options, written_texts(context.unit.program)
    if texts is None or options.changes_signatures or options.specialize or context.analysis.kernels:
        return True
    return any(map(_COLLECTIVE.search, (*texts, *(options.defines or {}).values())))


def _stop(line: Line) -> TextEdit:
    if line.name in ("endif", "include"):
        return TextEdit(line.start, line.start, (("#else\n" if line.name == "endif" else "") + STOP + "\n",))
    return TextEdit(line.end, line.end, ("\n" + STOP,))
