"""Puts `inline` before a function's type, since some compilers refuse the other order."""

import re
from collections import defaultdict

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.language import PRIMITIVES, QUALIFIERS, TYPE_NAMES
from clport.syntax.outline import Item
from clport.syntax.terminals import without_annotations
from clport.syntax.tokens import Token
from clport.targets import fixes

SPELLINGS = ("inline", "__inline", "__inline__")
_HINT = re.compile(r"inline(?:__)?\b(?![ \t]+\w+[ \t*]+(?!__attr)\w)|signed\s+_*inline")
"""Clears only an `inline` that a type and a name follow, since a macro may stand for it."""
_TYPE_WORDS = PRIMITIVES | TYPE_NAMES | {"*", "struct", "union", "enum"}


def find(unit: Unit, options: Options) -> list[Token]:
    return [keyword for item in unit.distinct_items if (keyword := misplaced(item))]


TRIGGER = Trigger(
    lambda options: _HINT if options.may_need(fixes.INLINE_ORDER) else None,
    lambda unit, options: bool(find(unit, options)),
)


def run(context: PassContext, plan: Plan) -> Edits:
    edits, heads = Edits(), defaultdict[tuple[int, int], list[Item]](list)
    for item in context.unit.distinct_items if context.options.may_need(fixes.INLINE_ORDER) else ():
        heads[item.tokens[0].place].append(item)
    for items in heads.values():
        keywords = {item: keyword for item in items if (keyword := misplaced(item))}
        # No clang takes it after a `*`, so there the vendor's compiler needs the fix as well.
        is_refused = any("*" in item.texts[: item.tokens.index(each)] for item, each in keywords.items())
        new, old = (marks.INLINE, marks.DROPPED) if is_refused else (marks.INLINE_FIRST, marks.LATE)
        for item, keyword in keywords.items():
            edits.refused += [item.tokens[0], keyword] * is_refused
            edits.marks.append((Mark(keyword, replacement=edits.use(old, keyword.text)),))
            if len(keywords) == len(items):  # or else it is only dropped, which changes no result
                edits.marks.append((Mark(item.tokens[0], before=f"{edits.use(new)} ", tier=Tier.CONDITION),))
    return edits


def first_tokens(context: PassContext) -> dict[Token, Token]:
    """Returns, for each `inline` that the port takes away, the first token of its function."""
    items = context.unit.distinct_items if context.options.may_need(fixes.INLINE_ORDER) else ()
    return {keyword: item.tokens[0] for item in items if (keyword := misplaced(item))}


def misplaced(item: Item) -> Token | None:
    """Returns a function's `inline`, if it follows any part of the type."""
    if item.words.isdisjoint(SPELLINGS) or item.name_token is None or item.texts[0] in SPELLINGS:
        return None
    head, _ = without_annotations(item.tokens[: item.tokens.index(item.name_token)])
    texts = [each.text for each in head]
    index = next((index for index, text in enumerate(texts) if text in SPELLINGS), None)
    if index is None:
        return None
    earlier, later = ({*part} - QUALIFIERS for part in (texts[:index], texts[index:]))
    # A word that is no known type may be a host's macro for an attribute, unless no other type follows.
    return head[index] if earlier & _TYPE_WORDS or (earlier and later <= {"*"}) else None
