"""C's integer operators on value numbers. What does not simplify becomes a symbol, one for each operation."""

from __future__ import annotations

from collections.abc import Hashable
from math import gcd, inf

from clport.compiler.analysis.numbering.polynomials import ONE, ZERO, Monomial, Source, Symbol, Value
from clport.syntax.conditions import BINARY

OBJECT = "object"
"""The operator of an object's address."""
SIZE_OF = "sizeof"
"""The operator of the size of a host's type."""
QUOTIENTS = {"floor/": "floor%", "/": "%"}
"""Each division with its remainder. `floor/` rounds down, and `/` towards zero."""
_MOST_TERMS = 32
"""A longer polynomial becomes a symbol, which keeps the cost of each operation bounded."""
_MOST_FACTORS = 8
_WIDEST = 64
_LARGEST_COEFFICIENT = 1 << 128
"""With `_MOST_FACTORS`, this keeps every bound within the range of a `float`."""


class Algebra:
    def __init__(self) -> None:
        self._symbols: dict[Hashable, Value] = {}

    def input(self, symbol: Symbol) -> Value:
        """Returns the value of `symbol`, or of an earlier one with its operator, operands and subject."""
        return self._symbols.setdefault((symbol.operator, symbol.operands, symbol.subject), Value.of(symbol))

    def apply(
        self, operator: str, *operands: Value, subject: Hashable = None, low: float = -inf, high: float = inf
    ) -> Value:
        """Returns the symbol for a function of `operands` alone."""
        if known := self._symbols.get((operator, operands, subject)):
            return known
        symbol = Symbol(operator, operands, source=Source.HOST, low=low, high=high, subject=subject)
        for each in (each for operand in operands for each in operand.symbols):
            symbol.axes |= each.axes
            symbol.source = min(symbol.source, each.source)
            if each.loops or each.placeholders:
                symbol.loops |= each.loops
                symbol.placeholders |= each.placeholders
        return self.input(symbol)

    def bounded(self, value: Value) -> Value:
        """Returns `value` with a bounded length, degree and magnitude. A pointer keeps its object."""
        if len(value.terms) > _MOST_TERMS:
            value = self._with_named_coefficients(value)
        if len(value.terms) <= _MOST_TERMS and not _has_huge_term(value):
            return value
        base = object_of(value)
        start = Value.of(base) if base else ZERO
        return start + self.apply("sum", value - start)

    def _with_named_coefficients(self, value: Value) -> Value:
        """Returns `value` with one symbol for each sum of the launch's values, such as a row's pitch."""
        coefficients: dict[Monomial, dict[Monomial, int]] = {}
        for monomial, number in value.terms.items():
            index = tuple(each for each in monomial if not each.source or each.operator == SIZE_OF)
            coefficients.setdefault(index, {})[tuple(each for each in monomial if each not in index)] = number
        total = ZERO
        for index, terms in coefficients.items():
            constant, unit = Value.of(terms.pop((), 0)), gcd(*terms.values())
            rest = Value({monomial: number // unit for monomial, number in terms.items()})
            total += Value({index: 1}) * constant.plus(
                self.apply("sum", rest) if len(terms) > 1 else rest, unit
            )
        return total

    def binary(self, operator: str, left: Value, right: Value, is_unsigned: bool = False) -> Value:
        match operator:
            case "+":
                return self.bounded(self._recombined(left + right))
            case "-":
                return self.bounded(left - right)
            case "*":
                return self.bounded(left * right)
            case "<" | ">" | "<=" | ">=" | "==" | "!=":
                return self._comparison(operator, left, right, is_unsigned)
            case "&&" | "||":
                return self._logical(operator, left, right)
            case "/" | "%":
                return self._division(operator, left, right, is_unsigned)
            case "<<" | ">>":
                return self._shift(operator, left, right)
        return self._bitwise(operator, left, right)

    def truth(self, value: Value) -> Value:
        low, high = value.bounds
        return value if low >= 0 and high <= 1 else self._comparison("!=", value, ZERO, False)

    def selection(self, selector: Value, chosen: Value, otherwise: Value) -> Value:
        """Returns `chosen` where `selector` is one, and `otherwise` where it is zero."""
        symbols = chosen.symbols + otherwise.symbols
        is_build = selector.symbol and selector.symbol.operator == "build"
        if is_build and chosen != otherwise and symbols and all(each.source for each in symbols):
            low = min(chosen.bounds[0], otherwise.bounds[0])
            return self.apply("either", chosen, otherwise, subject=selector, low=low)  # the host's choice
        return self.bounded(otherwise + selector * (chosen - otherwise))

    def wrapped(self, value: Value, bits: int, is_signed: bool) -> Value:
        """Returns `value` as a narrow integer type holds it."""
        half = Value.of(is_signed << bits - 1)
        return self.floor_division(value + half, 1 << bits)[1] - half

    def floor_division(self, value: Value, divisor: int) -> tuple[Value, Value]:
        """Returns the quotient and the remainder, for a positive divisor."""
        whole, rest = _split(value, divisor)
        low, high = rest.bounds
        if low >= 0 and high < divisor:
            return whole, rest
        for unit in sorted({gcd(divisor, each) for each in rest.terms.values()} - {1}, reverse=True):
            units, small = _split(rest, unit)
            if small.bounds[0] >= 0 and small.bounds[1] < unit:  # it cannot carry into the units
                quotient, remainder = self.floor_division(units, divisor // unit)
                return whole + quotient, small.plus(remainder, unit)
        operands = rest, Value.of(divisor)
        least, most = (each if abs(each) == inf else each // divisor for each in (low, high))
        quotient = self.apply("floor/", *operands, low=least, high=most)
        return whole + quotient, self.apply("floor%", *operands, low=0, high=divisor - 1)

    def partner(self, symbol: Symbol) -> Value:
        """Returns the quotient that goes with a remainder, or the remainder that goes with a quotient."""
        dividend, divisor = symbol.operands
        is_quotient = symbol.operator in QUOTIENTS
        if symbol.operator.startswith("floor"):
            return self.floor_division(dividend, divisor.constant or 1)[is_quotient]
        return self._division("%" if is_quotient else "/", dividend, divisor, False)

    def _recombined(self, value: Value) -> Value:
        """Returns `value` with `x` in place of `x / n * n + x % n`."""
        for monomial, factor in list(value.terms.items()):
            if len(monomial) == 1 and monomial[0].operator in QUOTIENTS.values():
                dividend, divisor = monomial[0].operands
                whole = self.partner(monomial[0]) * divisor + Value.of(monomial[0])
                if all(value.terms.get(each) == factor * c for each, c in whole.terms.items()):
                    value = value.plus(dividend - whole, factor)
        return value

    def _logical(self, operator: str, left: Value, right: Value) -> Value:
        for known, other in ((left, right), (right, left)):
            if known.constant is not None:
                return self.truth(other if bool(known.constant) == (operator == "&&") else known)
        return self.apply(operator, left, right, low=0, high=1)

    def _division(self, operator: str, left: Value, right: Value, is_unsigned: bool) -> Value:
        divisor, is_natural = right.constant or 0, left.bounds[0] >= 0
        is_modular = is_unsigned and _is_power_of_two(divisor) and (operator == "%" or left.constant is None)
        if divisor > 0 and (is_natural or is_modular):
            return self.floor_division(left, divisor)[operator == "%"]
        if divisor and left.constant is not None and not is_unsigned:
            return Value.of(BINARY[operator](left.constant, divisor))
        if operator == "/":
            return self.apply("/", left, right, low=0 if is_natural and right.bounds[0] >= 0 else -inf)
        most = abs(divisor) - 1 if divisor else inf
        return self.apply("%", left, right, low=0 if is_natural else -most, high=most)

    def _shift(self, operator: str, left: Value, right: Value) -> Value:
        amount = right.constant
        if amount is None or not 0 <= amount < _WIDEST:
            if operator == "<<":
                least, most = right.bounds
                highest = 1 << (int(most) if least >= 0 and most < _WIDEST else _WIDEST - 1)
                return self.bounded(left * self.apply("<<", ONE, right, low=1, high=highest))
            return self.apply(">>", left, right, low=0 if left.bounds[0] >= 0 else -inf)
        if operator == "<<":
            return self.bounded(left * Value.of(1 << amount))
        return self.floor_division(left, 1 << amount)[0]

    def _bitwise(self, operator: str, left: Value, right: Value) -> Value:
        if left.constant is not None:
            left, right = right, left
        mask = right.constant
        if mask is not None and left.constant is not None:
            return Value.of(BINARY[operator](left.constant, mask))
        if operator == "&":
            if mask and _is_power_of_two(mask // (lowest := mask & -mask) + 1):  # one run of bits
                field = self.floor_division(self.floor_division(left, lowest)[0], mask // lowest + 1)[1]
                return field * Value.of(lowest)
            if mask is not None and _is_power_of_two(-mask):
                return left - self.floor_division(left, -mask)[1]
            limits = [high for low, high in (left.bounds, right.bounds) if low >= 0]
            return self.apply("&", left, right, low=0 if limits else -inf, high=min(limits, default=inf))
        if _fits_below(left, right) or _fits_below(right, left):
            return left + right
        (low, high), (other_low, other_high) = left.bounds, right.bounds
        if min(low, other_low) < 0:
            return self.apply(operator, left, right)
        most = max(high, other_high)
        most = most if most == inf else (1 << int(most).bit_length()) - 1
        return self.apply(operator, left, right, low=0, high=most)

    def _comparison(self, operator: str, left: Value, right: Value, is_unsigned: bool) -> Value:
        """Every comparison is `<`, `unsigned<` or `==`, or one minus such a symbol."""
        if operator in (">", "<="):
            left, right = right, left
        name = "==" if operator in ("==", "!=") else "unsigned<" if is_unsigned else "<"
        first, second = left.constant, right.constant
        if first is not None and second is not None and min(first, second) >= 0:
            holds = Value.of(int(first == second if name == "==" else first < second))
        else:
            holds = self.apply(name, left, right, low=0, high=1)
        return ONE - holds if operator in ("<=", ">=", "!=") else holds


def object_of(pointer: Value) -> Symbol | None:
    """Returns the object that a pointer points into, if it is known to be one."""
    bases = [monomial for monomial in pointer.terms for each in monomial if each.operator == OBJECT]
    return bases[0][0] if len(bases) == 1 and len(bases[0]) == pointer.terms[bases[0]] == 1 else None


def _split(value: Value, unit: int) -> tuple[Value, Value]:
    """Returns `units` and `rest` such that `value` is `units * unit + rest`."""
    units = {monomial: c // unit for monomial, c in value.terms.items() if not (monomial and c % unit)}
    whole = Value({monomial: c for monomial, c in units.items() if c})
    return whole, value.plus(whole, -unit)


def _has_huge_term(value: Value) -> bool:
    for monomial, coefficient in value.terms.items():
        if len(monomial) > _MOST_FACTORS or abs(coefficient) > _LARGEST_COEFFICIENT:
            return True
    return False


def _is_power_of_two(number: int) -> bool:
    return number > 0 and not number & number - 1


def _fits_below(small: Value, large: Value) -> bool:
    """Whether `small` has only bits below the lowest that `large` can have."""
    unit, (low, high) = gcd(*large.terms.values()), small.bounds
    return not unit or (low >= 0 and high < unit & -unit)
