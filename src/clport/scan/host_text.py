"""Reads as much of the structure of C, C++ and Python as the checks of host code need.

Host code cannot be parsed without its build, so this only tells code from comments and strings, and
finds statements and `if`s by their brackets and indentation.
"""

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

_C = re.compile(
    r"""(?P<comment> //(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z)
        | ^[ \t]*\#[ \t]*if[ \t]+0\b.*?^[ \t]*\#[ \t]*e[ln] )
      | R"(?P<tag>[^\s()\\]{0,16})\( .*? (?:\)(?P=tag)"|\Z)
      | "(?:\\.|[^"\\\n])*"? | (?<![0-9a-fA-F])'(?:\\.|[^'\\\n]){1,4}'""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_TRIPLE = r"""(?:"{3}(?:\\.|[^\\])*?(?:"{3}|\Z)|'{3}(?:\\.|[^\\])*?(?:'{3}|\Z))"""
_PYTHON = re.compile(
    rf"""(?P<comment> \#[^\n]* | ^[ \t]*[rR]?{_TRIPLE} )
      | {_TRIPLE} | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_BRACKET = re.compile(r"[][(){}]")
_NOT_LINE_END = re.compile(r"[^\n]")


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end


class If(NamedTuple):
    test: Span
    body: Span
    otherwise: Span


class HostText:
    def __init__(self, text: str, is_python: bool) -> None:
        self.is_python = is_python
        self.strings: list[tuple[Span, str]] = []
        """The span of each string literal, and the text between its quotes."""
        self.text = text.replace("\r\n", " \n").replace("\r", "\n")
        self.code = (_PYTHON if is_python else _C).sub(self._mask, self.text)
        """The text with comments blanked and strings filled with `"`, so that offsets stay the same."""

    def _mask(self, found: re.Match[str]) -> str:
        if found["comment"]:
            return _NOT_LINE_END.sub(" ", found[0])
        self.strings.append((Span(*found.span()), found[0].strip("\"'")))
        return '"' * len(found[0])

    def __getitem__(self, span: Span) -> str:
        return self.code[span.start : span.end]

    @cached_property
    def closers(self) -> dict[int, int]:
        found, opened = {}, []
        for each in _BRACKET.finditer(self.code):
            if each[0] in "([{":
                opened.append(each.start())
            elif opened:
                found[opened.pop()] = each.end()
        return found

    @cached_property
    def _breaks(self) -> list[int]:
        if not self.is_python:
            ends = re.finditer(r"[;{}]|^[ \t]*#.*", self.code, re.MULTILINE)
            return [0, *(each.end() for each in ends), len(self.code) + 1]
        found, skipped = [0], 0
        for each in re.finditer(r"[([{]|(?<!\\)\n", self.code):
            if each.start() >= skipped:
                if each[0] == "\n":
                    found.append(each.end())
                skipped = self.closers.get(each.start(), 0)
        return [*found, len(self.code) + 1]

    def statement(self, offset: int) -> Span:
        index = bisect_right(self._breaks, min(offset, len(self.code)))
        return Span(self._breaks[index - 1], self._breaks[index])

    @cached_property
    def ifs(self) -> list[If]:
        if self.is_python:
            heads = re.finditer(r"^([ \t]*)(?:el)?if\b", self.code, re.MULTILINE)
            return [
                self._python_if(each) for each in heads if self.statement(each.start()).start == each.start()
            ]
        return [self._c_if(each.end() - 1) for each in re.finditer(r"\bif\s*\(", self.code)]

    def _c_if(self, opening: int) -> If:
        test = Span(opening, self.closers.get(opening, opening))
        body = self._c_body(test.end)
        other = re.compile(r"\s*else\b(?!\s*if\b)").match(self.code, body.end)
        return If(test, body, self._c_body(other.end()) if other else Span(0, 0))

    def _c_body(self, start: int) -> Span:
        brace = re.compile(r"\s*\{").match(self.code, start)
        return Span(start, self.closers.get(brace.end() - 1, start) if brace else self.statement(start).end)

    def _python_if(self, head: re.Match[str]) -> If:
        line = self.statement(head.end())
        colon = max(self.code.rfind(":", *line), head.end())
        body = self._suite(colon, head[1])
        other = re.compile(rf"{head[1]}else\s*:").match(self.code, body.end)
        return If(Span(head.end(), colon), body, self._suite(other.end(), head[1]) if other else Span(0, 0))

    def _suite(self, start: int, margin: str) -> Span:
        end = self.statement(start).end
        while end < len(self.code):
            line = self[self.statement(end)]
            if line.strip() and not line.startswith((margin + " ", margin + "\t")):
                break
            end += len(line)
        return Span(start, end)
