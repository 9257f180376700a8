"""Gives a tuned kernel what its launches' integer arguments are known to be."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from clport.base import scalars
from clport.compiler.sema.body import Body
from clport.compiler.sema.constants import converted
from clport.compiler.sema.types import is_integer
from clport.compiler.tuning.excerpt import SUFFIX
from clport.syntax.tokens import Token


class Argument(NamedTuple):
    """What is known of an argument's bits, read as an unsigned number."""

    bits: int | None = None
    factor: int = 1
    """A power of two that divides them."""


class Known(NamedTuple):
    """A parameter that is renamed, so that a variable with its name can start with what is known of it."""

    edits: dict[Token, str]
    declaration: str


def known_values(kernel: Body, arguments: Mapping[int, Argument]) -> list[Known]:
    """It also tells sema the values, so that loops over them have trip counts."""
    found = []
    for position, parameter in enumerate(kernel.symbols.parameters):
        known, type_, name = (
            arguments.get(position, Argument()),
            parameter.type,
            parameter.declarators[0].name,
        )
        if not (name and is_integer(type_) and str(type_) in scalars.TYPES):
            continue
        if (number := converted(known.bits, type_)) is not None:
            value = scalars.literal(number, str(type_))
            parameter.given = number if 0 <= number < 1 << 31 else None
        elif known.factor > 1:
            value = f"{name.text}{SUFFIX} & ~({type_}){known.factor - 1}"
        else:
            continue
        found.append(Known({name: name.text + SUFFIX}, f"{type_} {name.text} = {value};"))
    return found
