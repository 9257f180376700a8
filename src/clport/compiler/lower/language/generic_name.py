"""Renames what a source calls `generic`. That is valid before OpenCL C 2.0, but clang always reserves it.

No macro can move the name away, as `own_names.py` does with others, since a shim may need the keyword.
"""

import re

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.language import is_generic_a_name
from clport.syntax.tokens import Token

_NAME = "generic"
_HINT = re.compile(r"generic\b(?<!\wgeneric)(?![ \t]+[a-zA-Z])")


def find(unit: Unit, options: Options) -> list[Token]:
    """A host's macro may take the address space as its argument, so some use must follow a type."""
    if _NAME not in unit.words or any(each.name == _NAME for each in unit.kernels):
        return []
    places = ((item, index) for item in unit.distinct_items for index in item.positions([_NAME]))
    uses = [(item, index) for item, index in places if is_generic_a_name(item.texts, index)]
    previous = (item.texts[index - 1] for item, index in uses)
    is_declared = any(each.isidentifier() or each == "*" for each in previous)
    return [item.tokens[index] for item, index in uses] if is_declared else []


TRIGGER = Trigger(lambda _: _HINT, lambda unit, options: bool(find(unit, options)))


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits(refused=find(context.unit, context.options))
    edits.marks += ((Mark(each, replacement=edits.use(marks.UNRESERVED, _NAME)),) for each in edits.refused)
    return edits
