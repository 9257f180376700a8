"""Makes a build fail if it breaks what the port of a template had to assume."""

import re

from clport.base.diagnostics import Code
from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, TextEdit
from clport.compiler.plan import Mode, Plan
from clport.syntax.includes import written_texts
from clport.syntax.lines import Line

_STOP = """#if !CLPORT_NATIVE
#error "clport: this branch was not ported; port the original with these -D options"
#endif"""
_COLLECTIVE = re.compile(r"sub_group|(?<!reqd_)work_group_(?!size)")


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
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
        edits.text.append(TextEdit(start, start, (f"#if {gap.condition}\n{_STOP}\n#endif\n",)))
        message = f"clport did not read this code as a build with `{gap.condition}` has it, so that one stops"
        context.report.warning(
            Code.UNEXPLORED_BRANCH, gap.offset, f"{message} with `#error`", "port it with its -D options"
        )
    withheld = (kernel for kernel, planned in plan.kernels.items() if planned.mode is Mode.WITHHELD)
    for site in {item.tokens[0].site for kernel in withheld for item in kernel.items}:
        edits.text.append(TextEdit(site, site, (f"\n{_STOP}\n",)))
    if text := _constants(context, sorted(plan.assumed_constants)):
        main = unit.sources.main
        edits.text.append(
            TextEdit(main.end, main.end, (text + "\n" if main.text.endswith(("\n", "\r")) else "\n" + text,))
        )
    return edits


def _depends_on_all_code(context: PassContext) -> bool:
    """Whether code that clport has not read could change a result. A polyfill serves any code."""
    options, texts = context.options, written_texts(context.unit.program)
    if texts is None or options.changes_signatures or options.specialize or context.analysis.kernels:
        return True
    return any(map(_COLLECTIVE.search, (*texts, *(options.defines or {}).values())))


def _stop(line: Line) -> TextEdit:
    if line.name in ("endif", "include"):
        return TextEdit(line.start, line.start, (("#else\n" if line.name == "endif" else "") + _STOP + "\n",))
    return TextEdit(line.end, line.end, ("\n" + _STOP,))


def _constants(context: PassContext, names: list[str]) -> str:
    """Returns the lines which check that the host's macros that control an exchange are constants."""
    everywhere = [name for name in names if _is_always_needed(context, name)]
    lines = [" ".join(marks.CONSTANT.spelled(name) for name in everywhere)] if everywhere else []
    lines += [
        f"#ifdef {name}\n{marks.CONSTANT.spelled(name)}\n#endif" for name in names if name not in everywhere
    ]
    return "\n".join(lines)


def _is_always_needed(context: PassContext, name: str) -> bool:
    """Whether the name is still defined at the end of every build that succeeds."""
    unit = context.unit
    is_used = all(any(name in item.words for item in items) for items in unit.items.values())
    lines = (line for file in unit.sources.files for line in unit.program.lines(file))
    return is_used and not any(
        line.name == "undef" and line.tokens and line.tokens[0].text == name for line in lines
    )
