"""Finds the devices of a board whose driver is installed as `libOpenCL.so`, perhaps with no `.icd` file."""

from __future__ import annotations

from collections.abc import Sequence

from clport.device import discovery, icd, isolation, runtimes
from clport.device.discovery import Found, Survey
from clport.device.errors import DeviceError
from clport.device.runtimes import Runtime
from clport.doctor.installation import TIMEOUT_S
from clport.doctor.load_result import LoadResult


def survey(libraries: Sequence[str]) -> Survey:
    """Returns the devices that a loader reaches in these libraries, and a failure for each that it cannot."""
    devices: list[Found] = []
    hidden: dict[str, str] = {}
    for path in libraries:
        try:
            devices.append(discovery.best(runtimes.driver(path)))
        except DeviceError:
            hidden |= dict.fromkeys(_device_names(path), path)
    if hidden:  # a wrapper or a tracer shows the devices of another library
        for each in (*devices, *discovery.present()):
            hidden.pop(each.profile.name, None)
    return Survey(tuple(devices), tuple(_advice(name, path) for name, path in hidden.items()))


def _device_names(path: str) -> list[str]:
    try:
        seen: LoadResult = isolation.call(
            Runtime(path), "clport.doctor.loading:as_application", path, timeout=TIMEOUT_S
        )
    except DeviceError:
        return []  # the command would get no device from it either
    return [each.name for each in seen.devices]


def _advice(name: str, path: str) -> str:
    return (
        f"{path} drives {name}, but has no working cl_khr_icd, so no loader can put the layer over it; "
        f"name a build of the driver that has cl_khr_icd in an .icd file in {icd.vendors_folder()}, "
        "or port the sources with `clport rewrite`, or take another device with --device"
    )
