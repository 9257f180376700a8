"""How much local memory a kernel's exchanges get. Any scratch is right; more means fewer rounds."""

from typing import NamedTuple

from clport.base.diagnostics import Code
from clport.compiler.analysis.results import Kernel
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.staging.buffers import UnpublishableError
from clport.syntax.language import VECTOR_BYTES
from clport.targets import LOCAL_MEMORY_TIERS, WARP

_SLOT = 16
"""The widest value that one round moves, and so the least scratch."""
_USUAL = 1024
"""With no work-group size known: one round for most launches, in a quarter of the smallest memory."""
_WIDE_TYPES = frozenset({*VECTOR_BYTES, "long", "ulong", "double"})
_ON_NVIDIA = 48 << 10
_BUFFER_ALIGNMENT = 128


class Sharing(NamedTuple):
    """How a kernel's board and scratch share local memory."""

    each: int
    """The board's bytes for each work-item."""
    most: int
    """The largest board that there is room for."""
    scratch: int
    """What is left beside it for other exchanges."""


def scratch_bytes(context: PassContext, kernel: Kernel) -> int:
    function, wanted = kernel.function, _wanted(context, kernel)
    own, is_exact = _own_bytes(context, kernel)
    limit = _limit(context, own)
    room = (limit - own) // _SLOT * _SLOT
    if room >= _SLOT:
        return min(wanted, room if is_exact else min(room, _USUAL))
    message = f"`{function.name}` uses {own} bytes of local memory, and its exchanges need {_SLOT} more"
    if context.options.memory_limit:
        context.report.error(Code.LOCAL_MEMORY, function.offset, message, "use less, or give a larger limit")
    else:
        advice = f"check that the device has over {limit} bytes, and say so with --local-memory"
        say = context.report.note if limit == LOCAL_MEMORY_TIERS[0] else context.report.warning
        say(Code.LOCAL_MEMORY, function.offset, message, advice)
    return min(wanted, _USUAL)


def is_double_buffered(context: PassContext, kernel: Kernel) -> bool:
    """Whether it gets a second scratch, which saves each exchange a barrier. Once the first is sized."""
    function, target = kernel.function, context.target.name
    is_in_hardware = target == "khr" or (target == "nvidia" and (kernel.geometry.size or 0) <= WARP)
    if not context.options.optimize or is_in_hardware or function.uses_work_group or sharing(context, kernel):
        return False
    own, is_exact = _own_bytes(context, kernel)
    has_room = own + 2 * context.scratch[function] <= _limit(context, own)
    return has_room and is_exact and _are_own_types_certain(context, kernel)


def buffer_fits(context: PassContext, kernel: Kernel) -> bool:
    """For a work-group of unknown size: whether it could."""
    shared, slots = sharing(context, kernel), slots_of(context, kernel) or kernel.geometry.size or 1
    return not shared or shared.each * slots <= shared.most


def sharing(context: PassContext, kernel: Kernel) -> Sharing | None:
    buffers = [context.buffers[each] for each in kernel.function.reach if each in context.buffers]
    if not buffers:
        return None
    alignment = max(each.alignment for each in buffers)
    each = -(-max(buffer.end for buffer in buffers) // alignment) * alignment
    own, is_exact = _own_bytes(context, kernel)
    is_exact = is_exact and _are_own_types_certain(context, kernel)
    is_nvidia = context.target.name == "nvidia" and not context.options.memory_limit
    limit = max(_limit(context, own), _ON_NVIDIA * is_nvidia)
    scratch = _wanted(context, kernel) if _has_other_exchanges(context, kernel) else 0
    room = limit - -(-own // _BUFFER_ALIGNMENT) * _BUFFER_ALIGNMENT - scratch
    return Sharing(each, max(room, 0) if is_exact else 0, scratch)


def final_sharing(context: PassContext, kernel: Kernel) -> Sharing | None:
    """Once control flow is converted, which may have added votes. Raises `UnpublishableError`."""
    shared = sharing(context, kernel)
    if shared and (kernel.function in context.unpredicated or not buffer_fits(context, kernel)):
        raise UnpublishableError
    return shared


def slots_of(context: PassContext, kernel: Kernel) -> int | None:
    """The work-items of whole sub-groups."""
    items, size = context.items_of(kernel), kernel.geometry.size
    return -(-items // size) * size if items and size else items


def _has_other_exchanges(context: PassContext, kernel: Kernel) -> bool:
    analysis, reach = context.analysis, kernel.function.reach
    reads = {call for each in reach if each in context.buffers for call in context.buffers[each].reads}
    bodies = [analysis.bodies.get(each) for each in reach if each.exchanges]
    calls = (pair for body in bodies if body for pair in body.calls.items() if pair[0] not in reads)
    return (
        context.target.name == "khr"
        or None in bodies
        or any(callee.builtin and callee.builtin.kind.is_exchange for _, callee in calls)
        or any(body.function in reach for body, _ in analysis.lane_pointers)
        or any(map(context.is_restructured, reach))
    )


def _wanted(context: PassContext, kernel: Kernel) -> int:
    function, items = kernel.function, slots_of(context, kernel)
    is_wide = any(not _WIDE_TYPES.isdisjoint(each.words) for each in function.reach if each.exchanges)
    has_pointers = any(body.function in function.reach for body, _ in context.analysis.lane_pointers)
    return _rounded(items * (_SLOT if is_wide else 8 if has_pointers else 4)) if items else _USUAL


def _limit(context: PassContext, own: int) -> int:
    return context.options.memory_limit or next((tier for tier in LOCAL_MEMORY_TIERS if tier >= own), own)


def _rounded(size: int) -> int:
    return -(-size // _SLOT) * _SLOT


def _are_own_types_certain(context: PassContext, kernel: Kernel) -> bool:
    """A board may take all that is left, so a guess at what the kernel uses will not do."""
    symbols = context.analysis.bodies[kernel.function].symbols
    own = (each for each in symbols.declared if each.legacy_type.space == "local")
    return all(symbols.has_certain_type(each, kernel.function.words) for each in own)


def _own_bytes(context: PassContext, kernel: Kernel) -> tuple[int, bool]:
    """The kernel's own local memory, and whether that is all of it: the host sizes `__local` arguments."""
    body = context.analysis.bodies.get(kernel.function)
    if body is None:
        return 0, False
    variables = [
        each for each in dict.fromkeys(body.symbols.variables.values()) if each.legacy_type.space == "local"
    ]
    sizes = [
        [body.symbols.size_of(type_) for type_ in each.legacy_types]
        for each in variables
        if not each.legacy_type.is_pointer
    ]
    is_exact = not any(None in each for each in sizes) and not any(each.is_parameter for each in variables)
    return sum(max(_rounded(size or 0) for size in each) for each in sizes), is_exact
