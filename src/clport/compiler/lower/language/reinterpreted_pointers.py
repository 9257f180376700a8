"""Casts a pointer that `as_long` or its like is given. Only compilers whose `as_type` is a macro take one."""

import re
from collections.abc import Callable, Iterator

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, wrapping
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.types import Pointer
from clport.compiler.sema.unit import Function, Unit
from clport.options import Options
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

_NAMES = frozenset({"as_long", "as_ulong", "as_size_t", "as_ptrdiff_t", "as_intptr_t", "as_uintptr_t"})
_HINT = re.compile(rf"(?:{'|'.join(sorted(_NAMES))})\b")


def find(unit: Unit, options: Options) -> list[Token]:
    return [each.first for each in _pointers(unit, Bodies(unit).of)]


TRIGGER = Trigger(lambda options: _HINT, lambda unit, options: bool(find(unit, options)))


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for pointer in _pointers(context.unit, context.analysis.body_of):
        edits.marks.append(wrapping(pointer, edits.use(marks.ADDRESS)))
    return edits


def _pointers(unit: Unit, body_of: Callable[[Function], Body | None]) -> Iterator[Node]:
    suspects = (each for each in unit.functions if not each.words.isdisjoint(_NAMES))
    for body in filter(None, map(body_of, suspects)):
        calls = (each for each in body.symbols.calls if body.calls[each].name in _NAMES)
        operands = (operand for each in calls for operand in each.arguments)
        yield from (each for each in operands if isinstance(body.types.of_value(each), Pointer))
