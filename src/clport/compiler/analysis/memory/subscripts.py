"""Splits two addresses into subscripts, one for each stride that keeps rows apart. This is delinearization.

`a[i * n + x]` and `a[j * n + y]` overlap only if `i == j` and `x == y`, so long as `x - y` is less than `n`
in magnitude. The caller decides that for each split.
"""

from __future__ import annotations

from collections.abc import Callable
from math import gcd
from typing import NamedTuple

from clport.compiler.analysis.memory.regions import Region
from clport.compiler.analysis.numbering.polynomials import Monomial, Symbol

Terms = dict[Monomial, int]
Pair = tuple[Terms, Terms]
"""A subscript of the earlier access, and that of the later."""


class Subscripts(NamedTuple):
    outer: list[Pair]
    """The pairs that are equal if the accesses overlap."""
    innermost: Pair
    extents: tuple[int, int]
    """In the units of the innermost pair: bytes, or elements of a host's type."""


class Split(NamedTuple):
    """Two addresses, each as `row * stride + column`."""

    stride: Symbol
    rows: Pair
    columns: Pair
    extents: tuple[int, int] | None
    """In the units of the columns, if those can be compared."""

    @property
    def scale(self) -> int:
        """The rows start at multiples of this many strides."""
        return gcd(*self.rows[0].values(), *self.rows[1].values())


def subscripts_of(
    first: Region, second: Region, is_shared: Callable[[Monomial], bool], is_valid: Callable[[Split], bool]
) -> Subscripts | None:
    """Returns None if the two are in units that cannot be compared."""
    if len(first.extent.terms) != 1 or first.extent.terms.keys() != second.extent.terms.keys():
        return None
    [unit] = first.extent.terms
    a, b = first.address.terms, second.address.terms
    common = {monomial for monomial, c in a.items() if b.get(monomial) == c and is_shared(monomial)}
    a, b = ({m: c for m, c in each.items() if m not in common} for each in (a, b))
    splitter = _Splitter(is_shared, is_valid)
    extents = first.extent.terms[unit], second.extent.terms[unit]
    columns = splitter.innermost((a, b), unit, extents)
    return Subscripts(splitter.outer, columns, extents) if columns else None


class _Splitter:
    def __init__(self, is_shared: Callable[[Monomial], bool], is_valid: Callable[[Split], bool]) -> None:
        self.outer: list[Pair] = []
        self._is_shared = is_shared
        self._is_valid = is_valid

    def innermost(self, pair: Pair, unit: Monomial, extents: tuple[int, int]) -> Pair | None:
        """Returns what is left of a pair once its rows have gone to `outer`."""
        for size in unit:
            quotients, remainders = _divided(pair, size)
            if not any(remainders):
                return self.innermost(quotients, _without(unit, size), extents)
        factors = {each: None for terms in pair for monomial in terms for each in monomial}
        for stride in (each for each in factors if self._is_shared((each,)) and each not in unit):
            split = Split(stride, *_divided(pair, stride), None if unit else extents)
            if self._is_valid(split):
                self.outer.append(self.innermost(split.rows, (), (1, 1)) or split.rows)
                return self.innermost(split.columns, unit, extents)
        return None if unit else pair


def _divided(pair: Pair, factor: Symbol) -> tuple[Pair, Pair]:
    """Returns the quotients, and the terms that do not have the factor."""
    quotients: Pair = {}, {}
    remainders: Pair = {}, {}
    for side, terms in enumerate(pair):
        for monomial, coefficient in terms.items():
            if factor in monomial:
                quotients[side][_without(monomial, factor)] = coefficient
            else:
                remainders[side][monomial] = coefficient
    return quotients, remainders


def _without(monomial: Monomial, factor: Symbol) -> Monomial:
    place = monomial.index(factor)
    return monomial[:place] + monomial[place + 1 :]
