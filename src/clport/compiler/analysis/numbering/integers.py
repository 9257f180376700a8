"""C's integer types on value numbers.

A number of 32 bits or more equals its expression only modulo two to that many. Sums, products and bitwise
operators keep that so. Every other use needs the exact value, which is a new symbol if it may have wrapped.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import inf, prod

from clport.compiler.analysis.numbering.algebra import Algebra, object_of
from clport.compiler.analysis.numbering.polynomials import Source, Symbol, Value
from clport.compiler.sema.types import BOOL, UNKNOWN, Scalar, Type, component

_MODULAR = frozenset({"+", "-", "*", "&", "|", "^", "<<"})
_ORDERINGS = frozenset({"<", ">", "<=", ">="})
_SPARE_BITS = 6
"""A factor that leaves fewer of its type's bits is there to overflow, as in a hash."""
_LARGEST_CHAR = 127


class Integers:
    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra

    def exact(self, value: Value, type_: Type) -> Value:
        """Returns the number that an expression of `type_` has, given one that is congruent to it."""
        scalar = _wide_integer(type_)
        if scalar and (_may_overflow(value, scalar) or (not scalar.is_signed and value.bounds[0] < 0)):
            return self._algebra.wrapped(value, scalar.bits, scalar.is_signed)
        return value

    def converted(self, value: Value, source: Type, target: Type) -> Value:
        """Returns an integer of type `source` as a number of type `target`."""
        before, after = _wide_integer(source), component(target)
        if before and after and before.bits > after.bits == 32 and value.symbol and value.bounds[0] == -inf:
            return self._algebra.wrapped(value, after.bits, after.is_signed)  # nothing says that it fits
        if before and after and (after is BOOL or after.bits > before.bits):
            value = self.exact(value, before)
        return self.narrowed(value, target)

    def narrowed(self, value: Value, type_: Type) -> Value:
        """Returns a number without the bits that `type_` lacks."""
        scalar = component(type_)
        if scalar is BOOL:
            return self._algebra.truth(value)
        if not scalar or scalar.is_floating:
            return value
        if scalar.bits < 32:
            return self._algebra.wrapped(value, scalar.bits, scalar.is_signed)
        limit = 1 << scalar.bits - _SPARE_BITS
        if all(abs(each) < limit for each in value.terms.values()):
            return value
        value = _reduced(value, scalar.bits)
        if value.constant is not None or all(abs(each) < limit for each in value.terms.values()):
            return value
        return self._algebra.apply("wrapped", value, subject=scalar.bits)

    def in_host_type(self, value: Value, conversion: Hashable) -> Value:
        """Returns a value as a type that the host decides holds it. That may be as narrow as `char`."""
        low, high = value.bounds
        if (low >= 0 and high <= _LARGEST_CHAR) or object_of(value):
            return value
        return self._algebra.apply("convert", value, subject=conversion)

    def binary(self, operator: str, left: Value, right: Value, type_: Type) -> Value:
        """Returns the result of an operator on two operands of `type_`."""
        scalar = component(type_)
        if not scalar:
            return self._untyped(operator, left, right)
        if operator in ("<<", ">>") and right.constant is not None:
            right = Value.of(right.constant % scalar.bits)
        if operator not in _MODULAR:
            left, right = self._operands(operator, left, right, scalar)
        value = self._algebra.binary(operator, left, right, not scalar.is_signed)
        return self.narrowed(value, scalar) if operator in _MODULAR else value

    def _operands(self, operator: str, left: Value, right: Value, scalar: Scalar) -> tuple[Value, Value]:
        """Returns the operands of an operator that wrapping affects, made as exact as it needs them."""
        if not scalar.is_signed:
            if operator == "%" and (divisor := right.constant or 0) > 0 and divisor.bit_count() == 1:
                return left, right
            if operator in ("==", "!=") and _is_small(left - right, scalar):
                return left, right
            if operator in _ORDERINGS:
                return self._ordered(left, scalar), self._ordered(right, scalar)
        return self.exact(left, scalar), self.exact(right, scalar)

    def _ordered(self, value: Value, scalar: Scalar) -> Value:
        """Returns an operand of `unsigned<`. It may be negative, which that symbol's users allow for."""
        is_kept = value.constant is None and not _may_overflow(value, scalar)
        return value if is_kept else self.exact(value, scalar)

    def _untyped(self, operator: str, left: Value, right: Value) -> Value:
        """Returns the result of an operator on pointers, or in a type that the host decides."""
        hangs_on_width = operator in ("<<", ">>") and (right.constant or 0) >= 32
        if hangs_on_width or (operator == ">>" and _subtracts(left)):
            return self._algebra.apply(f"other{operator}", left, right)
        may_round_up = operator in ("/", "%") and may_be_negative(left)
        return self._algebra.binary(operator, left, right, is_unsigned=not may_round_up)


def range_of(type_: Type) -> tuple[float, float]:
    """Returns the bounds of an unknown value of a type. Only an unsigned one has any."""
    return (0, (1 << type_.bits) - 1) if isinstance(type_, Scalar) and not type_.is_signed else (-inf, inf)


def may_be_negative(value: Value) -> bool:
    """Whether a number may be below zero. A sum or product of the host's macros alone is taken not to be."""
    is_hosts = all(each.source is Source.HOST or (each.source and each.low >= 0) for each in value.symbols)
    return _subtracts(value) if is_hosts else value.bounds[0] < 0


def _subtracts(value: Value) -> bool:
    return min(value.terms.values(), default=0) < 0 and value.bounds[0] < 0


def _wide_integer(type_: Type) -> Scalar | None:
    scalar = None if type_ is UNKNOWN else component(type_)
    return scalar if scalar and not scalar.is_floating and scalar.bits >= 32 else None


def _reduced(value: Value, bits: int) -> Value:
    """Returns the congruent number whose coefficients are nearest to zero."""
    half = 1 << bits - 1
    terms = {monomial: (c + half) % (2 * half) - half for monomial, c in value.terms.items()}
    return Value({monomial: c for monomial, c in terms.items() if c})


def _may_overflow(value: Value, scalar: Scalar) -> bool:
    """Whether a number may be too large for a type. Unbounded ids, sizes and counts are taken to be small."""
    largest = sum(abs(c) * prod(map(_magnitude, monomial)) for monomial, c in value.terms.items())
    return largest >= 1 << scalar.bits - scalar.is_signed


def _magnitude(symbol: Symbol) -> float:
    return max(1 if abs(each) == inf else abs(each) for each in (symbol.low, symbol.high))


def _is_small(difference: Value, scalar: Scalar) -> bool:
    """Whether a difference is congruent to zero only where it is zero."""
    is_bounded = all(each.high < inf or each.operator == "rounds" for each in difference.symbols)
    return is_bounded and not _may_overflow(difference, scalar)
