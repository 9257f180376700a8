"""Runs a kernel's slice for one work-group, with all its work-items in lockstep.

As on a GPU, the work-items that are furthest back in the code go first, so those that part join again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.graph.loops import Loop
from clport.compiler.analysis.lockstep.evaluation import Evaluation, Numbers, is_data
from clport.compiler.analysis.lockstep.leaps import Counters, Leaps
from clport.compiler.analysis.lockstep.numbering import GROUP_ID, GROUPS, LOCAL_ID, LOCAL_SIZE
from clport.compiler.analysis.lockstep.races import Watch
from clport.compiler.analysis.lockstep.slices import Slice, labels_of
from clport.compiler.analysis.lockstep.steps import Barrier, Place
from clport.compiler.analysis.lockstep.turning_points import REMAINDERS
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.numbering.polynomials import ONE, Symbol, Value
from clport.compiler.analysis.numbering.values import Frame
from clport.syntax import tree

Choices = Mapping[Value, int]
"""For some conditions, the index of the successor that all work-items take."""
_Arrivals = dict[BasicBlock | None, list[int]]
"""The work-items that wait at a block, by the block that they come from."""

_MOST_ROUNDS = 33
_ROUNDS_WITH_BARRIERS = 12
"""Enough to halve any work-group down to one."""
_FEW_ROUNDS = 2
_MOST_STEPS = 600
"""After so many, each loop gets only a few rounds."""
_FREE = ("argument", "host", GROUP_ID, GROUPS, LOCAL_SIZE)


class _Round(NamedTuple):
    """How much had happened when a round of a loop started."""

    barriers: int
    accesses: int
    counters: Counters


class Trial:
    def __init__(
        self, slice_: Slice, evaluation: Evaluation, watch: Watch, choices: Choices, leaps: bool
    ) -> None:
        self._slice = slice_
        self._evaluation = evaluation
        self._watch = watch
        self._choices = choices
        self._leaps = Leaps(slice_, evaluation) if leaps else None
        self._few_rounds = _FEW_ROUNDS + leaps
        """A leap lands one round before the change, which must meet the round after it."""
        self._steps = 0
        self._barriers = 0
        self._rounds: defaultdict[tuple[Frame, Loop], list[_Round]] = defaultdict(list)
        """For each loop, the rounds that have started since it was entered."""
        self._unfinished: set[Symbol] = set()
        """The variables of the loops that were cut short. A later round may pass `i % 50 == 49`."""
        self._is_data: dict[Symbol, bool] = {}
        self.taken: dict[tuple[Frame, BasicBlock], set[int]] = {}
        """For each branch, the indices of the successors that some work-item took."""
        self.shortened: set[Place] = set()
        """The headers of the loops that were cut short."""

    def run(self) -> None:
        """Raises `TooLargeError`."""
        self._call(self._slice.numbering.root, list(range(self._evaluation.count)))

    def other_choices(self, only_at_barriers: bool) -> Iterator[tuple[Value, int]]:
        """Yields the ways that no work-item took, and that all would take in some other launch."""
        for (frame, branch), taken in self.taken.items():
            if only_at_barriers and (frame, branch) not in self._slice.before_barriers:
                continue
            condition = self._slice.conditions[frame, branch]
            for index in range(len(branch.successors)):
                if index not in taken and self._is_free(condition, branch, index):
                    yield _normal(condition, branch, index)

    def _is_free(self, condition: Value, branch: BasicBlock, index: int) -> bool:
        numbering = self._slice.numbering
        inputs = numbering.inputs([condition])
        if any(each in numbering.unfollowed or is_data(numbering, each) for each in inputs):
            return True
        operators = {each.operator for each in inputs}
        if LOCAL_ID not in operators:
            is_periodic = not (operators.isdisjoint(REMAINDERS) or self._unfinished.isdisjoint(inputs))
            return is_periodic or not operators.isdisjoint(_FREE)
        is_bound = "==" not in operators and not isinstance(branch.terminator, tree.Switch)
        return is_bound and "argument" in operators

    def _call(self, frame: Frame, items: list[int]) -> None:
        waiting: dict[BasicBlock, _Arrivals] = {frame.flow.entry: {None: items}}
        while waiting:
            block = min(waiting, key=lambda each: each.index)
            arrivals = waiting.pop(block)
            items = sorted(chain.from_iterable(arrivals.values()))
            if not self._enter(frame, block, arrivals):
                continue
            for _, action in self._slice.steps.at.get((frame, block), ()):
                self._steps += 1
                if isinstance(action, Frame):
                    self._call(action, items)
                elif isinstance(action, Access):
                    self._watch.access(action, items)
                else:
                    self._barriers += 1
                    self._watch.barrier(action)
            for target, leaving in self._branch(frame, block, items):
                waiting.setdefault(target, {}).setdefault(block, []).extend(leaving)

    def _enter(self, frame: Frame, block: BasicBlock, arrivals: _Arrivals) -> bool:
        """Gives a block's joins their values. Returns False for a loop that has found no way out."""
        loop = frame.flow.innermost.get(block)
        loop = loop if loop and loop.header is block else None
        is_fresh = loop is not None and not any(each and frame.flow.holds(loop, each) for each in arrivals)
        symbols = self._slice.joins.get((frame, block), ())
        if joins := {each: self._joined(each, arrivals, is_fresh) for each in symbols}:
            self._evaluation.assign(joins)
        if not loop:
            return True
        rounds = self._rounds[frame, loop]
        rounds[:] = [*(() if is_fresh else rounds), _Round(self._barriers, len(self._watch.history), joins)]
        self._steps += 1
        if self._leaps and len(rounds) > self._few_rounds and self._steps <= _MOST_STEPS:
            self._leap(self._leaps, (frame, block), rounds)
        return len(rounds) <= (_MOST_STEPS if self._leaps else _MOST_ROUNDS) + _FEW_ROUNDS

    def _leap(self, leaps: Leaps, header: Place, rounds: list[_Round]) -> None:
        if not (counters := leaps.target(header, [each.counters for each in rounds[-3:]])):
            return
        if counters != rounds[-1].counters and self._barriers > rounds[0].barriers:
            self._watch.barrier(Barrier.FULL)  # for those in the rounds between
        self._evaluation.assign(counters)
        rounds[:] = [rounds[-1]._replace(counters=counters)]

    def _joined(self, symbol: Symbol, arrivals: _Arrivals, is_fresh: bool) -> Numbers | None:
        """The work-items that are elsewhere keep the value that they have."""
        evaluation, operands = self._evaluation, self._slice.numbering.joins[symbol].operands
        result = None if is_fresh else evaluation.joins.get(symbol)
        for source, items in arrivals.items():
            if source not in operands or source is None:
                continue
            if (numbers := evaluation.of(operands[source])) is None:
                return None
            if result is None or len(items) == evaluation.count:
                result = numbers
            elif numbers != result:
                result, theirs = list(evaluation.spread(result)), evaluation.spread(numbers)
                for item in items:
                    result[item] = theirs[item]
        return result

    def _branch(
        self, frame: Frame, block: BasicBlock, items: list[int]
    ) -> list[tuple[BasicBlock, list[int]]]:
        """Returns where the work-items go from the end of a block."""
        if len(block.successors) < 2:
            return [(each, items) for each in block.successors]
        if (condition := self._slice.conditions.get((frame, block))) is None:
            return [(frame.flow.immediate_post_dominator(block), items)]
        ways = self._ways(frame, block, condition, items)
        self.taken.setdefault((frame, block), set()).update(ways)
        return [(block.successors[index], each) for index, each in ways.items()]

    def _ways(
        self, frame: Frame, block: BasicBlock, condition: Value, items: list[int]
    ) -> dict[int, list[int]]:
        chosen = self._chosen(condition, block)
        is_open = chosen is not None or self._has_data(condition)
        numbers = None if is_open else self._evaluation.of(condition)
        if (loop := frame.flow.innermost.get(block)) and not isinstance(block.terminator, tree.Switch):
            stays = [frame.flow.holds(loop, each) for each in block.successors]
            if not all(stays) and self._has_run_enough(self._rounds[frame, loop], numbers is not None):
                self._cut_short(frame, loop)
                return {stays.index(False): items}
            if not all(stays) and numbers is None and chosen is None:
                return {stays.index(True): items}
        if numbers is None:
            return {chosen or 0: items}
        if isinstance(numbers, int):
            return {_successor(frame, block, numbers): items}
        outcomes = dict.fromkeys(map(numbers.__getitem__, items))
        successors = {number: _successor(frame, block, number) for number in outcomes}
        return {
            index: [each for each in items if successors[numbers[each]] == index]
            for index in dict.fromkeys(successors.values())
        }

    def _chosen(self, condition: Value, block: BasicBlock) -> int | None:
        for index in range(len(block.successors)) if self._choices else ():
            key, way = _normal(condition, block, index)
            if self._choices.get(key) == way:
                return index
        return None

    def _has_data(self, value: Value) -> bool:
        """A trial's buffers hold ones, and that must not decide which code it sees."""
        numbering = self._slice.numbering
        for each in value.symbols:
            if each not in self._is_data:
                has_data = is_data(numbering, each) or any(map(self._has_data, each.operands))
                self._is_data[each] = has_data and self._evaluation.pinned(each) is None
            if self._is_data[each]:
                return True
        return False

    def _has_run_enough(self, rounds: list[_Round], is_known: bool) -> bool:
        """Whether to leave a loop early. `is_known` says that its test can be worked out."""
        if len(rounds) <= self._few_rounds:
            return False
        if not is_known or self._steps > _MOST_STEPS:
            return True
        if self._leaps:  # a loop that cannot leap runs on
            return False
        first, second, third = (each.accesses for each in rounds[-3:])
        history = self._watch.history
        if first < second and history[first:second] == history[second:third]:
            return True
        return len(rounds) > (_ROUNDS_WITH_BARRIERS if self._barriers > rounds[0].barriers else _MOST_ROUNDS)

    def _cut_short(self, frame: Frame, loop: Loop) -> None:
        """Forgets a loop's variables, since its last rounds do not run. Those may add nothing to a count."""
        variables = self._slice.joins.get((frame, loop.header), ())
        self.shortened.add((frame, loop.header))
        self._unfinished.update(variables)
        self._evaluation.assign({each: None for each in variables if not self._evaluation.is_count(each)})


def _normal(condition: Value, branch: BasicBlock, index: int) -> tuple[Value, int]:
    """Returns a choice in the form that a test shares with its opposite."""
    if isinstance(branch.terminator, tree.Switch):
        return condition * Value.of(len(branch.successors)), index
    return (ONE - condition, 1 - index) if (ONE - condition).symbol else (condition, index)


def _successor(frame: Frame, block: BasicBlock, number: int) -> int:
    """Returns the index of the one that a value of the block's condition leads to."""
    if not isinstance(switch := block.terminator, tree.Switch):
        return 0 if number else 1
    otherwise = len(block.successors) - 1
    for label in labels_of(frame, switch):
        index = block.successors.index(frame.flow.block_of(label.statement))
        values = [frame.body.types.value(each) for each in label.values]
        if not values:
            otherwise = index
        elif values[0] is not None and values[-1] is not None and values[0] <= number <= values[-1]:
            return index
    return otherwise
