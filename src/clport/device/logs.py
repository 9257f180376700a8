"""Reads what drivers print: compilers' build logs, and Oclgrind's findings."""

import re
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]

_SEVERITY = r"(?P<severity>(?:fatal )?error|fatal|warning|note)"
_PLACE = r"(?P<file>\S.*?):(?P<line>\d+):(?P<column>\d+)"
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        rf"{_SEVERITY}: {_PLACE}(?: <Spelling=.*?:\d+:\d+>)?: (?P<text>.*)",  # PoCL
        rf"{_PLACE}: {_SEVERITY}: (?P<text>.*)",  # clang's own: Intel, Oclgrind, NVIDIA
        rf"ptxas (?:.*?; )?{_SEVERITY} *: (?P<text>.*)",  # its line numbers count PTX, not source
        rf"{_SEVERITY} *: (?P<text>.*)",
        r"(?P<text>Cannot find symbol .*|Invalid build option: .*)",  # PoCL
        r"(?:JIT session error: )?(?P<text>Symbols not found: .*|Unrecognized build options: .*)",  # Intel
        r"(?P<text>Undefined external function: .*)",  # Oclgrind
    )
]
# What each driver calls the source that it was handed. Intel's CPU runtime numbers its programs.
_GIVEN_SOURCE = re.compile(
    r"\d+|input\.cl|<(?:kernel|source|stdin|program source)>|.*[/\\](?:tempfile[_-][^/\\]+\.cl|CompileSource)"
)
_LINE_END = re.compile(rb"\r\n|\r|\n")
_FINDING_START = re.compile(r"^\n(?=\S.*\n\t|OCLGRIND FATAL ERROR)", re.MULTILINE)
_MISQUOTE = re.compile(r"(\bAt line \d+ \(column \d+\) of (?!input\.cl:).*):\n\t  .*")
"""Oclgrind quotes the given source's line of that number, also for a header and under `#line`."""


@dataclass(frozen=True)
class DriverMessage:
    """One message of a build log.

    `line` and `column` count from 1, in characters, and are None for a place outside the given source. For an
    error inside a macro they name the macro's use.
    """

    severity: Severity
    text: str
    line: int | None = None
    column: int | None = None


def parse_build_log(log: str, source: bytes) -> tuple[DriverMessage, ...]:
    source_lines = _LINE_END.split(source)
    log_lines = log.splitlines()
    messages = []
    for line, following in zip(log_lines, [*log_lines[1:], ""], strict=False):
        if _is_excerpt(line, following):
            continue
        if found := next(filter(None, (pattern.fullmatch(line.rstrip()) for pattern in _FORMATS)), None):
            messages.append(_message(found.groupdict(), source_lines))
    return tuple(dict.fromkeys(messages))  # PoCL compiles twice, and says everything twice


def parse_findings(output: str) -> tuple[str, ...]:
    """Returns each race, divergent barrier, bad access or fatal error in Oclgrind's output, with details."""
    return tuple(finding.strip() for finding in _FINDING_START.split(_MISQUOTE.sub(r"\1", output))[1:])


def _is_excerpt(line: str, following: str) -> bool:
    """Returns whether a line is clang's quotation of the source, which may look like a message."""
    return line.startswith((" ", "\t")) or re.fullmatch(r"[\s~]*\^[\s~]*", following) is not None


def _message(fields: dict[str, str], source_lines: list[bytes]) -> DriverMessage:
    known: dict[str, Severity] = {"warning": "warning", "note": "note"}
    severity = known.get(fields.get("severity", ""), "error")
    if "file" not in fields:
        return DriverMessage(severity, fields["text"])
    line, column = int(fields["line"]), int(fields["column"])
    if not (_GIVEN_SOURCE.fullmatch(fields["file"]) and 1 <= line <= len(source_lines)):
        return DriverMessage(severity, f"{fields['file']}:{line}:{column}: {fields['text']}")
    before = source_lines[line - 1][: max(column - 1, 0)]  # clang counts bytes
    return DriverMessage(severity, fields["text"], line, len(before.decode(errors="surrogateescape")) + 1)
