"""Reads the source that a port is compared with, as one build sees it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

from clport.base.diagnostics import Diagnostic, Report
from clport.base.source import NEWLINE, File
from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.catalog.size_rule import SizeRule
from clport.compiler import pipeline
from clport.compiler.analysis.sizes import assumed_sizes
from clport.compiler.compilation import Compilation
from clport.compiler.confinement import disk_for, refusals
from clport.device import Launch
from clport.options import Options
from clport.portfile import duties
from clport.portfile.raw_strings import unwrap
from clport.portfile.unport import OneWayError
from clport.project.sources import Source
from clport.syntax.preprocessor import Configuration, Program
from clport.verify.builds import Build
from clport.verify.hosting import as_original
from clport.verify.signatures import Signature, signatures

_ANY_SIZE = 16
"""The reference's width for a kernel with no sub-groups. It is a part of each recording's key."""


class RefusedError(Exception):
    """A source cannot be read, or cannot be ported."""

    def __init__(self, diagnostics: tuple[Diagnostic, ...]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics


@dataclass(frozen=True)
class Original:
    code: str | None
    """The original's text, or None if only a port is at hand and it cannot be undone."""
    driver_options: tuple[str, ...]
    kernels: dict[str, Signature]
    uses_half: bool
    digest: str
    """A digest of its text, its headers and its build options, which does not depend on their paths."""
    options: Options
    words: frozenset[str]
    """The words of the source after preprocessing."""
    size_rules: dict[str, SizeRule]
    """Those of the kernels that use sub-groups and state no size."""

    def assumed_size(self, launch: Launch) -> int | None:
        """Returns the sub-group size that the port has in a launch, or None with Intel's attribute."""
        signature = self.kernels[launch.kernel]
        if signature.states_size:
            return None
        if size := signature.named_size or self.options.size_for(launch.kernel):
            return size
        rule = self.size_rules.get(launch.kernel) or SizeRule.of(self.options.size_rule.constant or _ANY_SIZE)
        return rule.size_for(launch.local_size or launch.global_size)


def read(source: Source, build: Build) -> Original:
    """Returns the original of `source`, which may be a port that holds it. Raises `RefusedError`."""
    name, options = str(source.path), replace(build.options, defines=build.options.defines or {})
    if refused := refusals(name, source.text, options):
        raise RefusedError(refused)
    driver_options = build.driver_options(source.path)
    code: str | None
    changed: tuple[duties.Duty, ...] = ()
    try:
        attempt = Compilation(name, source.text, options)
        program, options, code = attempt.program, attempt.options, unwrap(attempt.original)[0]
    except OneWayError:
        program, code = pipeline.open_program(name, unwrap(source.text)[0], options), None
        program.read = disk_for(name, options).read
        changed = duties.read(source.text)
    # Its headers may be ports too, so a driver cannot be left to read them from the disk.
    has_headers = code is not None and source.is_port_with_headers
    is_auto = source.stamp and source.stamp.target == "auto"
    if has_headers and is_auto:
        code = unwrap(source.text)[0]
        driver_options += ("-DCLPORT_FORCE_NATIVE",)
    report, (major, minor) = Report(program.sources), build.standard or (1, 2)
    with pipeline.reporting(report):
        configuration = program.preprocess(
            {**DEVICE_DEFAULTS, "__OPENCL_C_VERSION__": major * 100 + minor * 10}
        )
        if has_headers and not is_auto:
            code = _with_headers(program.sources.main, program, configuration)
        items = program.outline(configuration.tokens)
        texts = [
            NEWLINE.sub("\n", each.text) for each in program.sources.files if each is not program.command_line
        ]
        inputs = ascii((texts, sorted((options.defines or {}).items()), build.flags))
        words = frozenset(word for item in items for word in item.words)
        uses_half = any("half" in word for word in words)
        digest = hashlib.sha256(inputs.encode()).hexdigest()
        kernels = {name: as_original(each, changed) for name, each in signatures(items).items()}
        rules = {} if all(each.states_size for each in kernels.values()) else assumed_sizes(program, options)
        return Original(code, driver_options, kernels, uses_half, digest, options, words, rules)
    raise RefusedError(report.diagnostics)


def _with_headers(file: File, program: Program, configuration: Configuration) -> str:
    """Returns the file's text with the originals of the headers that one build includes written out."""
    spans: dict[tuple[int, int], str] = {}
    for header in program.includes.values():
        if not header.included_at or program.sources.file_at(header.included_at[0]) is not file:
            continue
        if header in configuration.inclusions:
            spans[header.included_at] = f"\n{_with_headers(header, program, configuration)}\n"
        else:  # it has no effect here, as when a guard skips it
            spans.setdefault(header.included_at, "")
    text = file.text
    for (start, end), replacement in sorted(spans.items(), reverse=True):
        text = text[: start - file.base] + replacement + text[end - file.base :]
    return text
