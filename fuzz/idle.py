"""Shuffles from lanes that skipped the branch. Intel's devices give such a lane's variable."""

from . import memory_tree as m
from . import tree as t
from .expressions import LANE, binary
from .scalars import type_of
from .scope import Level, Scope
from .statements import Made, Statements, block_of, counted


class IdleLanes(Statements):
    def statement(self, scope: Scope) -> Made:
        sources = self.sources(scope)
        if not (sources and scope.control <= Level.SUB_GROUP and self.chance(0.3)):
            return super().statement(scope)
        scope.function.statements_left -= 1
        self.exchanges_left -= 1
        source = self.rng.choice(sources)
        # Without this use, a compiler could compute the variable in the branch, for active lanes only.
        use = t.Store(next(self.slots), "+", source)
        return [use, self.reads_of(scope, source)], scope

    def sources(self, scope: Scope) -> list[t.Expression]:
        """Words that differ by lane, and that the branch does not change."""
        sources: list[t.Expression] = []
        for each in scope.variables:
            if each.level == Level.LANE and each.name != scope.function.sink and type_of(each.name) == "uint":
                sources += [t.Element(each.name, t.Const(i)) for i in range(each.length)] or [
                    t.Var(each.name)
                ]
        for handle in scope.handles:
            if handle.targets and handle.pointer.form != "element":
                sources += [m.Read(handle.pointer)] * 2
        return sources

    def reads_of(self, scope: Scope, source: t.Expression) -> t.Statement:
        if self.chance(0.3):
            name = self.fresh_name(scope, "i")
            read = self.sink(scope, t.IdleShuffle(source, self.any_lane(t.Var(name))))
            branch = t.If(binary(">=", binary("+", LANE, t.Var(name)), 2), block_of(read))
            return counted(name, binary("%", t.Query("n"), 5), branch)
        index = self.any_lane(self.plain(scope, self.rng.choice((Level.GROUP, Level.LANE))))
        shuffle = t.IdleShuffle(source, index, through_copy=self.chance(0.03))
        condition = self.guard(scope, Level.LANE)
        if self.chance(0.25):
            return self.sink(scope, t.Conditional(condition, shuffle, t.Const(1)))
        return t.If(condition, block_of(self.sink(scope, shuffle)))
