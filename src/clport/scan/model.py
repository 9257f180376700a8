"""The results of a scan. They are plain data, so that they cross processes and all formats agree."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple, get_args

from clport.base.diagnostics import NOT_ANALYSED, Code, Diagnostic, is_silenced
from clport.portfile.duties import Duty

Status = Literal["as-is", "portable", "partial", "blocked", "other-vendor"]
Outcome = Literal["blocked", "held", "partial", "portable", "other-vendor", "as-is"]
"""A verdict as people are told it, the worst first. A kernel is `held` if its file is blocked elsewhere."""
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
Compiler = Literal["port", "other", "none"]
"""The compiler that sees a line: Intel's and so the port's, only other devices', or none that was tried."""
Requirement = tuple[str, ...]
"""A requirement lists extensions, any one of which will do."""


class Place(NamedTuple):
    file: str
    line: int
    column: int
    source_line: str


@dataclass(frozen=True)
class Use:
    name: str
    kind: Literal["built-in", "attribute", "type", "pragma"]
    extensions: Requirement
    place: Place
    """The place in the code. For a name in a macro's body, that is where the macro is used."""
    spelled: Place
    conditions: tuple[str, ...]
    compiled_by: Compiler
    through: tuple[str, ...] = ()
    """The helpers and the macro that lead to it from the kernel."""


class Construct(NamedTuple):
    """A construct is a place where the language itself, and no extension, keeps a source from a target."""

    place: Place
    cause: str
    phrase: str
    targets: tuple[str, ...]

    @property
    def note(self) -> Diagnostic:
        message = f"this line has {self.phrase}, which not every device runs"
        advice = "`clport rewrite` ports it, or says why it cannot"
        return Diagnostic(Code.LANGUAGE.value, "note", message, advice, *self.place)


@dataclass(frozen=True)
class Size:
    source: Literal["stated", "symbolic", "given", "assumed"]
    value: int | str


@dataclass(frozen=True)
class Cost:
    """A cost counts what a port adds. Counts are of places in the text, not of how often they run."""

    lowerings: tuple[str, ...] = ()
    """The lowerings that may carry the kernel's exchanges, best first."""
    restructured: bool = False
    native_only: bool = False
    exchanges: int = 0
    implied_exchanges: int = 0
    barriers: int = 0
    local_bytes: int = 0


@dataclass(frozen=True)
class Verdict:
    status: Status
    cost: Cost | None = None
    reasons: tuple[Diagnostic, ...] = ()
    """The errors that block the port, less those that comments silence."""
    remarks: tuple[Diagnostic, ...] = ()
    blocked_elsewhere: bool = False
    """Whether `rewrite` refuses the file although this kernel is not at fault."""
    duties: tuple[Duty, ...] = ()
    unanalysed: tuple[str, ...] = ()
    """The codes that say what clport could not analyse, even if comments silence them."""

    @property
    def outcome(self) -> Outcome:
        if self.blocked_elsewhere:
            return "held"
        return "partial" if self.unanalysed else self.status


@dataclass(frozen=True)
class Kernel:
    name: str
    place: Place
    conditions: tuple[str, ...]
    uses: tuple[Use, ...]
    requires: tuple[Requirement, ...]
    """The extensions that a device needs to run the original."""
    sizes: tuple[Size, ...]
    verdicts: dict[str, Verdict]
    constructs: tuple[Construct, ...] = ()

    @property
    def optional(self) -> tuple[str, ...]:
        """The extensions that it uses where a device has them."""
        used = {use.extensions for use in self.uses if use.compiled_by != "none"} - set(self.requires)
        return tuple(sorted({each[0] for each in used}))


@dataclass(frozen=True)
class Source:
    """A file of OpenCL C."""

    path: str
    verdicts: dict[str, Verdict]
    kernels: tuple[Kernel, ...] = ()
    other_uses: tuple[Use, ...] = ()
    """The uses in its own text that belong to none of its kernels."""
    requires: tuple[Requirement, ...] = ()
    ported_for: str | None = None
    other_constructs: tuple[Construct, ...] = ()
    """The constructs that none of its kernels reaches."""

    @property
    def all_verdicts(self) -> list[tuple[str, Verdict]]:
        return [*self.verdicts.items(), *(pair for each in self.kernels for pair in each.verdicts.items())]


@dataclass(frozen=True)
class Host:
    """A file of C, C++ or Python."""

    path: str
    findings: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Scan:
    targets: tuple[str, ...]
    sources: list[Source] = field(default_factory=list)
    hosts: list[Host] = field(default_factory=list)
    hidden_notes: int = 0
    """How many notes were left out, for lack of `-v`."""

    def outcomes(self, target: str) -> Counter[Outcome]:
        """Returns how many kernels have each outcome."""
        return Counter(each.verdicts[target].outcome for source in self.sources for each in source.kernels)

    @property
    def findings(self) -> dict[Diagnostic, tuple[str, ...]]:
        """Each distinct finding, with the targets that it holds for. Those in host code hold for all."""
        found: dict[Diagnostic, dict[str, None]] = {}
        for source in self.sources:
            for target, verdict in source.all_verdicts:
                for each in (*verdict.reasons, *verdict.remarks):
                    found.setdefault(each, {})[target] = None
            for construct in chain(source.other_constructs, *(each.constructs for each in source.kernels)):
                if not is_silenced(Code.LANGUAGE.value, construct.place.source_line):
                    found.setdefault(construct.note, {}).update(dict.fromkeys(construct.targets))
        for host in self.hosts:
            found.update({each: dict.fromkeys(self.targets) for each in host.findings})
        order = sorted(found, key=lambda each: (each.file, each.line, each.column))
        return {each: tuple(target for target in self.targets if target in found[each]) for each in order}

    @property
    def is_blocked(self) -> bool:
        """Whether an error that no comment silences blocks any port."""
        return any(verdict.reasons for each in self.sources for _, verdict in each.all_verdicts)

    @property
    def is_complete(self) -> bool:
        return not any(each.code in NOT_ANALYSED for each in self.findings)
