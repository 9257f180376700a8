"""Collects what proofs of independence take for granted of the host's macros, for the port to check.

A value number treats a macro as an integer that all lanes share, and as not negative where it is divided or
is the limit of a comparison that may be unsigned.
"""

from math import inf

from clport.compiler.analysis.hosts.assumptions import Assumptions
from clport.compiler.analysis.memory.guards import Guard
from clport.compiler.analysis.numbering.polynomials import Symbol, Value

_ON_INTEGERS = frozenset(
    {"floor/", "floor%", "/", "%", "<<", ">>", "&", "|", "^", "sum", "either", "wrapped", "min", "max"}
)
"""The operators of which a proof knows more than that equal operands give equal results."""
_DIVISIONS = frozenset({"floor/", "floor%", "/", "%"})


class Premises:
    def __init__(self, assumptions: Assumptions) -> None:
        self._assumptions = assumptions
        self._seen: set[tuple[Symbol, float | None]] = set()

    def add_guard(self, guard: Guard) -> None:
        for fact in guard.facts:
            self.add(fact.value)
            self.add(fact.limit, least=0)

    def add(self, value: Value, least: float | None = -inf) -> None:
        """Adds the macros of a value, as integers of at least `least`, or with None, as any constants."""
        for symbol in value.symbols:
            if (symbol, least) not in self._seen:
                self._seen.add((symbol, least))
                self._add_symbol(symbol, least)

    def _add_symbol(self, symbol: Symbol, least: float | None) -> None:
        if symbol.operator == "host" and isinstance(symbol.subject, tuple):
            name, part = symbol.subject
            if least is None or part:
                self._assumptions.constants.add(name)
            else:
                self._assumptions.integer(name, least)
        elif least is not None and symbol.operator in _ON_INTEGERS:
            for index, operand in enumerate(symbol.operands):
                is_dividend = symbol.operator in _DIVISIONS and index == 0 and _is_of_launch(operand)
                self.add(operand, 0 if is_dividend else least)
        elif not symbol.axes:  # where lanes differ anyway, nothing is assumed
            for operand in symbol.operands:
                self.add(operand, None)


def _is_of_launch(value: Value) -> bool:
    return all(each.source for each in value.symbols)
