"""Expands the uses of variadic macros, and hides their definitions from a compiler that refuses them."""

import re

from clport.base.diagnostics import Code
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, TextEdit
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.macros import Macro
from clport.syntax.tokens import Invocation, Token
from clport.targets import fixes

_HINT = re.compile(r"\.\.\.[\s\\]*\)")


def find(unit: Unit, options: Options) -> list[Token]:
    macros = _variadic(unit)
    uses = (token for use in _uses(unit, macros) for token in use.tokens[:1])
    return [*(macro.line.tokens[0] for macro in macros), *uses]


TRIGGER = Trigger(
    lambda options: _HINT if options.needs(fixes.VARIADIC) else None, lambda unit, _: bool(_variadic(unit))
)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    macros = _variadic(context.unit) if context.options.needs(fixes.VARIADIC) else []
    if not macros:
        return edits
    edits.opened += _uses(context.unit, macros)
    for macro in macros:
        # It stays defined, for `#ifdef`. A use that only the host's macros make then stops the build.
        stand_in = f"\n#else\n#define {macro.name} clport_needs_variadic_macros\n#endif"
        edits.text.append(TextEdit(macro.line.start, macro.line.start, ("#if CLPORT_NATIVE\n",)))
        edits.text.append(TextEdit(macro.line.end, macro.line.end, (stand_in,)))
    _refuse_directives(context, {macro.name for macro in macros})
    return edits


def _variadic(unit: Unit) -> list[Macro]:
    """Returns the source's own. Those on the command line are the host's to give."""
    defined = dict.fromkeys(macro for build in unit.configurations for macro in build.definitions)
    return [
        macro
        for macro in defined
        if "..." in macro.line.text and macro.line.file is not unit.program.command_line
        if macro.body is not None and macro.variadic
    ]


def _uses(unit: Unit, macros: list[Macro]) -> list[Invocation]:
    """Returns each use in the code whose expansion involves one of the macros, once for all builds."""
    starts = {macro.line.start for macro in macros}
    uses = (use for build in unit.configurations for use in build.invocations)
    return list({use.start: use for use in uses if not starts.isdisjoint(use.macros)}.values())


def _refuse_directives(context: PassContext, names: set[str]) -> None:
    """Reports each `#if` and `#include` that may expand one of the macros."""
    unit = context.unit
    macros = {macro for build in unit.configurations for macro in build.definitions}
    while more := {each.name for each in macros if not names.isdisjoint(each.free_words)} - names:
        names = names | more
    for line in (line for file in unit.sources.files for line in unit.program.lines(file)):
        texts = [token.text for token in line.tokens] if line.name in ("if", "elif", "include") else []
        for index, text in enumerate(texts):
            if text in names and "defined" not in texts[max(index - 2, 0) : index]:
                message = f"this `#{line.name}` uses a variadic macro, which the target's compiler may lack"
                advice = "give the macro a fixed number of parameters"
                context.report.error(Code.VARIADIC_MACRO, line.tokens[index].start, message, advice)
