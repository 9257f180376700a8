"""Writes the `int` of a declaration that has no type, such as `const n = 4;`. C89 supplied it."""

import re
from collections.abc import Iterator, Set

from clport.base.caching import Memo
from clport.catalog import marks
from clport.catalog.marks import PortMark
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.lower.language.hints import code_of, words_of
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.language import KEYWORDS, PRIMITIVES, QUALIFIERS, TYPE_NAMES
from clport.syntax.outline import Item
from clport.syntax.parser import ParseError
from clport.syntax.terminals import Terminals, without_annotations
from clport.syntax.tokens import Token, split_arguments
from clport.targets import fixes

_TYPES = PRIMITIVES | TYPE_NAMES
_QUALIFIERS = QUALIFIERS - {"pipe"}
_BEFORE_DECLARATOR = Memo[str, re.Pattern[str]](
    lambda word: re.compile(rf"{word}(?<!\w{word})\b\s*(?:\*|(\w+)\s*[=;,)[(])")
)
_QUALIFIER_MACRO = re.compile(rf"define[ \t]+(\w+)(?:[ \t]+(?:{'|'.join(_QUALIFIERS)})\b)+[ \t]*[\r\n]")
_HEAD = re.compile(r"\(([^(){};]*)\)\s*\{")


class _Hint:
    def search(self, text: str, /) -> bool:
        code = code_of(text)
        if _has_bare_qualifier(code, words_of(text)) or _QUALIFIER_MACRO.search(code):
            return True
        for head in _HEAD.finditer(code):
            name, start = _word_before(code, head.start())
            if name.isidentifier() and name not in KEYWORDS and not name.isupper():
                is_bare = any(_is_variable(each.strip()) for each in head[1].split(","))
                if is_bare or _starts_declaration(code, start):
                    return True
        return False


def _is_variable(word: str) -> bool:
    return word.isidentifier() and word not in _TYPES and not word.isupper()


def _word_before(code: str, end: int) -> tuple[str, int]:
    """Returns the token that ends before an offset, and its start."""
    while end and code[end - 1].isspace():
        end -= 1
    start = end
    while start and (code[start - 1].isalnum() or code[start - 1] == "_"):
        start -= 1
    return (code[start:end], start) if start < end or not end else (code[end - 1], end - 1)


def _starts_declaration(code: str, offset: int) -> bool:
    """Whether it may be that only qualifiers stand between a declaration's start and an offset."""
    word, start = _word_before(code, offset)
    if word in _QUALIFIERS:
        return _starts_declaration(code, start)
    is_after_directive = code[code.rfind("\n", 0, start) + 1 : start + 1].lstrip().startswith("#")
    return is_after_directive or not (word.isidentifier() or word == "*")


def _has_bare_qualifier(code: str, words: Set[str]) -> bool:
    """Whether some declarator may have only qualifiers before it."""
    matches = (found for word in _QUALIFIERS & words for found in _BEFORE_DECLARATOR[word].finditer(code))
    return any(
        found[1] not in _TYPES and found[1] not in QUALIFIERS and _starts_declaration(code, found.start())
        for found in matches
        if not (found[1] or "").startswith("__attribute")
    )


def find(unit: Unit, options: Options) -> list[Token]:
    return list(_gaps(unit))


TRIGGER = Trigger(
    lambda options: _Hint() if options.may_need(fixes.IMPLICIT_INT) else None,
    lambda unit, _: bool(_gaps(unit)),
)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for token, mark in _gaps(context.unit).items() if context.options.may_need(fixes.IMPLICIT_INT) else ():
        edits.refused += [token] * (mark is marks.VOID)
        edits.marks.append((Mark(token, before=f"{edits.use(mark)} ", tier=Tier.FLOW),))
    return edits


def _gaps(unit: Unit) -> dict[Token, PortMark]:
    """Returns each token before which a type is missing, with the mark for that type."""
    found: dict[Token, PortMark] = {}
    for item in unit.distinct_items:
        found.update(dict.fromkeys(_after_qualifiers(unit, item), marks.INT))
        found.update(_in_head(unit, item))
    return found


def _after_qualifiers(unit: Unit, item: Item) -> list[Token]:
    if not _has_bare_qualifier(item.listing, item.words):
        return []
    try:
        return Terminals(item.tokens, set(unit.type_names), unit.named.keys(), texts=item.texts).typeless
    except ParseError:
        return []


def _in_head(unit: Unit, item: Item) -> Iterator[tuple[Token, PortMark]]:
    """Yields the gaps in a function's result and in parameters that are only a name.

    A host's macro can look like either, so a name in capitals is left alone.
    """
    name = item.name_token
    if not name or item.host_named or item.texts[item.parameters - 1] != name.text or name.text.isupper():
        return
    if name.text in unit.named and item.texts[0] not in _TYPES:
        head, _ = without_annotations(item.tokens[: item.parameters - 1])
        if all(each.text in QUALIFIERS for each in head):
            yield name, marks.VOID if item.is_kernel else marks.INT
    if item.body:
        inside = item.tokens[item.parameters + 1 :][: len(item.inside(item.parameters))]
        for token, *rest in filter(None, split_arguments(inside)):
            is_name = not rest and _is_variable(token.text) and token.text not in unit.type_names
            if is_name and token.text in item.texts[item.body :]:
                yield token, marks.INT
