"""Folds a built-in's optional arguments into the one before, since some compilers have no variadic macros."""

from collections.abc import Iterator
from typing import NamedTuple

from clport.catalog import marks
from clport.catalog.marks import PortMark
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit, arguments_at
from clport.syntax.tokens import Token, closing, split_arguments

_FOLDERS = {"barrier": {2: marks.SCOPED}, "group_broadcast": {2: marks.XY, 3: marks.XYZ}}
"""By operation, the macro that makes one argument of so many."""


class _Call(NamedTuple):
    name: str
    opening: Token
    """The parenthesis or comma before the last argument that every call has."""
    commas: list[Token]
    closing: Token
    folder: PortMark | None


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    edits.needs.variadic = _unfoldable(context.unit)
    for call in _calls(context.unit):
        if call.folder and call.name not in edits.needs.variadic:
            opening = Mark(call.opening, after=f"{edits.use(call.folder)}(")
            edits.marks.append((opening, Mark(call.closing, before=")")))
    return edits


def _unfoldable(unit: Unit) -> set[str]:
    """The built-ins with a call whose commas come from another macro, or stand only in some builds."""
    calls, directive_at = list(_calls(unit)), unit.program.directive_at
    folders = {call.opening.start: call.folder for call in calls}
    return {
        name
        for name, opening, commas, end, folder in calls
        if folders[opening.start] != folder
        or (folder and any(directive_at(e.start) is not directive_at(opening.start) for e in (*commas, end)))
    }


def _calls(unit: Unit) -> Iterator[_Call]:
    for (builtin, *_), item, index in unit.builtin_calls:
        if builtin.operation in _FOLDERS:
            delimiters = _delimiters(item.tokens, arguments_at(item, index) or index + 1)
            if len(delimiters) > builtin.arguments:
                opening, *commas, end = delimiters[builtin.arguments - 1 :]
                folder = _FOLDERS[builtin.operation].get(len(commas) + 1)
                yield _Call(builtin.name, opening, commas, end, folder)


def _delimiters(tokens: list[Token], at: int) -> list[Token]:
    """A call's parentheses and the commas between its arguments."""
    found = [tokens[at]]
    inside = tokens[at + 1 : closing(tokens, at)]
    for argument in split_arguments(inside) if inside else []:
        at += len(argument) + 1
        found.append(tokens[at])
    return found
