"""Scans the files under some paths, each on its own."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from clport.diagnostics import Diagnostic, internal, unreadable
from clport.options import Options
from clport.project import discovery, parallel
from clport.project.settings import Finder
from clport.scan import hosts
from clport.scan.model import Host, Scan, Source
from clport.scan.source import refused, scan_source
from clport.syntax import encoding
from clport.targets import TARGETS


class _Task(NamedTuple):
    path: Path
    options: Options
    targets: tuple[str, ...]
    is_host: bool


def scan(
    paths: Iterable[Path], finder: Finder, *, force_exclude: bool = False, jobs: int | None = None
) -> Scan:
    """For the target that the flags or the settings name; with none, for all."""
    suffixes = discovery.SUFFIXES | hosts.SUFFIXES
    found = discovery.discover(paths, finder, force_exclude=force_exclude, suffixes=suffixes)
    settings = {path: finder.settings_for(path) for path in discovery.distinct(found)}
    named = {each.flags.target or each.base.target for each in settings.values()}
    targets = tuple(name for name in TARGETS if name in named or None in named)
    tasks = []
    for path, own in settings.items():
        is_host = path.suffix.lower() in hosts.SUFFIXES and not own.include.match(path)
        tasks.append(_Task(path, Options() if is_host else own.options_for(path), targets, is_host))
    done = dict(parallel.each_of(_scan_file, tasks, jobs or parallel.processors(), _size, _crashed))
    results = [done[index] for index in range(len(tasks))]
    return Scan(
        targets,
        [each for each in results if isinstance(each, Source)],
        [each for each in results if isinstance(each, Host)],
    )


def _size(task: _Task) -> int:
    return os.path.getsize(task.path) if os.path.isfile(task.path) else 0


def _scan_file(task: _Task) -> Source | Host:
    name = str(task.path)
    try:
        text, _ = encoding.read(task.path)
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
