"""Finds the kernel parameters that an option names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clport.base import scalars
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import is_integer
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.outline import Item
from clport.syntax.terminals import without_annotations
from clport.syntax.tokens import Token, closing, split_arguments


class Named(NamedTuple):
    """A parameter, and what the option says of it."""

    kernel: Function
    token: Token
    said: str
    position: int | None
    """None if it differs among builds, or some lack the parameter."""

    @property
    def name(self) -> str:
        return self.token.text


def declarations(item: Item) -> list[list[Token]]:
    """Returns the tokens of each parameter."""
    return split_arguments(item.tokens[item.parameters + 1 : closing(item.tokens, item.parameters)])


def said_of(option: Mapping[str, str], kernel: str, parameter: str) -> str | None:
    return option.get(f"{kernel}.{parameter}", option.get(parameter))


def named_by(option: Mapping[str, str], unit: Unit) -> Iterator[Named]:
    for kernel in unit.kernels if option else ():
        lists = [_names(item) for function in unit.named[kernel.name] for item in function.items]
        own = {each.text: each for item in kernel.items for each in _names(item) if each}
        for name, token in own.items():
            if (said := said_of(option, kernel.name, name)) is not None:
                positions = {_position(name, each) for each in lists}
                yield Named(kernel, token, said, positions.pop() if len(positions) == 1 else None)


def give_values(body: Body, values: Mapping[str, str]) -> None:
    """Notes the small natural numbers that a kernel's integer parameters are specialised for."""
    for parameter in body.symbols.parameters if body.function.is_kernel else ():
        said = said_of(values, body.function.name, parameter.name)
        if said and is_integer(parameter.type):
            value = scalars.number(said)
            parameter.given = value if isinstance(value, int) and 0 <= value < 1 << 31 else None


def _names(item: Item) -> list[Token | None]:
    """Returns the parameters' names, with None for a host's macro, which may stand for any number."""
    bare = (without_annotations(each)[0] for each in declarations(item))
    return [each[-1] if len(each) > 1 and each[-1].text != ")" else None for each in bare]


def _position(name: str, names: list[Token | None]) -> int | None:
    for position, each in enumerate(names):
        if each is None:
            break
        if each.text == name:
            return position
    return None
