"""A function's statements as ranges of its tokens, found by matching brackets and without parsing."""

from __future__ import annotations

from typing import NamedTuple

from clport.syntax.outline import Item

_OPENING = ("(", "[", "{")
_CLOSING = (")", "]", "}")
_CONTROL = ("if", "for", "while", "switch", "do")
_STEPS = ("++", "--")
_UPDATES = frozenset({*_STEPS, "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})


class Construct(NamedTuple):
    """An `if` with its `else`, or a loop."""

    keyword: str
    head: range
    """What stands in its parentheses."""
    whole: range


class Use(NamedTuple):
    """A name, with the subscripts, members and parentheses that follow it."""

    before: str
    """The token before it and its opening parentheses."""
    subscripts: int
    members: list[str]
    after: str

    @property
    def is_update(self) -> bool:
        return self.after in _UPDATES or self.before in _STEPS

    @property
    def is_write(self) -> bool:
        return self.after == "=" or self.is_update


class Skim:
    """Raises `LookupError` if the brackets do not match."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.texts = texts = item.texts
        self.closing: dict[int, int] = {}
        opened = []
        for index in item.positions((*_OPENING, *_CLOSING)):
            if texts[index] in _OPENING:
                opened.append(index)
            else:
                self.closing[opened.pop()] = index
        self._constructs = [self._construct(each) for each in item.positions(_CONTROL)]

    def around(self, index: int) -> list[Construct]:
        """Returns the constructs that hold a token, outermost first."""
        return [each for each in self._constructs if index in each.whole]

    def scope_of(self, name: str, index: int) -> range:
        """Returns the `for` that declares a name which is used at a token, or else the function's body."""
        for each in reversed(self.around(index)):
            if each.keyword == "for" and self.words(each.head)[1:3] == [name, "="]:
                return each.whole
        return range(self.item.body, len(self.texts))

    def words(self, tokens: range) -> list[str]:
        return self.texts[tokens.start : tokens.stop]

    def use_at(self, index: int) -> Use:
        texts, start, end, subscripts, members = self.texts, index - 1, index + 1, 0, []
        while texts[start] == "(":
            start -= 1
        while texts[end] in ("[", ".", "->", ")"):
            subscripts += texts[end] == "["
            members += texts[end + 1 : end + 2] if texts[end] in (".", "->") else []
            end = self.closing.get(end, end + (texts[end] != ")")) + 1
        return Use(texts[start], subscripts, members, texts[end])

    def expression_from(self, start: int) -> range:
        """Returns the tokens up to a semicolon, or to a bracket that opened earlier."""
        end = start
        while self.texts[end] != ";" and self.texts[end] not in _CLOSING:
            end = self.closing.get(end, end) + 1
        return range(start, end)

    def call_around(self, index: int) -> str:
        """Returns the token before the innermost parenthesis that holds a token."""
        openings = [each for each, end in self.closing.items() if each < index < end]
        return self.texts[max(openings) - 1] if openings else ""

    def _construct(self, index: int) -> Construct:
        keyword, end = self.texts[index], self._end_of(index)
        opening = self._end_of(index + 1) + 2 if keyword == "do" else index + 1
        return Construct(keyword, range(opening + 1, self.closing[opening]), range(index, end + 1))

    def _end_of(self, start: int) -> int:
        """Returns the index of a statement's last token."""
        texts = self.texts
        if texts[start] == "{":
            return self.closing[start]
        if texts[start] == "do":
            return self.closing[self._end_of(start + 1) + 2] + 1
        if texts[start] in _CONTROL:
            end = self._end_of(self.closing[start + 1] + 1)
            return self._end_of(end + 2) if texts[start] == "if" and texts[end + 1] == "else" else end
        index = start
        while texts[index] != ";" and texts[index] not in _CONTROL:  # a pragma or an attribute may come first
            index = self.closing.get(index, index) + 1
        return index if texts[index] == ";" else self._end_of(index)
