"""Lets one launched work-group hold several of the kernel's, where each is a single sub-group.

A work-group of 16 leaves half of each warp idle. The packed kernel works out its own ids from the launch's
shape, which the host is then free to choose: see `shims/pack.cl.j2` and `layer/plans.py`.
"""

from __future__ import annotations

import re

from clport.analysis.hosts import unknown_calls
from clport.analysis.steering import steering_axes
from clport.analysis.study import Kernel
from clport.analysis.unit import Routine
from clport.analysis.waiting import may_wait
from clport.edits.model import Edits, Mark
from clport.passes.entry import opening
from clport.passes.job import Job
from clport.targets import WARP

_ATTRIBUTE = "reqd_work_group_size"
_AXES = frozenset(range(3))
_ID = re.compile(r"get_((local|global)_(id|size)|group_id|num_groups|(num_)?sub_group(s|_id))")
_DIRECTIVE = re.compile(rf"(?:define|def|defined)[\s(]+(?:{_ID.pattern})\b")
_SHARED = re.compile(
    r"(__)?local|barrier|(async_)?work_group_\w+|get_(work_dim|enqueued_\w+|\w+_linear_id)|_*asm_*|enqueue_\w+"
)
"""What would show that the work-group is not the kernel's own."""


def run(job: Job) -> Edits:
    edits = Edits()
    types = (each for each in job.unit.declarations if not each.name)
    if not job.options.pack or job.options.non_uniform or not job.options.optimize:
        return edits
    if any(not each.words.isdisjoint(("local", "__local")) for each in types):
        return edits
    for kernel in filter(lambda each: _can_pack(job, each), job.study.kernels.values()):
        steering = steering_axes(job.study, kernel.routine, may_leave=job.target.name == "nvidia")
        if steering is None and (job.target.name != "nvidia" or may_wait(job.study, kernel.routine)):
            continue
        job.packs[kernel.routine] = _AXES - (steering or frozenset())
        line = " CLPORT_IN_PACK({}, {}, {})".format(*kernel.geometry.shape)
        for routine in (each for each in kernel.routine.reach if each.is_kernel or _asks_for_ids(each)):
            edits.marks += [(Mark(opening(item), after=line),) for item in routine.items]
        heads = (item.tokens[: item.body] for item in kernel.routine.items)
        attributes = (token for head in heads for token in head if token.text == _ATTRIBUTE)
        edits.marks += [(Mark(token, replacement="work_group_size_hint"),) for token in attributes]
    return edits


def _can_pack(job: Job, kernel: Kernel) -> bool:
    return kernel.geometry.items == kernel.geometry.size and could_pack(job, kernel)


def could_pack(job: Job, kernel: Kernel) -> bool:
    """Whether all but the size of its work-group allows it."""
    routine, size = kernel.routine, kernel.geometry.size
    if not size or size >= WARP or not job.options.pack or not job.options.optimize:
        return False
    stated = int(any(each.shape for each in kernel.stated))
    is_stated_here = all(item.texts[: item.body].count(_ATTRIBUTE) == stated for item in routine.items)
    is_declared = any(each.name == routine.name for each in job.unit.declarations)
    others = {each for other in job.unit.kernels if other is not routine for each in other.reach}
    return (
        is_stated_here
        and not is_declared
        and len(job.unit.named[routine.name]) == 1
        and routine.uses_sub_groups
        and not any(_SHARED.fullmatch(word) for each in routine.reach for word in each.words)
        and not any(_asks_for_ids(each) and each in others for each in routine.reach)
        and not _evades_macros(job, routine)
        and not _calls_unseen_code(job, routine)
    )


def _evades_macros(job: Job, kernel: Routine) -> bool:
    """The ids are redefined by macros, which `(get_group_id)(0)` or an `#undef` would get past."""
    items = (item for routine in kernel.reach for item in routine.items)
    uses = (item.texts[at + 1] for item in items for at in item.positions(filter(_ID.fullmatch, item.words)))
    return any(each != "(" for each in uses) or any(
        _DIRECTIVE.search(each.text) for each in job.unit.sources.files
    )


def _calls_unseen_code(job: Job, kernel: Routine) -> bool:
    """A function that only the compiler or the linker knows would get the launch's ids."""
    undefined = {each.name for each in job.unit.declarations} - job.unit.named.keys()
    bodies = filter(None, map(job.study.bodies.get, kernel.reach))
    return any(map(unknown_calls, bodies)) or any(not undefined.isdisjoint(e.words) for e in kernel.reach)


def _asks_for_ids(routine: Routine) -> bool:
    return any(map(_ID.fullmatch, routine.words))
