"""Tells the embedded PoCL what to compile for, on a processor that is newer than its LLVM.

It calls such a processor `generic`, which its own compiler then refuses in every build. It has no setting
for the name, so another is written into its record of the device. `layer/c/devices.c` does the same.
"""

from __future__ import annotations

import ctypes
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyopencl as cl

_NAME_OFFSET = 640
"""The offset of `llvm_cpu` in `_cl_device_id`, in the one build of PoCL that clport depends on."""
_PLATFORM = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
_UNKNOWN = "generic"
_BY_FLAG = {"avx512vl": "skx", "avx2": "haswell"}
"""The processor to name for each CPU flag.

Each passes vectors as do the built-ins that PoCL picks for that flag. No name is longer than `_UNKNOWN`.
"""


def _known_name() -> str | None:
    """Returns the name of an older processor whose code this one runs, if there is one."""
    try:
        flags = set(Path("/proc/cpuinfo").read_text().split())
    except OSError:
        return None
    return next((name for flag, name in _BY_FLAG.items() if flag in flags), None)


def for_layer() -> str | None:
    name = _known_name()
    return name and f"{_NAME_OFFSET}:{name}:{_PLATFORM}"


def name_if_unknown(device: cl.Device) -> None:
    if device.platform.version != _PLATFORM:
        return
    stored = ctypes.c_void_p.from_address(device.int_ptr + _NAME_OFFSET)
    if ctypes.string_at(stored) == _UNKNOWN.encode() and (name := _known_name()):
        ctypes.memmove(stored, name.encode() + b"\0", len(name) + 1)
