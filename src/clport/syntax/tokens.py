"""The lossless tokenizer.

A token records the exact range that spells it, so the text between two tokens is their white space,
comments and line splices, and nothing is ever normalised away.
"""

from __future__ import annotations

import re
import sys
from itertools import count, repeat
from typing import Final

from clport.caching import Memo
from clport.syntax import splices
from clport.syntax.source import SourceError

NAME: Final = 2
NUMBER: Final = 3
STRING: Final = 4
CHARACTER: Final = 5
PUNCTUATOR: Final = 6
OTHER: Final = 7
PRAGMA: Final = 8
"""Token kinds."""

SPLICE = splices.SPLICE.pattern
BLOCK_COMMENT = r"/\*[^*]*\*+(?:[^/*][^*]*\*+)*/"
OPEN_STRING = r""" "[^"\\\r\n]*(?:\\[^\r\n][^"\\\r\n]*)* """.strip()
OPEN_CHARACTER = OPEN_STRING.replace('"', "'")
"""Literals, less the closing quote."""

_COMMENT: Final = 1
_BLANKS = r"[ \t\n\s\0\ufeff]*"
# As in clang, a quote that is never closed takes the rest of its line, and a comment the rest of the text.
# That also keeps the search linear.
_SPELLINGS = {
    _COMMENT: rf"{BLOCK_COMMENT}|//[^\r\n]*",
    NAME: r"[^\W\d][a-z_A-Z0-9\w$]*|\$[\w$]*",
    NUMBER: r"\.?\d[\w.]*(?:(?<=[eEpP])[+-][\w.]*)*",
    STRING: f'{OPEN_STRING}"',
    CHARACTER: f"{OPEN_CHARACTER}'",
    PUNCTUATOR: r"\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||\#\#|%:%:|<:|:>|<%|%>|%:"
    r"|[-+*%&|^!=<>]=?|/(?!\*)=?|[][(){},;?~.:\#]",
    OTHER: r"""["'][^\r\n]*|/\*.*|.|\Z""",
}
"""In the order of the kinds, which is also the order to try them in."""
_PIECE = re.compile(rf"{_BLANKS}(?:[][(){{}},;]|{'|'.join(_SPELLINGS.values())})", re.DOTALL)
"""A token or a comment, with the blanks before it. The commonest are tried first."""
_KINDS = re.compile(rf"{_BLANKS}(?:({')|('.join(_SPELLINGS.values())}))", re.DOTALL)
_DIGRAPHS = {"<:": "[", ":>": "]", "<%": "{", "%>": "}", "%:": "#", "%:%:": "##"}
_blank = object.__new__
"""The two loops that make nearly all tokens fill them in themselves, in half the time that a call takes."""


class Invocation:
    """A macro use as written in the file, with all that it expanded to."""

    __slots__ = ("end", "is_guessed", "macros", "name", "stands_in", "start", "tokens")

    def __init__(self, name: Token) -> None:
        self.name = name.text
        self.start = name.start
        self.end = name.end
        self.tokens: list[Token] = []
        self.is_guessed = False
        """It pastes an open macro, so `tokens` is one expansion among several."""
        self.stands_in: tuple[Invocation, Invocation] | None = None
        """For an end of a repeated block, both ends. Their tokens do what the use does, in other words."""
        self.macros: set[int] = set()
        """Where each macro that took part is defined."""

    def adopt(self, expansion: list[Token]) -> None:
        """Takes copies, since all uses of a macro share the tokens of its body."""
        tokens = self.tokens = list(map(_blank, repeat(Token, len(expansion))))
        for index, token, model in zip(count(), tokens, expansion):
            token.kind, token.text, token.spaced = model.kind, model.text, model.spaced
            token.start, token.end = model.start, model.end
            token.inert, token.alias, token.stem = model.inert, model.alias, model.stem
            token.invocation, token.index = self, index


class Token:
    """`start` and `end` are where it is spelled: in the file's code, a macro's body or an argument."""

    __slots__ = ("alias", "end", "index", "inert", "invocation", "kind", "spaced", "start", "stem", "text")

    def __init__(
        self,
        kind: int,
        text: str,
        start: int,
        end: int,
        spaced: bool,
        inert: bool = False,
        alias: str = "",
        stem: str = "",
        invocation: Invocation | None = None,
        index: int = 0,
    ) -> None:
        self.kind = kind
        self.text = text
        self.start = start
        self.end = end
        self.spaced = spaced
        self.inert = inert
        """Names a macro that was being expanded when it was read, so it is never expanded."""
        self.alias = alias
        """The macro whose whole body this token is."""
        self.stem = stem
        """For a pasted token, its first part."""
        self.invocation = invocation
        self.index = index
        """Its place in `invocation.tokens`."""

    def copy(self, spaced: bool) -> Token:
        return Token(self.kind, self.text, self.start, self.end, spaced, self.inert, self.alias, self.stem)

    @property
    def site(self) -> int:
        """The offset in the file's code that produced this token."""
        return self.invocation.start if self.invocation else self.start

    @property
    def place(self) -> tuple[int, int]:
        """Identifies this token in every configuration that has it."""
        return self.site, self.index

    @property
    def shown_at(self) -> int:
        """Where a message should point: at a macro's argument, but at the use of a macro's body."""
        use = self.invocation
        return self.start if use is None or use.start <= self.start < use.end else use.start

    def __repr__(self) -> str:
        return f"Token({self.text!r} at {self.start})"


def tokenize(text: str, base: int = 0) -> list[Token]:
    """The tokens of `text`, whose first character is at offset `base`."""
    if "\\" not in text or not splices.SPLICE.search(text):
        return _tokenize_joined(text, base)
    joined = splices.Joined(text)
    try:
        tokens = _tokenize_joined(joined.text, 0)
    except SourceError as error:
        error.offset = base + joined.after_splices(error.offset)
        raise
    joined.restore(tokens, base)
    return tokens


def _read_piece(piece: str) -> tuple[int, str, int, int]:
    """Its kind and text, where that starts in it, and its length."""
    found = _KINDS.match(piece)
    assert found and found.lastindex
    kind, text = found.lastindex, found[found.lastindex]
    if kind == OTHER and text.startswith("/*"):
        raise SourceError("this comment is never closed", found.start(kind))
    return kind if text else _COMMENT, sys.intern(_DIGRAPHS.get(text, text)), found.start(kind), len(piece)


_PIECES = Memo(_read_piece)


def _tokenize_joined(text: str, base: int) -> list[Token]:
    tokens: list[Token] = []
    end, last_end = base, -1
    try:
        for kind, spelling, blanks, length in map(_PIECES.__getitem__, _PIECE.findall(text)):
            if kind == _COMMENT:
                end += length
                continue
            token = _blank(Token)
            token.kind, token.text = kind, spelling
            token.start = start = end + blanks if blanks else end
            token.spaced = start != last_end
            token.end = last_end = end = end + length
            token.inert, token.alias, token.stem = False, "", ""
            token.invocation, token.index = None, 0
            tokens.append(token)
    except SourceError as error:
        error.offset += end
        raise
    return tokens


def closing(tokens: list[Token], opening: int) -> int:
    """The index of the bracket that closes `tokens[opening]`."""
    opener = tokens[opening].text
    closer = {"(": ")", "[": "]", "{": "}"}[opener]
    depth = 0
    for index in range(opening, len(tokens)):
        text = tokens[index].text
        if text == opener:
            depth += 1
        elif text == closer:
            depth -= 1
            if not depth:
                return index
    raise SourceError(f"this `{opener}` is never closed", tokens[opening].shown_at)


def split_arguments(tokens: list[Token]) -> list[list[Token]]:
    """Splits at the commas that are outside all brackets."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments
