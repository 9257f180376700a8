"""Ports one file that no other includes. This is the work that runs in parallel."""

import os
import re
from contextlib import closing
from dataclasses import dataclass, field, replace
from graphlib import CycleError
from pathlib import Path

from clport.base import encoding
from clport.base.diagnostics import Diagnostic, Severity, internal
from clport.catalog.builtins import BUILTINS
from clport.compiler.compilation import Compilation
from clport.compiler.emit.assembly import Draft
from clport.compiler.remarks import Remark
from clport.compiler.versions import Ported
from clport.options import Options
from clport.portfile.checks import one_way
from clport.portfile.unport import OneWayError
from clport.project import guards, headers, privacy, sharing
from clport.project.scope import Scope
from clport.project.sources import key_of

_ABSOLUTE = re.compile(r"""include\s*["<](?:[A-Za-z]:)?[/\\]""")
_RAW_STRING = "it is in a raw string, which has no folder to include from"


@dataclass(frozen=True)
class Task:
    """What a worker needs to port one root."""

    path: Path
    text: str
    options: Options
    scope: Scope
    is_check: bool
    """Whether a port that cannot be brought up to date is an error."""
    only_guards: bool
    """Whether to report unguarded vendor code, and port nothing."""
    with_remarks: bool = False


@dataclass
class Result:
    """The outcome of porting one root: a draft, its original, or only diagnostics."""

    diagnostics: tuple[Diagnostic, ...] = ()
    draft: Draft | None = None
    original: str | None = None
    """The file's new text if there is nothing to port, or None if it must stay as it is."""
    versions: dict[Path, list[headers.Version]] = field(default_factory=dict)
    included: list[Path] = field(default_factory=list)
    """The headers that preprocessing reached."""
    checksums: dict[Path, int] = field(default_factory=dict)
    """The checksum of each header, as it was read."""
    is_inlined: bool = False
    own_names: list[str] = field(default_factory=list)
    """The names of built-ins for which the source has a function, a macro or a test of its own."""
    keeps_shims: str = ""
    """Why it cannot take its shims from a shared header, if it cannot."""
    macro_sources: dict[Path, set[Path]] = field(default_factory=dict)
    """The files whose macros may be written out in the source, and in each of its headers."""
    remarks: tuple[Remark, ...] = ()


def run(task: Task) -> Result:
    try:
        return _run(task)
    except OneWayError as error:
        severity: Severity = "error" if task.is_check else "warning"
        return Result(one_way(str(task.path), task.text, error, severity))
    except Exception as error:  # one bad file must not stop the others
        if os.environ.get("CLPORT_TRACEBACK"):
            raise
        return Result((internal(str(task.path), error),))


def _run(task: Task) -> Result:
    if task.only_guards:
        return Result(guards.check(str(task.path), task.text, task.options))
    options = replace(task.options, is_in_place=task.scope.is_in_place)
    with closing(Compilation(str(task.path), task.text, options)) as attempt:
        return _result(task, attempt)


def _result(task: Task, attempt: Compilation) -> Result:
    result = Result()
    ported = attempt.port(inline=False)
    result.included = [path for _, path in attempt.program.includes]
    if ported:
        versions = _versions(task, attempt, ported)
        result.versions, result.is_inlined = versions or {}, versions is None
        if result.is_inlined:
            ported = attempt.port(inline=True)
    result.diagnostics, result.checksums = attempt.diagnostics, attempt.headers
    if ported:
        result.draft = attempt.draft(ported, inline=result.is_inlined)
        result.remarks = attempt.remarks(ported) if task.with_remarks else ()
        own = sharing.own_names(ported)
        result.own_names = sorted(own & BUILTINS.keys() - ported.needs.builtins)
        is_raw = bool(result.draft.wrapper.tags)
        result.keeps_shims = _RAW_STRING if is_raw else sharing.obstacle(ported, own, attempt.options)
        result.macro_sources = privacy.macro_sources(ported)
    elif not attempt.report.failed:
        result.original = attempt.original
    return result


def _versions(task: Task, attempt: Compilation, ported: Ported) -> dict[Path, list[headers.Version]] | None:
    """Returns the versions that the port needs of each header, or None if it must write them out."""
    sources, scope = attempt.program.sources, task.scope
    if len(ported.files) == 1:
        return {}
    directives = (sources.text(*file.included_at) for file in ported.files if file.included_at)
    if not scope.is_in_place and any(map(_ABSOLUTE.search, directives)):
        return None  # the mirror would include the source's header
    try:
        versions = headers.versions_of(ported, sources, attempt.locator(), scope.is_in_place)
    except CycleError:
        return None
    paths = {key_of(file.name, scope.is_in_place): Path(file.name) for file in ported.files}
    for key, wanted in versions.items():
        if not scope.may_write(paths[key]):
            text = encoding.read(paths[key])[0]
            if not all(headers.offers(text, each) for each in wanted):
                return None
    return versions
