"""Splits two addresses into subscripts, one for each stride that the launch decides. This is delinearization.

With `n` as a stride, `a[i * n + x]` and `a[j * n + y]` overlap only if `i == j` and `x == y`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clport.compiler.analysis.polynomials import ALL_AXES, Monomial, Symbol, Value, axes_of
from clport.compiler.analysis.regions import Region

Terms = dict[Monomial, int]
_Row = tuple[Monomial, bool]
"""A product of strides, and whether it counts the units of the accesses' extents."""
_INNERMOST: _Row = ((), True)


class Subscripts(NamedTuple):
    outer: list[tuple[Terms, Terms]]
    """The pairs that are equal if the accesses overlap."""
    innermost: tuple[Terms, Terms]
    extents: tuple[int, int]
    """In the units of the innermost pair: bytes, or elements of a host's type."""


def subscripts_of(
    first: Region, second: Region, is_shared: Callable[[Monomial], bool], is_stride: Callable[[Symbol], bool]
) -> Subscripts | None:
    """Returns None if the two are in units that cannot be compared."""
    if len(first.extent.terms) != 1 or first.extent.terms.keys() != second.extent.terms.keys():
        return None
    [unit] = first.extent.terms
    a, b = first.address.terms, second.address.terms
    common = {monomial for monomial, c in a.items() if b.get(monomial) == c and is_shared(monomial)}
    sides = [Value({m: c for m, c in each.items() if m not in common}) for each in (a, b)]
    rows = [_rows(each, unit, is_stride) for each in sides]
    if any(key != _INNERMOST for each in rows for key in each) and not _are_alike(*rows):
        rows = [_rows(each, unit, lambda _: False) for each in sides]
    keys = dict.fromkeys((*rows[0], *rows[1]))
    if ((), False) in keys:
        return None
    outer = [(rows[0].get(key, {}), rows[1].get(key, {})) for key in keys if key != _INNERMOST]
    innermost = rows[0].get(_INNERMOST, {}), rows[1].get(_INNERMOST, {})
    return Subscripts(outer, innermost, (first.extent.terms[unit], second.extent.terms[unit]))


def _rows(address: Value, unit: Monomial, is_stride: Callable[[Symbol], bool]) -> dict[_Row, Terms]:
    rows: dict[_Row, Terms] = {}
    for monomial, coefficient in address.terms.items():
        is_in_units = not unit or all(each in monomial for each in unit)
        if unit and is_in_units:
            monomial = tuple(each for each in monomial if each not in unit)
        strides = tuple([each for each in monomial if each.source and is_stride(each)])
        index = tuple([each for each in monomial if each not in strides]) if strides else monomial
        rows.setdefault((strides, is_in_units), {})[index] = coefficient
    return rows


def _are_alike(first: dict[_Row, Terms], second: dict[_Row, Terms]) -> bool:
    """Whether both view the object in the same rows. If not, they may overlap whatever the strides are."""
    a, b = first.get(_INNERMOST, {}), second.get(_INNERMOST, {})
    if _by_lane(a) or _by_lane(b):
        return _by_lane(a) == _by_lane(b)
    if any(_by_lane(first.get(key, {})) != _by_lane(second.get(key, {})) for key in (*first, *second)):
        return False
    return _stays_in_row(first, second) and _stays_in_row(second, first)


def _stays_in_row(rows: dict[_Row, Terms], other: dict[_Row, Terms]) -> bool:
    """Whether an innermost subscript neither counts back from a row's start nor runs through all the rows."""
    own, theirs = rows.get(_INNERMOST, {}), other.get(_INNERMOST, {})
    apart = {monomial: c for monomial, c in own.items() if theirs.get(monomial) != c}
    is_flat = any(each.loops for monomial in apart for each in monomial) and not rows.keys() >= other.keys()
    return not is_flat and min(apart.values(), default=0) >= 0


def _by_lane(terms: Terms) -> Terms:
    return {monomial: c for monomial, c in terms.items() if axes_of(monomial) & ALL_AXES}
