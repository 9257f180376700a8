"""Sets of builds, as binary decision diagrams over the tests that conditions make of open macros.

A diagram treats `N == 1` and `N == 2` as independent. Only `paths` knows that they are not.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import reduce

from clport.base import limits
from clport.base.caching import Memo
from clport.base.source import LimitError
from clport.syntax.chains import AnyOf
from clport.syntax.conditions import Assumptions, Condition, Constraints, number
from clport.syntax.solver import is_contradictory

Builds = int
"""A set of builds: the index of a diagram's root. Equal diagrams have one index."""
NONE: Builds = 0
ALL: Builds = 1
_STRIDE = 1 << 32
"""Keeps the levels of all tests of the same macros next to each other."""
_SMALL = 64
"""A union of more nodes makes every operation on it dear."""


class Diagrams:
    """Creates and combines diagrams. Raises `LimitError` when that has taken too many steps."""

    def __init__(self) -> None:
        self._tests: dict[int, Condition] = {}
        self._ranks: dict[tuple[str, ...], int] = {}
        self._levels: dict[Condition, int] = {}
        self._nodes: list[tuple[int, Builds, Builds]] = [(-1, NONE, NONE), (-1, ALL, ALL)]
        """A test's level, and the builds that pass and fail it. Later macros are nearer the root."""
        self._indices: dict[tuple[int, Builds, Builds], Builds] = {}
        self._selected: dict[tuple[Builds, Builds, Builds], Builds] = {}
        self._assignments: list[Assumptions] = []
        self._passing: dict[int, tuple[int, int]] = {}
        """For each test, how many of those it was tried on, and which passed. The list mostly only grows."""
        self._steps = 0

    def both(self, first: Builds, second: Builds) -> Builds:
        return self._select(first, second, NONE)

    def either(self, first: Builds, second: Builds) -> Builds:
        return self._select(first, ALL, second)

    def without(self, first: Builds, second: Builds) -> Builds:
        return self._select(second, NONE, first)

    def where(self, condition: Condition) -> Builds:
        """Returns the builds in which a condition holds."""
        if isinstance(condition, AnyOf):
            return reduce(self.either, map(self.where, condition.members))
        if not condition.names():
            return ALL if condition.value({}) else NONE
        if condition.operator == "!":
            return self.without(ALL, self.where(condition.operands[0]))
        if condition.operator in ("&&", "||"):
            combine = self.both if condition.operator == "&&" else self.either
            return combine(*map(self.where, condition.operands))
        if condition not in self._levels:
            rank = self._ranks.setdefault(condition.names(), len(self._ranks))
            level = self._levels[condition] = rank * _STRIDE + len(self._tests)
            self._tests[level] = condition
        return self._node(self._levels[condition], ALL, NONE)

    def meeting(self, constraints: Constraints) -> Builds:
        """Returns the builds that meet all the constraints."""
        builds = ALL
        for condition, outcome in constraints:
            builds = (self.both if outcome else self.without)(builds, self.where(condition))
        return builds

    def condition(self, builds: Builds) -> Condition:
        """Returns a condition that holds in exactly these builds."""
        if builds in (NONE, ALL):
            return number(builds)
        self.charge(limits.STEPS_PER_EXPANSION)
        level, passing, failing = self._nodes[builds]
        test = self._tests[level]
        sides = []
        for side, other, literal in ((passing, failing, test), (failing, passing, Condition("!", (test,)))):
            if side == ALL:
                sides.append(literal)
            elif side != NONE:
                rest = self.condition(side)
                sides.append(rest if other == ALL else Condition("&&", (rest, literal)))
        return sides[0] if len(sides) == 1 else Condition("||", tuple(sides))

    def paths(self, builds: Builds) -> Iterator[Constraints]:
        """Yields constraints that each describe some of the builds. None proves that no values give one."""
        pending: list[tuple[Builds, Constraints, Constraints]] = [(builds, (), ())] if builds else []
        """A node, the way to it, and the part of that way that tests the same macros as the node."""
        seen: set[tuple[Builds, Constraints]] = set()
        while pending:
            node, path, related = pending.pop()
            if node == ALL:
                yield path
            elif (node, related) not in seen:
                seen.add((node, related))
                self.charge(1)
                level, passing, failing = self._nodes[node]
                for child, outcome in ((passing, True), (failing, False)):
                    step = (self._tests[level], outcome)
                    if child and not is_contradictory((step, *related)):
                        is_related = self._nodes[child][0] // _STRIDE == level // _STRIDE
                        pending.append((child, (*path, step), (step, *related) if is_related else ()))

    def members(self, assignments: list[Assumptions]) -> dict[Builds, int]:
        """Returns a table that gives, for any set of builds, a mask of the assignments that are in it."""
        if assignments[: len(self._assignments)] != self._assignments:
            self._passing.clear()
        self._assignments = assignments

        def passing_test(level: int) -> int:
            test, (done, mask) = self._tests[level], self._passing.get(level, (0, 0))
            mask += sum(1 << at for at in range(done, len(assignments)) if test.value(assignments[at]))
            self._passing[level] = len(assignments), mask
            return mask

        def inside(builds: Builds) -> int:
            level, passing, failing = self._nodes[builds]
            return tests[level] & masks[passing] | ~tests[level] & masks[failing]

        tests: dict[int, int] = Memo(passing_test, capacity=limits.COVERAGE_STEPS)
        masks: dict[Builds, int] = Memo(inside, capacity=limits.COVERAGE_STEPS)
        masks.update({NONE: 0, ALL: (1 << len(assignments)) - 1})
        return masks

    def tests(self, builds: Builds, limit: int = sys.maxsize) -> set[Condition] | None:
        """Returns the tests in a diagram, or None if it has more than `limit` nodes."""
        found, seen = [builds], {builds, NONE, ALL}
        for node in found:  # which grows
            if len(found) > limit:
                return None
            for child in self._nodes[node][1:]:
                if child not in seen:
                    seen.add(child)
                    found.append(child)
        return {self._tests[self._nodes[node][0]] for node in found if node not in (NONE, ALL)}

    def charge(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.COVERAGE_STEPS:
            raise LimitError("the conditions depend on the host's macros in too many ways", 0)

    def _select(self, chooser: Builds, inside: Builds, outside: Builds) -> Builds:
        """Returns the builds of `inside` that are in `chooser`, and those of `outside` that are not."""
        if chooser == ALL or inside == outside:
            return inside
        if chooser == NONE:
            return outside
        if inside == ALL and outside == NONE:
            return chooser
        key = chooser, inside, outside
        if key not in self._selected:
            self.charge(1)
            level = max(self._nodes[chooser][0], self._nodes[inside][0], self._nodes[outside][0])
            a, b, c = self._split(chooser, level), self._split(inside, level), self._split(outside, level)
            passing, failing = self._select(a[1], b[1], c[1]), self._select(a[2], b[2], c[2])
            self._selected[key] = self._node(level, passing, failing)
        return self._selected[key]

    def _split(self, builds: Builds, level: int) -> tuple[int, Builds, Builds]:
        """Returns a diagram as a node at `level`, which is not below its own."""
        node = self._nodes[builds]
        return node if node[0] == level else (level, builds, builds)

    def _node(self, level: int, passing: Builds, failing: Builds) -> Builds:
        if passing == failing:
            return passing
        node = level, passing, failing
        if node not in self._indices:
            self._indices[node] = len(self._nodes)
            self._nodes.append(node)
        return self._indices[node]


class Union:
    """A union of sets of builds. That of many unrelated ones can be huge, so it is kept in parts."""

    def __init__(self, diagrams: Diagrams, parts: Iterable[Builds] = ()) -> None:
        self._diagrams = diagrams
        self._small = NONE
        self._others: dict[Builds, set[Condition]] = {}
        for each in parts:
            self.add(each)

    def add(self, builds: Builds) -> None:
        diagrams = self._diagrams
        if (
            not self._others
            and diagrams.tests(both := diagrams.either(self._small, builds), _SMALL) is not None
        ):
            self._small = both
        else:
            self._others[builds] = diagrams.tests(builds) or set()

    def taken_from(self, builds: Builds) -> Builds:
        """Returns some builds less the union's. It may leave those of a part with tests that they lack."""
        diagrams = self._diagrams
        own = diagrams.tests(builds) or set() if self._others else set()
        related = (part for part, tests in self._others.items() if tests <= own)
        return reduce(diagrams.without, (*related, self._small), builds)
