"""Finds values for open macros that meet constraints, by a short backtracking search.

The search is incomplete: it tries only the values that the conditions themselves suggest.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, product

from clport.base.caching import Memo
from clport.syntax.chains import AnyOf
from clport.syntax.conditions import Assumptions, Condition, Constraint, Constraints

_TRIES = 2000
_FIRST_TRIES = 24
"""A goal that takes more is seldom possible, so a proof of that is looked for before the search goes on."""
_Candidates = dict[str, dict[int | None, None]]
_NOTHING: Mapping[Condition, bool] = {}
_COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">="})


def holds(constraints: Iterable[Constraint], assumed: Assumptions) -> bool:
    return all(bool(condition.value(assumed)) == wanted for condition, wanted in constraints)


@lru_cache(maxsize=1 << 14)
def is_contradictory(constraints: Constraints) -> bool:
    """Whether no value meets some constraints on one macro. False means only that there is no proof.

    A comparison with a number changes its outcome only at that number, so the values near it stand for all.
    """
    simple = [each for each in constraints if _is_simple(each[0])]
    values = (
        {name: value} for each, _ in simple for name in each.names() for value in _SUGGESTIONS[each][name]
    )
    return bool(simple) and not any(holds(simple, each) for each in values)


def _is_simple(condition: Condition) -> bool:
    """Whether it tests one macro alone, or compares it with a signed number."""
    operands = condition.operands
    is_plain = {each.operator for each in operands} == {"value", "number"}
    is_signed = not any(each.unsigned for each in operands)
    return not operands or (condition.operator in _COMPARISONS and is_plain and is_signed)


class Solution:
    """Values for open macros, which grow to meet more and more constraints."""

    def __init__(self) -> None:
        self.values: dict[str, int | None] = {}
        self._chains: list[Constraint] = []
        """The constraints on an `AnyOf`. They leave most macros free, so each extension checks them again."""

    def extend(self, goal: Constraints) -> bool:
        """Gives values to free macros so that `goal` holds too. Changes nothing if it finds none."""
        plain = [each for each in goal if type(each[0]) is not AnyOf]
        chains = self._chains + [each for each in goal if type(each[0]) is AnyOf]
        search = _Search(self.values, chains, _FIRST_TRIES)
        is_met = search.solve(plain)
        if not is_met and search.is_exhausted:
            if _is_refuted(plain, self.values):
                return False
            search = _Search(self.values, chains)
            is_met = search.solve(plain)
        if not is_met and search.is_exhausted:  # a long conjunction has too many assignments to try
            is_met = _Search(self.values, chains).solve(_conjuncts(plain))
        if not is_met:
            return False
        self._chains = list(dict.fromkeys(chains))
        return True


def may_be_met(goal: Constraints) -> bool:
    """Whether some values may meet a goal. A short search or a proof settles most, and the rest count."""
    plain = [each for each in goal if type(each[0]) is not AnyOf]
    search = _Search({}, [each for each in goal if type(each[0]) is AnyOf], _FIRST_TRIES)
    return search.solve(plain) or (search.is_exhausted and not _is_refuted(plain, {}))


def assignment(wanted: Constraints, dead_ends: Iterable[Constraints], defaults: Assumptions) -> Assumptions:
    """Returns values that meet `wanted`, and that avoid as many of `dead_ends` as they can."""
    solution = Solution()
    chains_last = sorted(wanted, key=lambda constraint: type(constraint[0]) is AnyOf)
    if not all(solution.extend((constraint,)) for constraint in chains_last):
        solution = Solution()
        solution.extend(wanted)
    for dead_end in dead_ends:
        for condition, outcome in reversed(dead_end):
            escape = ((condition, not outcome),)
            if not solution.extend(escape):
                fresh = Solution()
                if not fresh.extend(escape + wanted):
                    continue
                solution = fresh
            wanted = escape + wanted
            break
    return {**defaults, **solution.values}


def _conjuncts(goal: list[Constraint]) -> list[Constraint]:
    """Returns the parts that must each hold. Those on a value come first, since they leave least choice."""
    found: dict[Constraint, None] = {}
    pending = goal[::-1]
    while pending:
        condition, wanted = pending.pop()
        if condition.operator == "!":
            pending.append((condition.operands[0], not wanted))
        elif condition.operator == ("&&" if wanted else "||"):
            pending += ((each, wanted) for each in reversed(condition.operands))
        else:
            found[condition, wanted] = None
    return sorted(found, key=lambda each: (len(each[0].names()), each[0].operator == "defined"))


def _is_refuted(goal: list[Constraint], values: Assumptions) -> bool:
    """Whether unit propagation shows that no more values can meet a goal."""
    known: dict[Condition, bool] = {}
    pending = _conjuncts(goal)
    while pending:
        for condition, wanted in pending:
            if _outcome(condition, values, known) is (not wanted):
                return True
            known[condition] = wanted
        forced = (
            (other, wanted)
            for condition, wanted in known.items()
            if condition.operator == ("||" if wanted else "&&")
            for one, other in (condition.operands, condition.operands[::-1])
            if _outcome(one, values, known) is (not wanted)
        )
        pending = [each for each in _conjuncts(list(forced)) if each not in known.items()]
    by_names: defaultdict[tuple[str, ...], list[Constraint]] = defaultdict(list)
    for each in known.items():
        by_names[each[0].names()].append(each)
    return any(is_contradictory(tuple(each)) for names, each in by_names.items() if len(names) == 1)


class _Search:
    def __init__(self, values: dict[str, int | None], chains: list[Constraint], tries: int = _TRIES) -> None:
        self._values = values
        self._chains = chains
        self._budget = tries

    @property
    def is_exhausted(self) -> bool:
        return self._budget < 0

    def solve(self, goal: list[Constraint]) -> bool:
        """Meets the goal and then the chains. Leaves the values as they were if it cannot."""
        undecided: dict[Constraint, None] = {}
        for condition, wanted in goal:
            outcome = _outcome(condition, self._values)
            if outcome is (not wanted) or (condition, not wanted) in undecided:
                return False
            if outcome is None or self._free(condition):
                undecided[condition, wanted] = None
        candidates = self._candidates(goal)
        parts = [list(undecided)] if self._chains else self._independent(undecided)
        if all(self._meet(part, 0, candidates) for part in parts):
            return True
        for name in candidates:
            self._values.pop(name, None)
        return False

    def _independent(self, goal: Iterable[Constraint]) -> list[list[Constraint]]:
        """Returns parts that share no free macro, so that a failure in one does not try the others again."""
        leaders: dict[str, str] = {}

        def leader(name: str) -> str:
            while leaders.setdefault(name, name) != name:
                name = leaders[name]
            return name

        for condition, _ in goal:
            first, *others = map(leader, self._free(condition))
            leaders.update(dict.fromkeys(others, first))
        parts: dict[str, list[Constraint]] = {}
        for each in goal:
            parts.setdefault(leader(self._free(each[0])[0]), []).append(each)
        return list(parts.values())

    def _candidates(self, goal: list[Constraint]) -> _Candidates:
        """Returns the values to try for each free macro, in order."""
        candidates: _Candidates = {}
        for condition, _ in goal:
            for name, values in _SUGGESTIONS[condition].items():
                if name not in self._values:
                    candidates.setdefault(name, {}).update(values)
        for condition, _ in self._chains:
            assert isinstance(condition, AnyOf)
            for name in condition.chain.names.intersection(candidates):
                candidates[name].update(dict.fromkeys(condition.chain.outliers))
        return candidates

    def _meet(self, goal: list[Constraint], done: int, candidates: _Candidates) -> bool:
        if done == len(goal):
            return self._meet_chains()
        condition, wanted = goal[done]
        free = self._free(condition)
        all_defined = [(1,) * len(free)] if len(free) > 3 else []
        tuples = self._promising(goal[done:], free, candidates, ()) if all_defined else None
        for values in chain(all_defined, tuples or product(*[candidates[name] for name in free])):
            self._budget -= 1
            if self._budget < 0:
                break
            self._values.update(zip(free, values, strict=True))
            if bool(condition.value(self._values)) == wanted and self._meet(goal, done + 1, candidates):
                return True
        for name in free:
            self._values.pop(name, None)
        return False

    def _promising(
        self, goal: list[Constraint], free: list[str], candidates: _Candidates, first: tuple[int | None, ...]
    ) -> Iterator[tuple[int | None, ...]]:
        """Yields values for the `free` macros, less those whose `first` few already miss the goal."""
        if len(first) == len(free):
            yield first
            return
        name = free[len(first)]
        related = [each for each in goal if name in each[0].names()]
        for value in candidates[name]:
            self._budget -= 1
            for later in free[len(first) :]:
                self._values.pop(later, None)
            self._values.update(zip(free, (*first, value), strict=False))
            if self._budget >= 0 and all(
                _outcome(c, self._values) is not (not wanted) for c, wanted in related
            ):
                yield from self._promising(goal, free, candidates, (*first, value))

    def _meet_chains(self) -> bool:
        for condition, wanted in self._chains:
            assert isinstance(condition, AnyOf)
            if bool(condition.value(self._values)) != wanted:
                return any(self.solve([(member, wanted)]) for member in self._repairs(condition, wanted))
        return True

    def _repairs(self, condition: AnyOf, wanted: bool) -> Iterator[Condition]:
        """Yields the members whose free macros could give a chain the wanted outcome."""
        if wanted:
            yield from filter(self._free, reversed(condition.members))
        elif self._free(culprit := condition.chain.conditions[condition.chain.first_true(self._values)]):
            yield culprit

    def _free(self, condition: Condition) -> list[str]:
        return [name for name in condition.names() if name not in self._values]


def _outcome(
    condition: Condition, values: Assumptions, known: Mapping[Condition, bool] = _NOTHING
) -> bool | None:
    """Returns whether a condition holds, if the macros with values or the `known` outcomes decide that."""
    if condition in known:
        return known[condition]
    if condition.operator == "!":
        inner = _outcome(condition.operands[0], values, known)
        return None if inner is None else not inner
    if condition.operator in ("&&", "||"):
        deciding = condition.operator == "||"
        if (first := _outcome(condition.operands[0], values, known)) is deciding:
            return first
        second = _outcome(condition.operands[1], values, known)
        return second if second is deciding or first is not None else None
    return bool(condition.value(values)) if all(map(values.__contains__, condition.names())) else None


def _suggestions(condition: Condition) -> dict[str, dict[int | None, None]]:
    """Returns the values worth trying for each macro: undefined, 1, and those near the numbers beside it."""
    numbers = [leaf.number for leaf in condition.leaves() if not leaf.name]
    near = [value + step for step in (0, 1, -1) for value in numbers]
    found: dict[str, dict[int | None, None]] = {name: {None: None, 1: None} for name in condition.names()}
    for leaf in condition.leaves():
        if leaf.operator == "value":
            found[leaf.name].update(dict.fromkeys((*near, 0, 2, 16, -1)))
    return found


_SUGGESTIONS = Memo(_suggestions, capacity=1 << 12)
