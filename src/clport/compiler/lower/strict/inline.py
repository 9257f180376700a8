"""Makes bare `inline` functions `static`. In C99 they define no symbol, so any real call fails to link."""

import re

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, TextEdit, Tier, before
from clport.compiler.lower.language import inline_order
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.syntax.outline import Item
from clport.syntax.tokens import Token
from clport.targets import fixes

_HINT = re.compile(r"inline(?<!static inline)")

TRIGGER = Trigger(
    lambda options: _HINT if options.needs(fixes.INLINE) else None,
    lambda unit, _: bool(_keywords(unit)[0]),
)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    bare, others = _keywords(context.unit) if context.options.needs(fixes.INLINE) else ([], [])
    shared = {token.start for token in others}
    sites = set()
    late = inline_order.first_tokens(context)
    for token in bare:
        if token in late:  # `static` goes where `inline` does
            edits.marks.append((Mark(late[token], before=f"{edits.use(marks.STATIC)} ", tier=Tier.FLOW),))
        elif token.start in shared and not before(token).is_inside_macro:
            sites.add(token.site)  # `INLINE`, which is also used as `static INLINE`
        else:
            edits.marks.append((Mark(token, before=f"{edits.use(marks.STATIC)} "),))
    edits.text += (TextEdit(site, site, (f"{edits.use(marks.STATIC)} ",)) for site in sorted(sites))
    return edits


def _keywords(unit: Unit) -> tuple[list[Token], list[Token]]:
    """Each `inline` that needs `static`, and each that does not."""
    functions = dict.fromkeys(item for items in unit.items.values() for item in items if item.parameters)
    keywords = {item: token for item in functions if (token := _keyword(item))}
    linked = [item for item in functions if item not in keywords or _has_linkage(item)]
    # One declaration with a linkage gives it to all. Two definitions of a name are overloads or alternatives.
    settled = {item.name for item in linked} & {item.name for item in functions if not item.body}
    places = {keywords[item].place for item in linked if item in keywords}
    bare: list[Token] = []
    others: list[Token] = []
    for item, token in keywords.items():
        is_bare = item.name in unit.named and item.name not in settled and token.place not in places
        (bare if is_bare else others).append(token)
    return bare, others


def _keyword(item: Item) -> Token | None:
    return next(
        (token for token in item.tokens[: item.parameters] if token.text in inline_order.SPELLINGS), None
    )


def _has_linkage(item: Item) -> bool:
    return item.is_kernel or not {"static", "extern"}.isdisjoint(item.texts[: item.parameters])
