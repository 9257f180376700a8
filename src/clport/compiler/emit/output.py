"""Holds output as lines that know their origin, and interleaves two versions of it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import Enum, auto
from itertools import chain, groupby

from clport.base.caching import cached_property
from clport.base.source import NEWLINE, File
from clport.syntax.lines import ALTERNATIVES, CODE, OPENERS, split_lines
from clport.syntax.tokens import BLOCK_COMMENT, SPLICE


class Kind(Enum):
    """What a part of the output is to the source."""

    VERBATIM = auto()
    MACRO = auto()
    """It stands for a macro's use, which is at its offset."""
    ADDED = auto()


Part = tuple[int, int, Kind]
"""Where a part starts in the output, its offset in the source, and its kind."""

LOGICAL_LINE = re.compile(
    rf"""(?:[^\\/"'\r\n]+|{BLOCK_COMMENT}|//(?:[^\\\r\n]+|{SPLICE}|\\)*|"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'
          |{SPLICE}|[\\/"'])*(?:\r\n|\r|\n|\Z)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Output:
    text: str
    parts: tuple[Part, ...] = ((0, 0, Kind.VERBATIM),)

    @cached_property
    def newline(self) -> str:
        return File("", self.text, 0).newline

    @cached_property
    def _starts(self) -> list[int]:
        return [start for start, _, _ in self.parts]

    def origin(self, line: int, column: int) -> int:
        """Returns the source offset that a line and column of the output came from."""
        starts = [0, *(found.end() for found in NEWLINE.finditer(self.text))]
        at = starts[min(max(line, 1), len(starts)) - 1] + max(column - 1, 0)
        return self.part_at(max(min(at, len(self.text) - 1), 0))[1]

    def part_at(self, at: int) -> Part:
        """Returns the part that would start at a position of the output."""
        start, offset, kind = self.parts[bisect_right(self._starts, at) - 1]
        return at, offset + at - start if kind is Kind.VERBATIM else offset, kind

    def cut(self, start: int, end: int | None = None) -> Output:
        """Returns a slice of the text, with its origins."""
        end = len(self.text) if end is None else end
        first, last = (bisect_right(self._starts, at) for at in (start, end - 1))
        parts = (self.part_at(start), *self.parts[first:last])
        return Output(self.text[start:end], tuple((at - start, offset, kind) for at, offset, kind in parts))

    def added(self, text: str, at: int) -> Output:
        """Returns new text with this output's line ends, whose origin is that of position `at`."""
        return Output(text.replace("\n", self.newline), ((0, self.part_at(at)[1], Kind.ADDED),))

    def with_lines(self, text: str, at: int) -> Output:
        """Returns this output with `text` inserted at position `at`."""
        return joined([self.cut(0, at), self.added(text, at), self.cut(at)])


def joined(outputs: list[Output]) -> Output:
    parts: list[Part] = []
    length = 0
    for output in outputs:
        parts += ((at + length, offset, kind) for at, offset, kind in output.parts if output.text)
        length += len(output.text)
    return Output("".join(output.text for output in outputs), tuple(parts) or ((0, 0, Kind.VERBATIM),))


def interleave(macro: str, defined: Output, undefined: Output) -> Output:
    """Returns one text that selects between two by whether `macro` is defined. They share equal lines."""
    if defined.text == undefined.text:
        return defined
    pieces: list[Output] = []
    done = 0
    for (start, end), (other_start, other_end) in differences(defined.text, undefined.text):
        pieces.append(defined.cut(done, start))
        branches = [  # the original comes back from the second text, and users edit the copy that is on top
            ("#ifndef " + macro, undefined.cut(other_start, other_end)),
            ("#else", defined.cut(start, end)),
        ]
        if not branches[0][1].text:
            branches = [("#ifdef " + macro, branches[1][1])]
        for directive, branch in branches:
            if branch.text:
                ending = "" if branch.text.endswith(("\n", "\r")) else "\n"
                pieces += defined.added(directive + "\n", start), branch, defined.added(ending, start)
        pieces.append(defined.added("#endif\n", start))
        done = end
    output = joined([*pieces, defined.cut(done)])
    if output.text.endswith(("\n", "\r")) and not undefined.text.endswith(("\n", "\r")):
        return output.cut(0, len(output.text.removesuffix(defined.newline)))
    return output


def differences(first: str, second: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Yields the ranges of lines that differ, each widened until it holds only whole `#if` groups."""
    sides = _Lines(first), _Lines(second)
    matcher = SequenceMatcher(None, sides[0].lines, sides[1].lines)
    shared = [(a + i, b + i) for a, b, size in matcher.get_matching_blocks() for i in range(size)]
    # A line can be shared only if the directives of all the groups around it are shared too.
    while True:
        pairs = dict(shared)
        kept = [(a, b) for a, b in shared if [pairs.get(i) for i in sides[0].groups[a]] == sides[1].groups[b]]
        if len(kept) == len(shared):
            break
        shared = kept
    last_a = last_b = 0
    for a, b in (*shared, (len(sides[0].lines), len(sides[1].lines))):
        if (a, b) != (last_a, last_b):
            yield (sides[0].starts[last_a], sides[0].starts[a]), (sides[1].starts[last_b], sides[1].starts[b])
        last_a, last_b = a + 1, b + 1


class _Lines:
    """Splits a text into logical lines, each with the conditional groups around it."""

    def __init__(self, text: str) -> None:
        spans = [found.span() for found in LOGICAL_LINE.finditer(text) if found[0]]
        self.starts = [*(start for start, _ in spans), len(text)]
        self.lines = [text[start:end] for start, end in spans]
        names = {line.start: line.name for line in split_lines(File("", text, 0)) if line.name != CODE}
        nests: list[list[list[int]]] = []
        nest: list[list[int]] = []
        for index, start in enumerate(self.starts[:-1]):
            name = names.get(start)
            if name in OPENERS:
                nest = [*nest, []]
            if name in OPENERS or name in ALTERNATIVES or name == "endif":
                nest[-1].append(index)
            nests.append(nest)
            nest = nest[:-1] if name == "endif" else nest
        self.groups: list[list[int]] = []
        """For each line, the lines of every directive of the groups that it is in."""
        for nest, lines in groupby(nests):
            self.groups += [list(chain.from_iterable(nest))] * len(list(lines))
