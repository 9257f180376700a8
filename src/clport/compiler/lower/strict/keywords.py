"""Puts `__kernel` before a kernel's attributes, since some compilers refuse the other order."""

import re
from collections import defaultdict

from clport.base.diagnostics import Code
from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, TextEdit
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.syntax.outline import Item
from clport.syntax.tokens import Token
from clport.targets import fixes

_HINT = re.compile("__attribute")

TRIGGER = Trigger(
    lambda options: _HINT if options.needs(fixes.KEYWORDS) else None,
    lambda unit, _: bool(_misplaced(unit)),
)

_Head = tuple[Item | None, Item, Token]
"""A kernel in one build, between the item before it and its own keyword."""


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for heads in _misplaced(context.unit) if context.options.needs(fixes.KEYWORDS) else ():
        keyword = heads[0][2]
        moved = Mark(keyword, replacement=marks.MOVED.spelled(keyword.text))
        if all(item.tokens[0].invocation is each.invocation is not None for _, item, each in heads):
            edits.marks += (
                (Mark(item.tokens[0], before=f"{marks.KERNEL.macro} "), moved._replace(token=each))
                for _, item, each in heads
            )
        elif opening := _opening(context, heads):
            edits.text.append(opening)
            edits.marks += ((moved._replace(token=each),) for _, _, each in heads)
        else:
            message = f"an attribute stands before `{keyword.text}`, which some compilers refuse"
            context.report.warning(Code.KEYWORD_ORDER, keyword.shown_at, message, "move it after the keyword")
            continue
        edits.use(marks.KERNEL)
    return edits


def _misplaced(unit: Unit) -> list[list[_Head]]:
    """The kernels that have an attribute first in any build, each with all its builds."""
    found: defaultdict[int, list[_Head]] = defaultdict(list)
    wanted: dict[int, None] = {}
    for items in unit.items.values():
        for previous, item in zip([None, *items], items, strict=False):
            for index, text in enumerate(item.texts[: item.parameters]):
                if text in ("kernel", "__kernel"):
                    keyword = item.tokens[index]
                    found[keyword.site].append((previous, item, keyword))
                    if any(each.startswith("__attribute") for each in item.texts[:index]):
                        wanted[keyword.site] = None
                    break
    return [found[site] for site in wanted]


def _opening(context: PassContext, heads: list[_Head]) -> TextEdit | None:
    """The new keyword, above any `#if` of the attributes, so that it is in the same builds as the old one."""
    keyword, firsts = heads[0][2], [item.tokens[0] for _, item, _ in heads]
    file_at = context.unit.sources.file_at
    if keyword.invocation and context.options.defines is None:
        return None  # a template's macro may have uses that only the host's macros give
    if any(each.invocation and each.index for each in firsts):
        return None
    if any(file_at(each.site) is not file_at(keyword.site) for each in firsts):
        return None
    start, own = min(each.site for each in firsts), context.branches.around(keyword.site)
    around = context.branches.around(start)
    if around[: len(own)] != own:
        return None
    groups = around[len(own) :]
    start = groups[0].opener.start if groups else start
    if any(previous and start <= previous.tokens[-1].site < keyword.site for previous, _, _ in heads):
        return None
    return TextEdit(start, start, (marks.KERNEL.macro + ("\n" if groups else " "),))
