"""Gives each kernel the launch's true size, for hosts that round a non-uniform launch up.

`entry.py` then makes the work-items beyond that size inactive, and predication brings them to each barrier.
"""

import re

from clport.base.diagnostics import Code
from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.launch.arguments import ask
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Function
from clport.portfile import duties
from clport.syntax.outline import Item
from clport.syntax.tokens import closing

TRIGGER = Trigger(
    lambda options: re.compile("kernel", re.IGNORECASE) if options.non_uniform else None,
    lambda unit, _: bool(unit.kernels),
    is_opt_in=True,
)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    kernels = context.unit.kernels if context.options.non_uniform else []
    names = {kernel.name for kernel in kernels}
    for item in (item for items in context.unit.items.values() for item in items) if kernels else ():
        if item.parameters and item.name in names:
            edits.marks.append((_last_parameter(item, edits),))
    for kernel in kernels:
        ask(context, duties.pad(kernel.name), kernel.offset, edits)
        _refuse_copies(context, kernel)
    return edits


def _last_parameter(item: Item, edits: Edits) -> Mark:
    end = closing(item.tokens, item.parameters)
    if item.texts[item.parameters + 1 : end] == ["void"]:
        return Mark(item.tokens[end - 1], replacement=edits.use(marks.TRUE_SIZE_FOR_VOID))
    is_sole = end == item.parameters + 1
    return Mark(
        item.tokens[end],
        before=edits.use(marks.SOLE_TRUE_SIZE) if is_sole else f" {edits.use(marks.TRUE_SIZE)}",
    )


def _refuse_copies(context: PassContext, kernel: Function) -> None:
    """A driver shares such a copy among all the work-items, and the padding would skip its share."""
    items = (item for function in kernel.reach for item in function.items)
    for item in items:
        for index in item.positions(word for word in item.words if word.startswith("async_work_group_")):
            message = f"`{item.texts[index]}` cannot be ported for a padded launch"
            advice = "copy in a loop followed by a barrier, or launch whole work-groups"
            context.report.error(Code.CONTROL_FLOW, item.tokens[index].shown_at, message, advice)
