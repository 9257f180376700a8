"""The public interface: `clport.rewrite` and what it returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from clport import assembly, pipeline, stamp
from clport.diagnostics import Diagnostic, Report
from clport.edits.output import Output
from clport.options import Options
from clport.syntax.source import Sources
from clport.targets import TARGETS


@dataclass(frozen=True)
class Port:
    """The result of porting one source."""

    text: str | None
    """The ported source; the original if it needs no port; None if an error stopped it."""
    diagnostics: tuple[Diagnostic, ...]
    build_options: tuple[str, ...]
    """Options to build `text` with. They can be joined with spaces."""
    _sources: Sources | None = field(default=None, repr=False, compare=False)
    _output: Output | None = field(default=None, repr=False, compare=False)

    @property
    def ok(self) -> bool:
        return self.text is not None

    def _origin(self, line: int, column: int) -> int:
        return (self._output or Output(self.text or "")).origin(line, column)


def rewrite(
    source: str,
    *,
    filename: str | os.PathLike[str] = "<source>",
    target: str = "auto",
    defines: Mapping[str, str | int] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    sub_group_size: int | None = None,
    local_size: tuple[int, int, int] | None = None,
    local_memory: int | None = None,
) -> Port:
    """Ports OpenCL C source into one self-contained source.

    `filename` names the source in diagnostics, and its folder is searched for includes. With `defines`
    left out the source is a template, and the port holds for any way of defining its macros. With a
    mapping, even an empty one, the port is for exactly those. `sub_group_size` and `local_size` apply
    to kernels that state none. `local_memory` is the device's, in bytes.

    What is wrong with the source is in the result's diagnostics. A wrong argument raises `ValueError`.
    """
    values = None if defines is None else {name: str(value) for name, value in defines.items()}
    options = Options(
        target, values, tuple(map(Path, include_dirs)), sub_group_size, local_size, local_memory
    )
    program = pipeline.open_program(os.fspath(filename), source, options)
    report = Report(program.sources)
    output = None
    if not assembly.is_port(source, options, report) and (
        ported := pipeline.port(program, options, report, inline=True)
    ):
        output = assembly.with_shims(ported.files[program.sources.main], ported, options)
    text = None if report.failed else output.text if output else source
    return Port(text, report.diagnostics, _build_options(options, text), program.sources, output)


def _build_options(options: Options, text: str | None) -> tuple[str, ...]:
    defines = [f"{name}={value}" for name, value in (options.defines or {}).items()]
    found = [build_option("-D", each) for each in defines]
    if (ported := stamp.find(text or "")) and ported.target in TARGETS:
        return (*TARGETS[ported.target].build_options, *found)
    return (*found, *(build_option("-I", str(folder)) for folder in options.include_dirs))


def build_option(flag: str, value: str) -> str:
    return f'{flag} "{value}"' if " " in value else flag + value
