"""Kernels whose exchanges the whole work-group reaches, so that their ports keep their own branches.

One exchange under a divergent branch predicates the whole function, which hides how a device takes the rest.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from . import tree as t
from .scope import Level, Scope
from .statements import Made, Statements


class UniformFlow(Statements):
    first_returning_level = Level.GROUP

    def divergence(self, scope: Scope) -> Level:
        return max(self.pick({Level.GROUP: 6, Level.SUB_GROUP: 1, Level.LANE: 3}), scope.control)

    def helper_control(self) -> Level:
        return Level.GROUP

    def statement(self, scope: Scope) -> Made:
        with self._exchanges_only_if_uniform(scope):
            return super().statement(scope)

    def value(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        with self._exchanges_only_if_uniform(scope):
            return super().value(scope, level, depth)

    def shuffle_among_first_lanes(self, scope: Scope) -> Made:
        return self.branch(scope)

    @contextmanager
    def _exchanges_only_if_uniform(self, scope: Scope) -> Iterator[None]:
        withheld = self.exchanges_left if scope.control > Level.GROUP else 0
        self.exchanges_left -= withheld
        yield
        self.exchanges_left += withheld
