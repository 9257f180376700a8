"""Finds the devices that are present. Each driver is asked in a process of its own."""

from __future__ import annotations

import contextlib
import os
import platform
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from clport.base.errors import OptionError
from clport.device import bindings, icd, isolation, runtimes
from clport.device.errors import DeviceError
from clport.device.jobs import Launch
from clport.device.runtimes import Runtime
from clport.device.worker import run
from clport.targets.candidates import Candidate, matching
from clport.targets.profile import Profile

TIMEOUT_S = 60.0
NO_DEVICE = "no OpenCL device found; `clport doctor` says why"

_WIDTH_KERNEL = """
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
kernel void width(global uint* out) { if (get_local_id(0) == 0) *out = get_max_sub_group_size(); }
"""


@dataclass(frozen=True)
class Found:
    profile: Profile
    runtime: Runtime
    """The runtime that makes a `Worker` take this device."""
    kind: str = ""


@dataclass(frozen=True)
class Survey:
    devices: tuple[Found, ...]
    failures: tuple[str, ...]
    """One message for each driver that crashed or hung."""


def survey() -> Survey:
    """Returns the devices of the system's drivers, or of those that the environment selects, and pip's."""
    return _survey_of(_drivers())


def _survey_of(drivers: list[Runtime]) -> Survey:
    bindings.require()
    pool = ThreadPoolExecutor(len(drivers) or 1)
    answers = [pool.submit(_devices_of, driver) for driver in drivers]
    pool.shutdown(wait=False)  # a `with` block would make an interrupt wait for a driver that hangs
    devices: list[Found] = []
    failures: list[str] = []
    for answer in answers:
        try:
            devices += answer.result()
        except DeviceError as error:
            failures.append(str(error))
    return Survey(tuple(devices), tuple(dict.fromkeys(failures)))


def present() -> list[Found]:
    return list(survey().devices)


def choose(name: str | None = None) -> Found:
    """Returns the device with this name, or with no name the one that a `Worker` takes by default.

    A name is an index in `present()`, a type, or part of the device's or its platform's name, in any case.
    """
    if name is not None:
        return pick(survey(), name)
    bindings.require()
    runtime = runtimes.default()
    profile = isolation.call(runtime, "clport.device.facts:of_chosen_device", timeout=TIMEOUT_S)
    return _with_width(Found(profile, runtime))


def best(driver: Runtime | None = None) -> Found:
    """Returns the first GPU, or else the first device, of `driver`, the system or the embedded PoCL."""
    bindings.require()
    drivers = [driver] if driver else list(_listed_drivers().values()) or [runtimes.pocl()]
    found = _survey_of(drivers)
    if not found.devices:
        raise DeviceError("; ".join([*found.failures, NO_DEVICE]))
    if selector := None if driver else os.environ.get("PYOPENCL_CTX"):
        chosen = choose().profile
        if same := [each for each in found.devices if each.profile == chosen]:
            return next((e for e in same if dict(e.runtime.environment)["PYOPENCL_CTX"] == selector), same[0])
    return min(found.devices, key=lambda each: (each.profile.platform == "Oclgrind", each.kind != "GPU"))


def pick(found: Survey, name: str) -> Found:
    numbered = list(enumerate(found.devices))
    if not numbered:
        raise DeviceError("; ".join([*found.failures, NO_DEVICE]))
    candidates = [Candidate(each.profile, kind=each.kind) for each in found.devices]
    matches = [numbered[index] for index in matching(candidates, name)]
    if len(matches) == 1:
        return matches[0][1]
    if matches:
        raise OptionError(f"{name!r} matches several devices; give its number: {_listed(matches)}")
    raise OptionError(
        "; ".join([f"no device matches {name!r}: there are {_listed(numbered)}", *found.failures])
    )


def language_option(profile: Profile) -> list[str]:
    """Returns the `-cl-std` option for a device's latest language.

    Without it a driver compiles OpenCL C 1.2, and may hide what it claims.
    """
    if profile.language is None or profile.language < (2, 0):
        return []
    return ["-cl-std=CL2.0" if profile.language < (3, 0) else "-cl-std=CL3.0"]


def _listed(numbered: Sequence[tuple[int, Found]]) -> str:
    return ", ".join(f"{index} ({each.profile.name}, on {each.runtime.name})" for index, each in numbered)


def _drivers() -> list[Runtime]:
    bundled: dict[str, Runtime] = {}
    for find in (runtimes.pocl, runtimes.intel, runtimes.oclgrind):
        with contextlib.suppress(DeviceError):
            runtime = find()
            bundled[str(dict(runtime.environment)["OCL_ICD_VENDORS"])] = runtime
    return list({**_listed_drivers(), **bundled}.values())


def _listed_drivers() -> dict[str, Runtime]:
    libraries = [entry.library for entry in icd.entries() if entry.library]
    listed = {_identity(library): runtimes.driver(library) for library in libraries}
    if not listed and platform.system() != "Linux":
        listed[""] = Runtime("the system's OpenCL runtime")  # macOS and Windows have no `.icd` files
    return listed


def _identity(library: str) -> str:
    return os.path.realpath(library) if os.sep in library else library


def _devices_of(driver: Runtime) -> list[Found]:
    devices = isolation.call(driver, "clport.device.facts:of_every_device", timeout=TIMEOUT_S)
    return [
        _with_width(Found(each.profile, driver.with_settings(PYOPENCL_CTX=selector), each.kind))
        for selector, each in devices.items()
    ]


def _with_width(found: Found) -> Found:
    """Returns the device with its sub-group width, which a kernel measures since Khronos has no query."""
    profile = found.profile
    if profile.sub_group_widths or not (
        profile.has("cl_khr_subgroups") or profile.has("__opencl_c_subgroups")
    ):
        return found
    import numpy as np

    largest = min(256, profile.max_work_group_size or 1)
    launch = Launch("width", (largest,), (largest,), [np.zeros(1, np.uint32)])
    try:
        result = run(_WIDTH_KERNEL, language_option(profile), [launch], found.runtime, timeout=TIMEOUT_S)
    except DeviceError:
        return found
    width = int(result.buffers[0][0][0])
    if not 0 < width < largest:  # one sub-group for the whole work-group shows no native width
        return found
    return replace(found, profile=replace(profile, sub_group_widths=(width,)))
