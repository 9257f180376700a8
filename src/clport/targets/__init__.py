"""Describes each target: its lowerings, its build options and the driver quirks that it may meet."""

from typing import NamedTuple

from clport.targets.quirks import OF_INTEL_CPU, OF_LOCAL_LOWERING, OF_MESA, OF_NVIDIA, OF_POCL, Quirk

WARP = 32
LOCAL_MEMORY_TIERS = (4 << 10, 32 << 10, 48 << 10, 64 << 10)
"""The sizes that real devices have. With no limit given, a port stays in the tier that its original fits."""


class Target(NamedTuple):
    name: str
    lowerings: tuple[str, ...]
    """The lowerings that the port chooses among when it is built, the preferred one first."""
    quirks: frozenset[Quirk]
    build_options: tuple[str, ...] = ()

    @property
    def hardware(self) -> tuple[str, ...]:
        """The lowerings that use the device's own sub-groups."""
        return tuple(each for each in self.lowerings if each in ("nvidia", "khr"))

    @property
    def has_sub_groups(self) -> bool:
        """Whether every device that the target names has sub-groups in hardware."""
        return self.name in self.hardware


TARGETS = {
    target.name: target
    for target in (
        Target("auto", ("native", "nvidia", "khr", "local"), OF_POCL | OF_INTEL_CPU | OF_MESA | OF_NVIDIA),
        Target("local", ("local",), OF_POCL | OF_INTEL_CPU | OF_MESA | OF_NVIDIA),
        # Some drivers hide their sub-groups from OpenCL C 1.2.
        Target("khr", ("khr", "local"), OF_LOCAL_LOWERING | OF_INTEL_CPU | OF_MESA, ("-cl-std=CL2.0",)),
        Target("nvidia", ("nvidia", "local"), OF_LOCAL_LOWERING | OF_NVIDIA),
    )
}
