"""Gives a tuned kernel what its launches' integer arguments are known to be."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from clport.base import scalars
from clport.compiler.sema.body import Body
from clport.compiler.sema.constants import converted
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import is_integer


class Argument(NamedTuple):
    """What is known of an argument's bits, read as an unsigned number."""

    bits: int | None = None
    factor: int = 1
    """A power of two that divides them."""


def known_values(kernel: Body, arguments: Mapping[int, Argument]) -> dict[Variable, str]:
    """Returns an expression for each parameter of which something is known. `{}` is the argument in it."""
    found = {}
    for position, parameter in enumerate(kernel.symbols.parameters):
        known, type_ = arguments.get(position, Argument()), parameter.type
        if not (parameter.name and is_integer(type_) and str(type_) in scalars.TYPES):
            continue
        if (value := converted(known.bits, type_)) is not None:
            found[parameter] = scalars.literal(value, str(type_))
            parameter.given = value if 0 <= value < 1 << 31 else None
        elif known.factor > 1:
            found[parameter] = f"{{}} & ~({type_}){known.factor - 1}"
    return found
