"""How much local memory a kernel's exchanges get. Any amount is right; more means fewer rounds."""

from clport.analysis.study import Kernel
from clport.diagnostics import Code
from clport.passes.job import Job
from clport.syntax.language import VECTOR_BYTES
from clport.targets import LOCAL_MEMORY_TIERS

_WORD = 4
_LEAST_WORDS = 2
"""The widest value that a reduction publishes."""
_USUAL_WORDS = 256
"""With no work-group size known: one round for most launches, in a quarter of the smallest memory."""
_ALIGNMENT = 16
_WIDE_TYPES = frozenset({*VECTOR_BYTES, "long", "ulong", "double"})


def scratch_words(job: Job, kernel: Kernel) -> int:
    items = kernel.geometry.items
    is_wide = any(not _WIDE_TYPES.isdisjoint(each.words) for each in kernel.routine.reach if each.exchanges)
    has_pairs = any(
        row.arguments == 3 or row.kind.is_block for each in kernel.routine.reach for row in each.builtins
    )
    wanted = items * (4 if is_wide else 2 if has_pairs else 1) if items else _USUAL_WORDS
    own, is_exact = _own_bytes(job, kernel)
    least = _LEAST_WORDS * _WORD
    limit = job.options.local_memory or next((t for t in LOCAL_MEMORY_TIERS if t >= own), own)
    if limit - own < least:
        message = (
            f"`{kernel.routine.name}` uses {own} bytes of local memory, and its exchanges need {least} more"
        )
        if job.options.local_memory:
            job.report.error(
                Code.LOCAL_MEMORY, kernel.routine.offset, message, "use less, or port for hardware shuffles"
            )
        else:
            advice = f"check that the device has over {limit} bytes, and say so with --local-memory"
            job.report.warning(Code.LOCAL_MEMORY, kernel.routine.offset, message, advice)
        return min(wanted, _USUAL_WORDS) // 2 * 2 or _LEAST_WORDS
    room = (limit - own) // _WORD
    words = min(wanted + wanted % 2, room if is_exact else min(room, _USUAL_WORDS))
    return words - words % 2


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
    return sum(-(-(size or 0) // _ALIGNMENT) * _ALIGNMENT for size in sizes), is_exact
