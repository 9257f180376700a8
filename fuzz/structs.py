"""Structs, with constant members and arrays. A member is a variable like any other, named as C spells it."""

from dataclasses import replace

from . import tree as t
from .expressions import binary
from .scope import Function, Level, Scope, Signature, Variable
from .statements import Made, Statements


class Structs(Statements):
    def __init__(self, *arguments: object):
        super().__init__(*arguments)
        self.passes_pointers = self.chance(0.6)
        layout = Scope(Function(False, "", None, 0), Level.GROUP, ())
        for _ in range(self.rng.randint(1, 3)):
            level = self.pick({Level.GROUP: 1, Level.SUB_GROUP: 2, Level.LANE: 4})
            length = self.rng.choice((0, 0, 2))
            layout = layout.declaring(Variable(self.fresh_name(layout, "m"), level, self.chance(0.7), length))
        self.fields = layout.variables
        self.members = tuple(t.Member(each.name, not each.writable, each.length) for each in self.fields)

    def with_record(self, scope: Scope, prefix: str) -> Scope:
        members = (replace(field, name=prefix + field.name) for field in self.fields)
        return replace(scope, variables=(*scope.variables, *members), records=(*scope.records, prefix))

    def records(self, scope: Scope) -> list[str]:
        """Those of which no member is hidden."""
        names = {variable.name for variable in scope.variables}
        return [each for each in scope.records if all(each + field.name in names for field in self.fields)]

    def opening(self, scope: Scope) -> Made:
        """The struct comes first: its initializer may not read memory that the rest sets up."""
        values = tuple(self.plain(scope, level) for level in self.word_levels())
        rest, scope = super().opening(self.with_record(scope, "r0."))
        return [t.DeclareRecord("r0", 1, values), *rest], scope

    def word_levels(self) -> list[Level]:
        return [field.level for field in self.fields for _ in range(field.length or 1)]

    def statement(self, scope: Scope) -> Made:
        if self.callable_from(scope, Level.LANE, as_statement=True) and self.chance(0.2):
            scope.function.statements_left -= 1
            return self.call_statement(scope)
        if len(scope.records) > 2 or not self.chance(0.12):
            return super().statement(scope)
        scope.function.statements_left -= 1
        name = f"r{len(scope.records) + 1}"
        if self.records(scope) and self.chance(0.5):
            return [t.CopyRecord(name, self.record(scope))], self.with_record(scope, f"{name}.")
        count = self.rng.choice((1, 2))
        values = self.operands(self.with_effect(scope), self.word_levels() * count, self.rng.randint(0, 1))
        made = t.DeclareRecord(name, count, tuple(values))
        for prefix in made.prefixes:
            scope = self.with_record(scope, prefix)
        return [made], scope

    def update(self, scope: Scope) -> t.Assign:
        """Often of a member, which would otherwise be one variable among many."""
        members = [each for each in scope.writable() if each.name.startswith(scope.records)]
        if not members or self.chance(0.5):
            return super().update(scope)
        member = self.rng.choice(members)
        index = binary("%", self.query(member.level), member.length) if member.length else None
        return t.Assign(member.name, "+", self.full(scope, member.level, sparing=member.name), index)

    def leaving(self, scope: Scope) -> list[t.Statement]:
        """A helper that has a pointer to a struct leaves something there for its caller."""
        members = [each for each in scope.writable() if each.name.startswith("r->")]
        if not members:
            return super().leaving(scope)
        member = self.rng.choice(members)
        index = t.Const(0) if member.length else None
        change = t.Assign(member.name, "+", self.plain(scope, member.level), index)
        return [t.Evaluate(change), *super().leaving(scope)]

    def record(self, scope: Scope) -> t.RecordValue:
        records = self.records(scope)
        if len(records) == 1 or self.chance(0.3):
            return t.RecordValue((self.rng.choice(records),))
        level = min(field.level for field in self.fields)
        return t.RecordValue(tuple(records[-2:]), self.guard(scope.without_effect(), level))

    def more_parameters(self, scope: Scope) -> tuple[dict[str, str], Scope]:
        more, scope = super().more_parameters(scope)
        if self.chance(0.25):
            return more, scope
        prefix = "r->" if self.passes_pointers and self.chance(0.7) else "r."
        return more | {"record": prefix}, self.with_record(scope, prefix)

    def may_be_pointee(self, variable: Variable) -> bool:
        """A helper takes `*p` and the members of `*r` for different objects."""
        is_member = "." in variable.name or "->" in variable.name
        return super().may_be_pointee(variable) and not (is_member and self.passes_pointers)

    def callable_from(self, scope: Scope, level: Level, as_statement: bool = False) -> list[Signature]:
        signatures = super().callable_from(scope, level, as_statement)
        return signatures if self.records(scope) else [each for each in signatures if not each.helper.record]

    def call_of(self, signature: Signature, scope: Scope, depth: int) -> t.Call:
        if not signature.helper.record:
            return super().call_of(signature, scope, depth)
        call = super().call_of(signature, scope, 0)  # no effect can change the struct as it is copied
        if signature.helper.record == "r->":
            return replace(call, record=t.RecordValue((self.rng.choice(self.records(scope)),)))
        return replace(call, record=self.record(scope))
