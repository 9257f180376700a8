"""Lets one launched work-group hold several of the kernel's, where each is a single sub-group.

A work-group of 16 leaves half of each warp idle. The packed kernel works out its own ids from the launch's
shape, which the host is then free to choose: see `shims/pack.cl.j2` and `layer/plans.py`.
"""

from __future__ import annotations

import re

from clport.compiler.analysis.control_dependence import controlling_axes
from clport.compiler.analysis.host_macros import unknown_calls
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.spinning import may_wait
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.launch.entry import opening
from clport.compiler.sema.unit import Function
from clport.targets import WARP

_ATTRIBUTE = "reqd_work_group_size"
_AXES = frozenset(range(3))
_ID = re.compile(r"get_((local|global)_(id|size)|group_id|num_groups|(num_)?sub_group(s|_id))")
_DIRECTIVE = re.compile(rf"(?:define|def|defined)[\s(]+(?:{_ID.pattern})\b")
_SHARED = re.compile(
    r"(__)?local|barrier|(async_)?work_group_\w+|get_(work_dim|enqueued_\w+|\w+_linear_id)|_*asm_*|enqueue_\w+"
)
"""What would show that the work-group is not the kernel's own."""


def run(context: PassContext) -> Edits:
    edits = Edits()
    types = (each for each in context.unit.declarations if not each.name)
    if not context.options.pack or context.options.non_uniform or not context.options.optimize:
        return edits
    if any(not each.words.isdisjoint(("local", "__local")) for each in types):
        return edits
    for kernel in filter(lambda each: _can_pack(context, each), context.analysis.kernels.values()):
        controlling = controlling_axes(
            context.analysis, kernel.function, may_leave=context.target.name == "nvidia"
        )
        if controlling is None and (
            context.target.name != "nvidia" or may_wait(context.analysis, kernel.function)
        ):
            continue
        context.packs[kernel.function] = _AXES - (controlling or frozenset())
        line = " CLPORT_IN_PACK({}, {}, {})".format(*kernel.geometry.shape)
        for function in (each for each in kernel.function.reach if each.is_kernel or _asks_for_ids(each)):
            edits.marks += [(Mark(opening(item), after=line),) for item in function.items]
        heads = (item.tokens[: item.body] for item in kernel.function.items)
        attributes = (token for head in heads for token in head if token.text == _ATTRIBUTE)
        edits.marks += [(Mark(token, replacement="work_group_size_hint"),) for token in attributes]
    return edits


def _can_pack(context: PassContext, kernel: Kernel) -> bool:
    return kernel.geometry.items == kernel.geometry.size and could_pack(context, kernel)


def could_pack(context: PassContext, kernel: Kernel) -> bool:
    """Whether all but the size of its work-group allows it."""
    function, size = kernel.function, kernel.geometry.size
    if not size or size >= WARP or not context.options.pack or not context.options.optimize:
        return False
    stated = int(any(each.shape for each in kernel.stated))
    is_stated_here = all(item.texts[: item.body].count(_ATTRIBUTE) == stated for item in function.items)
    is_declared = any(each.name == function.name for each in context.unit.declarations)
    others = {each for other in context.unit.kernels if other is not function for each in other.reach}
    return (
        is_stated_here
        and not is_declared
        and len(context.unit.named[function.name]) == 1
        and function.uses_sub_groups
        and not any(_SHARED.fullmatch(word) for each in function.reach for word in each.words)
        and not any(_asks_for_ids(each) and each in others for each in function.reach)
        and not _evades_macros(context, function)
        and not _calls_unseen_code(context, function)
    )


def _evades_macros(context: PassContext, kernel: Function) -> bool:
    """The ids are redefined by macros, which `(get_group_id)(0)` or an `#undef` would get past."""
    items = (item for function in kernel.reach for item in function.items)
    uses = (item.texts[at + 1] for item in items for at in item.positions(filter(_ID.fullmatch, item.words)))
    return any(each != "(" for each in uses) or any(
        _DIRECTIVE.search(each.text) for each in context.unit.sources.files
    )


def _calls_unseen_code(context: PassContext, kernel: Function) -> bool:
    """A function that only the compiler or the linker knows would get the launch's ids."""
    undefined = {each.name for each in context.unit.declarations} - context.unit.named.keys()
    bodies = filter(None, map(context.analysis.bodies.get, kernel.reach))
    return any(map(unknown_calls, bodies)) or any(not undefined.isdisjoint(e.words) for e in kernel.reach)


def _asks_for_ids(function: Function) -> bool:
    return any(map(_ID.fullmatch, function.words))
