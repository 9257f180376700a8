"""Lanes that pass data through memory with no barrier.

Stores stand where the whole sub-group is active, or in one branch or loop that it enters together and that
has no `else` and no jump. So lockstep settles the order of all accesses. Loads may stand anywhere.
"""

from dataclasses import replace

from . import memory_tree as m
from . import tree as t
from .expressions import LANE, binary
from .rows import ME, Rows
from .scope import Level, Scope, Variable
from .statements import Made, block_of, counted, declare

WRAPS_AT = {"uchar": 1 << 8, "char": 1 << 8, "ushort": 1 << 16, "short": 1 << 16}


class Lockstep(Rows):
    access_weight = 0.35

    def can_store(self, scope: Scope) -> bool:
        return scope.control <= Level.SUB_GROUP

    def distance(self, scope: Scope) -> t.Expression:
        """The same in all lanes, and less than their number."""
        if self.chance(0.5):
            return t.Const(self.rng.randrange(1, self.width))
        return binary("%", self.plain(scope, self.rng.choice((Level.GROUP, Level.SUB_GROUP))), self.width)

    def permutation(self, scope: Scope) -> t.Expression:
        if scope.permutations and self.chance(0.5):
            return self.rng.choice(scope.permutations)
        last, turned = self.width - 1, binary("+", LANE, self.distance(scope))
        forms = {
            LANE: 6,
            binary("^", LANE, self.distance(scope)): 2,
            binary("%", turned, self.width): 1,
            binary("&", turned, last): 1,
            binary("-", last, LANE): 1,
            binary("%", binary("*", LANE, 3), self.width): 0.5,
        }
        lane = self.pick(forms)
        return self.wrapped(scope, lane) if self.chance(0.12) else lane

    def wrapped(self, scope: Scope, lane: t.Expression) -> t.Expression:
        """The same number, by way of arithmetic that would give another if it did not wrap."""
        if self.chance(0.25):
            return binary("+", binary("+", 1 << 31, lane), 1 << 31)
        type_name = self.rng.choice(list(WRAPS_AT))
        turns = self.rng.choice((t.Const(1), t.Query("n"), LANE))
        return t.Narrowed(type_name, binary("+", binary("*", turns, WRAPS_AT[type_name]), lane))

    def some_lane(self, scope: Scope, level: Level, depth: int) -> t.Expression | None:
        if level == Level.LANE and self.chance(0.7):
            return self.permutation(scope)
        if level == Level.GROUP:
            return None
        index = self.value(scope, level, depth) if depth > 0 else self.plain(scope, level)
        return self.distance(scope) if depth <= 0 and self.chance(0.4) else binary("%", index, self.width)

    def opening(self, scope: Scope) -> Made:
        statements, scope = super().opening(scope)
        if self.launch.width_from == "lockstep":  # the evidence for its width, without which it is left alone
            partner = self.rng.choice((self.width - 1, self.width // 2))
            statements.append(self.sink(scope, m.Read(m.Start("local"), binary("^", ME, partner))))
        elif self.spaces == ("local",) and self.launch.group_items > self.width and self.chance(0.5):
            statements.append(t.Barrier(whole_group=True))
        return statements, scope

    def accesses(self, scope: Scope) -> Made:
        is_whole_group = scope.control == Level.GROUP and self.launch.group_items == self.width
        makers = {
            super().accesses: 6,
            self.under_branch: 2,
            self.in_loop: 2,
            self.by_one_lane: 2,
            self.shifted: 2,
            self.halving: 0.7,
            self.kept_permutation: 1.5,
            self.copy_out: 1.5 * (is_whole_group and scope.function.is_kernel and "local" in self.spaces),
        }
        return self.pick(makers)(scope)

    def under_branch(self, scope: Scope) -> Made:
        condition = self.test(scope, Level.LANE, 0)
        if self.chance(0.4):
            condition = binary("<", LANE, self.distance(scope))
        return [
            t.If(condition, block_of(*self.steps(scope.under(Level.LANE), self.rng.randint(1, 3))))
        ], scope

    def in_loop(self, scope: Scope) -> Made:
        """Even where lanes leave at different times, those that are left agree on the counter."""
        name, level = self.fresh_name(scope, "i"), self.rng.choice((Level.GROUP, Level.SUB_GROUP, Level.LANE))
        bound = binary("+", binary("%", self.query(level), 3), 1)
        inside = scope.under(level).declaring(Variable(name, Level.SUB_GROUP, writable=False))
        turned = binary("%", binary("+", LANE, t.Var(name)), self.width)
        body = [self.write(inside, turned)] * self.chance(0.5)
        return [counted(name, bound, *body, *self.steps(inside, self.rng.randint(1, 2)))], scope

    def by_one_lane(self, scope: Scope) -> Made:
        writer, owner = self.rng.choices((0, self.width - 1, self.rng.randrange(self.width)), k=2)
        inside = scope.under(Level.LANE)
        lane = binary("+" if owner > writer else "-", LANE, abs(owner - writer))
        store = self.write(inside, lane if self.chance(0.5) else self.some_lane(inside, Level.LANE, 0))
        return [t.If(binary("==", LANE, writer), block_of(store))], scope

    def shifted(self, scope: Scope) -> Made:
        """Accesses at a distance that does not wrap, by the lanes for which it stays in the sub-group."""
        distance, inside = self.distance(scope), scope.under(Level.LANE)
        lane, condition = binary("-", LANE, distance), binary(">=", LANE, distance)
        if self.chance(0.5):
            lane = binary("+", LANE, distance)
            condition = binary("<", lane, self.width)
        step = self.write(inside, lane)
        if self.chance(0.5):
            step = m.Write(*self.place(inside, LANE), "+", m.Read(*self.place(inside, lane)))
        return [t.If(condition, block_of(step))], scope

    def halving(self, scope: Scope) -> Made:
        """The last steps of a sum."""
        name, row = (
            self.fresh_name(scope, "i"),
            self.row(scope, self.rng.choice(self.spaces), Level.SUB_GROUP),
        )
        add = m.Write(row, LANE, "+", m.Read(row, binary("+", LANE, t.Var(name))))
        body = block_of(t.If(binary("<", LANE, t.Var(name)), block_of(add)))
        start = declare(name, binary("/", self.width, 2))
        return [t.Loop("for", t.Var(name), body, start, t.Assign(name, ">>", t.Const(1)))], scope

    def kept_permutation(self, scope: Scope) -> Made:
        """An index that a branch or a `goto` may change once, before its first use."""
        name = self.fresh_name(scope, "at")
        statements: list[t.Statement] = [declare(name, self.permutation(scope))]
        condition = self.test(scope, self.rng.choice((Level.GROUP, Level.SUB_GROUP)), 0)
        change = t.Evaluate(t.Assign(name, "", self.permutation(scope)))
        form = self.pick({"constant": 1, "branch": 1, "goto": scope.labels_allowed})
        if form == "branch":
            statements.append(t.If(condition, block_of(change)))
        elif form == "goto":
            label = f"keep{next(self.labels)}"
            statements += [t.If(condition, block_of(t.Jump("goto", label))), change, t.Label(label)]
        scope = scope.declaring(Variable(name, Level.LANE, writable=False))
        scope = replace(scope, permutations=(*scope.permutations, t.Var(name)))
        return [*statements, *self.steps(scope, 2)], scope

    def copy_out(self, scope: Scope) -> Made:
        return [self.write(scope), m.CopyOut(next(self.slots))], scope
