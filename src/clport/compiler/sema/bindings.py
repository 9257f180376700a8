"""What a name means, if it is not one of a function's variables."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from clport.compiler.sema.conversions import join_qualified
from clport.compiler.sema.types import Qualified


class Kind(Enum):
    TYPE = auto()
    """A typedef or a tag."""
    ENUMERATOR = auto()
    OBJECT = auto()
    """A variable at program scope, or a function's prototype."""


class Binding(NamedTuple):
    kind: Kind
    qualified: Qualified
    value: int | None = None
    """That of an enumerator, or of an integer that cannot change."""


def join_bindings(bindings: Sequence[Binding]) -> Binding:
    """Returns what is known of a name that has one of `bindings` in each build."""
    values = {each.value for each in bindings}
    qualified = join_qualified(each.qualified for each in bindings)
    return Binding(bindings[0].kind, qualified, values.pop() if len(values) == 1 else None)
