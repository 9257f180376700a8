"""Scans the files under some paths, each on its own."""

import os
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from clport.diagnostics import Code, Diagnostic
from clport.options import Options
from clport.project import discovery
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


def scan(paths: Iterable[Path], finder: Finder, *, force_exclude: bool = False) -> Scan:
    """For the target that the flags or the settings name; with none, for all."""
    suffixes = discovery.SUFFIXES | hosts.SUFFIXES
    files = discovery.distinct(
        discovery.discover(paths, finder, force_exclude=force_exclude, suffixes=suffixes)
    )
    settings = [finder.settings_for(path) for path in files]
    named = {each.flags.target or each.base.target for each in settings}
    targets = tuple(name for name in TARGETS if name in named or None in named)
    tasks = [
        _Task(
            path,
            own.options_for(path),
            targets,
            path.suffix.lower() in hosts.SUFFIXES and not own.include.match(path),
        )
        for path, own in zip(files, settings, strict=True)
    ]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(_scan_file, tasks))
    return Scan(
        targets,
        [each for each in results if isinstance(each, Source)],
        [each for each in results if isinstance(each, Host)],
    )


def _scan_file(task: _Task) -> Source | Host:
    name = str(task.path)
    try:
        text, _ = encoding.read(task.path)
        if task.is_host:
            return Host(name, hosts.check(name, text, task.path.suffix.lower() in hosts.PYTHON_SUFFIXES))
        return scan_source(name, text, task.options, task.targets)
    except encoding.UnreadableError as error:
        return _failure(
            task, Code.UNREADABLE, f"cannot read it: {error}", "give a source file, or exclude it"
        )
    except Exception as error:
        if os.environ.get("CLPORT_TRACEBACK"):
            raise
        advice = "this is a fault in clport; please report it with the output of CLPORT_TRACEBACK=1"
        return _failure(task, Code.INTERNAL, f"{type(error).__name__}: {error}", advice)


def _failure(task: _Task, code: Code, message: str, advice: str) -> Source | Host:
    name = str(task.path)
    errors = (Diagnostic(code.value, "error", message, advice, name),)
    return Host(name, errors) if task.is_host else refused(name, task.targets, errors)
