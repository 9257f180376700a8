"""The graph that the uniformity analysis solves: a level flows along its edges until nothing rises."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum


class Level(IntEnum):
    GROUP = 0
    SUB_GROUP = 1
    LANE = 2


LANE = Level.LANE
"""Looking it up in its class is slow."""


class Fact:
    __slots__ = ("axes", "ceiling", "host_name", "inputs", "level", "users")

    def __init__(self, level: Level = Level.GROUP, ceiling: Level = LANE, host_name: str = "") -> None:
        self.level = level
        self.ceiling = ceiling
        self.host_name = host_name
        self.axes: Iterable[int] = ()
        """The axes along which it differs among work-groups, apart from its inputs."""
        self.inputs: list[Fact] = []
        self.users: list[Fact] = []

    def depend(self, others: Iterable[Fact]) -> Fact:
        for other in others:
            if other is not UNIFORM:
                self.inputs.append(other)
                other.users.append(self)
                if other.level > self.level:
                    self._raise(other.level)
        return self

    def along(self, axes: Iterable[int]) -> Fact:
        self.axes = axes
        return self

    def _raise(self, level: Level) -> None:
        pending = [(self, level)]
        while pending:
            fact, level = pending.pop()
            if (level := min(level, fact.ceiling)) > fact.level:
                fact.level = level
                pending += ((user, level) for user in fact.users)


UNIFORM = Fact()


def join(facts: list[Fact]) -> Fact:
    varying = []
    for fact in facts:
        if fact.level is LANE:
            return fact  # no other can add to that
        if fact is not UNIFORM:
            varying.append(fact)
    return UNIFORM if not varying else varying[0] if len(varying) == 1 else Fact().depend(varying)


class ControlStack:
    """The conditions that decide whether the present point runs, outermost first.

    An assignment depends on all those inside its variable's scope. As in a Fenwick tree, entry `n` also keeps
    the join of the last `n & -n` conditions, so a few facts stand for any number of them.
    """

    def __init__(self) -> None:
        self._conditions: list[Fact] = []
        self._spans: list[Fact] = []

    def __len__(self) -> int:
        return len(self._conditions)

    def __getitem__(self, index: int) -> Fact:
        return self._conditions[index]

    def push(self, condition: Fact) -> None:
        count = len(self._conditions) + 1
        self._spans.append(join([condition, *self.since(count - (count & -count))]))
        self._conditions.append(condition)

    def pop(self) -> None:
        self._conditions.pop()
        self._spans.pop()

    def since(self, depth: int) -> list[Fact]:
        """Returns facts whose join is that of all conditions but the first `depth`."""
        found, count = [], len(self._conditions)
        while count > depth:
            is_inside = count - (count & -count) >= depth
            found.append((self._spans if is_inside else self._conditions)[count - 1])
            count -= count & -count if is_inside else 1
        return found
