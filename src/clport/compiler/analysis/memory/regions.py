"""The bytes that one lane touches in an access."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from math import gcd, inf
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.compiler.analysis.memory.guards import Guard
from clport.compiler.analysis.numbering.algebra import Algebra, object_of
from clport.compiler.analysis.numbering.polynomials import ALL_AXES, ZERO, Monomial, Symbol, Value

_FREE_AXIS = ALL_AXES + 1


class Region:
    def __init__(
        self, address: Value, extent: Value, find_guard: Callable[[], Guard], is_load: bool = False
    ) -> None:
        self.address = address
        self.extent = extent
        self.is_load = is_load
        self.base = object_of(address)
        self._find_guard = find_guard

    @cached_property
    def guard(self) -> Guard:
        """What holds for the lanes that make the access. Most proofs do without it."""
        return self._find_guard()

    @cached_property
    def limited(self) -> set[Monomial]:
        """The terms of its guard's facts."""
        return {monomial for fact in self.guard.facts for monomial in fact.value.terms}

    @property
    def has_guard(self) -> bool:
        """Whether some proof has asked for it."""
        return "guard" in vars(self)

    @property
    def identity(self) -> Hashable:
        """All that proofs have seen of it, which grows when one asks for the guard."""
        return self.address, self.extent, self.is_load, self.guard if self.has_guard else None

    def substituted(self, replacements: Mapping[Symbol, Value]) -> Region:
        address = self.address.substituted(replacements)
        return Region(address, self.extent, lambda: self.guard.substituted(replacements), self.is_load)


def any_number(algebra: Algebra, low: float = -inf, high: float = inf) -> Value:
    """Returns a symbol for every number in a range, chosen anew for each lane and each access."""
    return (
        algebra.input(Symbol("any", (), _FREE_AXIS, low=low, high=high, subject=(low, high)))
        if high
        else ZERO
    )


class Hull(NamedTuple):
    """Covers regions whose addresses have the same terms, by a strided interval for each coefficient."""

    coefficients: dict[Monomial, tuple[int, int, int]]
    """The least, the greatest and the stride."""
    extent: Value

    @staticmethod
    def of(region: Region) -> Hull:
        terms = {(): 0, **region.address.terms}
        return Hull({monomial: (c, c, 0) for monomial, c in terms.items()}, region.extent)

    def joined(self, other: Hull) -> Hull:
        coefficients = {}
        for monomial, (low, high, stride) in self.coefficients.items():
            other_low, other_high, other_stride = other.coefficients[monomial]
            stride = gcd(stride, other_stride, low - other_low)
            coefficients[monomial] = min(low, other_low), max(high, other_high), stride
        return Hull(coefficients, self.extent)

    def region(self, find_guard: Callable[[], Guard]) -> Region:
        address = Value({monomial: low for monomial, (low, _, _) in self.coefficients.items() if low})
        for monomial, (low, high, stride) in self.coefficients.items():
            if stride:
                spread = Symbol("any", axes=_FREE_AXIS, low=0, high=(high - low) // stride)
                address += Value({(*monomial, spread): stride})
        return Region(address, self.extent, find_guard)
