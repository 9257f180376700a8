"""A value as one lane has it, simplified so that lanes which agree get the same number."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from math import gcd
from typing import cast

from clport.compiler.analysis.numbering.lanes import Lanes
from clport.compiler.analysis.numbering.polynomials import ONE, ZERO, Symbol, Value
from clport.compiler.analysis.numbering.values import Numbering
from clport.compiler.sema.geometry import Geometry

_FOLDED = frozenset({"&", "|", "^", "/", "%", "<<", ">>"})
_BELOW = "below"


def implies(first: Value, second: Value) -> bool:
    """Whether both hold a number below one limit, and the second's is no greater."""
    ours, theirs = first.symbol, second.symbol
    if not ours or not theirs or ours.operator != _BELOW or theirs.operator != _BELOW:
        return False
    if (ours.operands[1], ours.subject) != (theirs.operands[1], theirs.subject):
        return False
    may_wrap = ours.subject is not None and theirs.operands[0].bounds[0] < 0
    return not may_wrap and (ours.operands[0] - theirs.operands[0]).bounds[0] >= 0


def varying_symbols(value: Value) -> set[Symbol]:
    """Returns the symbols of a value that differ by lane, with those of their operands."""
    found: set[Symbol] = set()
    values = [value]
    while values:
        fresh = {each for each in values.pop().symbols if each.axes} - found
        found |= fresh
        values += (operand for each in fresh for operand in each.operands)
    return found


class LaneValues:
    """Simplifies a value for one lane."""

    def __init__(self, numbering: Numbering, geometry: Geometry, alignment: int) -> None:
        """Each work-group's first global id along x is a multiple of `alignment`."""
        self._algebra = numbering.algebra
        self._lanes: Lanes = numbering.lanes
        self._geometry = geometry
        self._alignment = Value.of(alignment)
        self._known: dict[tuple[Symbol, int], Value] = {}

    def at(self, value: Value, lane: int) -> Value:
        for symbol in value.symbols:
            if (symbol, lane) not in self._known:
                self._known[symbol, lane] = self._symbol(symbol, lane)
        return value.substituted({each: self._known[each, lane] for each in value.symbols})

    def _symbol(self, symbol: Symbol, lane: int) -> Value:
        algebra, operator = self._algebra, symbol.operator
        if symbol is self._lanes.lane:
            return Value.of(lane)
        if self._lanes.ids and symbol is self._lanes.ids[0]:
            return self.at(self._first_id(), lane)
        if symbol in self._lanes.ids and (outer := self._outer_id(symbol, lane)):
            return outer
        if operator == "get_max_sub_group_size" and (rule := self._geometry.rule):
            multiple = Symbol("multiple", low=1, high=rule.most // rule.least, subject=symbol)
            return Value.of(rule.least) * algebra.input(multiple)
        if not symbol.axes:
            is_offset = operator == "get_global_id" and symbol.subject == 0
            return Value.of(symbol) * self._alignment if is_offset else Value.of(symbol)
        operands = [self.at(each, lane) for each in symbol.operands]
        if operator in ("floor/", "floor%"):
            return algebra.floor_division(operands[0], operands[1].constant or 1)[operator == "floor%"]
        if operator in ("<", "unsigned<"):
            return self._less(operands[0], operands[1], operator != "<")
        if operator == "==":
            return self._is_zero(operands[0] - operands[1])
        are_natural = all(each.constant is not None and each.constant >= 0 for each in operands)
        if operator in ("&&", "||") or (operator in _FOLDED and are_natural):
            return algebra.binary(operator, operands[0], operands[1])
        if operator in ("/", "%") and symbol.low >= 0 and (operands[1].constant or 0) > 0:
            return algebra.floor_division(operands[0], operands[1].constant or 1)[operator == "%"]
        operands = operands or [Value.of(lane)]
        subject = (symbol.subject if symbol.operands else symbol), "in a lane"
        return algebra.apply(operator, *operands, subject=subject, low=symbol.low, high=symbol.high)

    def _first_id(self) -> Value:
        """Returns the fastest local id in terms of the others, so that a linear id comes to show its lane."""
        lanes, stride = self._lanes, ONE
        total = lanes.query("get_local_linear_id", None) or ZERO
        last = cast(int, lanes.ids[-1].subject)
        if last < 2 and (plane := self._geometry.stride(last + 1)) and plane != self._geometry.items:
            total = self._algebra.floor_division(total, plane)[1]
        for inner, outer in pairwise(lanes.ids):
            stride *= lanes.query("get_local_size", cast(int, inner.subject)) or ONE
            total -= stride * Value.of(outer)
        return total

    def _outer_id(self, symbol: Symbol, lane: int) -> Value | None:
        """Returns a slower local id in terms of the linear one, if the shape up to it is stated."""
        dimension = cast(int, symbol.subject)
        stride, extent = self._geometry.stride(dimension), self._geometry.shape[dimension]
        if not stride or not extent:
            return None
        linear = self.at(self._lanes.query("get_local_linear_id", None) or ZERO, lane)
        rows = self._algebra.floor_division(linear, stride)[0]
        is_last = symbol is self._lanes.ids[-1] and self._geometry.items == stride * extent
        return rows if is_last else self._algebra.floor_division(rows, extent)[1]

    def _less(self, left: Value, right: Value, is_unsigned: bool) -> Value:
        """Drops what cannot change the outcome, so that `16 * a + lane < 16 * b` has no lane in it."""
        algebra = self._algebra
        if is_unsigned and min(left.bounds[0], right.bounds[0]) < 0:
            unit = gcd(*_factors(left), *_factors(right), 1 << 16)
            (ours, our_rest), (theirs, their_rest) = (algebra.floor_division(e, unit) for e in (left, right))
            subject = unit, our_rest.bounds[0] < their_rest.bounds[0]
            return algebra.apply(_BELOW, ours, theirs, subject=subject, low=0, high=1)
        excess = left - right
        low, high = excess.bounds
        if high < 0 or low >= 0:
            return Value.of(int(high < 0))
        units = algebra.floor_division(excess, gcd(*_factors(excess)))[0]
        return algebra.apply(_BELOW, units, ZERO, low=0, high=1)

    def _is_zero(self, value: Value) -> Value:
        low, high = value.bounds
        if value.constant is not None:
            return Value.of(int(value.constant == 0))
        if low > 0 or high < 0 or value.terms.get((), 0) % gcd(*_factors(value)):
            return ZERO
        return self._algebra.apply("==", value, ZERO, low=0, high=1)


def _factors(value: Value) -> Iterator[int]:
    return (coefficient for monomial, coefficient in value.terms.items() if monomial)
