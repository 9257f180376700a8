"""Macro definitions. Each is read only when the macro is first used."""

import re
from collections import Counter
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.base.source import SourceError
from clport.syntax.language import PRIMITIVES, TYPE_NAMES
from clport.syntax.lines import Line
from clport.syntax.tokens import NAME, Token

SPECIAL_MACROS = ("__LINE__", "__FILE__", "__COUNTER__")
_MACRO_NAME = re.compile(r"[ \t]+([A-Za-z_]\w*)(?=[ \t(]|\Z)")


class Macro:
    def __init__(self, name: str, line: Line) -> None:
        self.name = name
        self.line = line
        self.parameters: dict[str, int] | None = None
        self.variadic = False
        self.disabled = False

    @cached_property
    def body(self) -> list[Token]:
        """The replacement list. Reading it also sets `parameters` and `variadic`."""
        tokens = self.line.tokens
        if len(tokens) < 2 or tokens[1].text != "(" or tokens[1].spaced:
            return tokens[1:]
        texts = [token.text for token in tokens]
        if ")" not in texts:
            raise SourceError(f"the parameters of `{self.name}` are never closed", tokens[1].start)
        names = [text for text in texts[2 : texts.index(")")] if text != ","]
        self.variadic = names[-1:] == ["..."]
        if self.variadic:
            anonymous = texts[texts.index(")") - 2] in ("(", ",")
            names[-1:] = ["__VA_ARGS__"] if anonymous else []
        self.parameters = {name: index for index, name in enumerate(names)}
        if len(self.parameters) < len(names):
            raise SourceError(f"`{self.name}` names a parameter twice", tokens[1].start)
        return tokens[texts.index(")") + 1 :]

    @cached_property
    def words(self) -> set[str]:
        return {token.text for token in self.body}

    @cached_property
    def free_words(self) -> set[str]:
        """The words after the name, less the parameters. Unlike `words`, it accepts a malformed macro."""
        texts = [token.text for token in self.line.tokens[1:]]
        if texts[:1] == ["("] and not self.line.tokens[1].spaced and ")" in texts:
            return set(texts).difference(texts[: texts.index(")")])
        return set(texts)

    @cached_property
    def mentions_code(self) -> bool:
        """Whether it is more than a number or a type, which is the same kind of value in any branch."""
        words = (token.text for token in self.line.tokens[1:] if token.kind == NAME)
        return any(word not in TYPE_NAMES and word not in PRIMITIVES for word in words)

    @cached_property
    def has_operators(self) -> bool:
        """Whether the body has `#`, `##` or `__VA_OPT__`."""
        body = self.body
        if body and "##" in (body[0].text, body[-1].text):
            raise SourceError(f"`##` cannot begin or end the macro `{self.name}`", body[0].start)
        return "#" in self.words or "##" in self.words or self.has_options

    @cached_property
    def has_options(self) -> bool:
        return "__VA_OPT__" in self.words and self.variadic

    @cached_property
    def pieces(self) -> list[tuple[list[Token], int, bool]]:
        """The body as runs of plain tokens, each with the parameter after it (or -1) and its spacing."""
        body, parameters = self.body, self.parameters or {}
        pieces, start = [], 0
        for position, token in enumerate(body):
            if token.text in parameters:
                pieces.append((body[start:position], parameters[token.text], token.form.spaced))
                start = position + 1
        return [*pieces, (body[start:], -1, False)]

    @cached_property
    def mentions(self) -> Counter[int]:
        """How often the body has each parameter."""
        return Counter([index for _, index, _ in self.pieces[:-1]])


class Bindings(NamedTuple):
    """Which of some words are macros, and with which definitions."""

    words: set[str]
    macros: dict[str, Macro]

    def hold_in(self, macros: dict[str, Macro]) -> bool:
        """Whether every word means the same in another table of macros."""
        return self.macros.items() <= macros.items() and len(macros.keys() & self.words) == len(self.macros)


def plain_macro_name(line: Line) -> str:
    """Returns the macro that a directive such as `#define` or `#ifdef` is about, or "" if it names none."""
    if found := _MACRO_NAME.match(line.text):
        return found[1]
    return line.tokens[0].text if line.tokens and line.tokens[0].kind == NAME else ""


def named_macro(line: Line) -> str:
    """Returns the same, and raises `SourceError` if the directive names no macro."""
    if name := plain_macro_name(line):
        return name
    raise SourceError(f"`#{line.name}` needs a macro name", line.start)
