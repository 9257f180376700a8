"""Generates statements for the finer forms of staging: windows on an array, and views through a pointer."""

import math
from dataclasses import replace

from . import tree as t
from .expressions import binary
from .runs import Runs
from .scope import Level, Scope, Variable
from .statements import BREAK, CONTINUE, Made, block_of, counted

MOST_VALUES = 192  # in the lines of one sub-group, or clport does not gather from them
LEVELS = {Level.GROUP: 6, Level.SUB_GROUP: 3, Level.LANE: 0.7}


class Windows(Runs):
    def statement(self, scope: Scope) -> Made:
        maker = self.pick({None: 6, self.windows: 2 / (1 + scope.depth), self.views: 1.5 / (1 + scope.depth)})
        scope.function.statements_left -= 2 * (maker is not None)
        return (maker or super().statement)(scope)

    def counting(self, scope: Scope) -> tuple[str, Scope]:
        """The counter of a new loop, and the scope of its body."""
        name = self.fresh_name(scope, "i")
        exits = tuple(way for way in scope.exits if way.jump.label)
        inside = replace(scope.repeating(), exits=exits, depth=scope.depth + 1)
        return name, inside.declaring(Variable(name, scope.control, writable=False))

    def position(self, scope: Scope, start: t.Expression, extent: int) -> t.Expression:
        return binary("%", binary("+", start, self.simple(scope, self.pick(LEVELS))), extent)

    def lane_values(self, scope: Scope, count: int) -> tuple[t.Expression, ...]:
        return tuple(binary("+", self.simple(scope, Level.LANE), i) for i in range(count))

    def windows(self, scope: Scope) -> Made:
        """A line, and a loop that fills a vector from it and shuffles that."""
        length = self.rng.randint(2, min(MOST_VALUES // self.launch.sub_group_size, 5))
        line = t.Declarator(self.fresh_name(scope, "v"), self.lane_values(scope, length), length)
        scope = scope.declaring(Variable(line.name, Level.LANE, length=length))
        width, trip_count = self.rng.choice((2, 4, 4, 8)), self.rng.randint(2, 3)
        window = t.Declarator(f"w{width}", (), width, width=width)
        name, inside = self.counting(scope)
        inside = inside.allowing(BREAK).allowing(CONTINUE)
        reads = math.ceil(2 * length * self.launch.sub_group_size / (width * trip_count))
        body = [t.Declare((window,)), self.copies(inside, window, line, t.Var(name), width)]
        for _ in range(self.rng.choice((1, 1, 2))):
            body += self.recopies(inside, window, line) if self.chance(0.4) else []
            body += self.interruption(inside, line) if self.chance(0.6) else []
            body.append(self.window_reads(inside, window, reads))
        return [t.Declare((line,)), counted(name, trip_count, *body)], scope

    def copies(
        self,
        scope: Scope,
        window: t.Declarator,
        line: t.Declarator,
        start: t.Expression,
        count: t.Expression | int,
    ) -> t.Loop:
        name = self.fresh_name(scope, "i")
        element = t.Element(line.name, self.position(scope, binary("+", start, t.Var(name)), line.length))
        return counted(name, count, t.Evaluate(t.Assign(window.name, "", element, t.Var(name))))

    def recopies(self, scope: Scope, window: t.Declarator, line: t.Declarator) -> list[t.Statement]:
        """Over the first components, and not always in all sub-groups or lanes."""
        level = max(self.pick(LEVELS), scope.control)
        loop = self.copies(scope, window, line, t.Const(1), binary("%", self.query(level), window.width))
        if self.chance(0.25):
            return [t.If(binary("&", self.query(level), 1), block_of(loop))]
        if level > Level.SUB_GROUP or self.chance(0.6):
            return [loop]
        meet = self.sink(scope, self.exchange("reduce_add", [t.Query("lane")]))
        first = t.Evaluate(replace(loop.body.statements[0].expression, index=t.Const(0)))
        return [replace(loop, body=block_of(meet, first, meet, meet))]

    def window_reads(self, scope: Scope, window: t.Declarator, count: int) -> t.Loop:
        name = self.fresh_name(scope, "i")
        component = self.rng.randrange(window.width) if self.chance(0.2) else None
        fetch = t.FetchWindow(window.name, window.width, component, self.source_lane(scope, t.Var(name)))
        return counted(name, count, self.sink(scope, fetch))

    def views(self, scope: Scope) -> Made:
        """A vector or an array of them, whose parts are shuffled and stored through a pointer."""
        width, rows = self.rng.choice((2, 4)), self.rng.choice((1, 2, 2))
        length, type_name = width * rows, self.rng.choice(("uint", "uint", "ushort", "uchar"))
        viewed = t.Declarator(f"u{width}x{rows}", self.lane_values(scope, length), length, width=width)
        inside = replace(scope, depth=scope.depth + 1)
        statements: list[t.Statement] = [t.Declare((viewed,))]
        for _ in range(self.rng.choice((1, 2))):
            statements += [self.view_reads(inside, viewed, type_name), *self.interruption(inside, viewed)]
        return [block_of(*statements)], scope

    def view(self, scope: Scope, viewed: t.Declarator, type_name: str, start: t.Expression) -> dict:
        """The fields that `Part` and `SetPart` have in common."""
        rows, parts = viewed.length // viewed.width, viewed.width * 4 // t.PART_BYTES[type_name]
        row = self.position(scope, start, rows) if rows > 1 and self.chance(0.5) else None
        index = self.position(scope, start, parts if row else parts * rows)
        decays = rows > 1 and not row and self.chance(0.5)
        return {"name": viewed.name, "type": type_name, "row": row, "index": index, "decays": decays}

    def view_reads(self, scope: Scope, viewed: t.Declarator, type_name: str) -> t.Statement:
        name, inside = self.counting(scope)
        part = t.Part(**self.view(scope, viewed, type_name, t.Var(name)))
        part = t.MacroExpression(part) if self.chance(0.1 * self.macro_weight) else part
        read = t.Exchange("shuffle", type_name, (part,), self.source_lane(scope, t.Var(name)))
        body = [self.sink(inside, read)]
        write = t.SetPart(**self.view(scope, viewed, type_name, t.Const(0)), value=t.Var(scope.function.sink))
        if self.chance(0.15):
            return counted(name, 4, *body, write)
        loop = counted(name, self.rng.choice((4, 8)), *body)
        return block_of(loop, write) if self.chance(0.5) else loop
