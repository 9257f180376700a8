"""Runs an original on Intel's CPU runtime."""

from __future__ import annotations

from clport.catalog.extensions import SIZE_ATTRIBUTE
from clport.device import BuildError, BuildResult, DeviceError, runtimes
from clport.device.worker import Program
from clport.verify.benches import Benches
from clport.verify.binding import Call
from clport.verify.builds import Build
from clport.verify.comparison import Expected
from clport.verify.offsets import with_offsets
from clport.verify.originals import Original


class NoReferenceError(Exception):
    """There is nothing to run the original on, or no original."""


class Reference:
    def __init__(self, original: Original, build: Build, benches: Benches) -> None:
        self._original, self._build, self._benches = original, build, benches
        self._programs: dict[int | None, Program] = {}

    def run(self, call: Call, timeout: float) -> Expected:
        """Raises `NoReferenceError`, or `DeviceError` if the original does not run there."""
        size = self._original.assumed_size(call.launch.kernel)
        if size not in self._programs:
            self._programs[size] = self._program(size)
        try:
            result = self._programs[size].run(call.launch, timeout=timeout)
        except BuildError as error:
            raise DeviceError(f"it does not build: {first_error(error.result)}") from error
        return Expected.of(call, result.buffers[0], self._programs[size].runtime.name)

    def _program(self, size: int | None) -> Program:
        code = self._original.code
        if code is None:
            raise NoReferenceError(
                "this port no longer holds its original; name that, and give this as --port"
            )
        if size and size not in runtimes.INTEL_WIDTHS:
            raise NoReferenceError(f"the reference has no sub-groups of {size}")
        try:
            runtime = runtimes.intel(size)
        except DeviceError as error:
            raise NoReferenceError(
                "no reference: install clport[intel], or bring recorded results"
            ) from error
        if size:  # with its width set, the runtime refuses the file's other kernels if they state one
            code = f"#define {SIZE_ATTRIBUTE}(size)\n#define __{SIZE_ATTRIBUTE}__(size)\n#line 1\n{code}"
        code = with_offsets(code, runtime, self._build)
        return Program(self._benches.worker("reference", runtime), code, self._original.driver_options)


def first_error(result: BuildResult) -> str:
    return next(each.text for each in result.messages if each.severity == "error").partition("\n")[0]
