"""Scans the files under some paths, each on its own."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from clport.base import encoding
from clport.base.diagnostics import Code, Diagnostic, internal, unreadable
from clport.options import Options
from clport.portfile.shared_shims import is_shim_header
from clport.project import discovery, parallel
from clport.project.request import Progress
from clport.project.settings import Finder
from clport.project.sources import SourceCache
from clport.scan import hosts
from clport.scan.model import Host, Scan, Source, Verdict
from clport.scan.source import refused, scan_source
from clport.targets import TARGETS, choice
from clport.targets.profile import Profile

_FOR_LACK_OF_CONTEXT = {
    each.value for each in (Code.SYNTAX, Code.ERROR_DIRECTIVE, Code.NEEDS_DEFINES, Code.PART_OF_PROGRAM)
}


class _Task(NamedTuple):
    path: Path
    options: Options
    targets: dict[str, str | Profile]
    is_host: bool
    objection: str
    """The reason that the file may not be read, if a link leads out of bounds."""


def scan(
    paths: Iterable[Path],
    finder: Finder,
    *,
    force_exclude: bool = False,
    jobs: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Scan:
    """Scans for the target that the flags or the settings name, or for all targets if they name none."""
    suffixes = discovery.SUFFIXES | hosts.SUFFIXES
    paths = list(paths)
    cache = SourceCache(True, paths)
    found = discovery.discover(paths, finder, force_exclude=force_exclude, suffixes=suffixes)
    settings = {path: finder.settings_for(path) for path in discovery.distinct(found)}
    targets = _columns(each.target for each in settings.values())
    tasks = []
    for path, own in settings.items():
        is_host = path.suffix.lower() in hosts.SUFFIXES and not own.include.match(path)
        objection = cache.why_forbidden(path, finder)
        options = Options() if is_host or objection else own.options_for(path)
        options = replace(options, named_paths=cache.named_paths)
        tasks.append(_Task(path, options, targets, is_host, objection))
    done: dict[int, Source | Host | None] = {}
    progress(0, len(tasks))
    for index, result in parallel.each_of(_scan_file, tasks, jobs or parallel.processors(), _size, _crashed):
        done[index] = result
        progress(len(done), len(tasks))
    results = [done[index] for index in range(len(tasks))]
    sources = _with_includers([each for each in results if isinstance(each, Source)], finder, cache)
    return Scan(tuple(targets), sources, [each for each in results if isinstance(each, Host)])


def files_read(found: Scan, finder: Finder, named: Sequence[Path]) -> tuple[Path, ...]:
    """Returns the kernels, host code, headers and settings that a scan of the `named` paths has read."""
    cache = SourceCache(True, named)
    files = [Path(each.path) for each in found.sources] + [Path(each.path) for each in found.hosts]
    files += {settings for each in files if (settings := finder.settings_for(each).path)}
    for root in (cache.get(Path(each.path)) for each in found.sources if _was_read(each)):
        files += cache.files_behind(root, finder.options_for(root.path, root.text))
    return tuple(dict.fromkeys(files))


def _was_read(source: Source) -> bool:
    reasons = (each for found in source.verdicts.values() for each in found.reasons)
    return all(each.code != Code.UNREADABLE.value for each in reasons)


def _columns(named: Iterable[str | Profile | None]) -> dict[str, str | Profile]:
    distinct = dict.fromkeys(named)
    columns: dict[str, str | Profile] = {
        name: name for name in TARGETS if name in distinct or None in distinct
    }
    for profile in (each for each in distinct if isinstance(each, Profile)):
        label = choice.label(profile)
        columns[f"{label}-{len(columns) + 1}" if label in columns else label] = profile
    return columns


def _with_includers(sources: list[Source], finder: Finder, cache: SourceCache) -> list[Source]:
    """Returns the sources without the findings that headers get only for being read alone.

    `rewrite` ports a header with its includers.
    """
    if not any(
        found.reasons or found.remarks for e in sources if not e.kernels for found in e.verdicts.values()
    ):
        return sources
    served = set()
    for each in (each for each in sources if each.kernels):
        root = cache.get(Path(each.path))
        for header in cache.headers_of(root, finder.options_for(root.path, root.text).include_dirs):
            served |= {(header, target) for target, found in each.verdicts.items() if not found.reasons}

    def in_context(source: Source, target: str, found: Verdict) -> Verdict:
        if source.kernels or (cache.found(Path(source.path), finder), target) not in served:
            return found
        if found.reasons and all(each.code in _FOR_LACK_OF_CONTEXT for each in found.reasons):
            found = Verdict("portable")
        remarks = tuple(each for each in found.remarks if each.code not in _FOR_LACK_OF_CONTEXT)
        unanalysed = tuple(code for code in found.unanalysed if code not in _FOR_LACK_OF_CONTEXT)
        return replace(found, remarks=remarks, unanalysed=unanalysed)

    return [
        replace(each, verdicts={name: in_context(each, name, found) for name, found in each.verdicts.items()})
        for each in sources
    ]


def _size(task: _Task) -> int:
    return os.path.getsize(task.path) if os.path.isfile(task.path) else 0


def _scan_file(task: _Task) -> Source | Host | None:
    name = str(task.path)
    if task.objection:
        return _failed(task, unreadable(name, task.objection))
    try:
        text, _ = encoding.read(task.path)
        if is_shim_header(text):
            return None
        if task.is_host:
            return Host(name, hosts.check(name, text, task.path.suffix.lower() in hosts.PYTHON_SUFFIXES))
        return scan_source(name, text, task.options, task.targets)
    except encoding.UnreadableError as error:
        return _failed(task, unreadable(name, error))
    except Exception as error:
        if os.environ.get("CLPORT_TRACEBACK"):
            raise
        return _crashed(task, error)


def _crashed(task: _Task, error: Exception) -> Source | Host:
    return _failed(task, internal(str(task.path), error))


def _failed(task: _Task, error: Diagnostic) -> Source | Host:
    return Host(error.file, (error,)) if task.is_host else refused(error.file, task.targets, (error,))
