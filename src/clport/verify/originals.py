"""The source that a port is compared with, as one build sees it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

from clport import pipeline, stamp
from clport.attempt import Attempt
from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.diagnostics import Diagnostic, Report
from clport.options import ASSUMED_SIZE, Options
from clport.project.sources import Source
from clport.syntax.source import NEWLINE
from clport.unport import OneWayError
from clport.verify.builds import Build
from clport.verify.signatures import Signature, signatures
from clport.wrapper import unwrap


class RefusedError(Exception):
    """A source cannot be read, or cannot be ported."""

    def __init__(self, diagnostics: tuple[Diagnostic, ...]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics


@dataclass(frozen=True)
class Original:
    code: str | None
    """None if only a port is at hand, and it cannot be undone."""
    driver_options: tuple[str, ...]
    kernels: dict[str, Signature]
    uses_half: bool
    digest: str
    """Of its text, its headers' and its build options, wherever the files are."""
    options: Options

    def assumed_size(self, kernel: str) -> int | None:
        """The sub-group size that the port gave a kernel that states none."""
        return None if self.kernels[kernel].states_size else self.options.size_for(kernel) or ASSUMED_SIZE


def read(source: Source, build: Build) -> Original:
    """Raises `RefusedError`. `source` may be a port, whose original is then taken out of it."""
    name, options = str(source.path), replace(build.options, defines=build.options.defines or {})
    driver_options = build.driver_options(source.path)
    code: str | None
    try:
        attempt = Attempt(name, source.text, options)
        program, options, code = attempt.program, attempt.options, unwrap(attempt.original)[0]
    except OneWayError:
        program, code = pipeline.open_program(name, unwrap(source.text)[0], options), None
    if code is not None and source.stamp and stamp.INCLUDES in source.stamp.facts:
        # Its headers are ports too, which a driver can read as originals only through the shims.
        code = unwrap(source.text)[0] if source.stamp.target == "auto" else None
        driver_options += ("-DCLPORT_FORCE_NATIVE",)
    report, (major, minor) = Report(program.sources), build.standard or (1, 2)
    with pipeline.reporting(report):
        configuration = program.preprocess(
            {**DEVICE_DEFAULTS, "__OPENCL_C_VERSION__": major * 100 + minor * 10}
        )
        items = program.outline(configuration.tokens)
        texts = [
            NEWLINE.sub("\n", each.text) for each in program.sources.files if each is not program.command_line
        ]
        inputs = ascii((texts, sorted((options.defines or {}).items()), build.flags))
        uses_half = any("half" in word for item in items for word in item.words)
        digest = hashlib.sha256(inputs.encode()).hexdigest()
        return Original(code, driver_options, signatures(items), uses_half, digest, options)
    raise RefusedError(report.diagnostics)
