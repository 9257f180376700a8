"""The strides that a launch's arguments decide, which are taken to be long enough wherever some value is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import inf

from clport.base.caching import cached_property
from clport.compiler.analysis.memory.guards import Guard
from clport.compiler.analysis.memory.regions import Region
from clport.compiler.analysis.memory.subscripts import Split, Terms
from clport.compiler.analysis.numbering.polynomials import (
    ALL_AXES,
    ZERO,
    Monomial,
    Source,
    Symbol,
    Value,
    axes_of,
)

_ARGUMENTS = (Source.LOADED, Source.ARGUMENT)
_GROWING = frozenset({"sum", "/", "floor/", ">>"})
"""The operations that grow without limit as their first operand does."""
_NARROWEST_TYPE = 255
"""A range this wide may come from a type, and then the value may still follow a stride."""
_IDS = frozenset(
    {"lane", "get_local_id", "get_sub_group_id", "sub-group in row", "get_group_id", "get_global_id"}
)


class Strides:
    """Tells which arguments separate the rows of an object. A host's macro never does, without a proof.

    A stride multiplies an index in a store's address. With `has_offsets`, it may set two stores apart, as
    `n` does in `a[i] = x; a[i + n] = y;`. A value that only loads add to an address is no stride: it may well
    be the distance to a neighbour.
    """

    def __init__(self, stores: Callable[[], Iterable[Region]], has_offsets: bool) -> None:
        self._stores = stores
        self._has_offsets = has_offsets

    def can_separate(self, split: Split, regions: tuple[Region, Region]) -> bool:
        """Whether the stride is an argument, and any large enough value of it keeps the rows apart."""
        stride = split.stride
        if not (_can_grow(stride) and stride in self._by_object[regions[0].base] and _are_alike(split)):
            return False
        sides = zip(split.columns, regions, strict=True)
        return all(_Growth(stride, region.guard).outgrows(column) for column, region in sides)

    @cached_property
    def _by_object(self) -> defaultdict[Symbol | None, set[Symbol]]:
        strides: defaultdict[Symbol | None, set[Symbol]] = defaultdict(set)
        firsts: dict[Symbol | None, Value] = {}
        seen: set[tuple[Symbol | None, Symbol]] = set()
        for region in self._stores():
            indices = [region.address]
            for monomial in (each for index in indices for each in index.terms):
                if not all(each.source for each in monomial):
                    strides[region.base].update(monomial)
                    fresh = [each for each in monomial if each.axes and (region.base, each) not in seen]
                    seen.update((region.base, each) for each in fresh)
                    indices += (operand for each in fresh for operand in each.operands)
            if self._has_offsets:
                shift = region.address - firsts.setdefault(region.base, region.address)
                strides[region.base].update(each for each in shift.symbols if each.source is Source.ARGUMENT)
        return strides


class _Growth:
    """Tells what stays bounded under a guard while a stride grows and the rest of the launch does not."""

    def __init__(self, stride: Symbol, guard: Guard) -> None:
        self._inputs = _inputs_of(stride)
        self._facts = [each.value.terms for each in guard.facts]
        self._facts += [(ZERO - each.value).terms for each in guard.facts if each.is_equality]
        self._is_tested = any(not self._inputs.isdisjoint(_inputs_of(each)) for each in guard.tested)
        self._known: dict[Monomial, bool] = {}

    def outgrows(self, column: Terms) -> bool:
        is_capped = self._is_tested or any(self._is_cap(each, column) for each in self._facts)
        return not is_capped and all(map(self._is_bounded, column))

    def _is_cap(self, fact: Terms, column: Terms) -> bool:
        """Whether a fact holds the stride below a constant or the column, as `n < 4` and `n <= i` do."""
        limits = (m for m, c in fact.items() if c > 0 and m not in column)
        is_fixed = all(each.high < inf for monomial in limits for each in monomial)
        return is_fixed and any(c < 0 and self._is_tied(m) for m, c in fact.items())

    def _is_tied(self, monomial: Monomial) -> bool:
        return any(each.source and not self._inputs.isdisjoint(_inputs_of(each)) for each in monomial)

    def _is_bounded(self, monomial: Monomial) -> bool:
        if monomial not in self._known:
            self._known[monomial] = False  # facts may bound two values by each other
            self._known[monomial] = self._has_bounded_factors(monomial) or self._has_limit(monomial)
        return self._known[monomial]

    def _has_bounded_factors(self, monomial: Monomial) -> bool:
        if len(monomial) != 1:
            return all(self._is_bounded((each,)) for each in monomial)
        [symbol] = monomial
        if symbol.source or symbol.operator in _IDS:
            return not self._is_tied(monomial)
        if any(self._is_tied(each) for limit in self._limits(monomial) for each in limit):
            return False
        if symbol.high - symbol.low < _NARROWEST_TYPE:
            return True
        operands = symbol.operands[1:] if symbol.operator == "%" else symbol.operands
        is_arithmetic = bool(operands) and symbol.operator != "load"
        return is_arithmetic and all(self._is_bounded(term) for each in operands for term in each.terms)

    def _has_limit(self, monomial: Monomial) -> bool:
        is_from_below = all(each.source or each.low > -inf for each in monomial)
        return is_from_below and any(all(map(self._is_bounded, each)) for each in self._limits(monomial))

    def _limits(self, monomial: Monomial) -> list[list[Monomial]]:
        """Returns the terms that bound it from above, for each fact that does."""
        return [[m for m, c in fact.items() if c > 0] for fact in self._facts if fact.get(monomial, 0) < 0]


def _can_grow(symbol: Symbol) -> bool:
    if symbol.source not in _ARGUMENTS:
        return False
    if not symbol.operands or symbol.operator == "load":
        return True
    return symbol.operator in _GROWING and any(map(_can_grow, symbol.operands[0].symbols))


def _inputs_of(symbol: Symbol) -> set[Symbol]:
    """Returns the arguments, macros and loads that a value of the launch is computed from."""
    inputs, seen, pending = set(), {symbol}, [symbol]
    for each in pending:  # which grows
        if not each.operands or each.operator == "load":
            inputs.add(each)
        else:
            fresh = {factor for operand in each.operands for factor in operand.symbols} - seen
            seen |= fresh
            pending += fresh
    return inputs


def _are_alike(split: Split) -> bool:
    """Whether both view the object in the same rows, and neither counts back from the start of one."""
    first, second = split.columns
    for own, other in ((first, second), (second, first)):
        if any(c < 0 and other.get(monomial) != c for monomial, c in own.items()):
            return False
    a, b = split.columns if _by_lane(first) or _by_lane(second) else split.rows
    return _by_lane(a) == _by_lane(b)


def _by_lane(terms: Terms) -> Terms:
    return {monomial: c for monomial, c in terms.items() if axes_of(monomial) & ALL_AXES}
