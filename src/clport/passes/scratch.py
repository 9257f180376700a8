"""How much local memory a kernel's exchanges get. Any amount is right; more means fewer rounds."""

from clport.analysis.study import Kernel
from clport.diagnostics import Code
from clport.passes.job import Job
from clport.syntax.language import VECTOR_BYTES
from clport.targets import LOCAL_MEMORY_TIERS

_SLOT = 16
"""The widest value that one round moves, and so the least scratch."""
_USUAL = 1024
"""With no work-group size known: one round for most launches, in a quarter of the smallest memory."""
_WIDE_TYPES = frozenset({*VECTOR_BYTES, "long", "ulong", "double"})


def scratch_bytes(job: Job, kernel: Kernel) -> int:
    routine, items = kernel.routine, kernel.geometry.items
    if items and (size := kernel.geometry.size):
        items = -(-items // size) * size
    is_wide = any(not _WIDE_TYPES.isdisjoint(each.words) for each in routine.reach if each.exchanges)
    has_pointers = any(body.routine in routine.reach for body, _ in job.study.lane_pointers)
    wanted = _rounded(items * (_SLOT if is_wide else 8 if has_pointers else 4)) if items else _USUAL
    own, is_exact = _own_bytes(job, kernel)
    limit = job.options.memory_limit or next((tier for tier in LOCAL_MEMORY_TIERS if tier >= own), own)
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


def _rounded(size: int) -> int:
    return -(-size // _SLOT) * _SLOT


def _own_bytes(job: Job, kernel: Kernel) -> tuple[int, bool]:
    """The kernel's own local memory, and whether that is all of it: the host sizes `__local` arguments."""
    body = job.study.bodies.get(kernel.routine)
    if body is None:
        return 0, False
    variables = [
        each for each in dict.fromkeys(body.symbols.variables.values()) if each.type.space == "local"
    ]
    sizes = [body.symbols.size_of(each.type) for each in variables if not each.type.is_pointer]
    is_exact = None not in sizes and not any(each.is_parameter for each in variables)
    return sum(_rounded(size or 0) for size in sizes), is_exact
