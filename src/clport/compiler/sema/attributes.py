"""The attributes that change a type or a layout, indexed by their neighbours, since the tree lacks them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from clport.compiler.sema.builds import OpenTokens
from clport.compiler.sema.geometry import integer
from clport.syntax.outline import Item
from clport.syntax.terminals import Folded, final
from clport.syntax.tokens import Token, closing, split_arguments

_NAMES = ("aligned", "packed", "ext_vector_type", "vector_size", "mode", "address_space")
_SPELLINGS = {
    "_Alignas": "aligned",
    **{spelled: name for name in _NAMES for spelled in (name, f"__{name}__")},
}
_OPENERS = ("__attribute__", "__attribute", "_Alignas")

Attributes = dict[str, int | None]
"""Each name, without underscores around it, with its argument if that is a known number."""


class AttributeIndex:
    """It is false if the unit has no such attribute."""

    def __init__(self, items: Iterable[Item], open_tokens: OpenTokens) -> None:
        self._open_tokens = open_tokens
        self._before: defaultdict[Token, Attributes] = defaultdict(dict)
        self._after: defaultdict[Token, Attributes] = defaultdict(dict)
        for item in items:
            if not item.words.isdisjoint(_SPELLINGS):
                self._add(item)

    def __bool__(self) -> bool:
        return bool(self._before or self._after)

    def before(self, token: Token) -> Attributes:
        return self._before.get(token.parts[0] if isinstance(token, Folded) else token, {})

    def after(self, *tokens: Token) -> Attributes:
        return {name: value for each in tokens for name, value in self._after.get(final(each), {}).items()}

    def _add(self, item: Item) -> None:
        tokens, end = item.tokens, 0
        for start in item.positions(_OPENERS):
            if start < end:
                continue
            found: Attributes = {}
            end = start
            while end + 1 < len(tokens) and tokens[end].text in _OPENERS and tokens[end + 1].text == "(":
                last = closing(tokens, end + 1)
                found.update(self._read(tokens[end : last + 1]))
                end = last + 1
            if found and start:
                self._after[tokens[start - 1]].update(found)
            if found and end < len(tokens):
                self._before[tokens[end]].update(found)

    def _read(self, tokens: list[Token]) -> Iterator[tuple[str, int | None]]:
        for attribute in [tokens] if tokens[0].text == "_Alignas" else split_arguments(tokens[3:-2]):
            if attribute and (name := _SPELLINGS.get(attribute[0].text)):
                argument = attribute[2:-1]
                is_fixed = bool(argument) and not any(token in self._open_tokens for token in argument)
                yield name, integer(argument) if is_fixed else None
