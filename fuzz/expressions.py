"""Random expressions that vary no more than a given level, and are defined wherever they run."""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from . import tree as t
from .payloads import BLOCKS, SCALARS, VECTORS
from .scalars import type_of
from .scope import Level, Scope, Signature, Variable

Choice = TypeVar("Choice")
FAR = 0x3FFF0000  # words past the start of `in`: nothing is there
LANE = t.Query("lane")
SIZE = t.Query("get_sub_group_size()")
QUERIES = {
    Level.GROUP: (
        *("n", "n", "STEP", "get_group_id(0)", "get_local_size(0)"),
        *("get_num_sub_groups()", "get_max_sub_group_size()"),
    ),
    Level.SUB_GROUP: ("get_sub_group_id()",) * 5 + ("get_sub_group_size()",),
    Level.LANE: (
        *("lane", "lane", "g", "g", "me", "get_sub_group_local_id()"),
        *("get_local_id(0)", "get_local_id(1)", "get_local_id(2)"),
    ),
}


def binary(op: str, left: t.Expression | int, right: t.Expression | int) -> t.Binary:
    return t.Binary(op, *(t.Const(side) if isinstance(side, int) else side for side in (left, right)))


class Expressions:
    def __init__(self, rng: random.Random, launch: t.Launch):
        self.rng = rng
        self.launch = launch
        self.cluster = math.gcd(launch.group_items, rng.choice((2, 4)))
        self.all_full = launch.group_items % launch.sub_group_size == 0
        self.signatures: list[Signature] = []
        self.exchanges_left = 0
        # Kernels without macros are the ones whose failures are easiest to read, so many have none.
        self.macro_weight = rng.choice((0, 0, 1, 2))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, weights: dict[Choice, float]) -> Choice:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def with_effect(self, scope: Scope, sparing: str = "") -> Scope:
        """The scope for a full expression, which now and then may change one variable."""
        candidates = [v for v in scope.writable() if not v.length and v.name != sparing]
        return replace(scope, effect=self.rng.choice(candidates) if candidates and self.chance(0.4) else None)

    def unsequenced(self, scope: Scope, count: int) -> list[Scope]:
        owner = self.rng.randrange(count)
        return [scope if i == owner else scope.without_effect() for i in range(count)]

    def divergence(self, scope: Scope) -> Level:
        """A level for a new branch or loop; most leave room for exchanges under them."""
        level = self.pick({Level.GROUP: 2, Level.SUB_GROUP: 7, Level.CLUSTER: 2, Level.LANE: 1})
        return max(level, scope.control) if self.chance(0.7) else level

    def value(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        if scope.takes_arguments and self.chance(0.3):
            return t.MacroArgument(self.value(replace(scope, takes_arguments=False), level, depth))
        if depth <= 0:
            return self.leaf(scope, level)
        can_change = self.can_change(scope, level)
        can_meet = scope.control <= Level.SUB_GROUP
        wants_exchange = self.exchanges_left > 0 and level >= Level.SUB_GROUP
        makers: dict[Callable[[Scope, Level, int], t.Expression], float] = {
            self.arithmetic: 3,
            self.load: 1,
            self.conditional: 0.8,
            self.logical: 0.6,
            self.guarded: 1.5 * bool(scope.guards),
            self.change: 2 * can_change,
            self.comma: 1 * can_change,
            self.collective: 3.5 * (wants_exchange and can_meet),
            self.shuffle: (0.3 if scope.control == Level.LANE else 4)
            * (wants_exchange and level >= scope.control),
            self.block_read: 0.5 * (can_meet and self.all_full and level == Level.LANE),
            self.call: 3 * bool(self.callable_from(scope, level)),
            self.macro: 0.5 * self.macro_weight,
        }
        return self.pick(makers)(scope, level, depth - 1)

    def can_change(self, scope: Scope, level: Level) -> bool:
        return scope.effect is not None and scope.control <= scope.effect.level <= level

    def plain(self, scope: Scope, level: Level) -> t.Expression:
        """A leaf with no exchange, which may stand unsequenced beside the scope's effect."""
        return self.leaf(replace(scope.without_effect(), typed=(), takes_arguments=False), level)

    def operands(self, scope: Scope, levels: list[Level], depth: int) -> list[t.Expression]:
        scopes = self.unsequenced(scope, len(levels))
        depths = [depth if self.chance(0.6) else 0 for _ in levels]
        return [self.value(*operand) for operand in zip(scopes, levels, depths, strict=True)]

    def leaf(self, scope: Scope, level: Level) -> t.Expression:
        if self.chance(0.15):
            level = Level(self.rng.randint(0, level))
        variables = [v for v in scope.variables if v.level == level]
        if variables and self.chance(0.7):
            variable = self.rng.choice(variables)
            if variable.length:
                return t.Element(variable.name, binary("%", self.query(level), variable.length))
            return t.Var(variable.name)
        if level == Level.GROUP and self.chance(0.4):
            return t.Const(self.rng.choice((1, 2, 3, 7, self.rng.getrandbits(32))))
        return t.Load(self.query(level)) if self.chance(0.3) else self.query(level)

    def query(self, level: Level) -> t.Expression:
        if level == Level.CLUSTER:
            return binary("/", t.Query(self.rng.choice(("lane", "g"))), self.cluster)
        if level == Level.SUB_GROUP and self.chance(0.25):
            if self.chance(0.5):
                return binary("/", t.Query("me"), self.launch.sub_group_size)
            return binary("/", binary("-", t.Query("g"), LANE), self.launch.sub_group_size)
        return t.Query(self.rng.choice(QUERIES[level]))

    def arithmetic(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        op = self.rng.choice(("+", "+", "-", "^", "^", "*", ">>", "<<", "|"))
        if op in ("*", ">>", "<<", "|"):  # by a small odd constant, or values soon lose all their bits
            return binary(op, self.value(scope, level, depth), self.rng.choice((1, 3, 5)))
        return binary(op, *self.operands(scope, [level, level], depth))

    def load(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        return t.Load(binary("%", self.value(scope, level, depth), 4093))

    def guarded(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        """A load or a division that goes wrong in a work-item that should have been inactive."""
        guard, operand = self.rng.choice(scope.guards), self.value(scope, level, depth)
        if isinstance(guard, t.Var) and level == Level.LANE and self.chance(0.5):
            return binary(self.rng.choice("/%"), operand, guard)
        return t.Load(binary("+", binary("%", operand, 4093), binary("*", t.Not(guard), FAR)))

    def test(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        """A condition that is true for some work-items and false for others, as far as `level` allows."""
        if depth > 0 and self.chance(0.2):
            return self.logical(scope, level, depth - 1)
        value = self.value(scope, level, depth)
        if isinstance(value, t.Sequenced | t.Exchange) and getattr(value, "kind", "any") in ("any", "all"):
            return value
        remainder = binary("%", value, 3)
        return self.rng.choice(
            (binary("&", value, 1), remainder, binary("!=", remainder, 1), t.Not(remainder))
        )

    def guard(self, scope: Scope, level: Level) -> t.Expression:
        """A condition that keeps its value for as long as the code under it runs."""
        fixed = tuple(variable for variable in scope.variables if not variable.writable)
        value = self.leaf(replace(scope, variables=fixed), level)
        return (
            value
            if isinstance(value, t.Var) and self.chance(0.5)
            else binary("%", value, self.rng.randint(2, 3))
        )

    def condition(self, scope: Scope, level: Level, depth: int) -> tuple[t.Expression, Scope, Scope]:
        """A condition, the scope where it holds, and the scope where it does not."""
        if self.chance(0.4):
            guard = self.guard(scope, level)
            return guard, scope.under(level, guard), scope.under(level, t.Not(guard))
        return self.test(scope, level, depth), scope.under(level), scope.under(level)

    def conditional(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        condition, *arms = self.condition(scope, min(level, self.divergence(scope)), depth)
        return t.Conditional(
            condition, *(self.value(arm, level, self.rng.randint(0, depth + 1)) for arm in arms)
        )

    def logical(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        left, holds, fails = self.condition(scope, min(level, self.divergence(scope)), depth)
        op, rest = self.rng.choice((("&&", holds), ("||", fails)))
        return t.Sequenced(op, left, self.test(rest, level, max(depth, self.chance(0.7))))

    def change(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        name = scope.effect.name
        if self.chance(0.5):
            return t.Increment(name, prefix=self.chance(0.5))
        return t.Assign(
            name, self.rng.choice("+^"), self.value(scope.without_effect(), scope.effect.level, depth)
        )

    def comma(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        return t.Sequenced(",", self.change(scope, level, depth), self.value(scope, level, depth + 1))

    def macro(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        inside = replace(scope, in_macro=True, takes_arguments=True)
        return t.MacroExpression(self.value(inside, level, depth + 1))

    def exchange(self, kind: str, data: list[t.Expression], index: t.Expression | None = None) -> t.Exchange:
        type_name = "uint"
        if kind not in ("any", "all") and self.chance(0.4):
            vector = kind.startswith("shuffle") and self.chance(0.6)
            type_name = self.rng.choice(list(VECTORS if vector else SCALARS))
        return t.Exchange(kind, type_name, tuple(data), index, pasted=self.chance(0.15 * self.macro_weight))

    def collective(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        self.exchanges_left -= 1
        form = self.pick({"reduce": 3, "broadcast": 2, "vote": 2, "scan": 4 * (level == Level.LANE)})
        if form == "broadcast":
            data, index = self.operands(scope, [Level.LANE, Level.SUB_GROUP], depth)
            return self.exchange(form, [data], self.any_lane(index))
        data = self.value(scope, Level.LANE, depth)
        if form == "vote":  # odds that leave the vote open
            remainder = binary("%", data, self.launch.sub_group_size + 3)
            kind, op = self.rng.choice((("any", "=="), ("all", "!=")))
            return self.exchange(kind, [binary(op, remainder, 0)])
        if form == "scan":
            form = self.rng.choice(("scan_inclusive", "scan_exclusive"))
        return self.exchange(f"{form}_{self.rng.choice(('add', 'add', 'min', 'max'))}", [data])

    def any_lane(self, index: t.Expression) -> t.Expression:
        if self.chance(0.25):
            shortest = self.launch.group_items % self.launch.sub_group_size or self.launch.sub_group_size
            if not any(isinstance(n, t.Exchange | t.Call | t.Assign | t.Increment) for n in index.walk()):
                return t.Const(self.rng.randrange(shortest))
        return binary("%", index, self.launch.sub_group_size if self.all_full and self.chance(0.6) else SIZE)

    def shuffle(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        self.exchanges_left -= 1
        kind = "shuffle"
        if level == Level.LANE:
            kind = self.rng.choice(("shuffle", "shuffle", "shuffle_xor", "shuffle_up", "shuffle_down"))
        sources = 2 if kind in ("shuffle_up", "shuffle_down") else 1
        index_level = level if self.chance(0.6) else Level.GROUP
        *data, index = self.operands(scope, [Level.LANE] * sources + [index_level], depth)
        width = self.launch.sub_group_size
        if scope.control <= Level.SUB_GROUP and kind == "shuffle":
            return self.exchange(kind, data, self.any_lane(index))
        if scope.control <= Level.SUB_GROUP and self.all_full:
            return self.exchange(kind, data, binary("%", index, width if sources == 1 else width + 1))
        cluster = 1 if scope.control == Level.LANE else self.cluster
        within = binary("%", LANE, cluster)
        choices = {"shuffle_up": binary("+", within, 1), "shuffle_down": binary("-", cluster, within)}
        index = binary("%", index, choices.get(kind, cluster))
        return self.exchange(
            kind, data, binary("+", binary("-", LANE, within), index) if kind == "shuffle" else index
        )

    def block_read(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        offset = binary("%", self.value(scope, Level.SUB_GROUP, depth), 4093)
        return t.BlockRead(self.rng.choice(list(BLOCKS)), offset, pasted=self.chance(0.2 * self.macro_weight))

    def may_be_pointee(self, variable: Variable) -> bool:
        return variable.level == Level.LANE and not variable.length and type_of(variable.name) == "uint"

    def callable_from(self, scope: Scope, level: Level, as_statement: bool = False) -> list[Signature]:
        has_pointee = as_statement or (scope.effect is not None and self.may_be_pointee(scope.effect))
        return [
            signature
            for signature in self.signatures
            if scope.control <= signature.control
            and (as_statement or (signature.helper.returns_value and signature.result <= level))
            and (as_statement or not signature.stores)
            and (has_pointee or not signature.helper.takes_pointer)
            and self.exchanges_left > -2
        ]

    def call(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        return self.call_of(self.rng.choice(self.callable_from(scope, level)), scope, depth)

    def call_of(self, signature: Signature, scope: Scope, depth: int) -> t.Call:
        self.exchanges_left -= 1  # a device's compiler inlines the helper, so each call costs
        pointee = scope.effect.name if signature.helper.takes_pointer else None
        return t.Call(
            signature.helper.name, tuple(self.operands(scope, list(signature.parameters), depth)), pointee
        )
