"""The grid of work-groups that a tuned kernel is launched over, and how it gives the original's ids."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

Three = tuple[int, ...]
QUERIES = frozenset(
    {"get_group_id", "get_global_id", "get_global_offset"}
    | {"get_num_groups", "get_global_size", "get_local_size", "get_enqueued_local_size"}
)
"""The work-item functions that a grid answers. Each takes an axis. Local ids stay as they are."""


class Digit(NamedTuple):
    """A digit of a group id, in a mixed radix. A step in it adds `stride` to the id along `source`."""

    source: int
    stride: int
    radix: int


@dataclass(frozen=True)
class Grid:
    groups: Three
    """The original's count of work-groups along each axis."""
    local: Three
    axes: tuple[tuple[Digit, ...], ...]
    """The digits that make up each axis of the new launch, with the least first."""
    merged: Digit | None = None
    """The digit along which one work-group does the work of several."""
    copies: int = 1
    """How many those are. It divides the digit's radix."""

    @property
    def counts(self) -> Three:
        """The work-groups to launch along each axis."""
        return tuple(prod(map(self._count, digits)) for digits in self.axes)

    def _count(self, digit: Digit) -> int:
        return digit.radix // (self.copies if digit == self.merged else 1)

    def answer(self, query: str, source: int, copy: int) -> str:
        """Returns an expression for what a query gave the original's work-group that `copy` stands for."""
        groups, local = self.groups[source], self.local[source]
        match query:
            case "get_group_id":
                value = self._group_id(source, copy)
            case "get_global_id" if local == 1:
                value = self._group_id(source, copy)
            case "get_global_id":
                value = f"({self._group_id(source, copy)}) * {local} + get_local_id({source})"
            case "get_num_groups":
                value = str(groups)
            case "get_global_size":
                value = str(groups * local)
            case _:
                value = "0" if query == "get_global_offset" else str(local)
        return f"((size_t)({value}))"

    def _group_id(self, source: int, copy: int) -> str:
        terms = []
        for axis, digits in enumerate(self.axes):
            below = 1
            for digit in digits:
                value = f"get_group_id({axis})" if below == 1 else f"(uint)get_group_id({axis}) / {below}"
                value += f" % {self._count(digit)}" * (digit != digits[-1])
                if digit == self.merged:
                    value = f"({value} * {self.copies} + {copy})"
                if digit.source == source:
                    terms.append(value + f" * {digit.stride}" * (digit.stride > 1))
                below *= self._count(digit)
        return " + ".join(terms) or "0"
