"""Whether two different lanes of a sub-group may touch the same byte, in local or in global memory.

The question becomes a system of integer constraints, with a copy of each symbol that may differ between the
two accesses: the addresses overlap, each lane passes its guard, and the lanes are not the same. If that has
no solution, the accesses are apart. Two things are assumed: a kernel's pointer parameters are distinct
buffers, and the launch's arguments and extents do not make lanes collide.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import Enum
from itertools import product
from math import gcd, inf

from clport.compiler.analysis.memory.constraints import Form, System, combined
from clport.compiler.analysis.memory.guards import Guard
from clport.compiler.analysis.memory.premises import Premises
from clport.compiler.analysis.memory.regions import Region
from clport.compiler.analysis.memory.strides import Strides
from clport.compiler.analysis.memory.subscripts import Split, Subscripts, Terms, subscripts_of
from clport.compiler.analysis.memory.witnesses import has_witness
from clport.compiler.analysis.numbering.algebra import QUOTIENTS, Algebra
from clport.compiler.analysis.numbering.lanes import LANE_AXIS, Lanes
from clport.compiler.analysis.numbering.polynomials import (
    ALL_AXES,
    ONE,
    ZERO,
    Monomial,
    Symbol,
    Value,
    bounds_of,
)

_EARLIER, _LATER, _BOTH = range(3)
_REMAINDERS = frozenset(QUOTIENTS.values())
_MOST_SELECTORS = 3
"""How many branches a proof may consider arm by arm."""


class Verdict(Enum):
    NO = "no"
    YES = "yes"
    UNKNOWN = "unknown"


class Dependence:
    """Compares two accesses. `carrier` counts the rounds of a loop that has gone round between them."""

    def __init__(self, algebra: Algebra, lanes: Lanes, strides: Strides, premises: Premises) -> None:
        self.algebra = algebra
        self.lanes = lanes
        self.strides = strides
        self._premises = premises

    def may_alias(self, earlier: Region, later: Region, carrier: Symbol | None = None) -> Verdict:
        if self.are_apart(earlier, later, carrier):
            return Verdict.NO
        return Verdict.YES if has_witness(self.lanes, earlier, later, carrier) else Verdict.UNKNOWN

    def are_apart(self, earlier: Region, later: Region, carrier: Symbol | None = None) -> bool:
        """Whether the verdict is no."""
        if earlier.base and later.base and earlier.base is not later.base:
            return True
        arms = _arms(earlier, later, carrier)
        if not all(_Problem(self, *each, carrier).is_unsolvable() for each in arms):
            return False
        for region in (earlier, later):
            self._premises.add(region.address)
            if region.has_guard:
                self._premises.add_guard(region.guard)
        return True


def _arms(earlier: Region, later: Region, carrier: Symbol | None) -> Iterator[tuple[Region, Region]]:
    """Yields the pair for each outcome of the uniform branches that choose among strides in its addresses."""
    scope = carrier.subject if carrier else None
    products = (each for side in (earlier, later) for each in side.address.terms if len(each) > 1)
    flags = {each: None for monomial in products for each in monomial if each.high == 1 and each.low == 0}
    selectors = [each for each in flags if not each.axes and scope not in each.loops]
    if not 0 < len(selectors) <= _MOST_SELECTORS:
        yield earlier, later
        return
    for outcomes in product((ZERO, ONE), repeat=len(selectors)):
        chosen = dict(zip(selectors, outcomes, strict=True))
        yield earlier.substituted(chosen), later.substituted(chosen)


class _Problem:
    def __init__(
        self, dependence: Dependence, earlier: Region, later: Region, carrier: Symbol | None
    ) -> None:
        self._dependence = dependence
        self._algebra = dependence.algebra
        self._lanes = dependence.lanes
        self._strides = dependence.strides
        self._regions = earlier, later
        self._carrier = carrier
        self._scope: Hashable = carrier.subject if carrier else None
        self._system = System()
        self._numbers: dict[tuple[Monomial, int], int] = {((), _BOTH): 0}
        self._variables: list[tuple[Monomial, int]] = [((), _BOTH)]
        self._ranges: list[tuple[float, float]] = [(1, 1)]

    def is_shared(self, monomial: Monomial) -> bool:
        """Whether it has one value for both lanes, and in both accesses."""
        if len(monomial) == 1:  # as nearly all are
            return not (monomial[0].axes or self._scope in monomial[0].loops)
        return not any(symbol.axes or self._scope in symbol.loops for symbol in monomial)

    def is_unsolvable(self) -> bool:
        """The addresses alone settle most pairs, so guards and bounds are added only if they do not."""
        earlier, later = self._regions
        subscripts = subscripts_of(earlier, later, self.is_shared, self._keeps_rows_apart)
        self._require_overlap(subscripts)
        if self._system.is_contradictory or self._is_one_lane():
            return True
        ranges = list(self._ranges)
        self._require_guards()
        if ranges != self._ranges[: len(ranges)]:
            self._require_overlap(subscripts)  # again, with the ranges that the guards give
        if self._system.is_contradictory or self._is_one_lane():
            return True
        self._require_definitions()
        self._infer_equal_operands()
        self._require_limits()
        pairs = [*subscripts.outer, subscripts.innermost] if subscripts else []
        widths = [each for pair in pairs for each in self._row_widths(*pair)]
        ids = self._require_ids()
        self._require_bounds()
        return all(case.is_infeasible() for case in self._cases(ids, widths))

    def _keeps_rows_apart(self, split: Split) -> bool:
        if not any(split.columns) and split.stride.low > 0 and split.extents == (1, 1):
            return True
        if self._strides.can_separate(split, self._regions):
            return True
        is_linear = not any(monomial for row in split.rows for monomial in row)
        if is_linear or not split.extents or not self._may_fit_in_row(split):
            return False
        return _Problem(self._dependence, *self._regions, self._carrier).fits_in_row(split, split.extents)

    def _may_fit_in_row(self, split: Split) -> bool:
        """Whether anything bounds the stride and each column. Most proofs that would fail stop here."""
        limited = self._regions[0].limited | self._regions[1].limited
        stride = Value.of(split.stride)
        has_least = split.stride.low > 0 or (split.stride,) in limited
        for monomial in (*split.columns[0], *split.columns[1]):
            if len(monomial) == 1 and monomial[0].operator == "%" and monomial[0].operands[1] == stride:
                has_least = True
            elif monomial not in limited and bounds_of(monomial)[1] == inf and not _is_by_constant(monomial):
                return False
        return has_least

    def fits_in_row(self, split: Split, extents: tuple[int, int]) -> bool:
        """Whether the columns are proved to be too close together for different rows to overlap."""
        gap, row = self._difference(*split.columns), self._form({(split.stride,): split.scale}, _BOTH)
        self._require_guards()
        self._require_definitions()
        self._require_limits()
        self._require_bounds()
        for sign, extent in zip((1, -1), extents, strict=True):
            case = self._system.copy()
            self._require_within(case, combined(row, gap, -sign), -inf, extent - 1)
            if not case.is_infeasible():
                return False
        return True

    def _number(self, monomial: Monomial, side: int) -> int:
        key = monomial, _BOTH if self.is_shared(monomial) else side
        if key not in self._numbers:
            self._numbers[key] = len(self._variables)
            self._variables.append(key)
            self._ranges.append(bounds_of(monomial))
        return self._numbers[key]

    def _form(self, terms: Terms, side: int) -> Form:
        return {self._number(monomial, side): coefficient for monomial, coefficient in terms.items()}

    def _difference(self, earlier: Terms, later: Terms) -> Form:
        return combined(self._form(earlier, _EARLIER), self._form(later, _LATER))

    def _gap(self, symbol: Symbol) -> Form:
        """Returns a symbol's value in the earlier access less that in the later."""
        return self._difference({(symbol,): 1}, {(symbol,): 1})

    def _is_equal(self, value: Value) -> bool:
        return not self._system.reduced(self._difference(value.terms, value.terms))

    def _is_one_lane(self) -> bool:
        """Whether the equalities leave no distance between the lanes that a sub-group has room for."""
        gap = self._system.reduced(self._gap(self._lanes.lane))
        period, shift = gcd(*(c for variable, c in gap.items() if variable)), gap.get(0, 0)
        nearest = min(shift % period or period, -shift % period or period) if period else abs(shift)
        ids = self._lanes.ids
        return not 0 < nearest < self._lanes.count or bool(
            ids and all(map(self._is_equal, map(Value.of, ids)))
        )

    def _require_overlap(self, subscripts: Subscripts | None) -> None:
        if not subscripts:
            return
        for pair in subscripts.outer:
            self._require_digits(self._difference(*pair), 0, 0)
        first, second = subscripts.extents
        self._require_digits(self._difference(*subscripts.innermost), 1 - first, second - 1)

    def _require_digits(self, form: Form, least: int, most: int) -> None:
        """Requires that `form` lies in a range. Its large terms are settled first, like leading digits."""
        terms = sorted(((v, c) for v, c in form.items() if v), key=lambda term: abs(term[1]))
        least, most = least - form.get(0, 0), most - form.get(0, 0)
        reaches = [(0.0, 0.0)]  # of the terms before each
        for variable, coefficient in terms:
            low, high = sorted(coefficient * each for each in self._ranges[variable])
            reaches.append((reaches[-1][0] + low, reaches[-1][1] + high))
        digit: Form = {}
        for (variable, coefficient), (low, high) in zip(reversed(terms), reversed(reaches[:-1]), strict=True):
            digit[variable] = coefficient
            unit = gcd(*digit.values())
            if high - low < inf and (first := -((int(high) - least) // unit)) >= (
                last := (most - int(low)) // unit
            ):
                self._system.is_contradictory |= first > last
                self._system.require_zero(combined(digit, {0: first * unit}))
                digit, least, most = {}, least - first * unit, most - first * unit
        self._require_within(self._system, digit, least, most)

    def _require_within(self, system: System, form: Form, least: float, most: float) -> None:
        if least > -inf:
            system.require_natural(combined(form, {0: int(least)}))
        if most < inf:
            system.require_natural(combined({}, combined(form, {0: int(most)})))

    def _require_guards(self) -> None:
        for side, region in enumerate(self._regions):
            for value, is_equality, _ in region.guard.facts:
                require = self._system.require_zero if is_equality else self._system.require_natural
                require(form := self._form(value.terms, side))
                self._narrow(form)
        if self._carrier:
            self._require_within(self._system, self._gap(self._carrier), -inf, -1)

    def _narrow(self, fact: Form) -> None:
        """Tightens the range of a variable, if a form that is not negative has no other."""
        if len(variables := list(filter(None, fact))) == 1:
            [variable], constant = variables, fact.get(0, 0)
            (low, high), limit = self._ranges[variable], constant // abs(fact[variable])
            self._ranges[variable] = (
                (max(low, -limit), high) if fact[variable] > 0 else (low, min(high, limit))
            )

    def _require_definitions(self) -> None:
        """Relates each quotient and remainder by a constant to its dividend."""
        for monomial, side in self._variables:  # which grows
            symbol = monomial[0] if len(monomial) == 1 else None
            if symbol and (symbol.operator in QUOTIENTS or symbol.operator in _REMAINDERS):
                dividend, divisor = symbol.operands
                parts = Value.of(symbol), self._algebra.partner(symbol)
                quotient, remainder = parts if symbol.operator in QUOTIENTS else parts[::-1]
                if divisor.constant:
                    self._system.require_zero(
                        self._form((dividend - quotient * divisor - remainder).terms, side)
                    )

    def _require_limits(self) -> None:
        """Keeps each id below its size, and each remainder below its divisor."""
        for symbol, side in [(m[0], side) for m, side in self._variables if len(m) == 1]:
            if symbol in self._lanes.counted:
                room = Value.of(symbol) - self._lanes.counted[symbol] - ONE
                for each in (_EARLIER, _LATER):
                    self._system.require_natural(self._form(room.terms, each))
            elif symbol.operator == "%" and self._may_take_as_positive(divisor := symbol.operands[1]):
                self._system.require_natural(self._form((divisor - Value.of(symbol) - ONE).terms, side))

    def _may_take_as_positive(self, divisor: Value) -> bool:
        """Whether it is, or lanes that collide where it is negative also do at its magnitude."""
        if not divisor.symbol or divisor.symbol.low >= 0:
            return bool(divisor.symbol)
        term = (divisor.symbol,)
        earlier, later = self._regions
        limits = (each for region in self._regions for each in region.guard.facts if term in each.value.terms)
        is_capped = any(each.is_equality or each.value.terms[term] < 0 for each in limits)
        return not is_capped and earlier.address.terms.get(term) == later.address.terms.get(term)

    def _infer_equal_operands(self) -> None:
        """Where an injective operation has one result in both accesses, it has one operand."""
        settled: set[Symbol] = set()
        while True:
            symbols = [m[0] for m, side in self._variables if side == _EARLIER and len(m) == 1]
            fresh = [(each, self._preimage(each)) for each in symbols if each not in settled]
            if not any(operand for _, operand in fresh):
                return
            for symbol, operand in fresh:
                if operand:
                    settled.add(symbol)
                    index = Region(operand, ONE, Guard)
                    self._require_overlap(subscripts_of(index, index, self.is_shared, self._keeps_rows_apart))
            self._require_definitions()

    def _preimage(self, symbol: Symbol) -> Value | None:
        """Returns the operand of `symbol` that the equalities show to be the same in both accesses."""
        is_remainder = symbol.operator == "%"
        if not (is_remainder or symbol.operator == "^") or not self._is_equal(Value.of(symbol)):
            return None
        left, right = symbol.operands
        if self._is_equal(right):
            return left if not is_remainder or self._is_equal(self._algebra.partner(symbol)) else None
        return right if not is_remainder and self._is_equal(left) else None

    def _row_widths(self, earlier: Terms, later: Terms) -> Iterator[tuple[Form, int]]:
        """Yields the lanes' distance along an id with its most, since x is taken to fit a row of `t[y][x]`.

        Only another id picks a row: a loop's counter does not, nor a term that follows x, as `x % 32` does.
        """
        strides = {monomial: abs(c) for monomial, c in earlier.items() if any(e.axes for e in monomial)}
        for symbol in self._lanes.open_ids:
            own = abs(earlier.get((symbol,), 0))
            rows = (c for term, c in strides.items() if not any(each.axes & symbol.axes for each in term))
            larger = [each for each in rows if each > own]
            if own and larger and earlier[(symbol,)] == later.get((symbol,)):
                yield self._gap(symbol), (min(larger) - 1) // own

    def _require_ids(self) -> list[Symbol]:
        """Relates the local ids to the lane, and returns those in which the two lanes may differ."""
        lanes = self._lanes
        for side in (_EARLIER, _LATER) if lanes.ids and lanes.linear_id else ():
            offset = (lanes.linear_id or ZERO) - lanes.row_start - Value.of(lanes.lane)
            self._system.require_zero(self._form(offset.terms, side))
        axes = 0
        for region in self._regions:
            axes |= (region.address.axes | region.guard.axes) & ALL_AXES
        if axes & LANE_AXIS or not self._regions[1].is_load:  # the lane's number follows every id
            axes = ALL_AXES
        # Lanes that differ only in an id which neither access looks at have stored the same, or have raced.
        ids = [
            each
            for each in lanes.ids
            if each is lanes.ids[0] or each.axes & axes or each not in lanes.open_ids
        ]
        for each in ids:
            self._gap(each)  # so that it has its bounds
        return ids

    def _cases(self, ids: list[Symbol], widths: list[tuple[Form, int]]) -> Iterator[System]:
        """Yields a system for each way in which the two lanes can differ. One row may have any width."""
        lanes, lane_gap = self._lanes, self._gap(self._lanes.lane)
        for sign, outermost in product((1, -1), range(len(ids) or 1)):
            case = self._system.copy()
            for each in ids[outermost + 1 :]:
                case.require_zero(self._gap(each))
            if outermost:
                self._require_other_row(case, ids[outermost], sign)
                for gap, most in widths:
                    self._require_within(case, gap, -most, most)
            elif ids:
                case.require_zero(combined(self._gap(ids[0]), lane_gap))
            self._require_within(case, combined({}, lane_gap, sign), 1, lanes.count - 1)
            yield case

    def _require_other_row(self, case: System, outermost: Symbol, sign: int) -> None:
        """A sub-group that spans rows holds the start of the later row, so its lanes there have a small x."""
        lanes = self._lanes
        self._require_within(case, combined({}, self._gap(outermost), sign), 1, lanes.count - 1)
        if lanes.ids[0] in lanes.open_ids:
            x = self._form({(lanes.ids[0],): 1}, _EARLIER if sign > 0 else _LATER)
            self._require_within(case, x, -inf, lanes.count - 2)

    def _require_bounds(self) -> None:
        for number, (monomial, _) in enumerate(self._variables):
            is_defined = len(monomial) == 1 and monomial[0].operator == "floor/"
            low, high = bounds_of(monomial) if monomial and not is_defined else (-inf, inf)
            self._require_within(self._system, {number: 1}, low, high)


def _is_by_constant(monomial: Monomial) -> bool:
    """Whether it is a quotient by a constant, which whatever bounds its dividend bounds too."""
    symbol = monomial[0]
    return len(monomial) == 1 and symbol.operator in QUOTIENTS and bool(symbol.operands[1].constant)
