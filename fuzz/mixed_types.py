"""Variables and arithmetic of other types than `uint`, and the promotions in collectives."""

from dataclasses import replace

from . import tree as t
from .expressions import binary
from .payloads import EXTENDED, OPERANDS, PROMOTED
from .scalars import INTEGERS
from .scope import Level, Scope
from .statements import Statements

COUNTERS = [name for name in INTEGERS if name not in ("bool", "uint")]
BESIDE_FLOAT = ("float", "bool", "char", "uchar", "short", "ushort")  # a sum with these is exact
GROUP_TYPES = (*PROMOTED, *PROMOTED, "uint", "int", "long", "ulong", "float")


class MixedTypes(Statements):
    def fresh_name(self, scope: Scope, prefix: str) -> str:
        if prefix in ("v", "i", "m") and self.chance(0.5):
            prefix = self.rng.choice(COUNTERS + ["bool", "bool", "bool"] * (prefix != "i")) + "_"
        return super().fresh_name(scope, prefix)

    def value(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        makers = {
            None: 10,
            self.narrowed: 1,
            self.mixed_arithmetic: 1.5,
            self.group_collective: 2 * (scope.control == Level.GROUP),
        }
        maker = self.pick(makers) if depth > 0 else None
        return maker(scope, level, depth - 1) if maker else super().value(scope, level, depth)

    def narrowed(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        return t.Narrowed(self.rng.choice([*COUNTERS, "bool"]), self.value(scope, level, depth))

    def mixed_arithmetic(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        types = self.rng.choices(list(OPERANDS), k=2)
        if "float" in types:
            types = self.rng.sample(["float", self.rng.choice(BESIDE_FLOAT)], 2)
        op = self.rng.choice(("+", "-", "-", "<", ">=", "+" if "float" in types else "^"))
        return t.Mixed(op, tuple(types), *self.operands(scope, [level, level], depth))

    def exchange(self, kind: str, data: list[t.Expression], index: t.Expression | None = None) -> t.Exchange:
        exchange = super().exchange(kind, data, index)
        if kind.startswith(("reduce", "scan", "broadcast")) and self.chance(0.5):
            return replace(exchange, type=self.rng.choice(list(EXTENDED)))
        return exchange

    def group_collective(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        self.exchanges_left -= 1
        items, type_name = self.launch.group_items, self.rng.choice(GROUP_TYPES)
        is_flat = self.launch.local_size[0] == items
        form = self.pick({"reduce": 3, "broadcast": is_flat, "vote": 1, "scan": 5 * (level == Level.LANE)})
        data = self.value(scope, Level.LANE, depth)
        if form == "broadcast":
            index = binary("%", self.plain(scope, Level.GROUP), items)
            return t.Exchange(form, type_name, (data,), index, whole_group=True)
        if form == "vote":
            kind, op = self.rng.choice((("any", "=="), ("all", "!=")))
            return t.Exchange(kind, "uint", (binary(op, binary("%", data, items + 3), 0),), whole_group=True)
        if form == "scan":
            form = self.rng.choice(("scan_inclusive", "scan_exclusive"))
        kind = f"{form}_{self.rng.choice(('add', 'add', 'min', 'max'))}"
        return t.Exchange(kind, type_name, (data,), whole_group=True)
