"""Chooses where a port runs, and keeps one process for each runtime over a whole run."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property

from clport.device import Runtime, Worker, discovery
from clport.device.discovery import Found
from clport.options import Options
from clport.target_lookup import find_profile
from clport.targets import choice, lookup
from clport.targets.profile import POCL, Profile
from clport.verify import simulation
from clport.verify.ports import Subject


@dataclass(frozen=True)
class Placement:
    """A placement says where a port runs, and with what code and options."""

    runtime: Runtime
    profile: Profile
    """The profile whose limits apply."""
    code: str
    options: tuple[str, ...]
    is_simulated: bool = False
    gaps: tuple[str, ...] = ()


class DevicePool:
    """A pool holds the workers of a run. `device` names where ports that are for no profile run."""

    def __init__(self, device: str | None = None) -> None:
        self._device = device
        self._workers: dict[tuple[str, Runtime], Worker] = {}

    def worker(self, role: str, runtime: Runtime) -> Worker:
        """Returns the worker for a role on a runtime. Each holds one program, so roles do not share one."""
        return self._workers.setdefault((role, runtime), Worker(runtime))

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    @property
    def driver_seconds(self) -> float:
        return sum(worker.driver_seconds for worker in self._workers.values())

    def place(self, subject: Subject, options: Options, uses_half: bool) -> Placement:
        """Returns where a port runs: on its own device if that is present. Raises `DeviceError`."""
        profile = options.profile or _stamped_profile(subject)
        if profile:
            found, lowering = present_as(profile, self._present), choice.lowering(profile)
        else:
            found, lowering = self._chosen, subject.stamp.target if subject.stamp else options.target
            profile = _within_stamp(found.profile, subject)
            if not self._device and not choice.can_run(found.profile, lowering):
                found, profile = None, _within_stamp(Profile(lowering), subject)
        if options.local_memory:
            profile = replace(profile, local_memory=options.local_memory)
        if found and options.profile and _is_another_model(profile, found.profile):
            gap = f"its own hardware; {found.profile.name} ran in its place"
            return Placement(found.runtime, profile, subject.code, subject.driver_options, True, (gap,))
        if found:
            return Placement(found.runtime, profile, subject.code, subject.driver_options)
        stand_in = simulation.stand_in(profile, lowering, uses_half)
        code, flags = simulation.confined(subject.code, profile), subject.driver_options + stand_in.options
        gaps = (*stand_in.gaps, *simulation.gaps(profile, subject.code))
        return Placement(stand_in.runtime, profile, code, flags, is_simulated=True, gaps=gaps)

    @cached_property
    def _chosen(self) -> Found:
        return discovery.choose(self._device)

    @cached_property
    def _present(self) -> list[Found]:
        return discovery.present()


def stated_limits(subject: Subject, options: Options) -> Profile:
    """Returns a profile with the limits that hold for a port on whichever device it runs."""
    profile = options.profile or _stamped_profile(subject) or _within_stamp(Profile("the target"), subject)
    return replace(profile, local_memory=options.local_memory or profile.local_memory)


def present_as(profile: Profile, present: list[Found]) -> Found | None:
    """Returns the present device that best matches a profile, or None if none is that device."""
    return min(
        (each for each in present if _is_same_device(profile, each.profile)),
        key=lambda each: (_is_another_model(profile, each.profile), each.profile.driver != profile.driver),
        default=None,
    )


def _is_same_device(wanted: Profile, present: Profile) -> bool:
    """Returns whether a present device is the one that a profile describes.

    Its name may go on with a revision, as in `Mali-G52 r1p0`. PoCL's devices are named after the processor.
    """
    if wanted.platform not in (None, present.platform):
        return False
    if wanted.name == "pocl" and wanted.platform == POCL:
        return True
    return f"{choice.label(present)}-".startswith(f"{choice.label(wanted)}-")


def _is_another_model(wanted: Profile, present: Profile) -> bool:
    """Returns whether a device is only a related model, as an RTX 3060 Ti is to an RTX 3060.

    A built-in profile stands for a whole family.
    """
    rest = choice.label(present).removeprefix(choice.label(wanted))
    return wanted.name not in lookup.built_in_names() and not re.fullmatch(r"(-r\d+p\d+)?", rest)


def _stamped_profile(subject: Subject) -> Profile | None:
    name = subject.stamp.target_name if subject.stamp else ""
    return find_profile(name) if name in lookup.built_in_names() else None


def _within_stamp(profile: Profile, subject: Subject) -> Profile:
    """Returns a profile with the limits that the port's stamp records, for when its own is not at hand."""
    features = subject.stamp and subject.stamp.features
    if not features:
        return profile
    return replace(
        profile,
        name=features.device,
        sub_group_widths=(features.widest,) if features.widest else None,
        max_work_group_size=features.max_items,
        max_work_item_sizes=features.max_extents or None,
        local_memory=features.local_memory,
    )
