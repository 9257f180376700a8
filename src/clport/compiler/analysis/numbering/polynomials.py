"""Value numbers: polynomials with integer coefficients, over symbols that stand for all else.

Two expressions have equal polynomials only if they have equal values. `integers` says what becomes of those
that wrap around. A pointer is its object's symbol plus an offset in bytes.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from math import inf

ALL_AXES = 0b1111
"""A bit for each of the three local ids, and one for the lane itself."""
_NONE: frozenset[Hashable] = frozenset()


class Source(IntEnum):
    """What decides a value. All but the first stay the same throughout a launch."""

    COMPUTED = 0
    LOADED = 1
    """Read from a fixed place in a buffer that the kernel cannot change."""
    ARGUMENT = 2
    HOST = 3
    """A host's macro, or a function of the launch's sizes."""
    SIZE = 4


@dataclass(eq=False, slots=True, repr=False)
class Symbol:
    """An operation that is not a sum or a product, or with no operands, an input or an unknown."""

    operator: str
    operands: tuple[Value, ...] = ()
    axes: int = 0
    """Those along which it may differ among the lanes of a sub-group."""
    loops: frozenset[Hashable] = _NONE
    """Those in whose next round it may have another value."""
    source: Source = Source.COMPUTED
    low: float = -inf
    high: float = inf
    placeholders: frozenset[Hashable] = _NONE
    """The loop-carried variables that it was made from while their own values were being worked out."""
    subject: Hashable = None
    """What tells it from others with the same operator and operands."""
    serial: int = field(default_factory=count().__next__)

    def __repr__(self) -> str:
        return f"{self.operator}#{self.serial}{self.operands or ''}"


Monomial = tuple[Symbol, ...]
"""A product, in the order of its factors' serial numbers."""


class Value:
    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        """No coefficient is zero."""
        self._hash = 0

    @staticmethod
    def of(content: int | Symbol) -> Value:
        if isinstance(content, Symbol):
            return Value({(content,): 1})
        return Value({(): content} if content else {})

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self.terms == other.terms

    def __repr__(self) -> str:
        return " + ".join("*".join(map(repr, (c, *monomial))) for monomial, c in self.terms.items()) or "0"

    def __add__(self, other: Value) -> Value:
        return self.plus(other, 1)

    def __sub__(self, other: Value) -> Value:
        return self.plus(other, -1)

    def plus(self, other: Value, factor: int) -> Value:
        terms = self.terms.copy()
        for monomial, coefficient in other.terms.items():
            _add_term(terms, monomial, coefficient * factor)
        return Value(terms)

    def __mul__(self, other: Value) -> Value:
        terms: dict[Monomial, int] = {}
        for left, first in self.terms.items():
            for right, second in other.terms.items():
                monomial = tuple(sorted(left + right, key=_serial)) if left and right else left or right
                _add_term(terms, monomial, first * second)
        return Value(terms)

    @property
    def constant(self) -> int | None:
        """The number that it is, if it is one."""
        return self.terms.get(()) if len(self.terms) == 1 else None if self.terms else 0

    @property
    def symbol(self) -> Symbol | None:
        """The symbol that it is, if it is one."""
        if len(self.terms) != 1:
            return None
        [(monomial, coefficient)] = self.terms.items()
        return monomial[0] if coefficient == len(monomial) == 1 else None

    @property
    def symbols(self) -> list[Symbol]:
        """The factors of its terms, without their own operands."""
        return [symbol for monomial in self.terms for symbol in monomial]

    @property
    def axes(self) -> int:
        return axes_of(self.symbols)

    @property
    def bounds(self) -> tuple[float, float]:
        low: float = 0
        high: float = 0
        for monomial, coefficient in self.terms.items():
            least, most = bounds_of(monomial)
            low += coefficient * (least if coefficient > 0 else most)
            high += coefficient * (most if coefficient > 0 else least)
        return low, high

    def substituted(self, replacements: Mapping[Symbol, Value]) -> Value:
        """Returns it with some of the factors of its terms replaced."""
        terms: dict[Monomial, int] = {}
        for monomial, coefficient in self.terms.items():
            if replacements.keys().isdisjoint(monomial):
                _add_term(terms, monomial, coefficient)
                continue
            term = Value({tuple([each for each in monomial if each not in replacements]): coefficient})
            for each in filter(replacements.__contains__, monomial):
                term *= replacements[each]
            for part, factor in term.terms.items():
                _add_term(terms, part, factor)
        return Value(terms)


ZERO, ONE = Value.of(0), Value.of(1)


def axes_of(symbols: Iterable[Symbol]) -> int:
    axes = 0
    for symbol in symbols:
        axes |= symbol.axes
    return axes


def bounds_of(monomial: Monomial) -> tuple[float, float]:
    if len(monomial) == 1:
        return monomial[0].low, monomial[0].high
    low: float = 1
    high: float = 1
    for symbol in monomial:
        corners = [a * b if a and b else 0 for a in (low, high) for b in (symbol.low, symbol.high)]
        low, high = min(corners), max(corners)
    return low, high


def _serial(symbol: Symbol) -> int:
    return symbol.serial


def _add_term(terms: dict[Monomial, int], monomial: Monomial, coefficient: int) -> None:
    if total := terms.get(monomial, 0) + coefficient:
        terms[monomial] = total
    else:
        terms.pop(monomial, None)
