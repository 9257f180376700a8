"""The operators and built-in functions that a trial can work out, on Python's integers."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from clport.compiler.analysis.lockstep.reals import Formula
from clport.compiler.analysis.numbering.polynomials import Symbol
from clport.compiler.sema.types import INT, Scalar, component
from clport.syntax.conditions import BINARY

ELEMENT = "element"
"""The operator that picks one of its later operands by the first."""

_OPERATORS: dict[str, Callable[..., int]] = {
    **{name: BINARY[name] for name in ("/", "%", "&&", "||")},
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "==": operator.eq,
    "unsigned<": lambda left, right: left % (1 << 64) < right % (1 << 64),
    "<<": lambda left, right: left << right % 32,
    ">>": lambda left, right: left >> right % 32,
    "floor/": operator.floordiv,
    "floor%": operator.mod,
    "min": min,
    "max": max,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "select": lambda otherwise, chosen, test: chosen if test else otherwise,
    "abs": abs,
    "abs_diff": lambda left, right: abs(left - right),
    "popcount": lambda x: (x % (1 << 32)).bit_count(),
    "ctz": lambda x: (x & -x).bit_length() - 1,
    ELEMENT: lambda index, *items: items[index % len(items)],
    **dict.fromkeys(("sum", "convert", "as_int", "as_uint"), int),
}


def _least(type_: Scalar) -> int:
    return -(type_.is_signed << type_.bits - 1)


def _wrapped(type_: Scalar, x: int) -> int:
    return (x - _least(type_)) % (1 << type_.bits) + _least(type_)


def _saturated(type_: Scalar, x: int) -> int:
    return min(max(x, _least(type_)), _least(type_) + (1 << type_.bits) - 1)


def _rotated(type_: Scalar, x: int, count: int) -> int:
    bits, count = x % (1 << type_.bits), count % type_.bits
    return _wrapped(type_, bits << count | bits >> type_.bits - count)


_BY_TYPE: dict[str, Callable[..., int]] = {
    "hadd": lambda _, x, y: (x + y) >> 1,
    "rhadd": lambda _, x, y: (x + y + 1) >> 1,
    "bitselect": lambda type_, x, y, mask: _wrapped(type_, x & ~mask | y & mask),
    "clz": lambda type_, x: type_.bits - (x % (1 << type_.bits)).bit_length(),
    "rotate": _rotated,
    "add_sat": lambda type_, x, y: _saturated(type_, x + y),
    "sub_sat": lambda type_, x, y: _saturated(type_, x - y),
    "mad_sat": lambda type_, x, y, z: _saturated(type_, x * y + z),
    "mul_hi": lambda type_, x, y: x * y >> type_.bits,
    "mad_hi": lambda type_, x, y, z: _wrapped(type_, (x * y >> type_.bits) + z),
    "upsample": lambda type_, high, low: high << type_.bits // 2 | low,
}
"""Each takes the type of its result first."""


def function_of(symbol: Symbol) -> Callable[..., int] | None:
    """Returns what works out a symbol from its operands."""
    name, subject = symbol.operator, symbol.subject
    if isinstance(subject, Formula):
        return subject.truncated
    if name in _OPERATORS or not isinstance(subject, tuple):
        return _OPERATORS.get(name)
    if name in _BY_TYPE:
        type_ = component(subject[0]) or INT
        return None if type_.is_floating else partial(_BY_TYPE[name], type_)
    if name.startswith("convert_") and isinstance(subject[0], Scalar) and not subject[0].is_floating:
        return partial(_saturated if "_sat" in name else _wrapped, subject[0])
    return None
