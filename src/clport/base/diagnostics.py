"""Defines diagnostics and their codes. A code never changes its meaning."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Literal

from clport.base.source import Sources

Severity = Literal["error", "warning", "note"]
_IGNORE = re.compile(r"(?://|/\*)[\s#]*clport:\s*ignore\[([^]]*)\]")


class Code(Enum):
    """The diagnostic codes. Each has a section in `diagnostics.md`."""

    UNREADABLE = "CP001"
    PREPROCESSING = "CP002"
    INCLUDE = "CP003"
    SYNTAX = "CP004"
    LIMIT = "CP005"
    ERROR_DIRECTIVE = "CP006"
    INTERNAL = "CP007"
    UNPORTED_BUILTIN = "CP101"
    ASSUMED_SIZE = "CP102"
    BAD_SIZE = "CP103"
    NAME_CLASH = "CP104"
    CALLED_KERNEL = "CP105"
    EDITED_PORT = "CP106"
    UNGUARDED = "CP107"
    PART_OF_PROGRAM = "CP108"
    STALE_MIRROR = "CP109"
    NESTED_VARIABLE = "CP116"
    DOUBLE = "CP117"
    LOST_OPTION = "CP118"
    KEYWORD_ORDER = "CP119"
    UNJOINABLE = "CP120"
    NO_VARIANT = "CP121"
    NOT_CAPTURED = "CP122"
    OWN_SHIMS = "CP123"
    RUN_TIME_SPACE = "CP130"
    WRITTEN_VARIABLE = "CP131"
    UNQUALIFIED = "CP132"
    SYSTEM_SCOPE = "CP135"
    VERSION_CHECK = "CP136"
    IMAGE_FORMAT = "CP113"
    LOOSE_SPECIFICATION = "CP114"
    LANE_COORDINATE = "CP115"
    LANGUAGE = "CP140"
    AMBIGUOUS_CALL = "CP141"
    VARIADIC_MACRO = "CP142"
    PIPE = "CP143"
    DEVICE_ENQUEUE = "CP144"
    CONTROL_FLOW = "CP201"
    NEEDS_DEFINES = "CP202"
    NATIVE_ONLY = "CP203"
    HOST_MACROS = "CP204"
    UNEXPLORED_BRANCH = "CP205"
    FIRST_LANE = "CP301"
    INACTIVE_LANE = "CP302"
    LOCKSTEP = "CP303"
    UNPROVED_LOCKSTEP = "CP304"
    LOCAL_MEMORY = "CP305"
    WORK_GROUP = "CP306"
    WAITING = "CP309"
    IMAGE_CHOICE = "CP311"
    IMAGE_USE = "CP312"
    BAD_VALUE = "CP313"
    UNKNOWN_PARAMETER = "CP314"
    DUTY = "CP315"
    SLOW_PORT = "CP320"
    BUILD_FAILED = "CP401"
    NO_DEVICE = "CP402"
    BAD_LAUNCH = "CP403"
    OVER_LIMIT = "CP404"
    MISMATCH = "CP405"
    DRIVER_CRASHED = "CP406"
    DRIVER_HUNG = "CP407"
    LAUNCH_REFUSED = "CP408"
    OCLGRIND_FINDING = "CP409"
    BAD_RECORDING = "CP410"
    LEVEL_NOT_REACHED = "CP411"
    NOTHING_WRITTEN = "CP412"
    REFERENCE_FAILED = "CP413"
    NOT_EXPORTED = "CP414"
    VENDOR_TEST = "CP501"
    REQUIRED_EXTENSION = "CP502"
    VENDOR_OPTION = "CP503"


NOT_ANALYSED = (Code.UNREADABLE.value, Code.INTERNAL.value)
"""The codes which say that clport failed, and nothing about the kernel."""


@dataclass(frozen=True)
class Diagnostic:
    """A diagnostic is one message. `line` and `column` count from 1, and are 0 for a whole file."""

    code: str
    severity: Severity
    message: str
    advice: str
    file: str
    line: int = 0
    column: int = 0
    source_line: str = ""
    binds_host: bool = False
    """Whether it is a note of something that the host must do, or the port's results are not right."""

    @property
    def is_detail(self) -> bool:
        """Whether it asks nothing of anyone, so that people are shown it only with `-v`."""
        return self.severity == "note" and not self.binds_host

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        lines = [visible(f"{place}: {self.severity}: {self.message} [{self.code}]")]
        if self.line:
            start = max(self.column - 100, 0)
            shown = "".join(
                c if c.isprintable() or c == "\t" else "?" for c in self.source_line[start:][:200]
            )
            margin = "".join(c if c == "\t" else " " for c in shown[: self.column - 1 - start])
            gutter = " " * len(str(self.line))
            lines += [f" {self.line} | {shown}", f" {gutter} | {margin}^"]
        return "\n".join([*lines, visible(f"  help: {self.advice}")])


class Report:
    """Collects the diagnostics of one source, each once."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._found: dict[Diagnostic, None] = {}
        self.silenced: set[Diagnostic] = set()
        """Those that a comment hides."""
        self._is_stopped = False

    def error(self, code: Code, offset: int, message: str, advice: str) -> None:
        self.add(code, "error", offset, message, advice)

    def warning(self, code: Code, offset: int, message: str, advice: str) -> None:
        self.add(code, "warning", offset, message, advice)

    def note(self, code: Code, offset: int, message: str, advice: str) -> None:
        self.add(code, "note", offset, message, advice)

    def bind_host(self, code: Code, offset: int, message: str, advice: str) -> None:
        """Notes something that the host must do."""
        self.add(code, "note", offset, message, advice, binds_host=True)

    def add(
        self, code: Code, severity: Severity, offset: int, message: str, advice: str, binds_host: bool = False
    ) -> None:
        at = self._sources.locate(offset)
        place = at.file, at.line, at.column, at.source_line
        found = Diagnostic(code.value, severity, message, advice, *place, binds_host)
        if not is_silenced(code.value, at.source_line):
            self._found[found] = None
            return
        self.silenced.add(found)
        if severity == "error" and code is not Code.UNPORTED_BUILTIN:
            self._is_stopped = True  # a comment can hide the error, but no right port exists

    def absorb(self, other: "Report") -> None:
        self._found.update(other._found)
        self.silenced |= other.silenced
        self._is_stopped |= other._is_stopped

    def line_of(self, offset: int) -> int:
        return self._sources.locate(offset).line

    @property
    def failed(self) -> bool:
        return self._is_stopped or any(each.severity == "error" for each in self._found)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(sorted(self._found, key=lambda each: (each.file, each.line, each.column)))


def is_silenced(code: str, line: str) -> bool:
    """Returns whether the line has `// clport: ignore[CODE]`."""
    return any(code in re.findall(r"\w+", codes.upper()) for codes in _IGNORE.findall(line))


def has_error(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(each.severity == "error" for each in diagnostics)


def about_file(code: Code, severity: Severity, path: Path, message: str, advice: str) -> Diagnostic:
    """Returns a diagnostic about a whole file, with no line."""
    return Diagnostic(code.value, severity, message, advice, str(path))


def unreadable(name: str, error: object) -> Diagnostic:
    return Diagnostic(
        Code.UNREADABLE.value, "error", f"cannot read it: {error}", "give an OpenCL C source", name
    )


def internal(name: str, error: BaseException) -> Diagnostic:
    advice = "this is a fault in clport; please report it with the output of CLPORT_TRACEBACK=1"
    return Diagnostic(Code.INTERNAL.value, "error", f"{type(error).__name__}: {error}", advice, name)


def quoted(names: Iterable[str], most: int = 8) -> str:
    words = [f"`{name}`" for name in sorted(names)]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")


def visible(text: str) -> str:
    """Returns the text on one line, with no character that a terminal or a browser would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else escaped(c) for c in text)


def escaped(character: str) -> str:
    is_byte = "\udc80" <= character <= "\udcff"  # one that did not decode
    return f"\\x{ord(character) & 0xFF:02x}" if is_byte else ascii(character)[1:-1]
