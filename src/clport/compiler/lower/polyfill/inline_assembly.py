"""Refuses inline assembly that would reach a compiler which cannot assemble it."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from clport.base.diagnostics import Code
from clport.catalog import blocked
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.compiler.sema.uses import conditions_around
from clport.options import Options
from clport.syntax.language import QUALIFIERS
from clport.syntax.outline import Item
from clport.syntax.terminals import ASM
from clport.syntax.tokens import Token

_HINT = re.compile(r"asm(?:__)?\b")
TRIGGER = Trigger(lambda _: _HINT, lambda unit, options: any(_foreign(unit, options)))


def run(context: PassContext, plan: Plan) -> Edits:
    for keyword, is_ptx in _foreign(context.unit, context.options):
        message = f"this assembly is {'PTX, for NVIDIA' if is_ptx else 'for one vendor'}'s compiler alone"
        advice = "guard it with `#if` and supply OpenCL C" + ", or port for `nvidia`" * is_ptx
        context.report.error(Code.UNPORTED_BUILTIN, keyword.shown_at, message, advice)
    return Edits()


def _foreign(unit: Unit, options: Options) -> Iterator[tuple[Token, bool]]:
    """Each statement that no condition guards, and whether it is PTX."""
    for configuration, items in unit.items.items():
        for keyword, text in (each for item in items for each in _statements(item)):
            is_ptx = blocked.is_ptx(text)
            if not (is_ptx and options.target == "nvidia") and not conditions_around(configuration, keyword):
                yield keyword, is_ptx


def _statements(item: Item) -> Iterator[tuple[Token, str]]:
    """Yields the item's `asm` statements, except empty ones, which any compiler accepts."""
    keywords = item.words & ASM if item.body else None
    for index in item.positions(keywords) if keywords else ():
        rest = dropwhile(QUALIFIERS.__contains__, item.texts[index + 1 :])
        if next(rest, "") == "(":
            text = "".join(each[1:-1] for each in takewhile(lambda word: word.startswith('"'), rest))
            if text.strip():
                yield item.tokens[index], text
