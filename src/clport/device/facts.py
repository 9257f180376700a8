"""Turns what a driver states into profiles. Only for a process that holds a driver: it imports pyopencl."""

from __future__ import annotations

import ctypes
import re
from typing import Any

import pyopencl as cl

from clport.device.selection import choose_device, devices_of, platforms
from clport.targets.candidates import Candidate
from clport.targets.profile import Images, Profile

_CL_DEVICE_SUB_GROUP_SIZES_INTEL = 0x4108


def of_every_device() -> dict[str, Candidate]:
    """Returns every device, keyed by the value of `PYOPENCL_CTX` that selects it."""
    return {
        f"{platform_index}:{device_index}": Candidate(profile_of(device), kind=_kind(device))
        for platform_index, platform in enumerate(platforms())
        for device_index, device in enumerate(devices_of(platform))
    }


def of_chosen_device() -> Profile:
    return profile_of(choose_device())


def _kind(device: cl.Device) -> str:
    """Returns `GPU`, `CPU` or nothing. Oclgrind claims every type, and so has none."""
    kinds = [each for each in ("GPU", "CPU") if device.type & getattr(cl.device_type, each)]
    return kinds[0] if len(kinds) == 1 else ""


def profile_of(device: cl.Device) -> Profile:
    extensions = frozenset(device.extensions.split())
    features = _stated_since_3(device, "OPENCL_C_FEATURES")
    memory_type = _stated(device, "LOCAL_MEM_TYPE")
    return Profile(
        name=device.name.strip(),
        vendor=device.vendor.strip(),
        platform=device.platform.name.strip(),
        driver=device.driver_version.strip(),
        language=_language(device),
        is_embedded=device.profile == "EMBEDDED_PROFILE",
        extensions=extensions,
        features=None if features is None else frozenset(each.name for each in features),
        sub_group_widths=_widths(device, extensions),
        compute_capability=_compute_capability(device, extensions),
        max_work_group_size=device.max_work_group_size,
        max_work_item_sizes=tuple(device.max_work_item_sizes),
        local_memory=device.local_mem_size,
        has_dedicated_local_memory=memory_type == cl.device_local_mem_type.LOCAL,
        images=_images(device),
    )


def _stated(device: cl.Device, query: str) -> Any:
    """Returns the answer to a query, or None if the driver or this build of pyopencl does not know it."""
    try:
        return device.get_info(getattr(cl.device_info, query))
    except (cl.Error, AttributeError):
        return None


def _stated_since_3(device: cl.Device, query: str) -> Any:
    """Returns the answer to an OpenCL 3.0 query, or None for an older device.

    Oclgrind answers these although it is a 1.2 device.
    """
    return None if re.match(r"OpenCL [12]\.", device.version) else _stated(device, query)


def _language(device: cl.Device) -> tuple[int, int] | None:
    # From 3.0 on, the older query gives only the latest version with no optional features.
    packed = [each.version for each in _stated_since_3(device, "OPENCL_C_ALL_VERSIONS") or []]
    versions = [(each >> 22, each >> 12 & 0x3FF) for each in packed]
    if found := re.match(r"OpenCL C (\d+)\.(\d+)", _stated(device, "OPENCL_C_VERSION") or ""):
        versions.append((int(found[1]), int(found[2])))
    return max(versions, default=None)


def _widths(device: cl.Device, extensions: frozenset[str]) -> tuple[int, ...] | None:
    if "cl_intel_required_subgroup_size" in extensions:
        widths = _intel_widths(device)
    elif "cl_nv_device_attribute_query" in extensions:
        widths = [_stated(device, "WARP_SIZE_NV")]
    elif "cl_amd_device_attribute_query" in extensions:
        widths = [_stated(device, "WAVEFRONT_WIDTH_AMD")]
    else:
        widths = []
    return tuple(sorted(filter(None, widths))) or None


def _compute_capability(device: cl.Device, extensions: frozenset[str]) -> tuple[int, int] | None:
    if "cl_nv_device_attribute_query" not in extensions:
        return None
    major, minor = (_stated(device, f"COMPUTE_CAPABILITY_{part}_NV") for part in ("MAJOR", "MINOR"))
    return None if major is None or minor is None else (major, minor)


def _intel_widths(device: cl.Device) -> list[int]:
    """Returns Intel's sub-group sizes. pyopencl lacks the query, so this calls its loader directly."""
    widths = (ctypes.c_size_t * 64)()
    try:
        query = ctypes.CDLL(cl._cl.__file__).clGetDeviceInfo
    except AttributeError:
        return []  # Windows does not search a library's dependencies
    size = ctypes.c_size_t(ctypes.sizeof(widths))
    failed = query(ctypes.c_void_p(device.int_ptr), _CL_DEVICE_SUB_GROUP_SIZES_INTEL, size, widths, None)
    return [] if failed else list(widths)


def _images(device: cl.Device) -> Images:
    if not device.image_support:
        return Images(is_supported=False)
    return Images(
        is_supported=True,
        max_2d=(device.image2d_max_width, device.image2d_max_height),
        max_buffer=_stated(device, "IMAGE_MAX_BUFFER_SIZE"),
        # Zero where no image can be made from a buffer.
        pitch_alignment=_stated(device, "IMAGE_PITCH_ALIGNMENT") or None,
        base_alignment=_stated(device, "IMAGE_BASE_ADDRESS_ALIGNMENT") or None,
    )
