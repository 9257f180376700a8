"""Target features are the part of a profile that affects a port. The stamp holds them, to repeat the port."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from clport.catalog import arithmetic

NO_SHUFFLE, NO_FOLDS, SLOW_LOCAL, NO_STATIC = "NO_SHUFFLE", "NO_FOLDS", "SLOW_LOCAL", "NO_STATIC"
WIDEST, ADRENO, DP4A = "WIDEST", "ADRENO", "DP4A"
INTEL_SIZES = (8, 16, 32)
"""The sub-group sizes that most of Intel's GPUs have."""
_DISTRUSTS = "|".join(sorted(set(arithmetic.SWITCHES.values())))
_SWITCH = re.compile(
    rf"{_DISTRUSTS}|{NO_SHUFFLE}|{NO_FOLDS}|{SLOW_LOCAL}|{NO_STATIC}|{ADRENO}|{DP4A}|{WIDEST} [1-9]\d{{0,9}}"
)


class TargetFeatures(NamedTuple):
    device: str
    """The profile's name, in lower case and with hyphens."""
    standard: int | None = None
    """The major version for `-cl-std`, where the lowering needs one."""
    switches: tuple[str, ...] = ()
    """Macros that configure the shims: a name less its `CLPORT_`, and perhaps a value."""
    max_items: int | None = None
    max_extents: tuple[int, ...] = ()
    """Of a work-group, if any is below `max_items`."""
    local_memory: int | None = None
    has_half: bool = False
    sizes: tuple[int, ...] = INTEL_SIZES
    """The sub-group sizes that the device can give an original, if it is Intel's."""

    @property
    def build_options(self) -> tuple[str, ...]:
        return (f"-cl-std=CL{self.standard}.0",) if self.standard else ()

    @property
    def widest(self) -> int | None:
        return next((int(each.split()[1]) for each in self.switches if each.startswith(WIDEST)), None)

    @property
    def facts(self) -> dict[str, str]:
        facts = {
            "device": self.device,
            "std": self.standard,
            "with": " ".join(self.switches),
            "max-items": self.max_items,
            "max-extents": "x".join(map(str, self.max_extents)),
            "max-memory": self.local_memory,
            "half": "native" * self.has_half,
            "sizes": "" if self.sizes == INTEL_SIZES else " ".join(map(str, self.sizes)),
        }
        return {name: str(value) for name, value in facts.items() if value}


def from_facts(facts: Mapping[str, str]) -> TargetFeatures | None:
    """None for a port that was made without a profile."""

    def numbers(fact: str) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"[1-9]\d{0,18}", facts.get(fact, ""))))

    if not facts.get("device"):
        return None
    standard, items, memory = (next(iter(numbers(each)), None) for each in ("std", "max-items", "max-memory"))
    switches = tuple(_SWITCH.findall(facts.get("with", "")))
    extents, sizes = numbers("max-extents"), numbers("sizes") or INTEL_SIZES
    return TargetFeatures(facts["device"], standard, switches, items, extents, memory, "half" in facts, sizes)
