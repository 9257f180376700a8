"""Puts a loader that honours layers ahead of the command's own, and checks that the layer then answers."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from clport.device import isolation
from clport.device.errors import DeviceError
from clport.device.runtimes import Runtime
from clport.doctor.installation import LINKED, TIMEOUT_S
from clport.doctor.load_result import LoadResult
from clport.layer import library


def search_paths(driver: str, *, has_own_library: bool) -> dict[str, str | None]:
    """Returns `LD_LIBRARY_PATH`, for `dlopen`, and `LD_PRELOAD`, for programs that have a run path.

    `has_own_library` says that a driver is itself a `libOpenCL.so`. Raises `DeviceError`.
    """
    folder, libraries = library.loader_folder(), [library.watcher()]
    if folder:
        libraries.append(folder / library.PRELOADED_NAME)
        # Intel's runtime needs its own TBB, where a host may have loaded an older one.
        if driver.endswith("/libintelocl.so") and (tbb := Path(driver).with_name("libtbb.so.12")).exists():
            libraries.append(tbb)
    names, folders = zip(*map(library.preload_name, libraries), strict=True)
    # Once such a driver is loaded, its soname would answer `dlopen`, unless the loader has taken that name.
    taken = library.LOADER_NAMES if folder and has_own_library else ()
    searched = (folder, *folders, os.environ.get("LD_LIBRARY_PATH"))
    return {
        "LD_LIBRARY_PATH": ":".join(str(each) for each in searched if each) or None,
        "LD_PRELOAD": ":".join([*kept_preloads(), *names, *taken]),
    }


def kept_preloads() -> list[str]:
    """Returns the user's `LD_PRELOAD`, less any `libOpenCL` that would displace clport's loader."""
    replaced = ("libclport_watcher-", *["libOpenCL"] * bool(library.loader()))
    names = re.findall(r"[^: ]+", os.environ.get("LD_PRELOAD", ""))
    return [name for name in names if not os.path.basename(name).startswith(replaced)]


def check(changes: Mapping[str, str | None], mark: str) -> None:
    """Raises `DeviceError` unless a process with these variables finds `mark` in its driver's version."""
    trial = Runtime("a trial of the layer", tuple({**changes, "CLPORT_LAYER_SERVER": "exit"}.items()))
    path = "" if library.loader() else LINKED  # with no name, symbols are bound as in a linked program
    seen: LoadResult = isolation.call(trial, "clport.doctor.loading:as_application", path, timeout=TIMEOUT_S)
    if seen.devices and all(mark in each.driver for each in seen.devices):
        return
    if seen.devices:
        cause = "the OpenCL library that the command would get does not load the layer"
    else:
        cause = seen.detail or "the device does not appear under the layer"
    advice = "take any OpenCL driver out of LD_PRELOAD" if library.loader() else "install pyopencl's wheel"
    raise DeviceError(
        f"nothing would be ported, since {cause}; {advice}, and see what `clport doctor` reports"
    )
