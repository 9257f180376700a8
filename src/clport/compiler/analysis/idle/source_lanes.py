"""Whether the lane that a shuffle reads has come to the shuffle too.

The branches that lead there are evaluated once for each lane. Two lanes that get the same value number
from all of them go the same way. Where that fails, `agreement.py` follows what the branches depend on.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, cast

from clport.base.caching import cached_property
from clport.catalog.builtins import Builtin, Kind
from clport.catalog.operations import Role
from clport.compiler.analysis.agreement import ABSOLUTE, Agreement, reads_given_lane
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.numbering.lane_values import LaneValues, implies, varying_symbols
from clport.compiler.analysis.numbering.lanes import LANE_AXIS
from clport.compiler.analysis.numbering.polynomials import ONE, ZERO, Value
from clport.compiler.analysis.numbering.ssa import Phi, ssa_of
from clport.compiler.analysis.numbering.values import Frame, Numbering
from clport.compiler.sema.geometry import Geometry
from clport.syntax import tree
from clport.syntax.tree import Node

_MOVES: dict[str, Callable[[int, int], int]] = {
    **dict.fromkeys(("shuffle_down", "shuffle_pair_down", "rotate"), operator.add),
    **dict.fromkeys(("shuffle_up", "shuffle_pair_up"), operator.sub),
    "shuffle_xor": operator.xor,
}
"""The operator that takes a relative shuffle from its own lane to its source."""


def reads_one_lane(builtin: Builtin) -> bool:
    return builtin.kind is not Kind.WORK_GROUP and bool(builtin.positions(Role.LANE))


Parting = tuple[Frame, BasicBlock]
"""A branch at which lanes may part."""


class Branch(NamedTuple):
    """A branch that lanes may take differently."""

    frame: Frame
    block: BasicBlock
    outcome: bool | None
    """The way that it went for every lane that arrives, if there is only one."""


class _Selection(NamedTuple):
    """How a shuffle picks its source. An unrolled kernel has hundreds of shuffles, and few selections."""

    operand: Value | None
    move: Callable[[int, int], int] | None


@dataclass(eq=False)
class _Reads:
    """The lanes that each reader may read."""

    sources: dict[int, Sequence[int]]
    lanes: range

    @cached_property
    def leaders(self) -> tuple[int, ...]:
        """For each lane, the first of those that reads connect it with."""
        leaders, members = list(self.lanes), {lane: [lane] for lane in self.lanes}
        for reader, sources in self.sources.items():
            first, *others = sorted({leaders[each] for each in (reader, *sources)})
            for lane in chain.from_iterable(map(members.pop, others)):
                leaders[lane] = first
                members[first].append(lane)
        return tuple(leaders)


class SourceLanes:
    def __init__(self, numbering: Numbering, geometry: Geometry, alignment: int) -> None:
        self._geometry = geometry
        self._lanes = range(geometry.widest or 0)
        sizes = range(geometry.narrowest or 1, len(self._lanes) + 1)
        self._sizes = [each for each in sizes if len(self._lanes) % each == 0]
        self._values = LaneValues(numbering, geometry, alignment)
        self._algebra = numbering.algebra
        self._tests: dict[tuple[Frame, BasicBlock, int], Value] = {}
        self._branches: dict[tuple[Frame, BasicBlock], list[Branch]] = {}
        self._partings: dict[tuple[Frame, BasicBlock], frozenset[Parting]] = {}
        self._agreements: dict[tuple[int, ...], Agreement] = {}
        self._reads: dict[tuple[_Selection, tuple[int, ...]], _Reads] = {}
        self._followed: dict[tuple[Branch, _Reads], bool] = {}

    def branches(self, frame: Frame, node: Node) -> list[Branch]:
        """Returns those that may bring one lane to `node` and not another, here or in a caller."""
        return self._branches_to(frame, frame.flow.block_of(node))

    def partings(self, frame: Frame, block: BasicBlock) -> frozenset[Parting]:
        """Returns a block's branches, whichever way they went."""
        if (frame, block) not in self._partings:
            self._partings[frame, block] = frozenset(each[:2] for each in self._branches_to(frame, block))
        return self._partings[frame, block]

    def _branches_to(self, frame: Frame, block: BasicBlock) -> list[Branch]:
        if (frame, block) not in self._branches:
            varying = [
                Branch(frame, each, _outcome(frame, each, block))
                for each in frame.flow.controlling([block])
                if each.condition and frame.lanes.axes_of(each.condition)
            ]
            own = [each for each in varying if not self._is_uniform(each)]
            self._branches[frame, block] = own + (self.branches(*frame.caller) if frame.caller else [])
        return self._branches[frame, block]

    def are_active(self, frame: Frame, call: tree.Call) -> bool:
        """Whether every lane that the shuffle reads is proved to run it."""
        branches, index = self.branches(frame, call), _index(frame, call)
        if not self._lanes:
            return not branches or _reads_itself(frame, call, index)
        reads = self._reads_of(self._readers(branches), _selection(frame, call, index))
        if all(self._is_followed(each, reads) for each in branches):
            return True
        return self._agreement(reads.leaders).on_arrival(frame, call)

    def _agreement(self, leaders: tuple[int, ...]) -> Agreement:
        """Returns the proofs that each lane agrees with its leader."""
        if leaders not in self._agreements:
            pairs = [(lane, leader) for lane, leader in enumerate(leaders) if lane != leader]
            self._agreements[leaders] = Agreement(self._values, reversed(pairs))
        return self._agreements[leaders]

    def is_parted_by_shape(self, frame: Frame, node: Node) -> bool:
        """Whether lanes part before `node` only if a sub-group spans the work-group's rows."""
        tests = (_tested(each.frame, each.block) for each in self.branches(frame, node))
        return not any(each.axes & LANE_AXIS for each in tests)

    def tested_axes(self, frame: Frame, node: Node) -> set[int]:
        """Returns the dimensions whose ids are seen to decide whether a lane comes to `node`."""
        tests = (_tested(each.frame, each.block) for each in self.branches(frame, node))
        symbols = {symbol for each in tests for symbol in varying_symbols(each)}
        return {cast(int, each.subject) for each in frame.lanes.ids if each in symbols}

    def differs(self, frame: Frame, expression: Node) -> bool:
        """Whether two lanes are seen to get different values."""
        value = frame.value(expression)
        first, *others = [self._values.at(value, lane) for lane in self._lanes] or [ZERO]
        return any((each - first).constant for each in others)

    def is_one_inactive(self, frame: Frame, call: tree.Call) -> bool:
        """Whether the shuffle is seen to read a lane that never runs it, from its loops' first round."""
        branches = self.branches(frame, call)
        readers = self._readers(branches)
        is_parted = self._geometry.size and len(readers) < len(self._lanes)
        if not is_parted or not (index := _index(frame, call)):
            return False
        selection = _selection(frame, call, _in_first_round(frame, call, index))
        sources = self._reads_of(readers, selection).sources.values()
        return any(len(each) == 1 and each[0] not in readers for each in sources)

    def _readers(self, branches: list[Branch]) -> list[int]:
        """Returns the lanes that are not known to go another way."""
        lanes = list(self._lanes)
        for branch in (each for each in branches if each.outcome is not None):
            if any(self._test(branch, end).constant is not None for end in lanes[:1] + lanes[-1:]):
                lanes = [
                    lane for lane in lanes if self._test(branch, lane).constant in (None, branch.outcome)
                ]
        return lanes

    def _is_uniform(self, branch: Branch) -> bool:
        is_alike = (self._test(branch, lane) == self._test(branch, 0) for lane in reversed(self._lanes))
        if not self._lanes or all(is_alike):
            return bool(self._lanes)
        assert branch.block.condition
        return self._agreement((0,) * len(self._lanes)).on_value(branch.frame, branch.block.condition)

    def _test(self, branch: Branch, lane: int) -> Value:
        """Returns what a lane tests."""
        frame, block, _ = branch
        if (frame, block, lane) not in self._tests:
            self._tests[frame, block, lane] = self._values.at(_tested(frame, block), lane)
        return self._tests[frame, block, lane]

    def _reads_of(self, readers: list[int], selection: _Selection) -> _Reads:
        if (key := (selection, tuple(readers))) not in self._reads:
            self._reads[key] = _Reads({each: self._sources(selection, each) for each in readers}, self._lanes)
        return self._reads[key]

    def _sources(self, selection: _Selection, reader: int) -> Sequence[int]:
        """Returns the lanes that a reader may read, in a sub-group of any size that has it."""
        index, move = selection
        if not index:
            return self._lanes
        low, high = self._algebra.floor_division(self._values.at(index, reader), len(self._lanes))[1].bounds
        sources: Sequence[int] = range(int(low), int(high) + 1)
        if move:
            sources = [move(reader, each) for each in sources]
        return sorted({each % size for each in sources for size in self._sizes if reader < size})

    def _is_followed(self, branch: Branch, reads: _Reads) -> bool:
        """Whether each source follows its readers."""
        if (branch, reads) not in self._followed:
            pairs = ((reader, each) for reader, sources in reads.sources.items() for each in sources)
            self._followed[branch, reads] = all(self._follows(branch, *each) for each in pairs)
        return self._followed[branch, reads]

    def _follows(self, branch: Branch, reader: int, source: int) -> bool:
        """Whether the source goes the way that brings the reader to the shuffle."""
        ours, theirs = self._test(branch, reader), self._test(branch, source)
        if ours == theirs:
            return True
        if branch.outcome is None or not _is_final(branch):
            return False
        if theirs.constant is not None:
            return theirs.constant == branch.outcome
        if not branch.outcome:
            ours, theirs = ONE - ours, ONE - theirs
        return implies(ours, theirs) or implies(ONE - theirs, ONE - ours)


def _outcome(frame: Frame, branch: BasicBlock, block: BasicBlock) -> bool | None:
    if not isinstance(branch.terminator, tree.Switch):
        for successor in branch.successors:
            if successor.predecessors == [branch] and frame.flow.block_dominates(successor, block):
                return successor is branch.successors[0]
    return None


def _is_final(branch: Branch) -> bool:
    """Whether a lane that goes the other way does not come to the branch again."""
    flow, other = branch.frame.flow, branch.block.successors[bool(branch.outcome)]
    loop = flow.innermost.get(branch.block)
    return not loop or (not loop.parent and not flow.holds(loop, other))


def _tested(frame: Frame, block: BasicBlock) -> Value:
    """Floats are not followed, since they may depend on all that a kernel computes."""
    assert block.condition
    if frame.body.types.has_floating_operand(block.condition):
        return frame.unknown(block.condition, low=0, high=1)
    value = frame.expressions.condition(block.condition)
    return value if isinstance(block.terminator, tree.Switch) else frame.algebra.truth(value)


def _index(frame: Frame, call: tree.Call) -> Value | None:
    """Returns what selects the source, if that is known. A block's address comes from the first lane."""
    builtin = frame.body.builtin(call)
    if builtin and builtin.kind.is_block:
        return ZERO
    if not builtin or not reads_given_lane(frame, call, builtin):
        return None
    return frame.value(call.arguments[-1]) if builtin.operation in (*_MOVES, *ABSOLUTE) else None


def _selection(frame: Frame, call: tree.Call, index: Value | None) -> _Selection:
    builtin = frame.body.builtin(call)
    return _Selection(index, _MOVES.get(builtin.operation)) if builtin else _Selection(None, None)


def _reads_itself(frame: Frame, call: tree.Call, index: Value | None) -> bool:
    """Whether each lane is its own source, as is so for any size of sub-group."""
    builtin = frame.body.builtin(call)
    return bool(builtin and builtin.operation in ABSOLUTE) and index == Value.of(frame.lanes.lane)


def _in_first_round(frame: Frame, call: tree.Call, index: Value) -> Value:
    """Returns an index with the values that its loops start from."""
    starts = {each: ZERO for each in index.symbols if each.operator == "rounds"}
    for name in tree.walk(call.arguments[-1]):
        variable = frame.body.symbols.variables.get(name)
        join = ssa_of(frame.body).of(variable).before(name) if variable else None
        is_carried = isinstance(join, Phi) and any(each.header is join.block for each in frame.flow.loops)
        if isinstance(join, Phi) and is_carried and (symbol := frame.value(name).symbol):
            for operand in join.operands.values():
                if isinstance(operand, tree.Declarator) and operand.initializer:
                    starts[symbol] = frame.value(operand.initializer)
    return index.substituted(starts)
