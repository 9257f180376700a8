"""Generates statements for the optimisations: runs of shuffles of one variable, and branches on group ids."""

import math
import random
from dataclasses import replace

from . import tree as t
from .expressions import LANE, binary
from .payloads import COMPONENT_TYPES, SCALARS, VECTORS, component_type
from .scope import Level, Scope, Variable
from .statements import Made, Statements, block_of, declare

SHAPES = ((), (), (), (2,), (3,), (4,), (2, 2), (2, 3))


class Runs(Statements):
    def __init__(self, rng: random.Random, launch: t.Launch, is_calm: bool):
        """In a calm kernel nearly all control flow is the work-group's, so it may be packed or in step."""
        super().__init__(rng, launch)
        self.is_calm = is_calm
        self.controlling = rng.sample(range(3), rng.choice((1, 1, 2)))
        self.has_small_groups = launch.group_items == launch.sub_group_size
        # Other exchanges would force predication anyway, and hide a staging store that lacks it.
        self.has_only_runs = self.chance(0.4)
        self.goto_weight = max(self.goto_weight, 3 * self.chance(0.25))

    def divergence(self, scope: Scope) -> Level:
        return Level.GROUP if self.is_calm and self.chance(0.9) else super().divergence(scope)

    def query(self, level: Level) -> t.Expression:
        if level == Level.GROUP and self.chance(0.5 if self.has_small_groups else 0.15):
            axis = self.rng.choice(self.controlling)
            is_fixed = self.launch.local_size[axis] == 1 and self.chance(0.3)
            return t.Query(f"get_{'global' if is_fixed else 'group'}_id({axis})")
        if level in (Level.GROUP, Level.LANE) and self.chance(0.15):
            names = ("global_id",) if level else ("num_groups", "global_size", "local_size")
            return t.Query(f"get_{self.rng.choice(names)}({self.rng.randrange(3)})")
        return super().query(level)

    def meets_whole_group(self, scope: Scope) -> bool:
        return not self.has_small_groups and super().meets_whole_group(scope)

    def pass_round(self, scope: Scope) -> Made:
        """Local memory would keep the kernel from being packed."""
        return self.run(scope) if self.has_small_groups and self.chance(0.9) else super().pass_round(scope)

    def statement(self, scope: Scope) -> Made:
        self.exchanges_left = min(self.exchanges_left, 0) if self.has_only_runs else self.exchanges_left
        maker = self.pick({None: 10, self.run: 3.5, self.refill: 2 * bool(self.refillable(scope))})
        scope.function.statements_left -= maker is not None
        return (maker or super().statement)(scope)

    def leaf(self, scope: Scope, level: Level) -> t.Expression:
        if scope.typed and level >= max(scope.control, Level.SUB_GROUP) and self.chance(0.15):
            return self.fetch(scope, self.rng.choice(scope.typed)[0].declarators[0], level)
        return super().leaf(scope, level)

    def guard(self, scope: Scope, level: Level) -> t.Expression:
        return super().guard(replace(scope, typed=()), level)

    def simple(self, scope: Scope, level: Level) -> t.Expression:
        """With no effect and no exchange."""
        value = super().leaf(scope.without_effect(), level)
        return t.MacroArgument(value) if scope.takes_arguments and self.chance(0.3) else value

    def typed_declaration(self, scope: Scope) -> Made:
        """It may hide a variable of another type from an outer block."""
        taken = {each.declarators[0].name for each, _ in scope.typed}
        hideable = [each.declarators[0].name for each, depth in scope.typed if depth < scope.depth]
        name = next(f"t{i}" for i in range(len(taken) + 1) if f"t{i}" not in taken)
        name = self.rng.choice(hideable) if hideable and self.chance(0.4) else name
        scope = replace(scope, typed=tuple(e for e in scope.typed if e[0].declarators[0].name != name))
        shape = self.rng.choice(SHAPES)
        first = self.value(scope, Level.LANE, self.rng.randint(0, 1))
        others = [binary("+", self.simple(scope, Level.LANE), i) for i in range(1, math.prod(shape))]
        type_name = self.rng.choice(list(VECTORS if self.chance(0.5) else SCALARS))
        length, columns = math.prod(shape) * bool(shape), shape[1] if shape[1:] else 0
        declarator = t.Declarator(name, (first, *others), length, type_name, columns)
        made = t.Declare((declarator,), const=self.chance(0.2))
        return [made], replace(scope, typed=(*scope.typed, (made, scope.depth)))

    def refillable(self, scope: Scope) -> list[t.Declarator]:
        return [each.declarators[0] for each, _ in scope.typed if not each.const]

    def refill(self, scope: Scope) -> Made:
        variable = self.rng.choice(self.refillable(scope))
        level = self.rng.choice(list(Level))
        subscripts = tuple(binary("%", self.query(level), extent) for extent in variable.shape)
        return [t.Refill(variable.name, variable.type, subscripts, self.full(scope))], scope

    def source_lane(self, scope: Scope, index: t.Expression) -> t.Expression:
        if scope.control <= Level.SUB_GROUP:
            return self.any_lane(index)
        cluster = 1 if scope.control == Level.LANE else self.cluster
        return binary("+", binary("-", LANE, binary("%", LANE, cluster)), binary("%", index, cluster))

    def subscripts(self, scope: Scope, shape: tuple[int, ...], counter: t.Var | None) -> tuple:
        """One that differs by lane is the source lane's to choose, so its shuffle must stay one."""
        levels = {Level.GROUP: 6, Level.SUB_GROUP: 2, Level.LANE: 0.7}
        return tuple(
            t.Const(self.rng.randrange(extent))
            if self.chance(0.2 if counter else 0.6)
            else binary("%", counter or self.simple(scope, self.pick(levels)), extent)
            for extent in shape
        )

    def fetch(
        self, scope: Scope, variable: t.Declarator, level: Level, counter: t.Var | None = None
    ) -> t.Expression:
        """From a typed variable, or from a plain one, which any expression may change."""
        level = min(level, self.pick({Level.GROUP: 4, Level.SUB_GROUP: 2, Level.LANE: 2}))
        index = self.source_lane(scope, counter or self.simple(scope, level))
        component, vector = None, VECTORS.get(variable.type)
        if vector and component_type(variable.type) in COMPONENT_TYPES and self.chance(0.5):
            component = self.rng.randrange(vector.width)
        may_broadcast = max(scope.control, level) <= Level.SUB_GROUP and not (vector and component is None)
        kind = "broadcast" if may_broadcast and self.chance(0.4) else "shuffle"
        subscripts = self.subscripts(scope, variable.shape, counter)
        pasted = self.chance(0.05 * self.macro_weight)
        if variable.type:
            return t.Fetch(kind, variable.name, variable.type, subscripts, component, index, pasted)
        operand = t.Element(variable.name, *subscripts) if subscripts else t.Var(variable.name)
        return t.Exchange(kind, "uint", (operand,), index, pasted)

    def read(self, scope: Scope, variable: t.Declarator, counter: t.Var | None = None) -> t.Statement:
        in_macro = self.chance(0.15 * self.macro_weight)
        scope = replace(scope, takes_arguments=True) if in_macro else scope
        value = self.fetch(scope, variable, Level.LANE, counter)
        if in_macro:
            value = t.MacroExpression(t.MacroArgument(value) if self.chance(0.3) else value)
        return self.sink(scope, value)

    def interruption(self, scope: Scope, variable: t.Declarator) -> list[t.Statement]:
        """Often nothing. Or a write of `variable`, or any statement, in a block of its own."""
        choice = self.pick({"nothing": 6, "write": 1.5, "any": 1.5 * (scope.function.statements_left > 0)})
        if choice == "any":
            return self.enclosed(self.block(scope, 1))
        if choice == "write" and variable in self.refillable(scope):
            return self.refill(
                replace(scope, typed=tuple(e for e in scope.typed if variable in e[0].declarators))
            )[0]
        writable = {each.name: each for each in scope.writable()}
        if choice == "write" and variable.name in writable:
            index = t.Const(self.rng.randrange(variable.length)) if variable.length else None
            value = self.simple(scope, writable[variable.name].level)
            return [t.Evaluate(t.Assign(variable.name, "+", value, index))]
        return []

    def run(self, scope: Scope) -> Made:
        statements: list[t.Statement] = []
        plain = [v for v in scope.variables if v.name != scope.function.sink]
        if plain and self.chance(0.3):
            chosen = self.rng.choice(plain)
            variable = t.Declarator(chosen.name, (), chosen.length)
        else:
            if not scope.typed or self.chance(0.4):
                statements, scope = self.typed_declaration(scope)
            variable = (scope.typed[-1] if statements else self.rng.choice(scope.typed))[0].declarators[0]
        if self.chance(0.5):
            for _ in range(self.rng.randint(1, 3)):
                statements += [self.read(scope, variable), *self.interruption(scope, variable)]
            return [*statements, self.read(scope, variable)], scope
        return [*statements, self.counted_run(scope, variable)], scope

    def counted_run(self, scope: Scope, variable: t.Declarator) -> t.Loop:
        """Returns a loop of reads. Some run often enough for the variable to be staged on a warp too."""
        name = self.fresh_name(scope, "i")
        counter, trip_count = t.Var(name), self.rng.choice((2, 4, 4 * (variable.length or 2)))
        exits = tuple(way for way in scope.exits if way.jump.label)
        inside = replace(scope.repeating(), exits=exits).declaring(Variable(name, scope.control, False))
        body = [self.read(inside, variable, counter)]
        body += self.interruption(inside, variable) if trip_count <= 4 else []
        step = t.Increment(name, prefix=True)
        test = binary("<", counter, trip_count)
        return t.Loop("for", test, block_of(*body), declare(name, t.Const(0)), step)
