"""A profile holds the known facts of one device. `None` is an unknown fact, and is never guessed."""

from __future__ import annotations

from dataclasses import dataclass, field

POCL = "Portable Computing Language"
"""The name of PoCL's platform."""
DIVERGENT_SUB_GROUPS = "sub-groups-under-divergence"
"""The fault of a driver whose sub-groups are right only where the whole work-group takes one path."""


@dataclass(frozen=True)
class Images:
    """Holds a device's image support and limits. Sizes and alignments are in pixels."""

    is_supported: bool | None = None
    max_2d: tuple[int, int] | None = None
    max_buffer: int | None = None
    pitch_alignment: int | None = None
    """The alignment of the rows of a 2D image that is made from a buffer."""
    base_alignment: int | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    vendor: str | None = None
    platform: str | None = None
    driver: str | None = None
    language: tuple[int, int] | None = None
    """The latest version of OpenCL C that it compiles."""
    is_embedded: bool | None = None
    extensions: frozenset[str] | None = None
    features: frozenset[str] | None = None
    """The optional features of OpenCL C 3.0 that it lists, such as `__opencl_c_subgroups`."""
    sub_group_widths: tuple[int, ...] | None = None
    """The native widths that its compiler chooses among. NVIDIA's is its warp."""
    compute_capability: tuple[int, int] | None = None
    """NVIDIA's number for the instructions that the GPU has."""
    max_work_group_size: int | None = None
    max_work_item_sizes: tuple[int, ...] | None = None
    local_memory: int | None = None
    """The size of local memory, in bytes."""
    has_dedicated_local_memory: bool | None = None
    images: Images = field(default_factory=Images)
    missing: frozenset[str] = frozenset()
    """The built-ins that it claims, and that do not build."""
    wrong: frozenset[str] = frozenset()
    """The built-ins that give wrong results, crash or hang."""
    faults: frozenset[str] = frozenset()
    """The driver's faults that belong to no single built-in."""

    def has(self, name: str) -> bool | None:
        """Returns whether the device lists an extension or a feature, or None if that is not known."""
        listed = self.features if name.startswith("__opencl_c_") else self.extensions
        return None if listed is None else name in listed

    def trusts(self, builtin: str) -> bool:
        return builtin not in self.missing and builtin not in self.wrong
