"""Renders the doctor's report for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clport.doctor.findings import Finding
from clport.doctor.installation import Installation
from clport.doctor.load_result import LoadResult


def describe(installation: Installation, findings: Sequence[Finding]) -> str:
    return "\n".join([*_libraries(installation), "", *_drivers(installation), "", *_findings(findings)])


def _libraries(installation: Installation) -> Iterator[str]:
    yield "Libraries"
    for each in installation.libraries:
        kind = "a loader" if each.is_loader else "a vendor's driver"
        yield f"  {each.path}: {kind}, from {each.place.origin}"
        yield f"    loaded by: {'; '.join(each.users) or 'nothing here, since another comes first'}"
        yield from _devices(each.load_result)
    if installation.pyopencl.path:
        yield f"  {installation.pyopencl.path}"
        yield "    loaded by: pyopencl, and so clport"
        yield from _devices(installation.pyopencl)


def _drivers(installation: Installation) -> Iterator[str]:
    yield "Drivers"
    for each in installation.drivers:
        yield f"  {each.entry.origin}: {each.load_result.path or each.entry.library.strip()}"
        yield from _devices(each.load_result)
    if not installation.drivers:
        yield "  none listed"


def _devices(seen: LoadResult) -> Iterator[str]:
    yield from (f"    device: {each.name} ({len(each.extensions)} extensions)" for each in seen.devices)
    if not seen.devices:
        yield "    fails" if seen.failure else "    no device"


def _findings(findings: Sequence[Finding]) -> Iterator[str]:
    for each in findings:
        yield f"problem: {each.problem}"
        yield f"    fix: {each.fix}"
    if not findings:
        yield "No problem found."
