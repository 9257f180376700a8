"""Ranks a scan's causes by the kernels that each blocks or affects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from clport.base import causes
from clport.base.causes import Cause
from clport.base.diagnostics import Diagnostic, Severity
from clport.scan.model import Kernel, Place, Scan, Source


class Subject(NamedTuple):
    """What a finding affects: a kernel, or with no name a file."""

    path: str
    name: str = ""
    place: Place | None = None


def ranked(scan: Scan) -> list[Cause[Subject]]:
    """Returns the causes with errors first, and within a severity those with the most kernels."""
    affected: defaultdict[Diagnostic, set[Subject]] = defaultdict(set)
    for found, subject in _pairs(scan):
        affected[found].add(subject)
    order = get_args(Severity)
    return sorted(causes.ranked(affected), key=lambda each: (order.index(each.severity), -weight(each)))


def weight(cause: Cause[Subject]) -> int:
    """Returns its kernels. A file that lists none of them, as when it cannot be read, counts as one."""
    with_kernels = {each.path for each in cause.affected if each.name}
    return kernels(cause) + files(cause) - len(with_kernels)


def kernels(cause: Cause[Subject]) -> int:
    return sum(bool(each.name) for each in cause.affected)


def files(cause: Cause[Subject]) -> int:
    return len({each.path for each in cause.affected})


def of_kernel(source: Source, kernel: Kernel) -> list[Diagnostic]:
    """Returns a kernel's findings on all targets, with the errors for which its file is refused."""
    found: list[Diagnostic] = []
    for target, verdict in kernel.verdicts.items():
        found += (*verdict.reasons, *verdict.remarks)
        if verdict.blocked_elsewhere:
            found += (each for name, other in source.all_verdicts if name == target for each in other.reasons)
    return _distinct(found)


def of_file(source: Source) -> list[Diagnostic]:
    return _distinct(found for each in source.verdicts.values() for found in (*each.reasons, *each.remarks))


def _distinct(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Returns each finding once, errors first."""
    return sorted(dict.fromkeys(found), key=lambda each: get_args(Severity).index(each.severity))


def _pairs(scan: Scan) -> Iterator[tuple[Diagnostic, Subject]]:
    for source in scan.sources:
        yield from ((each, Subject(source.path)) for each in of_file(source))
        for kernel in source.kernels:
            subject = Subject(source.path, kernel.name, kernel.place)
            yield from ((each, subject) for each in of_kernel(source, kernel))
    for host in scan.hosts:
        yield from ((each, Subject(host.path)) for each in host.findings)
