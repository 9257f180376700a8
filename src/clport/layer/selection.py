"""Selects the device that a command runs on, and the target that its programs are ported for."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from clport.base.errors import OptionError
from clport.device import discovery, icd
from clport.device.discovery import Found, Survey
from clport.device.errors import DeviceError
from clport.doctor import installation
from clport.layer import boards, loaders
from clport.target_lookup import find_profile
from clport.targets import TARGETS, choice, lookup
from clport.targets.faults import with_known_faults
from clport.targets.profile import Profile


@dataclass(frozen=True)
class Selection:
    device: Found
    target: Profile
    lowering: str
    is_simulated: bool = False
    """Whether the device only stands in for the target."""
    gaps: tuple[str, ...] = ()
    has_own_library: bool = False
    """Whether the machine has a driver that is itself a `libOpenCL.so`."""

    @property
    def is_on_intels_cpu(self) -> bool:
        return self.device.kind == "CPU" and self.device.profile.platform == "Intel(R) OpenCL"


def choose(
    target: str | None, device_name: str | None, *, is_as_written: bool, program: str | None = None
) -> Selection:
    """Returns the device, target and lowering for a command.

    Raises `DeviceError`. `is_as_written` says that sources are Intel's, with no size from the user. `program`
    is the command's executable, whose run path may lead to a driver.
    """
    is_selected = os.environ.get("OCL_ICD_VENDORS") and icd.entries()  # others are left out on purpose
    libraries = [] if is_selected else installation.own_libraries(program)
    with _preloads_of_the_command():
        selection = _choose(target, device_name, boards.survey(libraries))
    selection = replace(selection, has_own_library=bool(libraries))
    if selection.is_on_intels_cpu:  # the system's copy of it has no settings yet
        runtime = selection.device.runtime.with_settings(CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION="-1")
        selection = replace(selection, device=replace(selection.device, runtime=runtime))
    if selection.lowering == "auto" and not (is_as_written and selection.device.kind == "GPU"):
        # `auto` would leave sizes, macros and launches to the driver.
        return replace(selection, lowering="khr")
    return selection


@contextmanager
def _preloads_of_the_command() -> Iterator[None]:
    """Sets `LD_PRELOAD` as the command will have it, since a preloaded `libOpenCL.so` hides other drivers."""
    given = os.environ.get("LD_PRELOAD")
    if given:
        os.environ["LD_PRELOAD"] = ":".join(loaders.kept_preloads())
    try:
        yield
    finally:
        if given:
            os.environ["LD_PRELOAD"] = given


def _survey(board: Survey) -> Survey:
    """Returns all devices. The board's come last, so that the others keep their numbers."""
    found = discovery.survey()
    more = (each for each in board.devices if all(each.profile != old.profile for old in found.devices))
    return Survey((*found.devices, *more), (*found.failures, *board.failures))


def _best(board: Survey) -> Found:
    """Returns a listed GPU, or else the device that the command would use without clport."""
    if not (board.devices or board.failures):
        return discovery.best()
    with suppress(DeviceError):
        if (listed := discovery.best()).kind == "GPU":
            return listed
    if not board.devices:
        raise DeviceError("; ".join(board.failures))
    return min(board.devices, key=lambda each: each.kind != "GPU")


def _choose(target: str | None, device_name: str | None, board: Survey) -> Selection:
    if target and target.partition(":")[0] == "device":
        return _choose(None, target.partition(":")[2] or device_name, board)
    if target and target not in TARGETS:
        profile = find_profile(target, None if lookup.is_name(target) else device_name)
        assert profile
        return _for_profile(profile, device_name if lookup.is_name(target) else None, board)
    device = discovery.pick(_survey(board), device_name) if device_name else _best(board)
    profile = with_known_faults(device.profile)
    lowering = choice.lowering(profile) if target in (None, "auto") else str(target)
    if not choice.can_run(profile, lowering):
        raise OptionError(f"{profile.name} cannot run ports for `{lowering}`; leave out --target")
    return Selection(device, profile, lowering)


def _for_profile(profile: Profile, device_name: str | None, board: Survey) -> Selection:
    from clport.verify import devices, simulation

    lowering, survey = choice.lowering(profile), _survey(board)
    candidates = [discovery.pick(survey, device_name)] if device_name else list(survey.devices)
    if present := devices.present_as(profile, candidates):
        return Selection(present, profile, lowering)
    if device_name:
        if not choice.can_run(candidates[0].profile, lowering):
            return Selection(candidates[0], profile, "local", True, gaps=("its sub-groups",))
        return Selection(candidates[0], profile, lowering, True)
    if board.failures:  # it may be the very device that a processor would stand in for
        raise DeviceError("; ".join(board.failures))
    stand_in = simulation.stand_in(profile, lowering, uses_half=False)
    lowering = "local" if stand_in.options else lowering  # the options force the `local` lowering
    return Selection(discovery.best(stand_in.runtime), profile, lowering, True, stand_in.gaps)
