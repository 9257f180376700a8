"""Finds the standard functions that a macro of their own name calls, as in `#define min(a, b) min(a, +b)`."""

from clport.catalog import arithmetic, half, standard
from clport.compiler.sema.unit import Unit, arguments_at
from clport.syntax.tokens import Token

_PLAIN = half.FUNCTIONS.keys() - arithmetic.FUNCTIONS.keys()
"""No shim but that of `half` is a macro under one of these names."""


def self_references(unit: Unit) -> list[Token]:
    """Returns the name in each such call."""
    names = {name for name in unit.macro_names & _PLAIN if _is_wrapped(unit, name)}
    return [
        item.tokens[index]
        for item in (unit.distinct_items if names else ())
        for index in item.positions(names)
        if item.tokens[index].inert and arguments_at(item, index)
    ]


def _is_wrapped(unit: Unit, name: str) -> bool:
    """Whether it is a pure function whose macros all have parameters, so that `(name)` passes them."""
    row, macros = standard.function(name), unit.program.definitions.of(name)
    is_pure = row is not None and row.is_pure and name not in unit.named
    return is_pure and all(each.body and each.parameters is not None for each in macros)
