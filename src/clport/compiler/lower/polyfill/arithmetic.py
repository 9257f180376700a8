"""Supplies the vendors' arithmetic built-ins, and enables the source's branches that use them."""

import re

from clport.base.diagnostics import Code
from clport.catalog.arithmetic import SWITCHES
from clport.compiler.analysis import arithmetic
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower import names
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema import uses
from clport.compiler.sema.unit import Unit
from clport.options import Options


def _applies(unit: Unit, options: Options) -> bool:
    """A call under its extension's own macro needs no port, unless the profile shows that the macro lies."""
    distrusted = options.features.switches if options.features else ()
    calls = _calls(unit, options)
    is_lacking = any(not each.is_guarded or each.function.switch in distrusted for each in calls)
    return is_lacking or bool(_announced(unit))


TRIGGER = Trigger(lambda _: arithmetic.HINT, _applies)


def run(context: PassContext, plan: Plan) -> Edits:
    calls = _calls(context.unit, context.options, context.analysis.body_of)
    counts = {each.function.name: each.function.arguments for each in calls}
    edits = names.reach_polyfills(context.unit, counts)
    edits.needs.polyfills.update(f"arithmetic:{each.function.name}" for each in calls)
    edits.needs.polyfills.update(f"announced:{macro}" for macro in _announced(context.unit))
    for name in arithmetic.loose_packs(context.unit, calls):
        message = "the specification of `amd_pack` truncates and wraps, and AMD's own instruction does not"
        advice = "write `amd_pack(clamp(rint(x), 0.0f, 255.0f))`, on which they agree"
        context.report.error(Code.LOOSE_SPECIFICATION, name.shown_at, message, advice)
    return edits


def _calls(unit: Unit, options: Options, body_of: arithmetic.BodyOf | None = None) -> list[arithmetic.Call]:
    seen = arithmetic.calls(unit, body_of)
    if options.defines is not None:
        return seen
    called = {each.function.name for each in seen}
    return seen + [each for each in arithmetic.in_macros(unit) if each.function.name not in called]


def _announced(unit: Unit) -> set[str]:
    """The macros that the source tests, and that it was read with because its vendor defines them."""
    program = unit.program
    predefined = set(re.findall(r"#define (\w+)", program.command_line.text))
    return uses.tested_macros(unit) & predefined & SWITCHES.keys()
