"""Drops `__read_only` and its like from all but images and pipes. Old compilers ignore them there."""

import re
from collections import defaultdict
from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edits, Mark
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.types import NAMED, UNKNOWN, Opaque
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.readings import Reading, Readings
from clport.options import Options
from clport.syntax.language import PRIMITIVES
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.terminals import ANNOTATIONS
from clport.syntax.tokens import Token, closing

_WORDS = {prefix + word for word in ("read_only", "write_only", "read_write") for prefix in ("", "__")}
_HINT = re.compile(r"(?:read_only|write_only|read_write)\b(?!\s+image\w+_t\b)")
_BOUNDS = frozenset("(),;{}=")
_NO_IMAGE = {*PRIMITIVES, "*", "[", "struct", "union", "enum"}


def find(unit: Unit, options: Options) -> list[Token]:
    return [token for token, _ in _misplaced(unit)]


TRIGGER = Trigger(lambda _: _HINT, lambda unit, options: bool(find(unit, options)))


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for token, conflict in _misplaced(context.unit):
        if conflict:
            edits.conflicts.append(conflict)
        else:
            edits.refused.append(token)
            edits.marks.append((Mark(token, replacement=edits.use(marks.DROPPED, token.text)),))
    return edits


def _misplaced(unit: Unit) -> Iterator[tuple[Token, Conflict | None]]:
    """Yields each qualifier that some build refuses, with a conflict if another build may need it."""
    variants: defaultdict[int, list[tuple[Configuration, Item]]] = defaultdict(list)
    doubtful = {item for item in unit.distinct_items if _is_doubtful(item)}
    sites = {item.tokens[-1].site for item in doubtful}
    for build, items in unit.items.items() if doubtful else ():
        for item in items:
            if item.tokens[-1].site in sites:
                variants[item.tokens[-1].site].append((build, item))
    readings = Readings(unit)
    for own in variants.values():
        answers: defaultdict[tuple[int, int], dict[Reading, bool]] = defaultdict(dict)
        refused: dict[tuple[int, int], Token] = {}
        for reading in readings.of(own, ()):
            for index in reading.item.positions(_WORDS):
                token = reading.item.tokens[index]
                is_refused = _is_no_image(_declaration(reading.item, index), readings.scope(reading.build))
                answers[token.place][reading] = is_refused
                refused.update({token.place: token} if is_refused else {})
        for place, token in refused.items():
            # An image is read-only anyway.
            if all(answers[place].values()) or token.text.endswith("read_only"):
                yield token, None
            else:
                message = f"`{token.text}` stands on an image in only some builds"
                condition = readings.dividing_condition(answers[place])
                yield token, Conflict(message, token.site, token.site, condition=condition)


def _is_doubtful(item: Item) -> bool:
    """Whether some qualifier does not stand right before an image's type, as the source spells it."""
    following = (item.tokens[index + 1] for index in item.positions(_WORDS) if index + 1 < len(item.tokens))
    return any(each.alias or not (each.text in NAMED and each.text.startswith("image")) for each in following)


def _declaration(item: Item, index: int) -> list[str]:
    """Returns the words around a qualifier, as far as its declaration's first declarator goes."""
    texts, start, end = item.texts, index, index
    while start and texts[start - 1] not in _BOUNDS:
        start -= 1
    words = texts[start:index]
    while end < len(texts) and texts[end] not in _BOUNDS:
        words.append(texts[end])
        is_call = texts[end + 1 : end + 2] == ["("] and (texts[end] in ANNOTATIONS or texts[end].isupper())
        end = closing(item.tokens, end + 1) + 1 if is_call else end + 1
    return words


def _is_no_image(words: list[str], scope: FileScope) -> bool:
    """Whether a declaration is known to be of neither an image nor a pipe. A host's type may be either."""
    if "pipe" in words[:-1]:
        return False
    if not _NO_IMAGE.isdisjoint(words):
        return True
    for word in words:
        binding = scope.lookup(word) if word in scope.unit.type_names else None
        if type_ := binding.qualified.type if binding else NAMED.get(word):
            is_image = isinstance(type_, Opaque) and type_.name.startswith(("image", "pipe"))
            return type_ is not UNKNOWN and not is_image
    return False
