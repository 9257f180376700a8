"""Ports one file that no other includes. This is the work that runs in parallel."""

import os
import re
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache
from graphlib import CycleError
from pathlib import Path

from clport.assembly import Draft
from clport.attempt import Attempt, one_way
from clport.catalog import arithmetic, half
from clport.catalog.builtins import BUILTINS
from clport.diagnostics import Diagnostic, Severity, internal
from clport.options import Options
from clport.pipeline import Ported
from clport.project import guards, headers
from clport.project.scope import Scope
from clport.project.sources import key_of
from clport.syntax import encoding
from clport.unport import OneWayError

_ABSOLUTE = re.compile(r"""include\s*["<](?:[A-Za-z]:)?[/\\]""")
_OTHER_SUPPLIED = re.compile(r"work_group_barrier|(u?(char|short|int|long)|half|float|double)32")


@dataclass(frozen=True)
class Task:
    path: Path
    text: str
    options: Options
    scope: Scope
    is_check: bool
    """Whether a port that cannot be brought up to date is an error."""
    only_guards: bool
    """Whether to report unguarded vendor code, and port nothing."""


@dataclass
class Result:
    diagnostics: tuple[Diagnostic, ...] = ()
    draft: Draft | None = None
    original: str | None = None
    """The text to have if there is nothing to port. None if the file must stay as it is."""
    versions: dict[Path, list[headers.Version]] = field(default_factory=dict)
    included: list[Path] = field(default_factory=list)
    """The headers that preprocessing reached."""
    checksums: dict[Path, int] = field(default_factory=dict)
    """Of the headers that were read."""
    is_inlined: bool = False
    own_names: list[str] = field(default_factory=list)
    """Built-ins' names that the source has a function, a macro or a test of its own for."""
    can_share_shims: bool = False
    """Never in a raw string, which has no folder to include from."""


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
    with closing(Attempt(str(task.path), task.text, options)) as attempt:
        return _result(task, attempt)


def _result(task: Task, attempt: Attempt) -> Result:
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
        own = _own_names(ported)
        result.own_names = sorted(own & BUILTINS.keys() - ported.needs.builtins)
        result.can_share_shims = not result.draft.wrapper.tags and _can_share(ported, own, attempt.options)
    elif not attempt.report.failed:
        result.original = attempt.original
    return result


def _versions(task: Task, attempt: Attempt, ported: Ported) -> dict[Path, list[headers.Version]] | None:
    """None if the headers must be written out in the file."""
    sources, scope = attempt.program.sources, task.scope
    if len(ported.files) == 1:
        return {}
    directives = (sources.text(*file.included_at) for file in ported.files if file.included_at)
    if not scope.is_in_place and any(map(_ABSOLUTE.search, directives)):
        return None  # the mirror would include the source's header
    try:
        versions = headers.versions_of(ported, sources, scope.is_in_place)
    except CycleError:
        return None
    paths = {key_of(file.name, scope.is_in_place): Path(file.name) for file in ported.files}
    for key, wanted in versions.items():
        if not scope.may_write(paths[key]):
            text = encoding.read(paths[key])[0]
            if not all(headers.offers(text, each) for each in wanted):
                return None
    return versions


def _own_names(ported: Ported) -> set[str]:
    names: set[str] = set()
    for job in ported.jobs:
        names.update(job.unit.named, job.unit.global_names)
        for build in job.unit.configurations:
            names.update(build.outside_names, (macro.name for macro in build.definitions))
    return names


def _can_share(ported: Ported, own: set[str], options: Options) -> bool:
    """Not if the header would undo a macro of the host's, or change the meaning of this port or another."""
    hosts = {name.partition("(")[0] for name in options.defines or ()}
    # Each has its own test of when `auto` builds the original.
    chooses_apart = options.target == "auto" and (ported.needs.vendors or ported.needs.lacking)
    if (
        chooses_apart
        or options.vendor not in ("intel", "qcom")
        or options.non_uniform
        or not hosts.isdisjoint(BUILTINS)
    ):
        return False
    return not any(_may_be_taken(name, ported.needs.supplements) for name in own | hosts)


def _may_be_taken(name: str, supplements: set[str]) -> bool:
    """Whether a supplement that only another port needs would define `name` in a shared header."""
    if name == half.EXTENSION:
        return "half" not in supplements
    kinds = ("half", "arithmetic", "announced", "wide_vectors")
    return _is_supplied(name) and supplements.isdisjoint(f"{kind}:{name}" for kind in kinds)


@lru_cache(maxsize=4096)
def _is_supplied(name: str) -> bool:
    is_of_half = name in half.CONSTANTS or half.function(name) or half.NEEDS_EXTENSION.fullmatch(name)
    return bool(is_of_half or name in arithmetic.FUNCTIONS or _OTHER_SUPPLIED.fullmatch(name))
