"""Which device a command runs on, and what its programs are ported for."""

from __future__ import annotations

from dataclasses import dataclass, replace

from clport.device import discovery
from clport.device.discovery import Found
from clport.options import OptionError
from clport.targets import TARGETS, choice, lookup
from clport.targets.faults import with_known_faults
from clport.targets.profile import Profile


@dataclass(frozen=True)
class Setting:
    device: Found
    target: Profile
    lowering: str
    is_simulated: bool = False
    """Whether the device only stands in for the target."""
    gaps: tuple[str, ...] = ()

    @property
    def is_on_intels_cpu(self) -> bool:
        return self.device.kind == "CPU" and self.device.profile.platform == "Intel(R) OpenCL"


def choose(target: str | None, device_name: str | None, *, is_as_written: bool) -> Setting:
    """`is_as_written` says that sources are Intel's, with no size from the user. Raises `DeviceError`."""
    setting = _choose(target, device_name)
    if setting.is_on_intels_cpu:  # the system's copy of it has no settings yet
        runtime = setting.device.runtime.with_settings(CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION="-1")
        setting = replace(setting, device=replace(setting.device, runtime=runtime))
    if setting.lowering == "auto" and not (is_as_written and setting.device.kind == "GPU"):
        return replace(setting, lowering="khr")  # `auto` would leave sizes, macros and launches to the driver
    return setting


def _choose(target: str | None, device_name: str | None) -> Setting:
    if target and target.partition(":")[0] == "device":
        return _choose(None, target.partition(":")[2] or device_name)
    if target and target not in TARGETS:
        profile = lookup.find_profile(target, None if lookup.is_name(target) else device_name)
        assert profile
        return _for_profile(profile, device_name if lookup.is_name(target) else None)
    device = discovery.pick(discovery.survey(), device_name) if device_name else discovery.best()
    profile = with_known_faults(device.profile)
    lowering = choice.lowering(profile) if target in (None, "auto") else str(target)
    if not choice.can_run(profile, lowering):
        raise OptionError(f"{profile.name} cannot run ports for `{lowering}`; leave out --target")
    return Setting(device, profile, lowering)


def _for_profile(profile: Profile, device_name: str | None) -> Setting:
    from clport.verify import benches, simulation

    lowering, survey = choice.lowering(profile), discovery.survey()
    candidates = [discovery.pick(survey, device_name)] if device_name else list(survey.devices)
    if present := benches.present_as(profile, candidates):
        return Setting(present, profile, lowering)
    if device_name:
        if not choice.can_run(candidates[0].profile, lowering):
            return Setting(candidates[0], profile, "local", True, gaps=("its sub-groups",))
        return Setting(candidates[0], profile, lowering, True)
    stand_in = simulation.stand_in(profile, lowering, uses_half=False)
    lowering = "local" if stand_in.options else lowering  # they would force a port to that
    return Setting(discovery.best(stand_in.runtime), profile, lowering, True, stand_in.gaps)
