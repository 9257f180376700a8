"""Supplies `memory_scope_sub_group`, which only a compiler with sub-groups declares."""

import re

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.triggers import Trigger
from clport.compiler.needs import Needs
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit

_NAME = "memory_scope_sub_group"
_HINT = re.compile(_NAME)


def run(context: PassContext, plan: Plan) -> Edits:
    return Edits(needs=Needs(polyfills={"memory_scope"})) if _is_used(context.unit) else Edits()


def _is_used(unit: Unit) -> bool:
    return _NAME in unit.words and _NAME not in unit.global_names


TRIGGER = Trigger(lambda _: _HINT, lambda unit, _: _is_used(unit))
