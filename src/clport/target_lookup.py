"""Turns what the user gives as a target into a profile, asking the devices that are present if need be."""

from __future__ import annotations

import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING

from clport.base import arguments
from clport.base.errors import OptionError
from clport.targets import TARGETS

if TYPE_CHECKING:
    import pyopencl as cl

    from clport.targets.profile import Profile


def resolve(target: str | os.PathLike[str] | Profile | cl.Device, device: str | None = None) -> str | Profile:
    """Returns the profile that any form of a target stands for, or else its name in `TARGETS`."""
    if isinstance(target, str) and target in TARGETS:
        if device:
            raise OptionError(
                f"a device is chosen from a `clinfo` file or `device`, and the target is {target}"
            )
        return target
    from clport.targets import faults, lookup, profile

    if isinstance(target, os.PathLike):
        return lookup.read_profile(arguments.path("target", target), device)
    if isinstance(target, str):
        return find_profile(arguments.file_name("target", target), device) or target
    if isinstance(target, profile.Profile):
        return target
    if not (pyopencl := loaded_pyopencl()) or not isinstance(target, pyopencl.Device):
        raise OptionError(f"the target must be a name or a path, or a pyopencl.Device, not {target!r}")
    if device:
        raise OptionError(
            "a device is chosen from a `clinfo` file or `device`, and the target is one already"
        )
    from clport.device.facts import profile_of

    return faults.with_known_faults(profile_of(target))


def loaded_pyopencl() -> ModuleType | None:
    """Returns pyopencl if the caller has imported it. If not, no argument is one of its objects."""
    return sys.modules.get("pyopencl")


def find_profile(target: str, device: str | None = None) -> Profile | None:
    """Returns a target's profile, or None for one of `TARGETS`. `device` picks among several."""
    from clport.targets import faults, lookup

    lookup.check_exists(target)
    if target in TARGETS:
        return None
    if present := lookup.PRESENT.fullmatch(target):
        return faults.with_known_faults(_present(present[1] or device))
    return lookup.stored_profile(target, device)


def _present(name: str | None) -> Profile:
    from clport.device import DeviceError
    from clport.device.discovery import choose

    try:
        return choose(name).profile
    except DeviceError as error:
        raise OptionError(str(error)) from error
