"""How much local memory a kernel's exchanges get. Any scratch is right; more means fewer rounds."""

from typing import NamedTuple

from clport.analysis.study import Kernel
from clport.diagnostics import Code
from clport.passes.boards import UnpublishableError
from clport.passes.job import Job
from clport.syntax.language import VECTOR_BYTES
from clport.targets import LOCAL_MEMORY_TIERS, WARP

_SLOT = 16
"""The widest value that one round moves, and so the least scratch."""
_USUAL = 1024
"""With no work-group size known: one round for most launches, in a quarter of the smallest memory."""
_WIDE_TYPES = frozenset({*VECTOR_BYTES, "long", "ulong", "double"})
_ON_NVIDIA = 48 << 10
_BOARD_ALIGNMENT = 128


class Sharing(NamedTuple):
    """How a kernel's board and scratch share local memory."""

    each: int
    """The board's bytes for each work-item."""
    most: int
    """The largest board that there is room for."""
    scratch: int
    """What is left beside it for other exchanges."""


def scratch_bytes(job: Job, kernel: Kernel) -> int:
    routine, wanted = kernel.routine, _wanted(job, kernel)
    own, is_exact = _own_bytes(job, kernel)
    limit = _limit(job, own)
    room = (limit - own) // _SLOT * _SLOT
    if room >= _SLOT:
        return min(wanted, room if is_exact else min(room, _USUAL))
    message = f"`{routine.name}` uses {own} bytes of local memory, and its exchanges need {_SLOT} more"
    if job.options.memory_limit:
        job.report.error(Code.LOCAL_MEMORY, routine.offset, message, "use less, or give a larger limit")
    else:
        advice = f"check that the device has over {limit} bytes, and say so with --local-memory"
        say = job.report.note if limit == LOCAL_MEMORY_TIERS[0] else job.report.warning
        say(Code.LOCAL_MEMORY, routine.offset, message, advice)
    return min(wanted, _USUAL)


def takes_turns(job: Job, kernel: Kernel) -> bool:
    """Whether it gets a second scratch, which saves each exchange a barrier. Once the first is sized."""
    routine, target = kernel.routine, job.target.name
    is_in_hardware = target == "khr" or (target == "nvidia" and (kernel.geometry.size or 0) <= WARP)
    if not job.options.optimize or is_in_hardware or routine.uses_work_group or sharing(job, kernel):
        return False
    own, is_exact = _own_bytes(job, kernel)
    has_room = own + 2 * job.scratch[routine] <= _limit(job, own)
    return has_room and is_exact and _are_own_types_certain(job, kernel)


def board_fits(job: Job, kernel: Kernel) -> bool:
    """For a work-group of unknown size: whether it could."""
    shared, slots = sharing(job, kernel), slots_of(job, kernel) or kernel.geometry.size or 1
    return not shared or shared.each * slots <= shared.most


def sharing(job: Job, kernel: Kernel) -> Sharing | None:
    boards = [job.boards[each] for each in kernel.routine.reach if each in job.boards]
    if not boards:
        return None
    alignment = max(each.alignment for each in boards)
    each = -(-max(board.end for board in boards) // alignment) * alignment
    own, is_exact = _own_bytes(job, kernel)
    is_exact = is_exact and _are_own_types_certain(job, kernel)
    is_nvidia = job.target.name == "nvidia" and not job.options.memory_limit
    limit = max(_limit(job, own), _ON_NVIDIA * is_nvidia)
    scratch = _wanted(job, kernel) if _has_other_exchanges(job, kernel) else 0
    room = limit - -(-own // _BOARD_ALIGNMENT) * _BOARD_ALIGNMENT - scratch
    return Sharing(each, max(room, 0) if is_exact else 0, scratch)


def final_sharing(job: Job, kernel: Kernel) -> Sharing | None:
    """Once control flow is converted, which may have added votes. Raises `UnpublishableError`."""
    shared = sharing(job, kernel)
    if shared and (kernel.routine in job.ragged or not board_fits(job, kernel)):
        raise UnpublishableError
    return shared


def slots_of(job: Job, kernel: Kernel) -> int | None:
    """The work-items of whole sub-groups."""
    items, size = job.items_of(kernel), kernel.geometry.size
    return -(-items // size) * size if items and size else items


def _has_other_exchanges(job: Job, kernel: Kernel) -> bool:
    study, reach = job.study, kernel.routine.reach
    reads = {call for each in reach if each in job.boards for call in job.boards[each].reads}
    bodies = [study.bodies.get(each) for each in reach if each.exchanges]
    calls = (pair for body in bodies if body for pair in body.calls.items() if pair[0] not in reads)
    return (
        job.target.name == "khr"
        or None in bodies
        or any(callee.builtin and callee.builtin.kind.is_exchange for _, callee in calls)
        or any(body.routine in reach for body, _ in study.lane_pointers)
        or any(map(job.is_restructured, reach))
    )


def _wanted(job: Job, kernel: Kernel) -> int:
    routine, items = kernel.routine, slots_of(job, kernel)
    is_wide = any(not _WIDE_TYPES.isdisjoint(each.words) for each in routine.reach if each.exchanges)
    has_pointers = any(body.routine in routine.reach for body, _ in job.study.lane_pointers)
    return _rounded(items * (_SLOT if is_wide else 8 if has_pointers else 4)) if items else _USUAL


def _limit(job: Job, own: int) -> int:
    return job.options.memory_limit or next((tier for tier in LOCAL_MEMORY_TIERS if tier >= own), own)


def _rounded(size: int) -> int:
    return -(-size // _SLOT) * _SLOT


def _are_own_types_certain(job: Job, kernel: Kernel) -> bool:
    """A board may take all that is left, so a guess at what the kernel uses will not do."""
    symbols = job.study.bodies[kernel.routine].symbols
    own = (each for each in symbols.declared if each.type.space == "local")
    return all(symbols.has_certain_type(each, kernel.routine.words) for each in own)


def _own_bytes(job: Job, kernel: Kernel) -> tuple[int, bool]:
    """The kernel's own local memory, and whether that is all of it: the host sizes `__local` arguments."""
    body = job.study.bodies.get(kernel.routine)
    if body is None:
        return 0, False
    variables = [
        each for each in dict.fromkeys(body.symbols.variables.values()) if each.type.space == "local"
    ]
    sizes = [
        [body.symbols.size_of(type_) for type_ in each.types]
        for each in variables
        if not each.type.is_pointer
    ]
    is_exact = not any(None in each for each in sizes) and not any(each.is_parameter for each in variables)
    return sum(max(_rounded(size or 0) for size in each) for each in sizes), is_exact
