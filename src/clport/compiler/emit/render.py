"""Applies placed edits to the text, and remembers where each part of the output came from."""

import re
from bisect import bisect_left, bisect_right

from clport.base.source import NEWLINE, File
from clport.compiler.edits import Conflict, Copy, Layout
from clport.compiler.emit.output import Kind, Output, Part
from clport.compiler.emit.placement import Placed, Placement
from clport.compiler.emit.points import Point, Rank
from clport.compiler.variability.expansions import STEP, Expansions
from clport.portfile.sides import MID_LINE, PARTING
from clport.syntax.lines import CODE, CONDITIONALS
from clport.syntax.preprocessor import Program
from clport.syntax.tokens import Invocation

_LINE_OF_CODE = re.compile(r"(?<!\\)(?<!\\\r)(\r\n|\n|\r(?!\n))(?![ \t]*(?:[\r\n]|#))")
_PRAGMA = re.compile(r"[ \t]*#[ \t]*pragma")
_ONE_WORD = re.compile(r"\w\w")
_ENDS_IN_MARK = re.compile(r" CLPORT_\w+\Z")
_REST_OF_LINE = re.compile(r"[ \t;]*(//[^\r\n]*(?<!\\))?(?=[\r\n]|\Z)")


class Renderer:
    def __init__(
        self, program: Program, placement: Placement, expansions: Expansions, forks: list[tuple[int, int]]
    ):
        self.conflicts: list[Conflict] = []
        self._program = program
        self._sources = program.sources
        self._expansions = expansions
        self._forks = [self._whole_lines(*fork) for fork in forks]
        self._placed = placement.placed
        self._point = placement.point
        self._starts = [each.start for each in self._placed]
        self._opened = sorted(placement.opened.values(), key=lambda use: use.start)
        self._active: set[Placed] = set()
        self._chunks: list[str] = []
        self._parts: list[Part] = []
        self._length = 0
        self._indent = ""
        self._last = "\n"

    def render(self, file: File) -> Output:
        self._chunks, self._parts, self._length, self._last = [], [], 0, "\n"
        self._file(file)
        return Output("".join(self._chunks), tuple(self._parts) or ((0, file.base, Kind.VERBATIM),))

    def _file(self, file: File) -> None:
        done = Point(file.base, 0, Rank.FIRST)
        for start, end in self._forks:
            if file.base <= start <= file.end:
                self._range(done, begins := Point(start, 0, Rank.INSERT_BEFORE))
                self._fork(begins, done := Point(end, 0, Rank.TEXT))
        self._range(done, Point(file.end, 0, Rank.LAST))

    def _whole_lines(self, start: int, end: int) -> tuple[int, int]:
        """Widens a range to the start and the end of its lines, where no other code stands there."""
        file = self._sources.file_at(start)
        line = file.line_start(start)
        continued = self._sources.text(max(line - 3, file.base), line).rstrip("\r\n").endswith("\\")
        rest = _REST_OF_LINE.match(file.text, end - file.base)
        starts_line = not continued and not self._sources.text(line, start).strip()
        return (line if starts_line else start), (file.base + rest.end() if rest else end)

    def _fork(self, start: Point, end: Point) -> None:
        """Writes a range twice: as it was, for the vendor's compiler, and with its edits."""
        file = self._sources.file_at(start.offset)
        starts_line = self._last in "\r\n"
        self._directive(
            "#if CLPORT_NATIVE\n" if starts_line else f"#if CLPORT_NATIVE{MID_LINE}\n", start.offset
        )
        done = start.offset
        for each in self._placed[bisect_left(self._starts, start) : bisect_left(self._starts, end)]:
            if each.is_for_vendor:
                self._as_written(done, each.start.offset)
                self._apply(each)
                done = each.end.offset
        self._as_written(done, end.offset)
        line_end = NEWLINE.match(file.text, end.offset - file.base)
        self._write(line_end[0] if line_end else file.newline, start.offset, Kind.ADDED)
        self._insert("#else\n", start.offset)
        self._range(start, end)
        ends_line = end.offset == file.line_end(end.offset)
        self._directive("#endif" if ends_line else f"#endif{MID_LINE}\n", end.offset)

    def _as_written(self, start: int, end: int) -> None:
        """Writes a range as the user wrote it, with the macro uses that were unfolded put back."""
        for each in self._sources.main.unfolded:
            if start <= each.start < end:
                self._write(self._sources.text(start, each.start), start, Kind.VERBATIM)
                self._write(each.written, each.start, Kind.MACRO)
                start = each.end
        self._write(self._sources.text(start, end), start, Kind.VERBATIM)

    def _directive(self, text: str, at: int) -> None:
        self._insert(text if self._last in "\r\n" else "\n" + text, at)

    def _range(self, start: Point, end: Point) -> None:
        """Writes a range with its edits applied."""
        done = start
        for index in range(bisect_left(self._starts, start), bisect_left(self._starts, end)):
            each = self._placed[index]
            if each in self._active:
                continue
            if each.start < done:
                if each.end > done:
                    self.conflicts.append(Conflict.at("two edits overlap here", each.start.offset))
                continue  # inside a replacement, which copies what it keeps
            self._source(done, each.start)
            self._apply(each)
            done = each.end
        self._source(done, end)

    def _apply(self, placed: Placed) -> None:
        self._active.add(placed)
        at = placed.start.offset
        for piece in placed.pieces:
            if isinstance(piece, str):
                self._insert(piece, at)
            elif isinstance(piece, Copy):
                self._range(*map(self._point, piece))
            elif isinstance(piece, File):
                self._file(piece)
            else:
                self._lay_out(
                    piece, self._expansions.margin(placed.aligned_with) if placed.aligned_with else "", at
                )
        self._active.remove(placed)

    def _lay_out(self, layout: Layout, margin: str, at: int) -> None:
        if layout is Layout.LINE:
            self._insert("\n" + self._indent + margin, at)
        elif layout is Layout.INDENT:
            self._indent += "\t" if "\t" in margin else STEP
        else:
            self._indent = self._indent[: -1 if self._indent.endswith("\t") else -len(STEP)]

    def _source(self, start: Point, end: Point) -> None:
        """Writes the source between two points, with the opened macro uses expanded."""
        done = start.offset
        first = bisect_left(self._opened, start.offset, key=lambda use: use.start)
        for use in self._opened[first : bisect_right(self._opened, end.offset, key=lambda use: use.start)]:
            self._verbatim(done, use.start)
            stop = end.step if use.start == end.offset else 2 * len(use.tokens) - 1
            self._expansion(use, start.step if use.start == start.offset else 0, stop)
            done = use.end
        self._verbatim(done, end.offset)

    def _expansion(self, use: Invocation, start: int, stop: int) -> None:
        if start < stop:
            written = self._expansions.written(use)
            text = "".join(written[start:stop]).replace("\n", "\n" + self._indent)
            self._insert(text, use.tokens[start // 2].shown_at, Kind.MACRO)
        if start < stop == 2 * len(use.tokens) - 1:
            # Definitions among a macro's arguments outlive its use.
            for line in self._program.lines_between(use.start, use.end):
                if line.name not in (CODE, "pragma", *CONDITIONALS):
                    message = f"`{use.name}` must be expanded, and holds a `#{line.name}`"
                    self.conflicts.append(Conflict.at(message, line.start))

    def _verbatim(self, start: int, end: int) -> None:
        if start >= end:
            return
        text = self._sources.text(start, end)
        if (
            self._parts
            and self._parts[-1][2] is not Kind.VERBATIM
            and _ONE_WORD.fullmatch(self._last + text[:1])
        ):
            self._write(PARTING if _ENDS_IN_MARK.search(self._chunks[-1]) else " ", start, Kind.ADDED)
        if _PRAGMA.match(text) and self._last not in "\r\n" and self._chunks[-1].splitlines()[-1].strip():
            self._break_before_directive(start)
        done = 0
        for found in _LINE_OF_CODE.finditer(text) if self._indent else ():
            self._write(text[done : found.end()], start + done, Kind.VERBATIM)
            self._write(self._indent, start + found.end(), Kind.ADDED)
            done = found.end()
        self._write(text[done:], start + done, Kind.VERBATIM)

    def _break_before_directive(self, at: int) -> None:
        margin = self._sources.text(self._sources.file_at(at).line_start(at), at)
        if not margin.strip():
            self._insert("\n" + margin, at)

    def _insert(self, text: str, at: int, kind: Kind = Kind.ADDED) -> None:
        if text[:1].isidentifier() and (self._last.isalnum() or self._last == "_"):
            text = " " + text
        self._write(text.replace("\n", self._sources.file_at(at).newline), at, kind)

    def _write(self, text: str, origin: int, kind: Kind) -> None:
        if text:
            self._chunks.append(text)
            self._parts.append((self._length, origin, kind))
            self._length += len(text)
            self._last = text[-1]
