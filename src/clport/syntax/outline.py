"""Cuts a configuration's tokens into top-level items without parsing them.

Most functions never reach a built-in that needs porting, and only those that do are parsed.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, compress, count

from clport.base import limits
from clport.base.caching import cached_property
from clport.base.source import SourceError
from clport.syntax.language import LANE_STEMS, QUALIFIERS
from clport.syntax.terminals import ANNOTATIONS, TYPEOF
from clport.syntax.tokens import NAME, PRAGMA, Token, closing, split_arguments

_FEW_WORDS = 6
_GROUP_STEMS = re.compile(f"{LANE_STEMS.pattern}|work_group_|subgroup_block_")


@dataclass(eq=False)
class Item:
    """A function's definition or prototype, or any other declaration."""

    tokens: list[Token]
    texts: list[str]
    name: str = ""
    """The function's name. Where a host's macro forms it, as in `FUNC(f)`, the macro's argument."""
    name_token: Token | None = None
    host_named: bool = False
    parameters: int = 0
    """The index of the `(` before the parameters."""
    body: int = 0
    """The index of the body's `{`; 0 for anything but a definition."""
    _found: dict[str, list[int]] = field(default_factory=dict)

    @cached_property
    def words(self) -> set[str]:
        return set(self.texts)

    def positions(self, words: Iterable[str]) -> list[int]:
        """Returns the index of each token that is one of `words`, in order."""
        present = self.words.intersection(words)
        if len(present) > _FEW_WORDS:
            return list(compress(count(), map(present.__contains__, self.texts)))
        return sorted(chain.from_iterable(map(self._occurrences, present))) if present else []

    def _occurrences(self, word: str) -> list[int]:
        if word not in self._found:
            listing, line = self.listing, f"\n{word}\n"
            found = self._found[word] = []
            index, done, at = 0, 0, listing.find(line)
            while at >= 0:
                found.append(index := index + listing.count("\n", done, at))
                done, at = at, listing.find(line, at + 1)
        return self._found[word]

    @cached_property
    def listing(self) -> str:
        """The tokens' texts, one on a line, since a string is searched ten times as fast as a list."""
        return "\n".join(["", *self.texts, ""])

    def inside(self, opening: int) -> list[str]:
        """Returns the texts between the parenthesis at `opening` and the one that closes it."""
        return self.texts[opening + 1 : _closing(self.tokens, self.texts, opening)]

    @cached_property
    def sub_group_positions(self) -> list[int]:
        """The index of each name in the body that may be a sub-group or work-group built-in."""
        found = self.positions(filter(_GROUP_STEMS.search, self.words))
        return [index for index in found if self.body <= index < len(self.tokens) - 1]

    @cached_property
    def is_kernel(self) -> bool:
        head = self.texts[: self.parameters]
        if "kernel" in head or "__kernel" in head or "__kernel_exec" in head or "kernel_exec" in head:
            return True
        if "void" in head and any(word == "KERNEL" or word.endswith("_group_size") for word in head[:-1]):
            return True  # a host's macro is the keyword, or only a kernel can have the attribute
        # With no return type of its own, the head is a host's macro such as `KERNEL(name)`.
        return self.host_named and not self._has_return_type

    @property
    def is_overloadable(self) -> bool:
        return any(word.strip("_") == "overloadable" for word in self.texts[: self.body or None])

    @property
    def _has_return_type(self) -> bool:
        index = 0
        while self.tokens[index] is not self.name_token:
            token = self.tokens[index]
            if token.text in ANNOTATIONS:
                index = closing(self.tokens, index + 1)
            elif token.kind != PRAGMA and token.text not in QUALIFIERS:
                return not (self.name_token and "KERNEL" in self.name_token.text.upper())
            index += 1
        return False

    def attribute(self, name: str) -> tuple[Token, list[list[Token]]] | None:
        """Returns the name and arguments of one of the function's attributes."""
        spellings = (name, f"__{name}__")
        head = [] if self.words.isdisjoint(spellings) else self.texts[: self.body or None]
        for index, text in enumerate(head[:-1]):
            if text in spellings and self.texts[index + 1] == "(":
                inside = self.tokens[index + 2 : closing(self.tokens, index + 1)]
                return self.tokens[index], split_arguments(inside)
        return None


class Outliner:
    """Outlines the configurations of one source, which share each item that has the same tokens."""

    def __init__(self) -> None:
        self._known: dict[Token, list[Item]] = {}

    def __call__(self, tokens: list[Token]) -> list[Item]:
        items: list[Item] = []
        texts: list[str] = []
        start = 0
        while start < len(tokens):
            for item in self._known.get(tokens[start], ()):
                if item.tokens == tokens[start : start + len(item.tokens)]:
                    break
            else:
                if tokens[start].kind == PRAGMA:
                    start += 1
                    continue
                if not texts:  # the headers that come first are often all shared
                    tokens, start = tokens[start:], 0
                    texts = [token.text for token in tokens]
                item = self._new_item(tokens, texts, start)
            items.append(item)
            start += len(item.tokens)
        return items

    def _new_item(self, tokens: list[Token], texts: list[str], start: int) -> Item:
        item, known = _read_item(tokens, texts, start), self._known.setdefault(tokens[start], [])
        if item and len(known) < limits.CACHED_EXPANSIONS:
            known.append(item)
        return item or Item(tokens[start:], texts[start:])


def outline(tokens: list[Token]) -> list[Item]:
    return Outliner()(tokens)


def _read_item(tokens: list[Token], texts: list[str], start: int) -> Item | None:
    """Returns the item that begins at `start`, or None if the tokens end before it does."""
    index = start
    groups: list[tuple[int, int]] = []
    is_function = has_initializer = False
    while index < len(tokens):
        text = texts[index]
        if text == "(":
            end = _closing(tokens, texts, index)
            before = texts[index - 1] if index > start else ""
            if before not in ANNOTATIONS and before not in TYPEOF and not has_initializer:
                groups.append((index - start, end - start))
                is_function = True
            index = end
        elif text == "[" and is_function and (inner := _inner_parameters(tokens, texts, start, groups[-1])):
            groups.append(inner)
            index = closing(tokens, index)
        elif text in ("=", "struct", "union", "enum", "["):
            has_initializer |= text == "="
            is_function = False
            index = closing(tokens, index) if text == "[" else index
        elif text in ("{", ";"):
            end = _closing(tokens, texts, index) if text == "{" else index
            if text == ";" or is_function:
                item = Item(tokens[start : end + 1], texts[start : end + 1])
                if is_function and "typedef" not in item.texts[: groups[0][0]]:
                    _name(item, groups)
                    item.body = index - start if text == "{" else 0
                return item
            index = end
        elif text in (")", "}"):
            raise SourceError(f"this `{text}` closes nothing", tokens[index].shown_at)
        index += 1
    return None


def _inner_parameters(
    tokens: list[Token], texts: list[str], start: int, group: tuple[int, int]
) -> tuple[int, int] | None:
    """Returns the parameters' parentheses, if `group` is the outer pair of `T (*name(parameters))[N]`."""
    index = start + group[0] + 1
    while texts[index] == "*" or texts[index] in QUALIFIERS:
        index += 1
    if texts[start + group[0] + 1] != "*" or tokens[index].kind != NAME or texts[index + 1] != "(":
        return None
    return index + 1 - start, _closing(tokens, texts, index + 1) - start


def _closing(tokens: list[Token], texts: list[str], opening: int) -> int:
    """Returns what `closing` does for a brace or a parenthesis, faster."""
    opener = texts[opening]
    closer = "}" if opener == "{" else ")"
    depth, index = 0, opening
    try:
        while True:
            end = texts.index(closer, index)
            depth += texts[index:end].count(opener) - 1
            if not depth:
                return end
            index = end + 1
    except ValueError:
        return closing(tokens, opening)


def _name(item: Item, groups: list[tuple[int, int]]) -> None:
    item.parameters = opening = groups[-1][0]
    if len(groups) > 1 and groups[-2][1] == opening - 1:
        before = groups[-2][0]
        item.name = "".join(item.texts[before + 1 : opening - 1])
        maker = item.tokens[before - 1]
        item.host_named = before > 0 and maker.kind == NAME and maker.text.isupper()
        item.name_token = maker if item.host_named else item.tokens[before + 1]
    elif opening and item.tokens[opening - 1].kind == NAME:
        item.name_token = item.tokens[opening - 1]
        item.name = item.name_token.text
