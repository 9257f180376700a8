"""Lists the devices that are present, as text or as JSON."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clport.device.discovery import Found
from clport.targets import storage
from clport.targets.faults import with_known_faults
from clport.targets.profile import Profile

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

if TYPE_CHECKING:
    from clport.probe import Report

VERSION = 1


@dataclass(frozen=True)
class Listed:
    index: int | None
    """The number for `--device`, or None for the default device if the others were not listed."""
    found: Found
    report: Report | None = None

    @property
    def profile(self) -> Profile:
        """The device's profile, with the faults that a probe found or else those known of its driver."""
        return self.report.profile if self.report else with_known_faults(self.found.profile)


def as_text(devices: Sequence[Listed]) -> list[str]:
    return [line for each in devices for line in _lines(each)]


def as_json(devices: Sequence[Listed]) -> str:
    return json.dumps({"version": VERSION, "devices": [_record(each) for each in devices]}, indent=2)


def _record(device: Listed) -> dict[str, object]:
    record: dict[str, object] = {
        "index": device.index,
        "runtime": device.found.runtime.name,
        "profile": tomllib.loads(storage.dumps(device.profile)),
    }
    if not device.report:
        return record
    failures = [vars(each) for each in device.report.failures]
    return {**record, "probe": {"tested": sorted(device.report.tested), "failures": failures}}


def _lines(device: Listed) -> Iterator[str]:
    profile = device.profile
    yield profile.name if device.index is None else f"{device.index}: {profile.name}"
    yield f"   {profile.platform}, driver {profile.driver}, from {device.found.runtime.name}"
    yield f"   {', '.join(_facts(profile))}"
    if not device.report:
        yield from (f"   known fault: {each}" for each in sorted(profile.faults))
    elif not device.report.tested:
        yield "   probed: it claims none of the built-ins that have a probe"
    else:
        yield f"   probed {len(device.report.tested)} built-ins" + (
            ":" if device.report.failures else ": all right"
        )
        yield from (f"     {each.kind}: {each.name}: {each.reason}" for each in device.report.failures)


def _facts(profile: Profile) -> Iterator[str]:
    if profile.language:
        yield "OpenCL C {}.{}".format(*profile.language)
    claims = {
        "Khronos": profile.has("cl_khr_subgroups") or profile.has("__opencl_c_subgroups"),
        "Intel": profile.has("cl_intel_subgroups"),
    }
    yield (
        " and ".join(vendor for vendor, is_claimed in claims.items() if is_claimed) or "no"
    ) + " sub-groups"
    if profile.sub_group_widths:
        yield f"width {'/'.join(map(str, profile.sub_group_widths))}"
    yield f"work-groups of {profile.max_work_group_size}"
    yield f"{(profile.local_memory or 0) >> 10} KiB local"
    yield from (name for name in ("fp16", "fp64") if profile.has(f"cl_khr_{name}"))
