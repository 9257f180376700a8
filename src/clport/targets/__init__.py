"""What each target can do."""

from typing import NamedTuple

WARP = 32
LOCAL_MEMORY_TIERS = (4 << 10, 32 << 10, 48 << 10, 64 << 10)
"""What real devices have. With no limit given, a port stays in the tier that its original fits."""


class Target(NamedTuple):
    name: str
    lowerings: tuple[str, ...]
    """Those that the output chooses among when it is built."""
    build_options: tuple[str, ...] = ()

    @property
    def hardware(self) -> tuple[str, ...]:
        return tuple(each for each in self.lowerings if each in ("nvidia", "khr"))

    @property
    def promises_hardware(self) -> bool:
        """Whether a kernel that cannot be proved safe for `local` may still be ported."""
        return self.name in self.hardware


TARGETS = {
    target.name: target
    for target in (
        Target("auto", ("native", "nvidia", "khr", "local")),
        Target("local", ("local",)),
        Target("khr", ("khr", "local"), ("-cl-std=CL2.0",)),  # some drivers hide sub-groups from 1.2
        Target("nvidia", ("nvidia", "local")),
    )
}
