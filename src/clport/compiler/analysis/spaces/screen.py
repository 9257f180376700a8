"""Tells from an item's tokens whether inference needs to parse it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from itertools import count

from clport.base.caching import Memo, cached_property
from clport.compiler.analysis.spaces.cells import CONSTANT, GENERIC, LOCAL, SPACES
from clport.compiler.sema.types import NAMED
from clport.compiler.sema.unit import Unit, declared_names
from clport.syntax.language import PRIMITIVES, QUALIFIERS
from clport.syntax.outline import Item
from clport.syntax.terminals import ATTRIBUTE_LIKE, without_annotations
from clport.syntax.tokens import NAME, Token, closing, split_arguments

_TELLING = frozenset({GENERIC, "generic", "to_global", "to_local", "to_private", "get_fence"})
_TAGS = ("struct", "union", "enum")
_STARTS = frozenset(";{}")
_ADDRESS_TYPES = ("size_t", "uintptr_t", "intptr_t", "ptrdiff_t", "ulong", "long")


class Matters:
    """The tokens of a function that may bear on a space. Inference skips the statements that have none."""

    def __init__(self, item: Item, positions: list[int]) -> None:
        self._item = item
        self._positions = sorted(positions)

    def add(self, names: list[str]) -> None:
        self._positions = sorted(self._positions + self._item.positions(names))

    def add_unless_subscripted(self, name: str) -> bool:
        """For a pointer to numbers, whose elements do not matter. Returns whether it has a subscript."""
        texts, positions = self._item.texts, self._item.positions([name])
        others = [at for at in positions if texts[at + 1] != "[" or self._follows_ampersand(at)]
        self._positions = sorted(self._positions + others)
        return any(texts[at + 1] == "[" for at in positions)

    def _follows_ampersand(self, index: int) -> bool:
        texts = self._item.texts
        while texts[index - 1] == "(":
            index -= 1
        return texts[index - 1] == "&" and texts[index - 2] != "]"

    @cached_property
    def _indices(self) -> dict[Token, int]:
        return dict(zip(self._item.tokens, count()))

    def has_any(self, first: Token, last: Token) -> bool:
        start, end = self._indices.get(first, 0), self._indices.get(last, len(self._indices))
        return bisect_left(self._positions, start) < bisect_right(self._positions, end)


class Screen:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._open: dict[Item, list[int]] = {}
        self._heads = Memo(self._head)
        self._variables = Memo(self._has_variable)

    def relevant(self, items: list[Item]) -> list[Item]:
        """Returns the items of a build that have a pointer with no space, or name something that has."""
        if self.has_variables(items):
            return items
        names = self.open_names(items)
        return [each for each in items if self._opened(each) or not names.isdisjoint(each.words)]

    def open_names(self, items: list[Item]) -> set[str]:
        """Returns the types, variables and functions whose users see a pointer with no space."""
        names: set[str] = set()
        for item in items:
            is_open, head = self._heads[item]
            if is_open or not names.isdisjoint(head):
                names.update([item.name] if item.parameters else self._names(item))
        return names

    def _head(self, item: Item) -> tuple[bool, set[str]]:
        """Returns whether what comes before an item's body leaves a space open, and its words."""
        end = item.body or len(item.tokens)
        return min(self._opened(item), default=end) < end, set(item.texts[:end])

    def open_positions(self, item: Item) -> list[int]:
        """With those of the casts that may make an integer of a pointer."""
        casts = (index for index in item.positions(_ADDRESS_TYPES) if item.texts[index + 1] == ")")
        return [*self._opened(item), *casts]

    def has_variables(self, items: list[Item]) -> bool:
        """Whether a build may have a variable that lasts as long as the program, and has to move."""
        return any(map(self._variables.__getitem__, items))

    def host_spaces(self, items: list[Item]) -> Iterator[str]:
        """Yields the host's macros that must be address spaces, as a kernel's pointer has no other."""
        for item in items:
            for words in _parameters(item) if item.parameters and item.is_kernel else ():
                names = [
                    each for each in words[: words.index("*") if "*" in words else 0] if each.isidentifier()
                ]
                hosts = [each for each in names if each not in QUALIFIERS and not self._is_type(each)]
                if SPACES.keys().isdisjoint(words) and len(hosts) == 1 + (not any(map(self._is_type, names))):
                    yield hosts[0]

    def may_name_space(self, words: list[str], has_record: bool) -> bool:
        """Whether the specifiers of a variable may put it in `__constant`, though no keyword does."""
        names = [each for each in words if each not in QUALIFIERS and not ATTRIBUTE_LIKE.search(each)]
        hosts = [each for each in names if not self._is_type(each)]
        is_typed = has_record or len(hosts) < len(names)
        is_unqualified = len(hosts) == len(words)  # one macro may be all of them
        return "sampler_t" in words or len(hosts) > (not is_typed) or (is_unqualified and not has_record)

    def _is_type(self, word: str) -> bool:
        return word in PRIMITIVES or word in NAMED or word in self._unit.type_names

    def _names(self, item: Item) -> set[str]:
        tags = (item.texts[index + 1] for index in item.positions(_TAGS))
        declared = (each for node in self._unit.parse_declaration(item) for each in node.declarators)
        return {*filter(str.isidentifier, tags), *(each.name.text for each in declared if each.name)}

    def _has_variable(self, item: Item) -> bool:
        if item.body:
            return any(index > item.body for index in item.positions(("static", "extern")))
        if item.parameters or "typedef" in item.words or not any(declared_names(item)):
            return False
        head = item.texts[: item.texts.index("=")] if "=" in item.words else item.texts
        if "*" not in head and "{" not in head and {CONSTANT, LOCAL} & set(map(SPACES.get, head)):
            return False
        return any(
            each.declarators
            and not self.may_name_space(_words(each.specifiers.tokens), bool(each.specifiers.record))
            for each in self._unit.parse_declaration(item)
        )

    def _opened(self, item: Item) -> list[int]:
        """Returns the index of each token that may leave a pointer's space open."""
        if item not in self._open:
            stars = (index for index in item.positions("*") if self._is_open_star(item, index))
            found = self._open[item] = [*item.positions(_TELLING), *stars]
            if item.parameters and not item.is_kernel and any(map(self._is_open_array, _parameters(item))):
                found.append(item.parameters)
        return self._open[item]

    def _is_open_array(self, words: list[str]) -> bool:
        is_array = "[" in words or not self._array_types.isdisjoint(words)
        return is_array and SPACES.keys().isdisjoint(words)

    @cached_property
    def _array_types(self) -> set[str]:
        declarators = (each for declared in self._unit.type_declarations for each in declared.declarators)
        return {each.name.text for each in declarators if each.name and each.derivations}

    def _is_open_star(self, item: Item, star: int) -> bool:
        texts, last = item.texts, star - 1
        if not star:
            return False
        if texts[last] == "*":
            return self._is_type(texts[last - 1]) or texts[last - 1] in QUALIFIERS or star < item.body
        if texts[last] == ",":
            return self._is_in_open_declaration(item, star)
        if texts[last] == ")":  # the type may be `typeof(x)`, or a host's `VECTOR(T, 4)`
            last = _opening(texts, last) - 1
            if last < 0 or not (texts[last].isupper() or "typeof" in texts[last]):
                return False
        elif texts[last] == "(":
            last -= 1
            if not self._is_type(texts[last]):
                return False
        start = last
        while start >= 0 and item.tokens[start].kind == NAME:
            start -= 1
        words = texts[start + 1 : last + 1]
        if not words or not SPACES.keys().isdisjoint(words):
            return False
        if star < item.body or not item.body or texts[star + 1] == ")":
            return True
        is_statement = texts[start] in _STARTS or texts[start - 1] == "for"
        is_type = any(self._is_type(each) or each in QUALIFIERS or each in _TAGS for each in words)
        return is_type or (is_statement and words[0] not in ("return", "else", "do"))

    def _is_in_open_declaration(self, item: Item, star: int) -> bool:
        """Whether the `*` after a comma is in a statement that starts with a type and has no space."""
        texts, start = item.texts, star
        while start and texts[start - 1] != ";" and (texts[start - 1] != "{" or texts[start - 2] == "="):
            start -= 1
        words = [each for each in texts[start:star] if each.isidentifier() and each != "for"]
        is_declaration = any(self._is_type(each) or each in _TAGS for each in words[:3])
        is_declaration |= texts[start].isidentifier() and texts[start + 1].isidentifier()
        return is_declaration and SPACES.keys().isdisjoint(words[:3])


def spaces_of_parameters(item: Item) -> str:
    """Returns what tells apart the overloads that differ in the spaces of their pointers."""
    marks = {**SPACES, "*": "*", "[": "*"}
    return repr(["".join(marks.get(word, "") for word in words) for words in _parameters(item)])


def _parameters(item: Item) -> list[list[str]]:
    tokens = item.tokens[item.parameters + 1 : closing(item.tokens, item.parameters)]
    return [_words(each) for each in split_arguments(without_annotations(tokens)[0])]


def _words(tokens: Collection[Token]) -> list[str]:
    return [each.text for each in tokens]


def _opening(texts: list[str], index: int) -> int:
    depth = 1
    while depth and index:
        index -= 1
        depth += (texts[index] == ")") - (texts[index] == "(")
    return index
