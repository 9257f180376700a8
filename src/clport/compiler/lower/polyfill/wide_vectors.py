"""Supplies Qualcomm's vectors of 32, whose components from 16 on other compilers cannot name."""

import re

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.syntax.language import SCALAR_BYTES

_EXTENSION = re.compile("cl_qcom_extra_vector_types")
_TYPES = frozenset(f"{scalar}32" for scalar in SCALAR_BYTES)


def run(context: PassContext, plan: Plan) -> Edits:
    edits, types = Edits(), _types_used(context.unit)
    edits.needs.polyfills.update(f"wide_vectors:{name}" for name in types)
    for item in (item for function in context.unit.functions for item in function.items) if types else ():
        texts = item.texts
        for index in item.positions({texts[at + 1] for at in item.positions(types)}):
            is_vector = texts[index].isidentifier() and texts[index - 1] not in (".", "->")
            if is_vector and texts[index + 1] == "." and texts[index + 2] in marks.HIGH_COMPONENTS:
                dot, component = item.tokens[index + 1 : index + 3]
                macro = edits.use(marks.HIGH_COMPONENTS[component.text])
                edits.marks.append(
                    (Mark(dot, before=f" {macro}("), Mark(component, after=")", tier=Tier.MACRO))
                )
    return edits


def _types_used(unit: Unit) -> set[str]:
    """Without the pragma, a name such as `int32` is the author's own."""
    if not any(_EXTENSION.search(line.text) for each in unit.configurations for line in each.pragmas):
        return set()
    return {word for function in unit.functions for word in _TYPES & function.words} - unit.global_names


TRIGGER = Trigger(lambda _: _EXTENSION, lambda unit, _: bool(_types_used(unit)))
