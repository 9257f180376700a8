"""Kernels that name no sub-group: no size, no query and no exchange. They work out their lanes themselves."""

from . import tree as t
from .scope import Level, Scope
from .statements import Made, Statements


class Unnamed(Statements):
    @property
    def exchanges_left(self) -> int:
        return 0

    @exchanges_left.setter
    def exchanges_left(self, _: int) -> None:
        pass

    def meets_whole_group(self, scope: Scope) -> bool:
        return True

    def block_read(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        return self.load(scope, level, depth)

    def block_write(self, scope: Scope) -> Made:
        return self.store(scope)
