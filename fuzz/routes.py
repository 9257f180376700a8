"""Generates runs of shuffles that reach their variable through helpers, pointers and copies."""

from . import route_text
from . import tree as t
from .runs import Runs
from .scalars import type_of
from .scope import Level, Scope, Variable
from .statements import Made, block_of, declare


class Routes(Runs):
    def statement(self, scope: Scope) -> Made:
        if not self.chance(0.35 / (1 + scope.depth)):
            return super().statement(scope)
        scope.function.statements_left -= 1
        members = [each for each in scope.variables if each.name.startswith(scope.records)]
        statements: list[t.Statement] = []
        if members and self.chance(0.7):
            chosen = self.rng.choice(members)
        else:
            chosen = Variable(self.fresh_name(scope, "v"), Level.LANE, length=self.rng.choice((0, 2, 3)))
            values = tuple(self.simple(scope, Level.LANE) for _ in range(chosen.length or 1))
            statements.append(t.Declare((t.Declarator(chosen.name, values, chosen.length),)))
            scope = scope.declaring(chosen)
        variable = t.Declarator(chosen.name, (), chosen.length)
        statements += [self.counted_run(scope, variable), *self.interruption(scope, variable)]
        return [*statements, self.read(scope, variable), self.read(scope, variable)], scope

    def fetch(
        self, scope: Scope, variable: t.Declarator, level: Level, counter: t.Var | None = None
    ) -> t.Expression:
        fetch = super().fetch(scope, variable, level, counter)
        if variable.type or type_of(variable.name) != "uint" or self.chance(0.25):
            return fetch
        routes = [each for each in route_text.READS if variable.length or each not in route_text.OF_ARRAYS]
        return self.routed(routes, fetch)

    def routed(self, routes: list[str], access: t.Expression) -> t.Routed:
        """Some helpers have one caller, and some have several."""
        return t.Routed(self.rng.choice(routes), str(self.rng.randrange(3)), access)

    def read(self, scope: Scope, variable: t.Declarator, counter: t.Var | None = None) -> t.Statement:
        """Some shuffle a copy, which keeps its value when the variable is written."""
        if variable.type or type_of(variable.name) != "uint" or not self.chance(0.25):
            return super().read(scope, variable, counter)
        subscripts = self.subscripts(scope, variable.shape, counter)
        value = t.Element(variable.name, *subscripts) if subscripts else t.Var(variable.name)
        name = self.fresh_name(scope, "c")
        scope = scope.declaring(Variable(name, Level.LANE, writable=False))
        between = self.routed_write(scope, variable) if self.chance(0.3) else []
        return block_of(declare(name, value), *between, super().read(scope, t.Declarator(name, ()), counter))

    def interruption(self, scope: Scope, variable: t.Declarator) -> list[t.Statement]:
        return (
            self.routed_write(scope, variable) if self.chance(0.3) else super().interruption(scope, variable)
        )

    def routed_write(self, scope: Scope, variable: t.Declarator) -> list[t.Statement]:
        target = next((each for each in scope.writable() if each.name == variable.name), None)
        if not target or variable.type or type_of(variable.name) != "uint":
            return []
        index = t.Const(self.rng.randrange(variable.length)) if variable.length else None
        change = t.Assign(variable.name, "+", self.simple(scope, target.level), index)
        return [t.Evaluate(self.routed(list(route_text.WRITES), change))]
