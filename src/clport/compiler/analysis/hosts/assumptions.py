"""What the proofs about one function take for granted of the host's macros. The port checks each."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import inf
from typing import cast

from clport.compiler.sema.body import Body


@dataclass
class Assumptions:
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The least and the greatest value of each macro that must be an integer constant."""
    constants: set[str] = field(default_factory=set)
    """The macros that must be constants, of any type."""
    widths: dict[str, int] = field(default_factory=dict)
    """The fewest bits of each type that must be an integer, by its spelling."""

    def integer(self, name: str, low: float = -inf, high: float = inf) -> None:
        """Assumes that an object-like macro is an integer constant from `low` to `high`."""
        known_low, known_high = self.ranges.get(name, (-inf, inf))
        self.ranges[name] = max(low, known_low), min(high, known_high)

    def integer_type(self, spelling: str, bits: int = 8) -> None:
        """Assumes that a type, such as `INDEX_TYPE`, is a scalar integer of at least so many bits."""
        self.widths[spelling] = max(bits, self.widths.get(spelling, 0))


def assumptions_of(body: Body) -> Assumptions:
    return cast(Assumptions, body.analyses.setdefault(Assumptions, Assumptions()))
