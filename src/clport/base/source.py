"""Holds source text, in one offset space that a file and its includes share.

Every inclusion gets a range of offsets of its own, so a single integer names any character that
the compiler would read, and a header that is included twice has two sets of positions.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from clport.base.caching import cached_property

NEWLINE = re.compile(r"\r\n|\r|\n")


class SourceError(Exception):
    """The source cannot be read past `offset`."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset


class IncludeError(SourceError):
    """An included file is missing, unreadable or includes itself."""


class ParseError(SourceError):
    """The tokens are not OpenCL C."""


class LimitError(SourceError):
    """The source is past one of the limits in `limits.py`."""


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int
    source_line: str


class Unfolded(NamedTuple):
    """Records where a macro's body stands in the unfolded text, and the use that it replaced."""

    start: int
    end: int
    written: str


class Origins(NamedTuple):
    """Maps a text in which macros were unfolded back to the user's file."""

    lines: list[int]
    """The number that each line has there."""
    unfolded: list[Unfolded]
    """The unfolded ranges, in order. A port keeps the original uses, so that it can be restored."""


@dataclass(eq=False)
class File:
    name: str
    text: str
    base: int
    included_at: tuple[int, int] | None = None
    origins: Origins | None = None

    @property
    def unfolded(self) -> list[Unfolded]:
        return self.origins.unfolded if self.origins else []

    @property
    def end(self) -> int:
        return self.base + len(self.text)

    @cached_property
    def newline(self) -> str:
        first = NEWLINE.search(self.text)
        return first[0] if first else "\n"

    @cached_property
    def line_starts(self) -> list[int]:
        if "\r" in self.text:
            return [0, *(found.end() for found in NEWLINE.finditer(self.text))]
        return [0, *accumulate([len(line) + 1 for line in self.text.split("\n")[:-1]])]

    def line_index(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset - self.base) - 1

    def line_number(self, offset: int) -> int:
        index = self.line_index(offset)
        return self.origins.lines[index] if self.origins else index + 1

    def line_start(self, offset: int) -> int:
        return self.base + self.line_starts[self.line_index(offset)]

    def line_end(self, offset: int) -> int:
        found = NEWLINE.search(self.text, offset - self.base)
        return self.base + found.start() if found else self.end


class Sources:
    def __init__(self, name: str, text: str) -> None:
        self.files: list[File] = []
        self._bases: list[int] = []
        self.main = self.add(name, text)

    def add(self, name: str, text: str, included_at: tuple[int, int] | None = None) -> File:
        file = File(name, text, self.files[-1].end + 1 if self.files else 0, included_at)
        self.files.append(file)
        self._bases.append(file.base)
        return file

    def file_at(self, offset: int) -> File:
        return self.files[bisect_right(self._bases, offset) - 1]

    def text(self, start: int, end: int) -> str:
        file = self.file_at(start)
        return file.text[start - file.base : end - file.base]

    def reading_order(self, offset: int) -> tuple[int, ...]:
        """Returns a key that sorts offsets in the order that the compiler reads them, through includes."""
        included_at = self.file_at(offset).included_at
        return (*self.reading_order(included_at[0]), offset) if included_at else (offset,)

    def locate(self, offset: int) -> Location:
        file = self.file_at(offset)
        start = file.line_start(offset)
        line = self.text(start, file.line_end(offset))
        return Location(file.name, file.line_number(offset), offset - start + 1, line)
