"""Follows `#line`, by which a compiler presumes another file and line than those it reads."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Generic, NamedTuple, TypeVar

from clport.base.source import File
from clport.syntax.lines import ALTERNATIVES, OPENERS, split_lines
from clport.syntax.tokens import tokenize

T = TypeVar("T")

_MAY_HAVE_DIRECTIVE = re.compile(r"(?:#|%:|\*/)[ \t]*line\b")
_OPERANDS = re.compile(r'([0-9]{1,10})(?: (".*"))?')


class Place(NamedTuple):
    """A place is a line as a compiler reports it."""

    file: str
    """A string literal, or nothing for the file that is being read."""
    line: int


class AcrossBranches(Generic[T]):
    """Holds a value while a text is read from top to bottom, whichever branches a compiler takes.

    Each branch starts with the value from before its group, and `join` merges those that they end with.
    """

    def __init__(self, value: T, join: Callable[[T, T], T]) -> None:
        self.value = value
        self._join = join
        self._groups: list[tuple[T, list[T]]] = []
        self._has_else: list[bool] = []

    def read(self, directive: str) -> None:
        if directive in OPENERS:
            self._groups.append((self.value, []))
            self._has_else.append(False)
        elif directive in ALTERNATIVES and self._groups:
            before, ends = self._groups[-1]
            ends.append(self.value)
            self.value, self._has_else[-1] = before, directive == "else"
        elif directive == "endif" and self._groups:
            before, ends = self._groups.pop()
            self.value = reduce(self._join, ends if self._has_else.pop() else [*ends, before], self.value)


def agreed(first: T | None, second: T | None) -> T | None:
    """Returns the value that two branches agree on, if they do."""
    return first if first == second else None


def named_by(operands: str) -> Place | None:
    """Returns the place that a `#line` gives the line below it, or None if that takes a macro's value."""
    found = _OPERANDS.fullmatch(" ".join(token.text for token in tokenize(operands, 0)))
    return Place(found[2] or "", int(found[1])) if found else None


def presumed(file: File, offset: int) -> Place | None:
    """Returns the place of an offset under the file's own `#line`, or None if builds may differ in it."""
    stretches = _stretches(file.text)
    numbering = stretches[bisect_right(stretches, offset - file.base, key=lambda each: each[0]) - 1][1]
    if numbering is None:
        return None
    above = 0 if numbering.directive is None else file.line_number(file.base + numbering.directive)
    return Place(numbering.first.file, numbering.first.line + file.line_number(offset) - above - 1)


class _Numbering(NamedTuple):
    directive: int | None
    """Where the `#line` that is in effect stands, if there is one."""
    first: Place


@lru_cache(maxsize=32)
def _stretches(text: str) -> list[tuple[int, _Numbering | None]]:
    """Returns the offset and the numbering of each stretch of a text."""
    numbering = AcrossBranches[_Numbering | None](_Numbering(None, Place("", 1)), agreed)
    stretches = [(0, numbering.value)]
    for line in split_lines(File("", text, 0)) if _MAY_HAVE_DIRECTIVE.search(text) else ():
        numbering.read(line.name)
        if line.name == "line":
            place, before = named_by(line.text), numbering.value
            name = before.first.file if before else ""
            numbering.value = place and _Numbering(line.body, Place(place.file or name, place.line))
        if numbering.value != stretches[-1][1]:
            stretches.append((line.end, numbering.value))
    return stretches
