"""Loads, stores and atomics in rows of local and global memory, which have a word for each work-item.

Here each work-item keeps to its own words. `Lockstep` lets it reach those of its sub-group.
"""

from dataclasses import replace

from . import memory_tree as m
from . import tree as t
from .expressions import LANE, binary
from .scope import Handle, Level, Scope, Signature
from .statements import Made, Statements, block_of, counted

Place = tuple[m.Pointer, t.Expression | None]
ME = t.Query("me")
OWN = {"local": ME, "global": t.Query("g")}
FIRST_ROW = {"local": 0, "global": m.GLOBAL_ROWS.start}


def plus(words: int, index: t.Expression) -> t.Expression:
    return binary("+", words, index) if words else index


class Rows(Statements):
    access_weight = 0.15

    def __init__(self, *arguments: object):
        super().__init__(*arguments)
        self.width = self.launch.sub_group_size
        self.spaces = self.rng.choice((("local",), ("local",), ("global",), ("local", "global")))
        if self.launch.width_from == "lockstep":
            self.spaces = ("local",)
        self.rows = self.rng.choice((1, 2))

    def permutation(self, scope: Scope) -> t.Expression:
        """A lane's number, which differs in each lane."""
        return LANE

    def some_lane(self, scope: Scope, level: Level, depth: int) -> t.Expression | None:
        """The lane whose word a load may take, if there is one that varies no more than `level`."""
        return LANE if level == Level.LANE else None

    def can_store(self, scope: Scope) -> bool:
        return True

    def first_word(self, space: str) -> t.Expression:
        """The index of the first lane's word in a row."""
        own = OWN[space]
        spellings = [binary("-", own, LANE)] * 3 + [binary("*", binary("/", own, self.width), self.width)]
        if space == "local":
            spellings += [binary("*", t.Query("get_sub_group_id()"), self.width)] * 2
        return self.rng.choice(spellings)

    def row_offset(self, space: str) -> int:
        return FIRST_ROW[space] + m.ROW * self.rng.randrange(self.rows)

    def row(self, scope: Scope, space: str, level: Level) -> m.Pointer:
        """A pointer to the first lane's word."""
        handles = [each for each in self.handles(scope, space, level) if not each.is_own]
        if handles and self.chance(0.7):
            return self.kept(self.rng.choice(handles))
        return m.Offset(m.Start(space), plus(self.row_offset(space), self.first_word(space)))

    def handles(self, scope: Scope, space: str, level: Level) -> list[Handle]:
        return [each for each in scope.handles if each.pointer.space == space and each.level <= level]

    def kept(self, handle: Handle) -> m.Pointer:
        if isinstance(handle.pointer, m.Named) and handle.pointer.form == "element":
            return replace(handle.pointer, index=binary("%", self.query(handle.level), 2))
        return handle.pointer

    def place(self, scope: Scope, lane: t.Expression, level: Level = Level.LANE) -> Place:
        """That lane's word in some row."""
        space = self.rng.choice(self.spaces)
        handles = self.handles(scope, space, level)
        if lane == LANE and (own := [each for each in handles if each.is_own]) and self.chance(0.7):
            return self.kept(self.rng.choice(own)), None
        if self.chance(0.7 if handles else 0.2):
            row = self.row(scope, space, level)
            return (m.Offset(row, lane), None) if self.chance(0.2) else (row, lane)
        match lane:
            case t.Query("lane"):
                index = OWN[space]
            case t.Binary("+" | "-" | "^" as op, t.Query("lane"), distance):
                index = binary(op, OWN[space], distance)
            case _:
                index = binary("+", self.first_word(space), lane)
        return m.Start(space), plus(self.row_offset(space), index)

    def opening(self, scope: Scope) -> Made:
        rest, scope = super().opening(scope)
        fills = [
            m.Write(m.Start(space), plus(FIRST_ROW[space] + m.ROW * row, OWN[space]), "", self.noise())
            for space in self.spaces
            for row in range(self.rows)
        ]
        return [*rest, *fills], scope

    def noise(self) -> t.Expression:
        return t.Load(binary("+", t.Query("g"), self.rng.randrange(300, 4000)))

    def closing(self, scope: Scope) -> Made:
        """What is left in local memory reaches the output."""
        rest, scope = super().closing(scope)
        rows = range(self.rows if "local" in self.spaces else 0)
        return [
            *rest,
            *(self.sink(scope, m.Read(m.Start("local"), plus(m.ROW * i, ME))) for i in rows),
        ], scope

    def value(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        if self.chance(0.08) and (lane := self.some_lane(scope, level, depth - 1)):
            return m.Read(*self.place(scope, lane, level))
        return super().value(scope, level, depth)

    def statement(self, scope: Scope) -> Made:
        signatures = self.callable_from(scope, Level.LANE, as_statement=True)
        if any(signature.stores for signature in signatures) and self.chance(0.15):
            scope.function.statements_left -= 1
            return self.call_statement(scope)
        if not (self.can_store(scope) and self.chance(self.access_weight)):
            return super().statement(scope)
        scope.function.statements_left -= 1
        return self.accesses(scope)

    def accesses(self, scope: Scope) -> Made:
        return self.steps(scope, self.rng.randint(1, 2)), scope

    def steps(self, scope: Scope, count: int) -> list[t.Statement]:
        makers = {self.write: 5, self.read_back: 3, self.atomic_update: 1.5}
        return [self.pick(makers)(scope) for _ in range(count)]

    def stored_value(self, scope: Scope) -> t.Expression:
        return self.value(scope, Level.LANE, self.rng.choice((0, 0, 1)))

    def write(self, scope: Scope, lane: t.Expression | None = None) -> t.Statement:
        place = self.place(scope, lane or self.permutation(scope))
        return m.Write(*place, self.rng.choice(("", "", "+", "^")), self.stored_value(scope))

    def read_back(self, scope: Scope) -> t.Statement:
        return self.sink(scope, m.Read(*self.place(scope, self.some_lane(scope, Level.LANE, 0))))

    def atomic_update(self, scope: Scope) -> t.Statement:
        """Lanes share a word only if they drop the result of an operation that commutes."""
        op, operand = self.rng.choice(("add", "add", "xor", "max", "xchg")), self.plain(scope, Level.LANE)
        if op != "xchg" and self.chance(0.6):
            return m.Update(*self.place(scope, self.some_lane(scope, Level.LANE, 0)), op, operand)
        return m.Update(*self.place(scope, self.permutation(scope)), op, operand, scope.function.sink)

    def more_parameters(self, scope: Scope) -> tuple[dict[str, str], Scope]:
        more, scope = super().more_parameters(scope)
        if self.chance(0.4):
            return more, scope
        space = self.rng.choice(self.spaces)
        handle = Handle(m.Named(space, "shared"), Level.SUB_GROUP)
        return more | {"space": space}, replace(scope, handles=(*scope.handles, handle))

    def call_of(self, signature: Signature, scope: Scope, depth: int) -> t.Call:
        call, space = super().call_of(signature, scope, depth), signature.helper.space
        return replace(call, pointer=self.row(scope, space, Level.SUB_GROUP)) if space else call


class EarlyExit(Rows):
    """Some work-items return before the kernel's last barriers, which the others then pass without them."""

    def opening(self, scope: Scope) -> Made:
        rest, scope = super().opening(scope)
        return [*rest, m.Write(m.Start("local"), plus(2 * m.ROW, ME), "", self.noise())], scope

    def closing(self, scope: Scope) -> Made:
        rest, scope = super().closing(scope)
        items, barrier = self.launch.group_items, t.Barrier(whole_group=True, after_exit=True)
        conditions = (
            binary(">=", t.Query("g"), binary("+", t.Query("n"), self.rng.randrange(items))),
            binary(">=", ME, self.rng.randrange(1, items)),
            t.Not(binary("%", t.Load(t.Query("g")), 3)),
        )
        leave = t.If(self.rng.choice(conditions), block_of(*self.leaving(scope)))
        size = binary("*", t.Query("get_local_size(0)"), t.Query("get_local_size(1)"))
        size = size if self.launch.width_from == "row" else items  # a constant could hint at a width
        other = binary("%", binary("+", ME, self.rng.randrange(1, items)), size)
        passing: list[t.Statement] = [
            m.Write(m.Start("local"), plus(2 * m.ROW, ME), "+", t.Var(scope.function.sink)),
            barrier,
            self.sink(scope, m.Read(m.Start("local"), plus(2 * m.ROW, other))),
        ]
        if self.chance(0.3):
            passing = [counted(self.fresh_name(scope, "i"), binary("%", t.Query("n"), 3), *passing, barrier)]
        return [*rest, leave, *passing], scope
