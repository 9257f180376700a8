"""Decides whether a kernel can be packed: several work-groups of one sub-group each, launched as one.

A work-group of 16 leaves half of each warp inactive. The packed kernel works out its own ids from the
launch's shape, which the host is then free to choose: see `shims/pack.cl.j2` and `layer/plans.py`.
"""

import re
from typing import NamedTuple

from clport.compiler.analysis.control_dependence import controlling_axes
from clport.compiler.analysis.hosts.host_macros import unknown_calls
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.spinning import may_wait
from clport.compiler.context import PassContext
from clport.compiler.lower.launch.packing import ATTRIBUTE, ID_QUERY, asks_for_ids
from clport.compiler.sema.unit import Function
from clport.targets import WARP

_AXES = frozenset(range(3))
_DIRECTIVE = re.compile(rf"(?:define|def|defined)[\s(]+(?:{ID_QUERY.pattern})\b")
_SHARED = re.compile(
    r"(__)?local|barrier|(async_)?work_group_\w+|get_(work_dim|enqueued_\w+|\w+_linear_id)|_*asm_*|enqueue_\w+"
)
"""The words that would show a kernel that the work-group is not its own."""


class Packing(NamedTuple):
    obstacle: str | None
    axes: frozenset[int] = frozenset()
    awaits_shape: bool = False
    """Whether nothing but the size of its work-group is known to be in the way."""


def choose(context: PassContext, kernel: Kernel) -> Packing:
    if obstacle := _obstacle(context, kernel):
        return Packing(obstacle)
    if kernel.geometry.items != kernel.geometry.size:
        return Packing("its work-group is not known to be one sub-group", awaits_shape=True)
    types = (each for each in context.unit.declarations if not each.name)
    if any(not each.words.isdisjoint(("local", "__local")) for each in types):
        return Packing("a type of the source may be in local memory")
    has_warps = context.target.name == "nvidia"
    controlling = controlling_axes(context.analysis, kernel.function, may_leave=has_warps)
    if controlling is None and (not has_warps or may_wait(context.analysis, kernel.function)):
        return Packing("its work-groups may come to different exchanges")
    return Packing(None, _AXES - (controlling or frozenset()))


def _obstacle(context: PassContext, kernel: Kernel) -> str | None:
    function, size, unit = kernel.function, kernel.geometry.size, context.unit
    if not context.options.pack:
        return "the host does not pack work-groups"
    if not size or size >= WARP or not function.uses_sub_groups:
        return "it has no sub-groups narrower than a warp"
    stated = int(any(each.shape for each in kernel.stated))
    is_stated_here = all(item.texts[: item.body].count(ATTRIBUTE) == stated for item in function.items)
    is_declared = any(each.name == function.name for each in unit.declarations)
    if not is_stated_here or is_declared or len(unit.named[function.name]) > 1:
        return "it is declared more than once"
    if any(_SHARED.fullmatch(word) for each in function.reach for word in each.words):
        return "it depends on its whole work-group"
    others = {each for other in unit.kernels if other is not function for each in other.reach}
    if any(asks_for_ids(each) and each in others for each in function.reach):
        return "it shares a helper that asks for ids with another kernel"
    if _evades_macros(context, function) or _calls_unseen_code(context, function):
        return "it may ask for ids where the port cannot see"
    return None


def _evades_macros(context: PassContext, kernel: Function) -> bool:
    """Whether it gets past the macros that redefine the ids, as `(get_group_id)(0)` or an `#undef` would."""
    for item in (item for function in kernel.reach for item in function.items):
        if any(item.texts[at + 1] != "(" for at in item.positions(filter(ID_QUERY.fullmatch, item.words))):
            return True
    return any(_DIRECTIVE.search(each.text) for each in context.unit.sources.files)


def _calls_unseen_code(context: PassContext, kernel: Function) -> bool:
    """Whether it calls a function that only the compiler or the linker knows."""
    undefined = {each.name for each in context.unit.declarations} - context.unit.named.keys()
    bodies = filter(None, map(context.analysis.bodies.get, kernel.reach))
    return any(map(unknown_calls, bodies)) or any(not undefined.isdisjoint(e.words) for e in kernel.reach)
