"""The results of `verify`, as data."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from clport.base.diagnostics import NOT_ANALYSED, Code, Diagnostic, Severity, has_error

Status = Literal["passed", "failed", "error"]

_COULD_NOT_RUN = {
    *NOT_ANALYSED,
    *(code.value for code in (Code.NO_DEVICE, Code.BAD_LAUNCH, Code.BAD_RECORDING, Code.LEVEL_NOT_REACHED)),
    Code.NOT_EXPORTED.value,
}
_ADVICE = {
    Code.NO_DEVICE: "`clport devices` lists what is present, and `clport doctor` says what is wrong",
    Code.BAD_LAUNCH: "correct the launch; `clport verify --init` drafts one",
    Code.OVER_LIMIT: "use a smaller work-group or less memory, or choose another --target",
    Code.MISMATCH: "if the port is unedited and the original has no race, please report this",
    Code.DRIVER_CRASHED: "check the launch's sizes and indices, then try another device",
    Code.DRIVER_HUNG: "look for an endless loop or a barrier that not all reach, or raise --timeout",
    Code.LAUNCH_REFUSED: "correct the launch, or choose another device",
    Code.OCLGRIND_FINDING: "check the launch's sizes, then whether the original has the same fault",
    Code.BAD_RECORDING: "run `clport verify --record` where Intel's runtime is installed",
    Code.LEVEL_NOT_REACHED: "supply what is missing, or demand a lower --level",
    Code.NOTHING_WRITTEN: "give sizes, data and a tolerance with which the kernel's results show",
    Code.NOT_EXPORTED: "change that, or run `clport verify` on the device itself",
    Code.REFERENCE_FAILED: "check the launch, and give the build options that the original needs",
}


@dataclass(frozen=True)
class Difference:
    element: str
    expected: str
    actual: str
    """The port's value. Both values are text, since JSON has no NaN and loses 64-bit integers."""


@dataclass(frozen=True)
class Mismatch:
    argument: str
    count: int
    total: int
    first: tuple[Difference, ...]


@dataclass
class Result:
    """A result is for one launch with one set of defines, a kernel with no launch, or a file that failed."""

    file: str
    kernel: str = ""
    launch: str = ""
    defines: dict[str, str] = field(default_factory=dict)
    level: int = 0
    """The highest level that it passed."""
    reason: str = ""
    """The reason that it reached no higher level."""
    device: str = ""
    simulated: str = ""
    """The profile that `device` stood in for."""
    reference: str = ""
    notes: list[str] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    has_launch: bool = False

    @property
    def title(self) -> str:
        defines = (f"{name}={value}" for name, value in self.defines.items())
        return " ".join(filter(None, (self.kernel, self.launch and f"({self.launch})", *defines)))

    @property
    def status(self) -> Status:
        """The outcome, which is `error` if it could not be checked."""
        errors = {each.code for each in self.diagnostics if each.severity == "error"}
        if errors and errors <= _COULD_NOT_RUN:
            return "error"
        return "failed" if errors or not self.level else "passed"  # a comment can hide the error of a refusal

    def stop(self, reason: str) -> None:
        """Records why no higher level was reached.

        The first reason is kept, since it is for the lowest level.
        """
        self.reason = self.reason or reason

    def report(self, code: Code, message: str, severity: Severity = "error") -> None:
        self.stop(message.partition("\n")[0].rstrip(":"))
        self.add(code, message, severity)

    def add(self, code: Code, message: str, severity: Severity) -> None:
        head, *details = (" ".join(line.split()) for line in message.splitlines() if line.strip())
        text = f"{self.title}: " * bool(self.title) + " ".join([head, "; ".join(details)]).strip()
        self.diagnostics.append(Diagnostic(code.value, severity, text, _ADVICE[code], self.file))

    @property
    def has_error(self) -> bool:
        return has_error(self.diagnostics)


@dataclass(frozen=True)
class Report:
    results: tuple[Result, ...]
    driver_seconds: float
    """The time that the drivers spent on building and running."""
    inputs: tuple[Path, ...] = ()
    """The files whose text or data it may hold."""

    @property
    def status(self) -> Status:
        """The worst status of any result."""
        order: tuple[Status, ...] = ("passed", "failed", "error")
        return max((each.status for each in self.results), key=order.index, default="passed")

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(self.affected)

    @property
    def affected(self) -> dict[Diagnostic, set[str]]:
        """For each diagnostic, the sources that drew it."""
        found: dict[Diagnostic, set[str]] = {}
        for result in self.results:
            for each in result.diagnostics:
                found.setdefault(each, set()).add(result.file)
        return found
