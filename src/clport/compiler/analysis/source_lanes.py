"""Whether the lane that a shuffle reads has come to the shuffle too.

The branches that lead there are evaluated once for each lane. Two lanes that get the same value number
from all of them go the same way.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from math import gcd
from typing import NamedTuple, cast

from clport.catalog.builtins import Builtin, Kind
from clport.catalog.operations import Role
from clport.compiler.analysis.blocks import BasicBlock
from clport.compiler.analysis.lanes import LANE_AXIS, Lanes
from clport.compiler.analysis.polynomials import ONE, ZERO, Symbol, Value
from clport.compiler.analysis.ssa import Phi, ssa_of
from clport.compiler.analysis.values import Frame, Numbering
from clport.compiler.sema.geometry import Geometry
from clport.compiler.sema.types import component
from clport.syntax import tree
from clport.syntax.tree import Node

_MOVES = {
    **dict.fromkeys(("shuffle_down", "shuffle_pair_down", "rotate"), "+"),
    **dict.fromkeys(("shuffle_up", "shuffle_pair_up"), "-"),
    "shuffle_xor": "^",
}
"""The operator that takes a relative shuffle from its own lane to its source."""
_ABSOLUTE = ("shuffle", "broadcast")
_FOLDED = frozenset({"&", "|", "^", "/", "%", "<<", ">>"})
_BELOW = "below"


def reads_one_lane(builtin: Builtin) -> bool:
    return builtin.kind is not Kind.WORK_GROUP and bool(builtin.positions(Role.LANE))


class Branch(NamedTuple):
    """A branch that lanes may take differently."""

    frame: Frame
    block: BasicBlock
    outcome: bool | None
    """The way that it went for every lane that arrives, if there is only one."""


class SourceLanes:
    def __init__(self, numbering: Numbering, geometry: Geometry) -> None:
        self._geometry = geometry
        self._lanes = range(geometry.widest or 0)
        has_whole_rows = (geometry.shape[0] or 0) % (geometry.size or 1) == 0 and not numbering.lanes.ids
        self._values = _LaneValues(numbering, geometry.size if has_whole_rows else None)
        self._algebra = numbering.algebra
        self._tests: dict[tuple[Frame, BasicBlock], list[Value]] = {}
        self._branches: dict[tuple[Frame, BasicBlock], list[Branch]] = {}

    def branches(self, frame: Frame, node: Node) -> list[Branch]:
        """Returns those that may bring one lane to `node` and not another, here or in a caller."""
        return self.branches_to(frame, frame.flow.block_of(node))

    def branches_to(self, frame: Frame, block: BasicBlock) -> list[Branch]:
        if (frame, block) not in self._branches:
            varying = [
                Branch(frame, each, _outcome(frame, each, block))
                for each in frame.flow.controlling([block])
                if each.condition and frame.lanes.axes_of(each.condition)
            ]
            own = [each for each in varying if len(set(self._test(each))) != 1]
            self._branches[frame, block] = own + (self.branches(*frame.caller) if frame.caller else [])
        return self._branches[frame, block]

    def are_active(self, frame: Frame, call: tree.Call) -> bool:
        """Whether every lane that the shuffle reads is proved to run it."""
        branches, index = self.branches(frame, call), _index(frame, call)
        for reader in self._readers(branches):
            for source in self._sources(frame, call, index, reader):
                if not all(self._follows(each, reader, source) for each in branches):
                    return False
        return bool(self._lanes) or not branches

    def is_parted_by_shape(self, frame: Frame, node: Node) -> bool:
        """Whether lanes part before `node` only if a sub-group spans the work-group's rows."""
        tests = (_tested(each.frame, each.block) for each in self.branches(frame, node))
        return not any(each.axes & LANE_AXIS for each in tests)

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
        index = _in_first_round(frame, call, index)
        sources = (self._sources(frame, call, index, reader) for reader in readers)
        return any(len(each) == 1 and each[0] not in readers for each in sources)

    def _readers(self, branches: list[Branch]) -> list[int]:
        """Returns the lanes that are not known to go another way."""
        lanes = list(self._lanes)
        for branch in (each for each in branches if each.outcome is not None):
            test = self._test(branch)
            lanes = [lane for lane in lanes if test[lane].constant in (None, branch.outcome)]
        return lanes

    def _test(self, branch: Branch) -> list[Value]:
        """Returns what each lane tests."""
        frame, block, _ = branch
        if (frame, block) not in self._tests:
            test = _tested(frame, block)
            self._tests[frame, block] = [self._values.at(test, lane) for lane in self._lanes]
        return self._tests[frame, block]

    def _sources(self, frame: Frame, call: tree.Call, index: Value | None, reader: int) -> range:
        builtin = frame.body.builtin(call)
        if not builtin or not index:
            return self._lanes
        source = self._values.at(index, reader)
        if builtin.operation in _MOVES:
            source = self._algebra.binary(_MOVES[builtin.operation], Value.of(reader), source)
        low, high = self._algebra.floor_division(source, len(self._lanes))[1].bounds
        may_wrap = high >= (self._geometry.narrowest or 0)
        return range(0 if may_wrap else int(low), int(high) + 1)

    def _follows(self, branch: Branch, reader: int, source: int) -> bool:
        """Whether the source goes the way that brings the reader to the shuffle."""
        test = self._test(branch)
        if test[reader] == test[source]:
            return True
        if branch.outcome is None or not _is_final(branch):
            return False
        if test[source].constant is not None:
            return test[source].constant == branch.outcome
        ours, theirs = (test[lane] if branch.outcome else ONE - test[lane] for lane in (reader, source))
        return _implies(ours, theirs) or _implies(ONE - theirs, ONE - ours)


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
    scalars = (component(frame.body.types.of(each)) for each in tree.unwrapped(block.condition).children())
    if any(each and each.is_floating for each in scalars):
        return frame.unknown(block.condition, low=0, high=1)
    value = frame.expressions.condition(block.condition)
    return value if isinstance(block.terminator, tree.Switch) else frame.algebra.truth(value)


def _index(frame: Frame, call: tree.Call) -> Value | None:
    """Returns what selects the source, if that is known. A block's address comes from the first lane."""
    callee = frame.body.calls[call]
    builtin = callee.builtin
    if builtin and builtin.kind.is_block:
        return ZERO
    if not builtin or len(callee.builtins) > 1 or len(call.arguments) != builtin.arguments:
        return None
    return frame.value(call.arguments[-1]) if builtin.operation in (*_MOVES, *_ABSOLUTE) else None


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


def _implies(first: Value, second: Value) -> bool:
    """Whether both hold a number below one limit, and the second's is no greater."""
    ours, theirs = first.symbol, second.symbol
    if not ours or not theirs or ours.operator != _BELOW or theirs.operator != _BELOW:
        return False
    if (ours.operands[1], ours.subject) != (theirs.operands[1], theirs.subject):
        return False
    may_wrap = ours.subject is not None and theirs.operands[0].bounds[0] < 0
    return not may_wrap and (ours.operands[0] - theirs.operands[0]).bounds[0] >= 0


class _LaneValues:
    """Simplifies a value for one lane."""

    def __init__(self, numbering: Numbering, alignment: int | None) -> None:
        """Each work-group's first global id along x is a multiple of `alignment`."""
        self._algebra = numbering.algebra
        self._lanes: Lanes = numbering.lanes
        self._alignment = Value.of(alignment or 1)
        self._known: dict[tuple[Symbol, int], Value] = {}

    def at(self, value: Value, lane: int) -> Value:
        for symbol in value.symbols:
            if (symbol, lane) not in self._known:
                self._known[symbol, lane] = self._symbol(symbol, lane)
        return value.substituted({each: self._known[each, lane] for each in value.symbols})

    def _symbol(self, symbol: Symbol, lane: int) -> Value:
        algebra, operator = self._algebra, symbol.operator
        if symbol is self._lanes.lane:
            return Value.of(lane)
        if self._lanes.ids and symbol is self._lanes.ids[0]:
            return self.at(self._first_id(), lane)
        if not symbol.axes:
            is_offset = operator == "get_global_id" and symbol.subject == 0
            return Value.of(symbol) * self._alignment if is_offset else Value.of(symbol)
        operands = [self.at(each, lane) for each in symbol.operands]
        if operator in ("floor/", "floor%"):
            return algebra.floor_division(operands[0], operands[1].constant or 1)[operator == "floor%"]
        if operator in ("<", "unsigned<"):
            return self._less(operands[0], operands[1], operator != "<")
        if operator == "==":
            return self._is_zero(operands[0] - operands[1])
        are_natural = all(each.constant is not None and each.constant >= 0 for each in operands)
        if operator in ("&&", "||") or (operator in _FOLDED and are_natural):
            return algebra.binary(operator, operands[0], operands[1])
        operands = operands or [Value.of(lane)]
        subject = (symbol.subject if symbol.operands else symbol), "in a lane"
        return algebra.apply(operator, *operands, subject=subject, low=symbol.low, high=symbol.high)

    def _first_id(self) -> Value:
        """Returns the fastest local id in terms of the others, so that a linear id comes to show its lane."""
        lanes, stride = self._lanes, ONE
        total = lanes.query("get_local_linear_id", None) or ZERO
        for inner, outer in pairwise(lanes.ids):
            stride *= lanes.query("get_local_size", cast(int, inner.subject)) or ONE
            total -= stride * Value.of(outer)
        return total

    def _less(self, left: Value, right: Value, is_unsigned: bool) -> Value:
        """Drops what cannot change the outcome, so that `16 * a + lane < 16 * b` has no lane in it."""
        algebra = self._algebra
        if is_unsigned and min(left.bounds[0], right.bounds[0]) < 0:
            unit = gcd(*_factors(left), *_factors(right), 1 << 16)
            (ours, our_rest), (theirs, their_rest) = (algebra.floor_division(e, unit) for e in (left, right))
            subject = unit, our_rest.bounds[0] < their_rest.bounds[0]
            return algebra.apply(_BELOW, ours, theirs, subject=subject, low=0, high=1)
        excess = left - right
        low, high = excess.bounds
        if high < 0 or low >= 0:
            return Value.of(int(high < 0))
        units = algebra.floor_division(excess, gcd(*_factors(excess)))[0]
        return algebra.apply(_BELOW, units, ZERO, low=0, high=1)

    def _is_zero(self, value: Value) -> Value:
        low, high = value.bounds
        if value.constant is not None:
            return Value.of(int(value.constant == 0))
        if low > 0 or high < 0 or value.terms.get((), 0) % gcd(*_factors(value)):
            return ZERO
        return self._algebra.apply("==", value, ZERO, low=0, high=1)


def _factors(value: Value) -> Iterator[int]:
    return (coefficient for monomial, coefficient in value.terms.items() if monomial)
