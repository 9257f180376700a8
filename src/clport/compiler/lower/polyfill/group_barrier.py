"""Supplies `work_group_barrier` to compilers before OpenCL C 2.0."""

import re

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.triggers import Trigger
from clport.compiler.needs import Needs
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit

_NAME = "work_group_barrier"
_HINT = re.compile(_NAME)


def run(context: PassContext, plan: Plan) -> Edits:
    return Edits(needs=Needs(polyfills={"group_barrier"})) if _is_used(context.unit) else Edits()


def _is_used(unit: Unit) -> bool:
    return _NAME not in unit.named and any(_NAME in function.words for function in unit.functions)


TRIGGER = Trigger(lambda _: _HINT, lambda unit, _: _is_used(unit))
