"""Searches a few launches of a kernel for one in which two work-items meet in memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, islice
from math import prod

from clport.compiler.analysis.lockstep.atomics import counts_after_reset, reads_total
from clport.compiler.analysis.lockstep.bases import have_own_bases
from clport.compiler.analysis.lockstep.coincidences import coincidences_in
from clport.compiler.analysis.lockstep.evaluation import (
    WAVE,
    Evaluation,
    Given,
    Launch,
    given,
    is_of_ids,
    is_tried,
)
from clport.compiler.analysis.lockstep.fitting import fitting_numbers, smaller_groups
from clport.compiler.analysis.lockstep.leaps import far_bounds, with_late_rounds
from clport.compiler.analysis.lockstep.mismatches import Mismatch, mismatches_in
from clport.compiler.analysis.lockstep.pins import pins_in
from clport.compiler.analysis.lockstep.races import Race, RunawayError, TooLargeError, Watch, is_volatile
from clport.compiler.analysis.lockstep.samples import flags_for, samples_for
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.lockstep.steps import Place
from clport.compiler.analysis.lockstep.trial import Choices, Trial
from clport.compiler.analysis.lockstep.waves import later_waves
from clport.compiler.analysis.lockstep.work_groups import (
    LARGEST_GROUP,
    TILE,
    Extents,
    WorkGroups,
    usual_among,
)
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.numbering.polynomials import Value
from clport.compiler.sema.types import Space

_SMALL_ARGUMENT = 3
_MOST_CHOICES = 12
"""How many more trials one launch gets, to reach the accesses under its other branches."""
_MOST_MISMATCHES = 24
_MOST_PINS = 12


class Search:
    def __init__(self, slice_: Slice, is_exempt: Callable[[Access, Access], bool]) -> None:
        self._slice = slice_
        self._groups = WorkGroups(slice_)
        self._is_exempt = is_exempt
        self._numbers: dict[Given, int] = {}
        self._mismatch: Mismatch | None = None
        """The only accesses whose races count, in the trials that are made for them."""
        self._made: set[Access] = set()
        """The accesses that earlier launches have made, and whose races with each other do not count."""
        self._reached: set[Access] = set()
        """The accesses that any trial has made."""
        self._placed: set[Access] = set()
        """Those of them whose addresses it has worked out."""
        self._taken: defaultdict[Place, set[int]] = defaultdict(set)
        self._shortened: set[Place] = set()

    def race(self) -> Race | None:
        """Tries the usual launches, and then those that read the host's macros or the ids in another way."""
        readings = ((self._groups.shapes(deep), numbers) for deep, numbers in self._groups.readings())
        for shapes, numbers in chain(readings, ((each, {}) for each in self._groups.shapes_by_pitch())):
            self._made, self._numbers = set(), numbers
            if race := self._in_shapes(shapes):
                return race
        race = self._beyond_the_usual()
        return race or (self._among_mismatches() if self._slice.space is Space.LOCAL else None)

    def _beyond_the_usual(self) -> Race | None:
        """Tries what the usual launches have left unseen: late rounds, other numbers and larger groups."""
        deep, _ = next(self._groups.readings())
        self._numbers, reached = {}, set(self._reached)
        unreached = [each for each in self._slice.accesses if each in self._slice.rivals - reached]
        hiding = [condition for each in unreached for condition in self._slice.conditions_of(each)]
        for launches in self._variations(deep, self._open_conditions(hiding)):
            self._made = set()
            if race := self._in_largest(launches):
                return race
        if not any(is_of_ids(self._slice.numbering, each) for each in hiding):
            return None  # other trials have turned any branch with a number
        self._made = reached
        large = (each for each in self._groups.shapes(deep, LARGEST_GROUP) if prod(each) > TILE)
        return self._in_largest([Launch(each, None, LARGEST_GROUP) for each in large])

    def _open_conditions(self, hiding: list[Value]) -> list[Value]:
        """Returns those that went one way in all trials, and decide a barrier, a join or an unmade access."""
        slice_ = self._slice
        placing = slice_.numbering.inputs(each.region.address for each in slice_.accesses)
        joins = filter(None, map(slice_.numbering.joins.get, placing))
        choosing = {(e.frame, b) for e in joins for b in e.frame.flow.controlling(e.block.predecessors)}
        return [
            test
            for place, condition in slice_.conditions.items()
            if len(self._taken[place]) < len(place[1].successors)
            if condition in hiding or place in choosing or place in slice_.before_barriers
            for test in slice_.tests_at(place)
        ]

    def _variations(self, deep: set[Hashable], open_conditions: list[Value]) -> Iterator[list[Launch]]:
        """A made-up number may make a buffer's rows overlap, so those are for local memory."""
        slice_, is_local = self._slice, self._slice.space is Space.LOCAL
        launches = [Launch(each, None) for each in usual_among(self._groups.shapes(deep))]
        unplaced = slice_.numbering.inputs(each.region.address for each in self._reached - self._placed)
        late = with_late_rounds(slice_, self._shortened, open_conditions)
        late += (each for each in self._shortened if unplaced.keys() & slice_.joins.get(each, ()))
        if late and (is_local or not any(given(slice_.numbering, each) for each in self._slice.inputs)):
            yield [each._replace(leaps=True) for each in launches]
            if not slice_.is_large and (bounds := far_bounds(slice_, late)):
                yield [each._replace(leaps=True, pinned=bounds) for each in launches]
        tried = []
        for pin in islice(pins_in(slice_, open_conditions), _MOST_PINS):
            if (pinned := list(filter(None, map(pin.apply, launches)))) not in tried:
                tried.append(pinned)
                yield pinned
        outside = [each for each in slice_.accesses if each in slice_.rivals - self._placed]
        if is_local:
            yield smaller_groups(slice_, launches, outside)
        others = chain(fitting_numbers(slice_, launches[0], outside), samples_for(slice_))
        for numbers in others if is_local else ():
            yield [each._replace(pinned=numbers) for each in launches]
        for flags in flags_for(slice_) if is_local else ():
            yield [each._replace(pinned=flags, counts_flags=True) for each in launches]
        long_rows = [Launch(each, None) for each in self._groups.shapes(deep, LARGEST_GROUP)]
        yield from later_waves(slice_, long_rows if len(deep) == 1 else launches)

    def _among_mismatches(self) -> Race | None:
        kinds = mismatches_in(self._slice), coincidences_in(self._slice)
        for mismatch in chain.from_iterable(islice(each, _MOST_MISMATCHES) for each in kinds):
            deep, _ = next(self._groups.readings())
            self._made, self._mismatch = set(), mismatch
            if race := self._in_shapes(self._groups.shapes(deep)):
                return race
        return None

    def _in_shapes(self, shapes: list[Extents]) -> Race | None:
        """Tries large arguments first. Smaller ones, and a larger group, are for what those do not reach."""
        usual = usual_among(shapes)
        series = [[Launch(each, None) for each in usual]]
        is_local = self._slice.space is Space.LOCAL  # a small argument may make a buffer's rows overlap
        if is_local and any(is_tried(self._slice.numbering, each) for each in self._slice.inputs):
            series += [[Launch(each, Launch(each, None).width) for each in usual]]
            series += [[Launch(each, _SMALL_ARGUMENT) for each in usual]]
        whole = [Launch(each, None, TILE) for each in shapes if prod(each) > WAVE]
        if self._slice.steps.lacks_fence:  # work-items that count on a barrier may lie far apart
            series[0][:0] = whole
        for launches in (*series, whole):
            if race := self._in_largest(launches):
                return race
            if self._made >= self._slice.rivals:
                break
        return None

    def _in_largest(self, launches: list[Launch]) -> Race | None:
        """Returns a race in the largest launch that the kernel's arrays have room for."""
        doubtful: list[Race] = []
        sized: list[Race] = []  # those of them whose array the larger group fills
        for launch in launches:
            try:
                trials = list(self._trials(launch))
            except TooLargeError:
                continue
            watches = list(filter(None, trials))
            races = [race for each in watches for race in each.races]
            if not races:
                self._made.update(*(each.made for each in watches))
                if None in trials and not doubtful and not self._made >= self._slice.rivals:
                    continue  # the arrays under some branch need a smaller work-group
                unfilled = (e for e in sized if not any(each.fills_array(e.cell) for each in watches))
                unexplained = (each for each in doubtful if not _is_explained(each, watches))
                return next(chain(unexplained, unfilled), None)
            if not doubtful and (sure := [each for each in races if not _is_doubtful(each)]):
                return sure[0]
            doubtful = doubtful or races
            sized += (race for each in watches for race in each.races if each.fills_array(race.cell))
        return next(iter(doubtful), None)

    def _trials(self, launch: Launch) -> Iterator[Watch | None]:
        """Runs a launch as it is, and then with a branch turned that decides an access or a barrier.

        Yields None where only a turned branch finds the work-group too large.
        """
        mismatch = self._mismatch
        launch = launch._replace(numbers=mismatch.numbers_in(launch) if mismatch else self._numbers)
        queue: list[Choices] = [{}]
        tried, made = set(), set(self._made)
        for choices in queue:
            evaluation = Evaluation(self._slice.numbering, self._slice.space, launch)
            watch = Watch(evaluation, self._slice, self._counts)
            trial = Trial(self._slice, evaluation, watch, choices, launch.leaps)
            try:
                trial.run()
            except TooLargeError as error:
                if watch.races and all(self._slice.numbering.shape):  # the size is no guess, so only data was
                    yield watch
                    return
                if not choices:
                    raise
                if not isinstance(error, RunawayError):
                    yield None
                continue
            self._record(trial, watch)
            yield watch
            made |= watch.made
            if watch.races:
                return
            is_complete = made >= self._slice.rivals and not launch.counts_flags
            for choice in trial.other_choices(only_at_barriers=is_complete):
                if mismatch and not mismatch.may_turn(choice[0]):
                    continue
                if choice not in tried and choice[0] not in choices and len(queue) <= _MOST_CHOICES:
                    tried.add(choice)
                    queue.append({**choices, choice[0]: choice[1]})

    def _record(self, trial: Trial, watch: Watch) -> None:
        self._reached |= watch.made
        self._placed.update(access for access, _ in watch.history)
        self._shortened |= trial.shortened
        for place, ways in trial.taken.items():
            self._taken[place] |= ways

    def _counts(self, earlier: Access, later: Access) -> bool:
        is_atomic = earlier.operand.is_atomic and later.operand.is_atomic
        is_total = is_atomic and self._slice.space is Space.LOCAL and reads_total(earlier, later)
        if earlier.is_awaited or (is_atomic and not is_total and not counts_after_reset(earlier, later)):
            return False
        if (earlier in self._made and later in self._made) or self._is_exempt(earlier, later):
            return False
        if self._mismatch:
            return self._mismatch.covers(earlier, later)
        return not have_own_bases(self._slice.numbering, earlier.region.address, later.region.address)


def _is_doubtful(race: Race) -> bool:
    """Whether the kernel may be meant for a smaller work-group. `volatile` says that work-items do meet."""
    return race.is_by_shift and not (is_volatile(race.earlier) or is_volatile(race.later))


def _is_explained(race: Race, smaller: list[Watch]) -> bool:
    """Whether a smaller work-group, which has no race, still makes both accesses and loads nothing unset."""
    made = set().union(*(each.made for each in smaller))
    is_unset = any(race.cell in each.uninitialized for each in smaller)
    return race.earlier in made and race.later in made and not is_unset
