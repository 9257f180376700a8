"""Takes a trial over the rounds of a long loop in which nothing new happens.

It lands just before the next round in which a test or a quotient of the counters changes. The loop's own test
is one of those, so the counters end as they do on a device.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from clport.compiler.analysis.lockstep.evaluation import Evaluation, Given, Numbers, given, is_data
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.lockstep.steps import Place
from clport.compiler.analysis.lockstep.turning_points import COARSE, EDGES, outcome, turning_point
from clport.compiler.analysis.numbering.polynomials import Symbol, Value

Counters = dict[Symbol, Numbers | None]
"""A loop's variables as a round starts."""
_MOST_ROUNDS = 1 << 24
_MOST_CROSSINGS = 8
_FAR_BOUND = 1_048_573


class Leaps:
    def __init__(self, slice_: Slice, evaluation: Evaluation) -> None:
        self._slice = slice_
        self._evaluation = evaluation
        self._awaited: dict[Place, list[Symbol]] = {}
        self._passed: defaultdict[Place, set[Symbol]] = defaultdict(set)
        """The quotients that have changed once. `i / 2` would stop the loop in every other round."""

    def target(self, header: Place, rounds: Sequence[Counters]) -> Counters | None:
        """Returns the variables for the round to go on with, if three in a row have moved them evenly."""
        if not (steps := self._steps(rounds)):
            return None
        evaluation, now = self._evaluation, rounds[-1]

        def after(count: int) -> Counters:
            return {each: _moved(*pair, count) for each, pair in steps.items()}

        def has_turned(symbol: Symbol, present: Numbers | None, count: int) -> bool:
            evaluation.assign(after(count))
            return outcome(evaluation, symbol) != present

        awaited = (each for each in self._awaited_in(header) if each not in self._passed[header])
        outcomes = {each: outcome(evaluation, each) for each in awaited}
        points = {e: turning_point(partial(has_turned, e, outcomes[e]), _MOST_ROUNDS) for e in outcomes}
        evaluation.assign(now)
        if not (nearest := min(filter(None, points.values()), default=0)):
            return None
        self._passed[header].update(e for e in points if points[e] == nearest and e.operator in COARSE)
        return after(nearest - 1)

    def _steps(self, rounds: Sequence[Counters]) -> dict[Symbol, tuple[list[int], list[int]]]:
        """Returns each variable's last numbers with its step, or nothing if one has no step."""
        found = {}
        for symbol in rounds[-1]:
            known = [numbers for each in rounds if (numbers := each[symbol]) is not None]
            if len(known) < len(rounds):
                return {}
            first, second, third = map(self._evaluation.spread, known)
            step = [later - earlier for earlier, later in zip(first, second, strict=True)]
            if self._evaluation.spread(_moved(second, step, 1)) != third:
                return {}
            found[symbol] = third, step
        return found

    def _awaited_in(self, header: Place) -> list[Symbol]:
        if header not in self._awaited:
            slice_, moved = self._slice, self._slice.moved_by(header)
            edges = [each for each in slice_.inputs if each.operator in EDGES]
            self._awaited[header] = _following(moved, [*edges, *_crossings(slice_, header, moved)])
        return self._awaited[header]


def with_late_rounds(slice_: Slice, headers: Iterable[Place], open_conditions: list[Value]) -> list[Place]:
    """Returns those whose later rounds may move an address in a new way, or turn one of some branches."""
    values = [*(each.region.address for each in slice_.accesses), *open_conditions]
    edges = [each for each in slice_.numbering.inputs(values) if each.operator in EDGES]
    moved = {each: slice_.moved_by(each) for each in headers}
    return [e for e, own in moved.items() if _following(own, chain(edges, _crossings(slice_, e, own)))]


def _crossings(slice_: Slice, header: Place, moved: set[Symbol]) -> Iterator[Symbol]:
    """Yields tests that hold where a loop's access passes a rival that stays, as in a stencil of radius `n`.

    With data, or two of the host's numbers, the trial would have made up that they cross.
    """
    numbering, rivals = slice_.numbering, [each for each in slice_.accesses if each in slice_.rivals]
    moving = {each for each in rivals if not moved.isdisjoint(each.region.address.symbols)}
    pairs = ((e, other) for e in rivals if e in moving for other in rivals if other not in moving)
    addresses = (
        (e.region.address, other.region.address) for e, other in pairs if slice_.may_race({e}, {other})
    )
    for ours, theirs in islice(dict.fromkeys(addresses), _MOST_CROSSINGS):
        inputs = numbering.inputs([ours - theirs, *loop_tests(slice_, [header])])
        numbers = {
            given(numbering, each) for each in inputs if given(numbering, each) or is_data(numbering, each)
        }
        if len(numbers) <= 1 and None not in numbers:
            yield from numbering.algebra.binary("==", ours, theirs).symbols


def loop_tests(slice_: Slice, blocks: Iterable[Place]) -> Iterator[Value]:
    """Yields the tests that end the innermost loops around some blocks."""
    loops = ((frame, frame.flow.innermost.get(block)) for frame, block in blocks)
    exits = ((frame, each) for frame, loop in loops if loop for each in loop.exits())
    return (slice_.conditions[each] for each in exits if each in slice_.conditions)


def far_bounds(slice_: Slice, headers: Iterable[Place]) -> dict[Given, int]:
    """Returns a larger number for each of the host's that ends one of some loops, and places no access."""
    numbering = slice_.numbering
    ending = numbering.inputs(loop_tests(slice_, headers))
    placing = {given(numbering, e) for e in numbering.inputs(each.region.address for each in slice_.accesses)}
    return {key: _FAR_BOUND for each in ending if (key := given(numbering, each)) and key not in placing}


def _following(moved: set[Symbol], edges: Iterable[Symbol]) -> list[Symbol]:
    return [each for each in edges if any(not moved.isdisjoint(operand.symbols) for operand in each.operands)]


def _moved(start: list[int], step: list[int], count: int) -> Numbers:
    numbers = [first + count * each for first, each in zip(start, step, strict=True)]
    return numbers if len(set(numbers)) > 1 else numbers[0]
