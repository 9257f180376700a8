"""A file as written: its directives and the code between them, every branch, nothing expanded.

Lines are tokenized only when read. Generated programs define thousands of macros and use few.
"""

from __future__ import annotations

import re
from functools import cached_property

from clport.syntax.source import File, SourceError
from clport.syntax.tokens import BLOCK_COMMENT, SPLICE, Token, tokenize

_QUOTED = rf""" "(?:{SPLICE}|[^"\\\r\n]|\\.)*" | '(?:{SPLICE}|[^'\\\r\n]|\\.)*' """
_LINE_COMMENT = rf"//(?:[^\\\r\n]+|{SPLICE}|\\)*"
_BLANK = rf"(?:[ \t\f\v\ufeff]|{BLOCK_COMMENT}|{SPLICE})*"
_SCAN = re.compile(
    rf"""(?:\A|\r\n|\r|\n) (?P<directive> {_BLANK} (?:\#|%:) {_BLANK} (?P<name>\w*)
            (?: [^\\/"'\r\n]+ | {BLOCK_COMMENT} | {_LINE_COMMENT} | {_QUOTED} | {SPLICE} | [\\"']|/(?!\*))* )
      | {BLOCK_COMMENT} | {_LINE_COMMENT} | {_QUOTED} | {SPLICE} | (?P<unclosed>/\*)""",
    re.VERBOSE,
)
OPENERS = frozenset({"if", "ifdef", "ifndef"})
ALTERNATIVES = frozenset({"elif", "else", "elifdef", "elifndef"})
CONDITIONALS = OPENERS | ALTERNATIVES | {"endif"}
CODE = "<code>"


class Line:
    """A directive, or the run of code between two. `start` and `end` exclude a directive's line end."""

    def __init__(self, file: File, name: str, start: int, body: int, end: int) -> None:
        self.file = file
        self.name = name
        self.start = start
        self.body = body
        self.end = end
        self.next_branch = 0
        """For a conditional, the index of the group's next directive."""

    @property
    def text(self) -> str:
        """What follows the directive's name."""
        return self.file.text[self.body - self.file.base : self.end - self.file.base]

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenize(self.text, self.body)


def split_lines(file: File) -> list[Line]:
    lines: list[Line] = []
    base = done = file.base
    for found in _SCAN.finditer(file.text):
        if found.lastgroup == "unclosed":
            raise SourceError("this comment is never closed", base + found.start())
        if found.lastgroup == "directive":
            start, end = base + found.start("directive"), base + found.end()
            if file.text[done - base : start - base].strip():
                lines.append(Line(file, CODE, done, done, start))
            lines.append(Line(file, found["name"], start, base + found.end("name"), end))
            done = end
    if done < file.end:
        lines.append(Line(file, CODE, done, done, file.end))
    _link_branches(lines)
    return lines


def _link_branches(lines: list[Line]) -> None:
    unclosed: list[Line] = []
    for index, line in enumerate(lines):
        if line.name in OPENERS:
            unclosed.append(line)
        elif line.name in ALTERNATIVES or line.name == "endif":
            if not unclosed:
                raise SourceError(f"`#{line.name}` has no `#if`", line.start)
            previous = unclosed.pop()
            previous.next_branch = index
            if line.name != "endif":
                if previous.name == "else":
                    raise SourceError(f"`#{line.name}` follows `#else`", line.start)
                unclosed.append(line)
    if unclosed:
        raise SourceError(f"this `#{unclosed[-1].name}` has no `#endif`", unclosed[-1].start)
