"""Adds `#line` directives to a port, wherever a compiler's count of lines would stray from the original's."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from clport.base.caching import Memo
from clport.base.source import NEWLINE
from clport.compiler.emit.output import LOGICAL_LINE, Kind, Output, joined
from clport.portfile import line_directives
from clport.portfile.raw_strings import JOINT
from clport.syntax.line_control import AcrossBranches, Place, agreed, named_by
from clport.syntax.lines import ALTERNATIVES, OPENERS
from clport.syntax.tokens import BLOCK_COMMENT, OPEN_CHARACTER, OPEN_STRING, SPLICE

Locate = Callable[[int], Place | None]
"""Gives the place of an offset in the source, if that is known."""
Places = Sequence[Place | None]
"""For each line of a text, the place that a compiler should presume for it, or None if any will do."""

_OPAQUE = re.compile(
    rf"""(?P<literal>{OPEN_STRING}"|{OPEN_CHARACTER}')|{BLOCK_COMMENT}|//(?:{SPLICE}|[^\r\n])*|{SPLICE}|\ufeff"""
)
_DIRECTIVE = re.compile(r"\s*(?:#|%:)\s*(\w*)")
_TOKEN = re.compile(r"(?P<word>\w+)|\S")
_OUR_WORD = re.compile(r"\b(?:CLPORT|clport)_")
_SOURCE_WORD = re.compile(r"\b(?!CLPORT_|clport_)[^\W\d]")


class _Line(NamedTuple):
    """A logical line, which comments and splices may spread over several of the text's."""

    start: int
    row: int
    """How many lines of the text stand above it."""
    text: str
    code: str
    """The text, with its comments, splices and literals masked."""
    directive: str | None


def numbered(output: Output, locate: Locate) -> Output:
    return with_directives(output, places_of(output, locate))


def places_of(output: Output, locate: Locate) -> Places:
    """Returns a place for each line that holds code of the source."""
    places: list[Place | None] = [None] * (len(NEWLINE.findall(output.text)) + 1)
    is_guarded = False
    for line in _lines(output.text):
        is_ours = line.directive is not None and _is_our_directive(line, is_guarded)
        is_guarded = is_ours and line.directive in OPENERS
        at = None if is_ours else _first_of_source(output, line)
        if at is not None and (place := locate(output.part_at(line.start + at)[1])):
            number = place.line - len(NEWLINE.findall(line.text, 0, at))
            places[line.row] = Place(place.file, number) if number > 0 else None
    return places


def _is_our_directive(line: _Line, is_guarded: bool) -> bool:
    """Returns whether a directive is clport's, or else one whose place is of no use or cannot be set."""
    if line.directive in OPENERS:
        return bool(_OUR_WORD.search(line.code))
    if line.directive == "pragma":
        return is_guarded and "EXTENSION" in line.code
    return line.directive in (*ALTERNATIVES, "endif") or (
        line.directive == "line" and "// clport" in line.text
    )


def _first_of_source(output: Output, line: _Line) -> int | None:
    """Returns where the source's code starts in a line, be it copied or the expansion of a macro."""
    if _OUR_WORD.search(line.code) and not _SOURCE_WORD.search(line.code):
        return None  # an earlier stage wrote it into the source
    in_macro = None
    for token in _TOKEN.finditer(line.code):
        kind = output.part_at(line.start + token.start())[2]
        if kind is Kind.VERBATIM:
            return token.start()
        if kind is Kind.MACRO and in_macro is None and token["word"]:
            in_macro = token.start()
    return in_macro


def with_directives(output: Output, places: Places) -> Output:
    """Returns the output with a directive above each line that would not have its place in every build."""
    count = AcrossBranches[Place | None](None, agreed)
    """The place that the compiler presumes for a line, less the line's row."""
    depth = AcrossBranches(0, min)
    pieces: list[Output] = []
    done = added = 0
    above = "#"
    for line in _lines(output.text):
        place = places[line.row]
        is_astray = place and count.value != Place(place.file, place.line - line.row - added)
        if place and is_astray and _may_precede(line, above, depth.value):
            at = line.start + line.text.startswith("\ufeff")
            pieces += output.cut(done, at), output.added(line_directives.directive(place), at)
            done, added = at, added + 1
            count.value = Place(place.file, place.line - line.row - added)
        if JOINT in line.text:  # the host's string lacks the lines between two raw strings
            count.value = None
        if line.directive is None:
            depth.value = max(depth.value + line.code.count("(") - line.code.count(")"), 0)
            above = line.code.rstrip()[-1:] or above
        else:
            count.read(line.directive)
            depth.read(line.directive)
            above = "#"
        if line.directive == "line":
            count.value = _count_below(line, line.row + added, count.value)
    return joined([*pieces, output.cut(done)])


def _may_precede(line: _Line, above: str, depth: int) -> bool:
    """Returns whether a directive can stand above a line. `above` is the last character of code, or `#`.

    One must not part a macro from its arguments, or be the first among them, which C leaves undefined.
    """
    if line.text.startswith(JOINT):
        return False
    may_open_call = line.code.lstrip().startswith("(") and (above.isalnum() or above in "_)")
    return above == "#" or not (depth or may_open_call)


def _count_below(line: _Line, row: int, count: Place | None) -> Place | None:
    """Returns the compiler's count after a `#line` that the text already has."""
    place = named_by(line.text[line.code.index("line") + len("line") :])
    name = place and (place.file or (count and count.file))
    return Place(name, place.line - row - 1) if place and name else None


@lru_cache(maxsize=1)
def _lines(text: str) -> list[_Line]:
    """A text is read once for its places, and again for its directives."""
    lines, start, row = [], 0, 0
    for line in LOGICAL_LINE.findall(text):
        code, directive, height = _READINGS[line]
        lines.append(_Line(start, row, line, code, directive))
        start, row = start + len(line), row + height
    return lines


def _reading(line: str) -> tuple[str, str | None, int]:
    """Returns a logical line's code, its directive and its number of line ends."""
    code = _OPAQUE.sub(lambda each: ('"' if each["literal"] else " ") * len(each[0]), line)
    directive = _DIRECTIVE.match(code)
    return code, directive[1] if directive else None, len(NEWLINE.findall(line))


_READINGS = Memo(_reading)
"""The files of a tree have many lines in common."""
