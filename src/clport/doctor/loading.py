"""Loads a loader or a driver with ctypes, and lists its devices. For child processes only."""

from __future__ import annotations

import ctypes
import importlib
import re
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

from clport.doctor.load_result import Device, LoadFailure, LoadResult

_GET_PLATFORMS = CFUNCTYPE(c_int32, c_uint32, c_void_p, c_void_p)
_GET_DEVICES = CFUNCTYPE(c_int32, c_void_p, c_uint64, c_uint32, c_void_p, c_void_p)
_GET_INFO = CFUNCTYPE(c_int32, c_void_p, c_uint32, c_size_t, c_void_p, c_void_p)
_GET_ADDRESS = CFUNCTYPE(c_void_p, c_char_p)
_GET_DEVICES_SLOT, _GET_INFO_SLOT = 2, 3  # in cl_khr_icd's dispatch table
_CL_DEVICE_TYPE_ALL, _CL_DEVICE_NAME, _CL_DEVICE_EXTENSIONS = 0xFFFFFFFF, 0x102B, 0x1030
_CL_DRIVER_VERSION = 0x102D
_ICD_ENTRY_POINT = "clIcdGetPlatformIDsKHR"


def as_application(path: str) -> LoadResult:
    """Lists a library's devices through the functions that an application calls."""
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        return LoadResult(path, failure=LoadFailure.UNLOADABLE, detail=str(error))
    names = ("clGetPlatformIDs", "clGetDeviceIDs", "clGetDeviceInfo")
    if absent := [name for name in names if not hasattr(library, name)]:
        return LoadResult(path, failure=LoadFailure.NO_ENTRY_POINT, detail=absent[0])
    get_devices, get_info = _GET_DEVICES((names[1], library)), _GET_INFO((names[2], library))
    platforms = _handles(_GET_PLATFORMS((names[0], library)))
    return LoadResult(path, tuple(d for each in platforms for d in _devices(each, get_devices, get_info)))


def as_loader(path: str) -> LoadResult:
    """Lists a driver's devices through `cl_khr_icd`, as a loader does."""
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        return LoadResult(path, failure=LoadFailure.UNLOADABLE, detail=str(error))
    entry_point = None
    if hasattr(library, "clGetExtensionFunctionAddress"):
        entry_point = _GET_ADDRESS(("clGetExtensionFunctionAddress", library))(_ICD_ENTRY_POINT.encode())
    if not entry_point:
        return LoadResult(path, failure=LoadFailure.NO_ENTRY_POINT, detail=_ICD_ENTRY_POINT)
    devices: list[Device] = []
    for platform in _handles(_GET_PLATFORMS(entry_point)):
        table = ctypes.cast(platform, POINTER(POINTER(c_void_p)))[0]
        devices += _devices(
            platform, _GET_DEVICES(table[_GET_DEVICES_SLOT]), _GET_INFO(table[_GET_INFO_SLOT])
        )
    return LoadResult(path, tuple(devices))


def as_pyopencl() -> LoadResult:
    try:
        module = importlib.import_module("pyopencl._cl")
    except Exception as error:
        return LoadResult(failure=LoadFailure.UNLOADABLE, detail=str(error))
    # Read first, since a driver may bring in another loader.
    mapped = re.search(r" (/.*/libOpenCL[^/\n]*)$", Path("/proc/self/maps").read_text(), re.MULTILINE)
    seen = as_application(str(module.__file__))  # a symbol is also sought in a library's dependencies
    return LoadResult(mapped[1] if mapped else None, seen.devices, seen.failure, seen.detail)


def _handles(get: Callable[..., int], *arguments: object) -> list[int]:
    count = c_uint32()
    if get(*arguments, 0, None, byref(count)) or not count.value:
        return []
    handles = (c_void_p * count.value)()
    return [] if get(*arguments, count, handles, None) else list(handles)


def _devices(
    platform: int, get_devices: Callable[..., int], get_info: Callable[..., int]
) -> Iterator[Device]:
    def text(device: int, query: int) -> str:
        size = c_size_t()
        get_info(device, query, 0, None, byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        get_info(device, query, size, buffer, None)
        return buffer.value.decode(errors="replace").strip()

    for device in _handles(get_devices, platform, _CL_DEVICE_TYPE_ALL):
        extensions = frozenset(text(device, _CL_DEVICE_EXTENSIONS).split())
        yield Device(text(device, _CL_DEVICE_NAME), extensions, text(device, _CL_DRIVER_VERSION))
