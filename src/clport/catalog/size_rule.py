"""The rule that gives a sub-group size to a kernel that states none. `shims/common/rows.cl.j2` has it too."""

from collections.abc import Sequence
from enum import IntEnum
from math import isqrt, prod
from typing import NamedTuple


class Layout(IntEnum):
    """What a kernel takes its work-group for. Ports and binaries hold the numbers."""

    ROWS = 0
    """Rows of whole sub-groups."""
    ONE_ROW = 1
    """The same, but a single short row is one sub-group, and must not be split."""
    SQUARE = 2
    """As many sub-groups as each has lanes, where the work-group's size allows that."""
    COUNTED = 100
    """With a number added: that many sub-groups, where the work-group's size allows that."""
    STORED = 200
    """The same, but not if they would be the narrowest, since a kernel for any size leaves room for those."""


class SizeRule(NamedTuple):
    """The work-group's shape chooses among the powers of two from `least` to `most`."""

    least: int
    most: int
    layout: int = Layout.ROWS

    @classmethod
    def of(cls, size: int) -> "SizeRule":
        return cls(size, size)

    @property
    def constant(self) -> int | None:
        """The size, if it is the same for every work-group."""
        return self.most if self.least == self.most else None

    @property
    def sizes(self) -> list[int]:
        return [1 << power for power in range(self.least.bit_length() - 1, self.most.bit_length())]

    def size_for(self, shape: Sequence[int]) -> int:
        """Returns the widest size that divides a row, which is the first extent above one.

        If none does, the whole work-group counts as the row. If none divides that either, it is the
        narrowest that holds the work-group, or else the widest.
        """
        row, items = next((extent for extent in shape if extent > 1), 1), prod(shape)
        if self.layout == Layout.SQUARE and isqrt(items) in self.sizes and isqrt(items) ** 2 == items:
            return isqrt(items)
        count = self.layout % Layout.COUNTED if self.layout > Layout.COUNTED else 0
        if count and items % count == 0 and items // count in self.sizes[self.layout > Layout.STORED :]:
            return items // count
        span = items if row % self.least else row
        is_one_row = self.layout == Layout.ONE_ROW and row == items < self.most
        if span % self.least == 0 and not is_one_row:
            return min(span & -span, self.most)
        return next((size for size in self.sizes if size >= span), self.most)

    def within(self, shape: Sequence[int | None]) -> "SizeRule":
        """Returns the rule for work-groups whose extents are known, but for those that are None."""
        known = [extent for extent in shape if extent]
        if len(known) == len(shape):
            return SizeRule.of(self.size_for(known))
        row = next(extent for extent in shape if extent != 1)
        if not row or row % self.least or self.layout >= Layout.SQUARE:
            return self
        alone, stacked = self.size_for([row]), self.size_for([row, 2])
        return SizeRule.of(alone) if alone == stacked else self

    def __str__(self) -> str:
        *others, last = map(str, self.sizes)
        return f"{', '.join(others)} or {last}" if others else last


WARPS = SizeRule.of(32)
BY_ROW = SizeRule(8, 32)
"""The sizes that Intel's compilers choose among."""
ADRENO = SizeRule.of(64)
"""No Adreno's sub-group is narrower."""
WAVEFRONT = SizeRule.of(64)
"""AMD's newer GPUs also have 32, which the user must ask for."""
