"""A kernel's accesses to one memory and its barriers, block by block, with the calls that lead to them."""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.lockstep.divergent_barriers import barrier_calls
from clport.compiler.analysis.lockstep.fences import leaves_out
from clport.compiler.analysis.lockstep.numbering import helpers_called
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.memory.origins import Origins
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.sema.types import Space
from clport.syntax.tree import Node

Place = tuple[Frame, BasicBlock]


class Barrier(Enum):
    FULL = auto()
    AFTER_LOADS = auto()
    """It does not fence global memory. Tiled kernels that work in place count on it to end their loads."""


class Step(NamedTuple):
    """An access, a call of the helper with that frame, or a barrier."""

    node: Node
    action: Access | Frame | Barrier


class Steps:
    def __init__(self, root: Frame, space: Space, accesses: list[Access]) -> None:
        self.at: defaultdict[Place, list[Step]] = defaultdict(list)
        self._root = root
        self._space = space
        self._accesses = accesses
        self._stores = sum(1 << each.index for each in accesses if each.writes)
        self._frames = {root}
        self.lacks_fence = False
        """Whether a barrier leaves the memory out."""
        self._add_barriers(root)
        self.barriers = list(self.at)
        """The blocks with a barrier, or with a call that leads to one."""
        for access in accesses:
            self._add(access.frame, Step(access.node, access))

    def add_frame(self, frame: Frame) -> None:
        if frame not in self._frames and frame.caller:
            self._frames.add(frame)
            self._add(frame.caller[0], Step(frame.caller[1], frame))

    def rivals(self, origins: Mapping[Access, Origins]) -> dict[Access, int]:
        """Returns the accesses that may follow or precede another with no barrier between, one a store.

        Each comes with a bit for each such access that it may follow.
        """
        reaching: defaultdict[Access, int] = defaultdict(int)
        self._after(self._root, 0, reaching)
        by_origins: defaultdict[Origins, int] = defaultdict(int)
        for access in self._accesses:
            by_origins[origins[access]] |= 1 << access.index
        sharing = {
            own: sum(bits for other, bits in by_origins.items() if _may_share(other, own))
            for own in by_origins
        }
        found, followed = 0, {}
        for access, earlier in reaching.items():
            if earlier := earlier & sharing[origins[access]] & (-1 if access.writes else self._stores):
                found |= earlier | 1 << access.index
                followed[access] = earlier
        return {each: followed.get(each, 0) for each in self._accesses if found >> each.index & 1}

    def _after(self, frame: Frame, before: int, reaching: defaultdict[Access, int]) -> int:
        """Returns the accesses since the last barrier, as bits, at the end of a call.

        Arms run one after the other. `reaching` gets those that each access may follow.
        """
        flow = frame.flow
        starts, stale = {flow.entry: before}, {flow.entry.index}
        while stale:
            stale.remove(index := min(stale))
            pending = starts[block := flow.blocks[index]]
            for _, action in self.at.get((frame, block), ()):
                if isinstance(action, Access):
                    reaching[action] |= pending
                    pending |= 1 << action.index
                elif isinstance(action, Frame):
                    pending = self._after(action, pending, reaching)
                else:
                    pending &= self._stores if action is Barrier.AFTER_LOADS else 0
            for target in (*block.successors, *flow.blocks[index + 1 : index + 2]):
                if target not in starts or pending & ~starts[target]:
                    starts[target] = pending | starts.get(target, 0)
                    stale.add(target.index)
        return starts[flow.exit]

    def _add(self, frame: Frame, step: Step) -> None:
        self.add_frame(frame)
        flow = frame.flow
        steps = self.at[frame, flow.block_of(step.node)]
        if steps and flow.order(step.node) < flow.order(steps[-1].node):
            insort(steps, step, key=lambda each: flow.order(each.node))
        else:
            steps.append(step)

    def _add_barriers(self, frame: Frame) -> None:
        """A host's macro is no barrier, since the host may define it away."""
        body = frame.body
        for call in barrier_calls(body):
            if len(helpers := list(helpers_called(frame, call))) == 1:
                self._add_barriers(helpers[0])
            elif not leaves_out(body, call, self._space):
                self._add(frame, Step(call, Barrier.FULL))
            else:
                self.lacks_fence = True
                if self._space is Space.GLOBAL:
                    self._add(frame, Step(call, Barrier.AFTER_LOADS))


def _may_share(first: Origins, second: Origins) -> bool:
    return not first.isdisjoint(second) or any(isinstance(each, Space) for each in (*first, *second))
