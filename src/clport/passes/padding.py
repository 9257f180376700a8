"""Gives each kernel the launch's true size, for hosts that round a non-uniform launch up.

`entry.py` then idles the work-items beyond that size, and `convergence.py` brings them to each barrier.
"""

import re

from clport import duties
from clport.analysis.unit import Routine
from clport.diagnostics import Code
from clport.edits.model import Edits, Mark
from clport.passes.concerns import Concern
from clport.passes.job import Job
from clport.syntax.outline import Item
from clport.syntax.tokens import closing

CONCERN = Concern(
    lambda options: re.compile("kernel", re.IGNORECASE) if options.non_uniform else None,
    lambda unit, _: bool(unit.kernels),
    is_opt_in=True,
)


def run(job: Job) -> Edits:
    edits = Edits()
    kernels = job.unit.kernels if job.options.non_uniform else []
    names = {kernel.name for kernel in kernels}
    for item in (item for items in job.unit.items.values() for item in items) if kernels else ():
        if item.parameters and item.name in names:
            edits.marks.append((_last_parameter(item),))
    for kernel in kernels:
        job.ask(duties.pad(kernel.name), kernel.offset)
        _refuse_copies(job, kernel)
    return edits


def _last_parameter(item: Item) -> Mark:
    end = closing(item.tokens, item.parameters)
    if item.texts[item.parameters + 1 : end] == ["void"]:
        return Mark(item.tokens[end - 1], replacement="CLPORT_TRUE_SIZE_FOR_VOID")
    is_sole = end == item.parameters + 1
    return Mark(item.tokens[end], before="CLPORT_SOLE_TRUE_SIZE" if is_sole else " CLPORT_TRUE_SIZE")


def _refuse_copies(job: Job, kernel: Routine) -> None:
    """A driver shares such a copy among all the work-items, and the padding would skip its share."""
    items = (item for routine in kernel.reach for item in routine.items)
    for item in items:
        for index in item.positions(word for word in item.words if word.startswith("async_work_group_")):
            message = f"`{item.texts[index]}` cannot be ported for a padded launch"
            advice = "copy in a loop followed by a barrier, or launch whole work-groups"
            job.report.error(Code.CONTROL_FLOW, item.tokens[index].shown_at, message, advice)
