"""What a proof about lanes may take a launch to satisfy, because the port checks it as the kernel starts."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from clport.compiler.analysis.numbering.lanes import DIMENSIONS
from clport.compiler.sema.geometry import UNKNOWN_SHAPE, Geometry

_EVERY_AXIS = frozenset(DIMENSIONS)
_OR_ALONG_X = 3


class LaunchCondition(NamedTuple):
    alignment: int = 1
    """Each work-group's first global id along x is a multiple of it."""
    axes: frozenset[int] = _EVERY_AXIS
    """The dimensions along which the lanes of a sub-group may have different ids."""
    or_along_x: bool = False
    """Whether sub-groups may lie along x instead, which the proof has covered too."""

    @classmethod
    def of(cls, numbers: Sequence[int]) -> LaunchCondition:
        alignment, *axes = numbers
        return cls(alignment, _EVERY_AXIS.intersection(axes), _OR_ALONG_X in axes)

    @property
    def numbers(self) -> list[int]:
        """The alignment and then the axes, as binaries hold them."""
        return [self.alignment, *sorted(self.axes), *[_OR_ALONG_X] * self.or_along_x]

    @property
    def mask(self) -> int:
        return sum(1 << each for each in self.numbers[1:])

    def applied_to(self, geometry: Geometry) -> Geometry:
        """Returns the geometry with the extents that the condition fixes."""
        extents = enumerate(geometry.shape)
        x, y, z = (1 if axis < max(self.axes) and axis not in self.axes else each for axis, each in extents)
        return geometry._replace(shape=(x, y, z))

    def holds(self, group: Sequence[int], starts: Iterable[int], lanes: int) -> bool:
        """Whether work-groups of a shape pass `CLPORT_NEEDS_LAUNCH`, given their first global ids along x."""
        if any(each % self.alignment for each in starts):
            return False
        if self.or_along_x and ALONG_X.holds(group, (), lanes):
            return True
        for axis, extent in enumerate(group):
            if self.axes == {axis} and extent % lanes == 0:
                return True
            if axis not in self.axes and extent > 1:
                return False
        return True

    def __str__(self) -> str:
        names = " and ".join("xyz"[each] for each in sorted(self.axes)) + ", or along x" * self.or_along_x
        parts = [f"sub-groups lie along {names}"] if self.axes != _EVERY_AXIS else []
        if self.alignment > 1:
            parts.append(f"each work-group's first global id is a multiple of {self.alignment}")
        return ", and ".join(parts)


ANY_LAUNCH = LaunchCondition()
ALONG_X = LaunchCondition(axes=frozenset({0}))


def launch_conditions(geometry: Geometry, tested: Collection[int]) -> Iterator[list[LaunchCondition]]:
    """Yields chains of ever stronger conditions. `tested` has the dimensions whose ids the branches test."""
    row, size = geometry.shape[0] or 0, geometry.narrowest or 1
    alignments = [1 << bits for bits in range(size.bit_length()) if row % (1 << bits) == 0]
    if len(alignments) > 1:
        yield [LaunchCondition(each) for each in alignments[1:]]
    if geometry.shape == UNKNOWN_SHAPE and 0 < len(tested) < len(DIMENSIONS):
        yield [LaunchCondition(each, frozenset(tested)) for each in (alignments if 0 in tested else [1])]
