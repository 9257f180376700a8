"""Decides how much local memory a kernel's exchanges get. Any scratch is right; more means fewer rounds."""

from collections.abc import Mapping

from clport.base.caching import cached_property
from clport.base.diagnostics import Code
from clport.compiler.analysis.limits import LocalMemory, local_memory
from clport.compiler.analysis.results import Kernel
from clport.compiler.context import PassContext
from clport.compiler.plan import StagingBuffer, StagingRoom
from clport.compiler.sema.unit import Function
from clport.syntax.language import VECTOR_BYTES
from clport.targets import LOCAL_MEMORY_TIERS, WARP

_SLOT = 16
"""The widest value that one round moves, and so the least scratch."""
_USUAL = 1024
"""With no work-group size known: one round for most launches, in a quarter of the smallest memory."""
_WIDE_TYPES = frozenset({*VECTOR_BYTES, "long", "ulong", "double"})
_ON_NVIDIA = 48 << 10
_LARGE_STEP = 32 << 10
"""Local memories above the last tier are multiples of this."""
_STAGING_ALIGNMENT = 128


class MemoryBudget:
    """A budget is the local memory that one kernel has left for its exchanges."""

    def __init__(self, context: PassContext, kernel: Kernel, items: int | None) -> None:
        """`items` is the most work-items in a work-group as it is launched."""
        self._context = context
        self._kernel = kernel
        self._function = kernel.function
        size = kernel.geometry.widest
        self.slots = _rounded(items, size) if items and size else items

    def scratch_size(self) -> int:
        """Returns the bytes of scratch, and reports a kernel that has no room for any."""
        own, function, report = self._own, self._function, self._context.report
        room = (self._limit - own.size) // _SLOT * _SLOT
        if room >= _SLOT:
            return min(self._wanted, room if own.is_complete else min(room, _USUAL))
        message = (
            f"`{function.name}` uses {own.size} bytes of local memory, and its exchanges need {_SLOT} more"
        )
        if self._context.options.memory_limit:
            report.error(Code.LOCAL_MEMORY, function.offset, message, "use less, or give a larger limit")
        else:
            advice = f"check that the device has over {self._limit} bytes, and say so with --local-memory"
            # The least tier is below the full profile's minimum, and many kernels happen to fill it.
            say = report.note if self._limit == LOCAL_MEMORY_TIERS[0] else report.error
            say(Code.LOCAL_MEMORY, function.offset, message, advice)
        return min(self._wanted, _USUAL)

    def obstacle_to_double_buffering(self, scratch: int, is_staged: bool) -> str | None:
        """Returns why the kernel gets no second scratch, which would save each exchange a barrier."""
        target, size = self._context.target.name, self._kernel.geometry.widest or 0
        if target == "khr" or (target == "nvidia" and size <= WARP):
            return "its exchanges run in hardware"
        if self._function.uses_work_group:
            return "it uses a work-group collective"
        if self._kernel.is_lockstep:
            return "it has no exchanges"
        if is_staged:
            return "its staging buffer takes the room"
        if not self._own.is_exact:
            return "the size of its own local memory is not known"
        return None if self._own.size + 2 * scratch <= self._limit else "local memory has no room"

    def staging_room(
        self, buffers: Mapping[Function, StagingBuffer], has_votes: bool = False, *, is_overlaid: bool = False
    ) -> StagingRoom | None:
        """Returns how the buffers of the functions that it reaches share memory, if it has any."""
        own = [buffers[each] for each in self._function.reach if each in buffers]
        if not own:
            return None
        each = _rounded(max(buffer.end for buffer in own), max(buffer.alignment for buffer in own))
        is_nvidia = self._context.target.name == "nvidia" and not self._context.options.memory_limit
        limit = max(self._limit, _ON_NVIDIA) if is_nvidia else self._limit
        scratch = self._wanted if not is_overlaid and (has_votes or self._has_other_exchanges(own)) else 0
        room = limit - _rounded(self._own.size, _STAGING_ALIGNMENT) - scratch
        # A buffer may take all that is left, so a guess at what the kernel uses will not do.
        return StagingRoom(each, max(room, 0) if self._own.is_exact else 0, scratch, is_overlaid)

    def fits(self, room: StagingRoom | None) -> bool:
        """Whether the buffers fit, or for a work-group of unknown size, could."""
        return not room or room.each * (self.slots or self._kernel.geometry.size or 1) <= room.most

    def _has_other_exchanges(self, buffers: list[StagingBuffer]) -> bool:
        bodies = [self._context.analysis.bodies.get(each) for each in self._function.reach if each.exchanges]
        if self._context.target.name == "khr" or None in bodies or self._has_exchanging_blocks:
            return True
        reads = {call for buffer in buffers for call in buffer.served}
        callees = (
            callee for body in bodies if body for call, callee in body.calls.items() if call not in reads
        )
        return any(callee.builtin and callee.builtin.kind.is_exchange for callee in callees)

    @cached_property
    def _has_exchanging_blocks(self) -> bool:
        reach = self._function.reach
        return any(body.function in reach for body, _ in self._context.analysis.exchanging_blocks)

    @cached_property
    def _wanted(self) -> int:
        """The bytes that let every exchange finish in one round."""
        if self._kernel.is_lockstep and not self._function.uses_work_group:
            return _SLOT  # for the votes that keep its loops turning
        if not self.slots:
            return _USUAL
        is_wide = any(
            not _WIDE_TYPES.isdisjoint(each.words) for each in self._function.reach if each.exchanges
        )
        return _rounded(self.slots * (_SLOT if is_wide else 8 if self._has_exchanging_blocks else 4), _SLOT)

    @cached_property
    def _limit(self) -> int:
        tiers = (tier for tier in LOCAL_MEMORY_TIERS if tier >= self._own.size)
        tier = next(tiers, _rounded(self._own.size, _LARGE_STEP))
        if self._context.target.name == "nvidia" and tier - self._own.size < _SLOT:
            tier = max(tier, _ON_NVIDIA)
        return self._context.options.memory_limit or tier

    @cached_property
    def _own(self) -> LocalMemory:
        body = self._context.analysis.bodies.get(self._function)
        return local_memory(body, _SLOT) if body else LocalMemory(0, False, False)


def _rounded(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
