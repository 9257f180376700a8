"""Writes out the includes of a source that porting has left alone, so that it needs no other file.

A header's text replaces each `#include` of it, in whatever branch, so the device's preprocessor still takes
every decision. Only a guarded header that is sure to have been read by then is left out.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from clport.base import encoding, limits
from clport.base.diagnostics import Code, Diagnostic, Severity, about_file
from clport.base.source import NEWLINE, File, SourceError, Sources
from clport.compiler.confinement import default_reach_of, disk_for, widest_reach_of
from clport.options import Options
from clport.portfile import stamp
from clport.syntax.directives import opens_guard
from clport.syntax.lines import ALTERNATIVES, CODE, OPENERS, Line, split_lines
from clport.syntax.macros import plain_macro_name

_Place = tuple[str, int]
"""A directive's file, and its offset there."""
_LINE = re.compile(r'\s*([0-9]{1,10})\s*("(?:[^"\\]|\\.)*")?')
_ADVICE = "correct the `#include`, add its folder with -I, or give the host's -D options"


class _FlatteningError(Exception):
    """The source cannot stand alone. The argument is the diagnostic."""


def flattened(name: str, text: str, options: Options) -> tuple[str | None, tuple[Diagnostic, ...]]:
    """Returns the text with its includes written out, or None after an error, and the diagnostics."""
    if "include" not in text:
        return text, ()
    try:
        flattener = _Flattener(name, text, options)
        return flattener.text_of(Path(name)), tuple(flattener.warnings)
    except _FlatteningError as error:
        return None, error.args


class _Flattener:
    def __init__(self, name: str, text: str, options: Options) -> None:
        self.warnings: dict[Diagnostic, None] = {}
        self._folder, self._disk = Path(name).parent, disk_for(name, options)
        self._files = {Path(name): _parsed(name, text)}
        reach = widest_reach_of(name, text, options)
        self._found: defaultdict[_Place, set[Path | None]] = defaultdict(set)
        for line, paths in reach.by_line.items():
            self._found[_place(line)] |= paths
            for path in filter(None, paths):
                self._read(path, line)
        if not reach.is_complete:
            message = "clport cannot tell which files this includes, to write them out"
            raise _FlatteningError(about_file(Code.INCLUDE, "error", Path(name), message, _ADVICE))
        self._needed = set(map(_place, default_reach_of(name, text, options).by_line))
        distinct = {os.path.realpath(path): lines for path, (_, lines) in self._files.items()}
        changes = (e for lines in distinct.values() for e in lines if e.name in ("define", "undef"))
        self._changes = Counter([*map(_macro, changes), *(options.defines or ())])
        """How many directives and options define or undefine each macro."""
        self._branches: list[set[str]] = [set()]
        """For each open branch, the guarded files that were written out in it."""
        self._once: dict[str, str] = {}
        """The macro that stands for each file's `#pragma once`."""
        self._depth = self._size = 0

    def _read(self, path: Path, line: Line) -> None:
        try:
            if path not in self._files:
                self._files[path] = _parsed(str(path), self._disk.read(path))
        except encoding.UnreadableError as error:
            raise _FlatteningError(_at(line, "error", f"cannot read `{path}`: {error}")) from error

    def text_of(self, path: Path) -> str:
        """Returns a file's text, with its includes written out."""
        (file, lines), real = self._files[path], os.path.realpath(path)
        guard = self._guard(lines)
        if guard or any(map(_is_once, _unconditional(lines))):
            self._branches[-1].add(real)
        pieces, done, has_moved = list[str](), 0, False
        shift, name = 0, self._quoted(path)  # as the file's own last `#line` has set them
        for line in (each for each in lines if each not in guard):
            if line.name in (*ALTERNATIVES, "endif"):
                self._branches.pop()
            if line.name in (*OPENERS, *ALTERNATIVES):
                self._branches.append(set())
            following = file.line_number(line.end) + 1
            if line.name == "line" and (place := _LINE.match(line.text)):
                shift, name = int(place[1]) - following, place[2] or name
            renumbering = f"\n#line {following + shift} {name}"
            if line.name == "include":
                new, has_moved = self._included(line) + renumbering, True
            elif _is_once(line) and self._depth:
                macro = f"CLPORT_ONCE_{stamp.digest(file.text)}_{len(self._once)}"
                new = f"#define {self._once.setdefault(real, macro)}"
            elif has_moved and line.name in (*ALTERNATIVES, "endif"):  # a skipped `#line` has no effect
                new = file.text[line.start : line.end] + renumbering
            else:
                continue
            pieces += file.text[done : line.start], new
            done = line.end
        return "".join(pieces) + file.text[done:]

    def _guard(self, lines: list[Line]) -> tuple[Line, ...]:
        """Returns the two ends of a guard around the whole file, if nothing else sets its macro."""
        code = [each for each in lines if each.name != CODE or each.has_tokens]
        if len(code) < 3 or not opens_guard(lines, lines.index(code[0])):
            return ()
        is_whole = lines[code[0].next_branch] is code[-1]
        return (code[0], code[-1]) if is_whole and self._changes[plain_macro_name(code[0]) or ""] == 1 else ()

    def _included(self, line: Line) -> str:
        """Returns what stands for an `#include`."""
        found, written = self._found.get(_place(line)), " ".join(line.text.split())
        if found is None:
            return "#error clport: this file was left out, since no build with the given options includes it"
        if len(found) > 1 or not (path := next(iter(found), None)):
            message = f"`#include {written}` cannot be written out: it finds no file, or not always the same"
            if _place(line) in self._needed:
                raise _FlatteningError(_at(line, "error", message))
            self.warnings[_at(line, "warning", f"{message}, so a build that reaches it stops")] = None
            return "#error clport: this file was not found; port with the -I and -D options of this build"
        real = os.path.realpath(path)
        if any(real in each for each in self._branches):
            return ""
        self._size += len(self._files[path][0].text) + 1
        if self._depth >= limits.INCLUDE_DEPTH or self._size > limits.INCLUDED_BYTES:
            message = f"`#include {written}` cannot be written out: it includes itself, or too much"
            raise _FlatteningError(_at(line, "error", message))
        self._depth += 1
        text = f"#line 1 {self._quoted(path)}\n{self.text_of(path)}\n"  # the last line may end in a splice
        self._depth -= 1
        return f"#ifndef {self._once[real]}\n{text}\n#endif" if real in self._once else text

    def _quoted(self, path: Path) -> str:
        """Returns a file's name for `#line`. It starts at the source's folder, so builds reproduce."""
        name = Path(os.path.relpath(path, self._folder)).as_posix()
        return '"' + re.sub(r'["\\?]', r"\\\g<0>", NEWLINE.sub(" ", name)) + '"'


def _parsed(name: str, text: str) -> tuple[File, list[Line]]:
    file = File(name, text, 0)
    try:
        return file, split_lines(file)
    except SourceError as error:
        at = Line(file, CODE, error.offset, error.offset, error.offset)
        raise _FlatteningError(_at(at, "error", f"its includes cannot be written out: {error}")) from error


def _unconditional(lines: list[Line]) -> Iterator[Line]:
    depth = 0
    for line in lines:
        depth += (line.name in OPENERS) - (line.name == "endif")
        if not depth:
            yield line


def _is_once(line: Line) -> bool:
    return line.name == "pragma" and _macro(line) == "once"


def _macro(line: Line) -> str:
    return line.tokens[0].text if line.tokens else ""


def _place(line: Line) -> _Place:
    return str(Path(line.file.name)), line.start - line.file.base


def _at(line: Line, severity: Severity, message: str) -> Diagnostic:
    at = Sources(line.file.name, line.file.text).locate(line.start - line.file.base)
    place = at.file, at.line, at.column, at.source_line
    return Diagnostic(Code.INCLUDE.value, severity, message, _ADVICE, *place)
