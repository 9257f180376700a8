"""Takes `verify`'s way through a tree, and writes down each check that it would make on a device."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path, PurePosixPath

from clport.base import arguments
from clport.base.diagnostics import Code
from clport.base.errors import OptionError
from clport.device.worker import TIMEOUT_S
from clport.portfile.build_options import build_option
from clport.project.settings import Finder
from clport.project.sources import Source
from clport.verify.builds import Build
from clport.verify.comparison import why_inconclusive
from clport.verify.devices import DevicePool, stated_limits
from clport.verify.expectations import Expectations, ReferenceMode
from clport.verify.export import plan
from clport.verify.export.folder import Folder, digest
from clport.verify.export.headers import NotExportableError, headers_of
from clport.verify.hosting import for_port
from clport.verify.launches import Launch, LaunchError
from clport.verify.levels import RunOptions, call_of, dropped_kernels
from clport.verify.originals import Original
from clport.verify.ports import Subject
from clport.verify.results import Report, Result
from clport.verify.tree import check_files, require_level, run_options_of

_SHIPPED = ("README.txt", "runner.c")


def export(
    paths: Iterable[str | os.PathLike[str]],
    folder: str | os.PathLike[str],
    finder: Finder | None = None,
    *,
    level: int | None = None,
    port: str | os.PathLike[str] | None = None,
    reference: ReferenceMode = "auto",
    timeout: float | None = None,
    force_exclude: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Writes into `folder` all that a C program needs to verify the sources under `paths` elsewhere.

    The other arguments are those of `verify`. No port is run, so the report has the verdicts that a faultless
    device would get. A wrong argument, or someone else's file in the way, raises `ValueError`.
    """
    if level == 3:
        raise OptionError("an export has no Oclgrind, so its level must be 1 or 2")
    run_options, destination = (
        run_options_of(level, reference, timeout),
        Folder(arguments.path("folder", folder)),
    )
    results: list[Result] = []
    with closing(DevicePool()) as pool:
        exporter = _Exporter(pool, run_options)
        files = check_files(
            paths, finder, port, force_exclude, progress, pool, run_options, exporter.add, destination.holds
        )
        for found, read in files:
            exporter.end_file(found, read)
            if level:
                require_level(level, found)
            results += found
    inputs = tuple(dict.fromkeys(exporter.inputs))
    shipped = {name: Path(__file__).with_name(name).read_bytes() for name in _SHIPPED}
    destination.write({**shipped, **exporter.files, "plan.txt": plan.whole(level, exporter.records)}, inputs)
    return Report(tuple(results), pool.driver_seconds, inputs)


class _Exporter:
    """This collects the files and the plan's records."""

    def __init__(self, pool: DevicePool, run_options: RunOptions) -> None:
        self.files: dict[str, bytes] = {}
        self.records: list[str] = []
        self.inputs: list[Path] = []
        self._pool, self._run_options = pool, run_options
        self._homes: dict[tuple[tuple[str, bytes], ...], str] = {}
        self._planned: list[Result] = []

    def add(self, source: Source, build: Build, original: Original, subject: Subject) -> list[Result]:
        """Adds one build of a port, and returns the best results that it can have."""
        whole = Result(str(source.path), defines=build.defines, diagnostics=list(subject.port.diagnostics))
        try:
            port, options = self._port(subject, build)
        except NotExportableError as error:
            whole.report(Code.NOT_EXPORTED, f"it cannot be exported: {error}")
            return [whole]
        timeout = max(TIMEOUT_S, self._run_options.timeout or 0)
        limits = stated_limits(subject, build.options)
        records = [plan.program(whole, port, options, timeout, bool(build.launches), limits)]
        records += map(plan.lost, dropped_kernels(original, subject))
        expectations = Expectations(source.path, build, original, self._pool, self._run_options.reference)
        results = []
        for launch in build.launches:
            found = list(whole.diagnostics)
            result = Result(whole.file, launch.kernel, launch.name, build.defines, diagnostics=found)
            records.append(self._launch(result, launch, source, original, subject, expectations))
            results.append(replace(result, has_launch=True))
        results = results or [replace(whole, level=1, reason="it has no launch")]
        self.records += records
        self._planned += results
        return results

    def end_file(self, results: list[Result], read: list[Path]) -> None:
        """Adds the results of a source that came to no build, so that the runner reports them too."""
        self.records += (plan.without_port(e) for e in results if not any(e is p for p in self._planned))
        self.inputs += read
        self._planned.clear()

    def _port(self, subject: Subject, build: Build) -> tuple[str, list[str]]:
        """Adds a port and its headers. Returns its path, and its options with the export's own folders."""
        headers = headers_of(subject, build.options)
        self.inputs += headers.originals
        # A name that any file system and any driver takes.
        name = "".join(c if c.isascii() and c.isalnum() else "_" for c in subject.path.stem) + ".cl"
        files = {name: subject.code.encode(errors="surrogateescape")}
        files |= {f"include/{path}": data for path, data in headers.files.items()}
        home = self._homes.setdefault(tuple(files.items()), f"ports/{len(self._homes) + 1}")
        self.files |= {f"{home}/{path}": data for path, data in files.items()}
        folders = (build_option("-I", str(PurePosixPath(home, "include", e))) for e in headers.include_dirs)
        return f"{home}/{name}", [*_without_folders(subject.driver_options), *folders]

    def _launch(
        self,
        result: Result,
        launch: Launch,
        source: Source,
        original: Original,
        subject: Subject,
        expectations: Expectations,
    ) -> str:
        """Gives `result` the best verdict that the launch can have, and returns its records."""
        try:
            call = call_of(launch, original, source.path.parent)
            ported = replace(call, launch=for_port(call.launch, subject.port, launch.packed))
        except LaunchError as error:
            result.report(Code.BAD_LAUNCH, str(error))
            return plan.not_run(result)
        result.level, timeout, expected = 1, self._run_options.timeout_of(launch), None
        if self._run_options.highest == 1:
            result.stop("it was exported with --level 1")
        elif expected := expectations.of(result, call, timeout):
            result.reference = expected.origin
            if cause := why_inconclusive(call, expected):
                result.report(Code.NOTHING_WRITTEN, f"{cause}, so this proves nothing", "warning")
            else:
                result.level = 2
        return plan.launch(result, ported, expected, timeout, self._store)

    def _store(self, data: bytes) -> str:
        path = f"data/{digest(data)[:24]}.bin"
        self.files.setdefault(path, data)
        return path


def _without_folders(options: Iterable[str]) -> Iterator[str]:
    return (each for each in options if not each.startswith("-I"))
