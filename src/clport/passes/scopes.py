"""Folds a barrier's scope into its first argument, since some compilers have no variadic macros."""

from collections.abc import Iterator
from typing import NamedTuple

from clport.analysis.unit import Unit
from clport.catalog.builtins import Kind
from clport.edits.model import Edits, Mark
from clport.passes.job import Job
from clport.syntax.tokens import Token, closing, split_arguments


class _Call(NamedTuple):
    name: str
    opening: Token
    comma: Token | None
    closing: Token


def run(job: Job) -> Edits:
    variadic = unfoldable(job.unit)
    return Edits(
        marks=[
            (Mark(call.opening, after="CLPORT_SCOPED("), Mark(call.closing, before=")"))
            for call in _calls(job.unit)
            if call.comma and call.name not in variadic
        ]
    )


def unfoldable(unit: Unit) -> set[str]:
    """The barriers with a call whose comma comes from another macro, or stands only in some builds."""
    calls, directive_at = list(_calls(unit)), unit.program.directive_at
    without_scope = {call.opening.start for call in calls if not call.comma}
    return {
        name
        for name, opening, comma, _ in calls
        if comma
        and (opening.start in without_scope or directive_at(comma.start) is not directive_at(opening.start))
    }


def _calls(unit: Unit) -> Iterator[_Call]:
    for item in (item for routine in unit.routines if routine.builtins for item in routine.items):
        for index in item.sub_group_positions:
            for builtin in unit.builtins_named(item.tokens[index])[:1]:
                if builtin.kind is Kind.BARRIER and item.texts[index + 1] == "(":
                    end = closing(item.tokens, index + 1)
                    inside = item.tokens[index + 2 : end]
                    arguments = split_arguments(inside) if inside else []
                    comma = inside[len(arguments[0])] if len(arguments) == 2 else None
                    yield _Call(builtin.name, item.tokens[index + 1], comma, item.tokens[end])
