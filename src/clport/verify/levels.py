"""Checks one build of a port at each level of verification."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from clport.base.diagnostics import Code
from clport.base.source import SourceError
from clport.device import BuildError, BuildResult, DeviceError, DriverCrashError, DriverTimeoutError, runtimes
from clport.device.logs import parse_build_log
from clport.device.worker import TIMEOUT_S, Program
from clport.project.sources import Source
from clport.syntax.tokens import tokenize
from clport.verify.binding import Call, bind
from clport.verify.build_check import build_errors, by_lines_as_written
from clport.verify.builds import Build, standard_of
from clport.verify.comparison import mismatches, why_inconclusive
from clport.verify.corrections import corrected
from clport.verify.devices import DevicePool
from clport.verify.expectations import Expectations, ReferenceMode
from clport.verify.hosting import for_port
from clport.verify.launches import Launch, LaunchError
from clport.verify.limits import violations
from clport.verify.originals import Original
from clport.verify.ports import FORCE_LOCAL, Subject
from clport.verify.reference import first_error
from clport.verify.results import Mismatch, Result

if TYPE_CHECKING:
    from clport.device.jobs import Buffers

LAUNCH_TIMEOUT_S = 60.0
_OCLGRIND_LIMITS = {"OCLGRIND_MAX_WGSIZE": "8192", "OCLGRIND_LOCAL_MEM_SIZE": str(1 << 20)}
"""Settings that raise Oclgrind's low limits. The target's limits were checked at level 1."""


@dataclass(frozen=True)
class RunOptions:
    highest: int = 3
    reference: ReferenceMode = "auto"
    timeout: float | None = None

    def timeout_of(self, launch: Launch) -> float:
        return self.timeout or launch.conditions.timeout or LAUNCH_TIMEOUT_S


class Levels:
    """This checks one build of a port at each level.

    Creating it raises `DeviceError` if there is no device.
    """

    def __init__(
        self,
        source: Source,
        build: Build,
        original: Original,
        subject: Subject,
        pool: DevicePool,
        run_options: RunOptions,
    ) -> None:
        placement = pool.place(subject, build.options, original.uses_half)
        if placement.code is not subject.code:  # another device stands in
            subject = subject.on_stand_in
            placement = pool.place(subject, build.options, original.uses_half)
        self._path, self._build, self._original, self._subject = source.path, build, original, subject
        self._pool, self._run_options, self._placement = pool, run_options, placement
        code = corrected(placement.code, placement.runtime, build, original.words)
        self._program = Program(pool.worker("port", placement.runtime), code, placement.options)
        self._expectations = Expectations(source.path, build, original, pool, run_options.reference)

    def results(self) -> list[Result]:
        """Returns a result for each launch, and one for each kernel that has none."""
        whole = self._result()
        built = self._built(whole)
        if not built:
            return [whole]
        results = [self._check(launch, built) for launch in self._build.launches]
        kernels = dict.fromkeys([*built.kernels, *dropped_kernels(self._original, self._subject)])
        for kernel in [each for each in kernels if all(each != done.kernel for done in results)]:
            results.append(result := self._result(kernel, device=built.device))
            if self._check_limits(result, built, None):
                result.stop("it has no launch")
        if not results:
            whole.level, whole.reason = 1, "it has no kernel with these defines"
        return results or [whole]

    def _result(self, kernel: str = "", launch: str = "", device: str = "") -> Result:
        placement, subject = self._placement, self._subject
        return Result(
            str(self._path),
            kernel,
            launch,
            self._build.defines,
            device=placement.runtime.name if placement.is_simulated else device,
            simulated=placement.profile.name if placement.is_simulated else "",
            notes=[*subject.notes, *(f"not simulated: {gap}" for gap in placement.gaps)],
            diagnostics=list(subject.port.diagnostics),
        )

    def _built(self, result: Result) -> BuildResult | None:
        with _driver_faults(result, Code.NO_DEVICE, "building the port"):
            built = self._program.build(timeout=max(TIMEOUT_S, self._run_options.timeout or 0))
            result.device = result.device or built.device
            if built.ok:
                return built
            built = self._by_lines_of_port(built)
            placed = parse_build_log(built.log, self._subject.code.encode(errors="surrogateescape"))
            messages = placed if any(each.severity == "error" for each in placed) else built.messages
            name = f"simulated {result.simulated}" if result.simulated else built.device
            failure = replace(built, device=name, messages=messages)
            result.diagnostics += build_errors(self._subject.port, failure, str(self._subject.path))
            result.stop("the port does not build")
        return None

    def _by_lines_of_port(self, failure: BuildResult) -> BuildResult:
        """Returns a failed build with the port's own lines in its log. A simulation puts others first."""
        program, length = self._program, self._subject.code.count("\n") + 1
        lines = program.source.decode(errors="surrogateescape").split("\n")
        worker = self._pool.worker("port", program.runtime)
        return by_lines_as_written(
            failure,
            "\n".join(lines[-length:]),
            lambda code: worker.build("\n".join([*lines[:-length], code]), program.options),
        )

    def _check(self, launch: Launch, built: BuildResult) -> Result:
        result, timeout = (
            self._result(launch.kernel, launch.name, built.device),
            self._run_options.timeout_of(launch),
        )
        result.has_launch = True
        try:
            call = call_of(launch, self._original, self._path.parent)
            ported = replace(call, launch=for_port(call.launch, self._subject.port, launch.packed))
        except LaunchError as error:
            result.report(Code.BAD_LAUNCH, str(error))
            return result
        if not self._check_limits(result, built, ported) or self._run_options.highest == 1:
            return result
        with _driver_faults(result, Code.LAUNCH_REFUSED, "running the port"):
            self._compare(result, call, self._program.run(ported.launch, timeout=timeout).buffers[0], timeout)
            if self._run_options.highest == 3:  # even after a mismatch, which a race may explain
                self._inspect(result, ported, timeout)
        return result

    def _check_limits(self, result: Result, built: BuildResult, call: Call | None) -> bool:
        """Checks level 1, and returns whether the kernel exists and is within the device's limits."""
        if result.kernel not in built.kernels:
            result.report(Code.LAUNCH_REFUSED, "the port, as this device builds it, has no such kernel")
            return False
        for violation in violations(
            self._placement, built.kernels[result.kernel], call.launch if call else None
        ):
            result.report(Code.OVER_LIMIT, violation)
        result.level = 0 if result.has_error else 1
        return not result.has_error

    def _compare(self, result: Result, call: Call, buffers: Buffers, timeout: float) -> None:
        """Checks level 2: the port's buffers match the reference's."""
        expected = self._expectations.of(result, call, timeout)
        if not expected:
            return
        result.reference, result.mismatches = expected.origin, list(mismatches(call, expected, buffers))
        for each in result.mismatches:
            result.report(Code.MISMATCH, _described(each))
        if cause := why_inconclusive(call, expected):
            result.report(Code.NOTHING_WRITTEN, f"{cause}, so this proves nothing", "warning")
        elif not result.mismatches:
            result.level = 2

    def _inspect(self, result: Result, call: Call, timeout: float) -> None:
        """Checks level 3: Oclgrind finds nothing. It is no fault of the port if Oclgrind cannot run it."""
        if not self._in_oclgrind:
            result.stop("no Oclgrind: install clport[oclgrind], or the system's")
            return
        try:
            findings = self._findings(result, call, timeout)
        except BuildError as error:
            result.stop(f"Oclgrind does not build it: {first_error(error.result)}")
            return
        except DeviceError as error:
            result.stop(f"Oclgrind does not run it: {error}".partition("\n")[0])
            return
        if self._subject.stamp and self._subject.stamp.target != "local":
            result.notes.append("Oclgrind has no sub-groups, so it checked the port's `local` lowering")
        if faults := [each for each in findings if not each.startswith("OCLGRIND FATAL ERROR")]:
            result.report(Code.OCLGRIND_FINDING, f"Oclgrind: {faults[0]}")
        elif findings:
            result.stop(f"Oclgrind does not run it: {' '.join(findings[0].splitlines()[1:2]).strip()}")
        elif result.level == 2:
            result.level = 3

    @cached_property
    def _in_oclgrind(self) -> list[Program]:
        """The builds to try in Oclgrind, in order, or none if it is not installed.

        Oclgrind knows no OpenCL C 3.0, and cannot run the generic pointers of 2.0, so 1.2 comes second.
        """
        try:
            worker = self._pool.worker("judge", runtimes.oclgrind().with_settings(**_OCLGRIND_LIMITS))
        except DeviceError:
            return []
        code, options = self._subject.on_stand_in.code, (*self._subject.host_options, FORCE_LOCAL)
        if (standard_of(options) or ()) < (2, 0):
            return [Program(worker, code, options)]
        rest = [each for each in options if not each.startswith(("-cl-std", "-cl-uniform-work-group-size"))]
        return [Program(worker, code, (f"-cl-std=CL{version}", *rest)) for version in ("2.0", "1.2")]

    def _findings(self, result: Result, call: Call, timeout: float) -> Sequence[str]:
        first, *older = self._in_oclgrind
        findings = first.run(call.launch, timeout=timeout).findings
        if older and any("addrspacecast" in each for each in findings):
            with suppress(BuildError):
                findings = older[0].run(call.launch, timeout=timeout).findings
                result.notes.append("Oclgrind has no generic pointers, so it built the port as OpenCL C 1.2")
        return findings


def dropped_kernels(original: Original, subject: Subject) -> list[str]:
    """Returns the original's kernels whose names are nowhere in the port's code, even under an `#if`."""
    try:
        before, after = ({t.text for t in tokenize(each or "")} for each in (original.code, subject.code))
    except SourceError:  # a comment is never closed, which the driver reports
        return []
    return [each for each in original.kernels if each in before - after]


def call_of(launch: Launch, original: Original, folder: Path) -> Call:
    if launch.kernel not in original.kernels:
        raise LaunchError(f"the source has no such kernel; it has {', '.join(original.kernels) or 'none'}")
    return bind(launch, original.kernels[launch.kernel], folder)


@contextmanager
def _driver_faults(result: Result, otherwise: Code, doing: str) -> Iterator[None]:
    try:
        yield
    except DeviceError as error:
        code = {DriverCrashError: Code.DRIVER_CRASHED, DriverTimeoutError: Code.DRIVER_HUNG}.get(type(error))
        result.report(code or otherwise, f"{doing}: {error}")


def _described(mismatch: Mismatch) -> str:
    head = (
        f"`{mismatch.argument}` differs from the original's in {mismatch.count} of {mismatch.total} values:"
    )
    lines = (f"{each.element} is {each.actual}, and should be {each.expected}" for each in mismatch.first)
    return "\n".join([head, *lines])
