"""Barrier insertion: finds where the lanes of a sub-group rely on lockstep to order their accesses to memory.

It is one dataflow pass over the control-flow graph, in the shape of Triton's Membar. The state is the set of
accesses made since the last barrier. An access needs a barrier before it unless it is proved to be apart from
all of those. A helper is summarised by the accesses before its first barrier and those after its last.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from typing import NamedTuple

from clport.compiler.analysis.graph.blocks import BasicBlock, Point
from clport.compiler.analysis.graph.loops import Loop
from clport.compiler.analysis.hosts.assumptions import assumptions_of
from clport.compiler.analysis.memory.accesses import Access, Activation, Event, Memory
from clport.compiler.analysis.memory.conflicts import Conflicts, members
from clport.compiler.analysis.memory.dependence import Dependence, Verdict
from clport.compiler.analysis.memory.exemptions import Exemptions
from clport.compiler.analysis.memory.footprints import Footprints
from clport.compiler.analysis.memory.lockstep_edges import lockstep_edges
from clport.compiler.analysis.memory.placement import Hazards, Placement
from clport.compiler.analysis.memory.premises import Premises
from clport.compiler.analysis.memory.strides import Strides
from clport.compiler.analysis.numbering.algebra import Algebra
from clport.compiler.analysis.numbering.lanes import Lanes, used_dimensions
from clport.compiler.analysis.numbering.values import Frame, Numbering
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function

__all__ = ["Hazards", "find_hazards"]


def find_hazards(
    entries: Iterable[Body],
    space: Space,
    footprints: Footprints,
    uniformity: Uniformity,
    exemptions: Exemptions,
) -> dict[Function, Hazards]:
    """Returns the barriers that `entries` and their helpers need for local or for global memory."""
    found: defaultdict[Function, Hazards] = defaultdict(Hazards)
    for body in entries:
        if contended := footprints.contended(body, space):
            frame = _entry_frame(body, uniformity)
            memory = Memory(frame, space, contended, footprints)
            conflicts = Conflicts(memory.accesses, _dependence(frame, memory, space), exemptions)
            for root in memory.roots:
                _Pass(root, conflicts, found).run()
            frame.numbering.close()
    return dict(found)


def _entry_frame(body: Body, uniformity: Uniformity) -> Frame:
    algebra, used = Algebra(), used_dimensions(filter(None, map(uniformity.bodies.get, body.function.reach)))
    return Frame(Numbering(algebra, Lanes(algebra, body.geometry, used, uniformity), uniformity.bodies), body)


def _dependence(frame: Frame, memory: Memory, space: Space) -> Dependence:
    """The host lays out global memory, so offsets separate rows there. A kernel lays out local."""
    strides = Strides(lambda: (each.region for each in memory.accesses if each.writes), space is Space.GLOBAL)
    return Dependence(frame.algebra, frame.lanes, strides, Premises(assumptions_of(frame.body)))


class _Pending(NamedTuple):
    """The accesses since the last barrier."""

    accesses: Mapping[Loop | None, int]
    """By the outermost loop that has started another round since."""
    is_open: bool = False
    """Whether some way from a helper's entry has no barrier."""

    def union(self, other: _Pending) -> _Pending:
        accesses = dict(self.accesses)
        for loop, bits in other.accesses.items():
            accesses[loop] = accesses.get(loop, 0) | bits
        return _Pending(accesses, self.is_open or other.is_open)


_NOTHING = _Pending({})


class _Summary(NamedTuple):
    head: int
    """The accesses that a helper may make before its first barrier."""
    tail: int
    """Those after its last."""
    is_open: bool
    """Whether it may return without a barrier."""


class _Pass:
    def __init__(self, activation: Activation, conflicts: Conflicts, found: dict[Function, Hazards]) -> None:
        self._activation = activation
        self._conflicts = conflicts
        self._frame = activation.frame
        self._flow = activation.frame.flow
        self._events: defaultdict[BasicBlock, list[Event]] = defaultdict(list)
        for event in activation.events:
            self._events[event.point.block].append(event)
        callees = (each for event in activation.events for each in event.callees)
        self._summaries = {each: _Pass(each, conflicts, found).run() for each in callees}
        self._storing_loops = self._loops_with_stores()
        self._hazards = found[self._frame.body.function]
        self._placement = Placement(activation, self._hazards)
        self._barriers: defaultdict[BasicBlock, list[int]] = defaultdict(list)
        """The steps that have an inserted barrier before them."""
        for node in (*self._hazards.before, *self._hazards.operands):
            self._add_barrier(self._flow.span_of(node)[0])
        self._sources, self._targets = lockstep_edges(self._frame)
        self._after: dict[BasicBlock, _Pending] = {}
        self._open: dict[Event, bool] = {}
        self._queue: list[int] = []
        self._queued: set[int] = set()
        self._furthest = 0

    def run(self) -> _Summary:
        self._enqueue([self._flow.entry, *self._events])  # elsewhere, an empty state needs no visit
        while self._queue:
            block = self._flow.blocks[heappop(self._queue)]
            self._queued.remove(block.index)
            self._run_from(Point(block, 0), self._before(block))
        for event in self._activation.events:
            if event.is_unparsed:
                self._hazards.unproved[event.node] = None
            elif any(map(self._may_share_update, event.accesses)):
                self._placement.split(event.node)
        head = sum(self._head_of(event) for event, is_open in self._open.items() if is_open)
        last = self._after.get(self._flow.exit, _NOTHING)
        return _Summary(head, last.accesses.get(None, 0), last.is_open)

    def _loops_with_stores(self) -> set[Loop]:
        found: set[Loop] = set()
        for event in self._activation.events:
            loop = self._flow.innermost.get(event.point.block)
            while loop and loop not in found and self._head_of(event) & self._conflicts.stores:
                found.add(loop)
                loop = loop.parent
        return found

    def _enqueue(self, blocks: Iterable[BasicBlock]) -> None:
        for block in blocks:
            if block.index not in self._queued:
                self._queued.add(block.index)
                heappush(self._queue, block.index)

    def _add_barrier(self, point: Point) -> None:
        insort(self._barriers[point.block], point.step)

    def _before(self, block: BasicBlock) -> _Pending:
        """Returns the state at a block's start. What comes round a loop is marked as carried by it."""
        flow, own = self._flow, self._flow.innermost.get(block)
        sources = self._sources.get(block, block.predecessors)
        states = [self._after[each] for each in sources if each in self._after]
        is_plain = not (own and own.header is block) and all(
            flow.innermost.get(each) is own for each in sources
        )
        if states and is_plain and states.count(states[0]) == len(states):
            return states[0]
        accesses: defaultdict[Loop | None, int] = defaultdict(int)
        is_open = block is flow.entry and self._frame.caller is not None
        for source in filter(self._after.__contains__, sources):
            is_back_edge = own and own.header is block and flow.holds(own, source)
            is_open |= self._after[source].is_open
            leaves_loop = source in flow.innermost and not flow.holds(flow.innermost[source], block)
            for loop, bits in self._after[source].accesses.items():
                carrier = None if leaves_loop and loop and not flow.holds(loop, block) else loop
                if carrier or not is_back_edge:
                    accesses[carrier] |= bits
                else:
                    accesses[own] |= (carried := bits & self._carried_by(own))
                    accesses[None] |= bits & ~carried
        if own and own.header is block and own in accesses:
            accesses[own] &= ~accesses.get(None, 0)  # what came from outside the loop is only passing through
        return _Pending({loop: bits for loop, bits in accesses.items() if bits}, is_open)

    def _carried_by(self, loop: Loop | None) -> int:
        """Returns the accesses whose round matters. That of a load does only to a store in the loop."""
        return -1 if loop in self._storing_loops else self._conflicts.stores

    def _run_from(self, start: Point, pending: _Pending) -> None:
        """Passes through the rest of a block. A new barrier takes the pass back to where that stands."""
        self._furthest = max(self._furthest, start.block.index)
        outcome = self._through(start, pending)
        while isinstance(outcome, Point):
            self._add_barrier(start := outcome)
            stale = self._flow.blocks[start.block.index : self._furthest + 1]
            for block in stale:
                self._after.pop(block, None)
            self._enqueue(filter(self._flow.is_reachable, stale[1:]))
            self._furthest = start.block.index
            outcome = self._through(start, _NOTHING)
        known = self._after.get(start.block, _NOTHING)
        if outcome != known and (state := outcome if known is _NOTHING else known.union(outcome)) != known:
            self._after[start.block] = state
            self._enqueue(self._targets.get(start.block, start.block.successors))

    def _through(self, start: Point, pending: _Pending) -> _Pending | Point:
        """Returns the state at the end of a block, or the place of the first barrier that it needs."""
        events, barriers = self._events.get(start.block, []), self._barriers.get(start.block, [])
        if not events:
            return _NOTHING if barriers and barriers[-1] >= start.step else pending
        passed = bisect_left(barriers, start.step)
        for index in range(bisect_left(events, start.step, key=lambda each: each.point.step), len(events)):
            event = events[index]
            if (reached := bisect_right(barriers, event.point.step)) > passed:
                pending, passed = _NOTHING, reached
            if point := self._check(event, pending):
                return point
            self._open[event] = pending.is_open
            pending = self._past(event, pending)
        return _NOTHING if len(barriers) > passed else pending

    def _head_of(self, event: Event) -> int:
        return sum(1 << each.index for each in event.accesses) + sum(
            self._summaries[e].head for e in event.callees
        )

    def _check(self, event: Event, pending: _Pending) -> Point | None:
        """Orders an event after the pending accesses. Returns the place of any new barrier."""
        for index in members(self._head_of(event)) if pending.accesses else ():
            access = self._conflicts.accesses[index]
            rivals = self._conflicts.rivals_of(access)
            for loop, earlier in pending.accesses.items():
                if not earlier & rivals:
                    continue
                carrier = self._frame.rounds(loop).symbol if loop else None
                while rival := self._conflicts.find(earlier, access, carrier):
                    if not loop:
                        self._check_arms(rival, access, event)
                    if point := self._placement.separate(rival, event, loop):
                        return point
                    earlier ^= 1 << rival.index
        return None

    def _check_arms(self, earlier: Access, later: Access, event: Event) -> None:
        branch = self._placement.branch_between(earlier, event)
        if branch and self._conflicts.dependence.may_alias(earlier.region, later.region) is Verdict.YES:
            self._hazards.arms[branch] = None

    def _past(self, event: Event, pending: _Pending) -> _Pending:
        summaries = [self._summaries[each] for each in event.callees]
        if event.is_barrier or (summaries and not any(each.is_open for each in summaries)):
            pending = _NOTHING
        made = sum(1 << each.index for each in event.accesses if not each.is_awaited)
        made += sum(each.tail for each in summaries)
        return pending.union(_Pending({None: made})) if made else pending

    def _may_share_update(self, access: Access) -> bool:
        """Whether several lanes may update one place at once, as in `total[0] += 1`, which adds one."""
        is_update = access.reads and access.writes and not access.operand.is_pointer
        return is_update and self._conflicts.find(1 << access.index, access) is not None
