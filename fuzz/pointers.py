"""Pointers to all memories, kept in variables, structs, arrays and local memory, and chosen by `?:`."""

from dataclasses import replace
from itertools import count

from . import memory_tree as m
from . import tree as t
from .expressions import LANE, binary
from .lockstep import Lockstep
from .rows import Rows
from .scalars import type_of
from .scope import Handle, Level, Scope, Variable
from .statements import Made, block_of

INPUT_WORDS = 13  # that a pointer into `in` is indexed by


class Pointers(Rows):
    def __init__(self, *arguments: object):
        super().__init__(*arguments)
        self.pointer_numbers = count()

    def statement(self, scope: Scope) -> Made:
        can_hold = isinstance(self, Lockstep) and scope.function.is_kernel and self.can_store(scope)
        makers = {
            None: 10,
            self.private_pointer: 2.5 * bool(self.pointees(scope)),
            self.shared_pointer: 2,
            self.held_pointer: 1 * can_hold,
            self.repoint: 1.5 * bool(self.movable(scope)),
            self.private_write: 4 * any(handle.targets for handle in self.movable(scope)),
        }
        maker = self.pick(makers)
        scope.function.statements_left -= maker is not None
        return (maker or super().statement)(scope)

    def value(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        handles = self.handles(scope, "private", level) + self.handles(scope, "input", level)
        if not (handles and self.chance(0.2)):
            return super().value(scope, level, depth)
        handle = self.rng.choice(handles)
        index = None if handle.targets else binary("%", self.plain(scope, level), INPUT_WORDS)
        return m.Read(self.kept(handle), index)

    def pointees(self, scope: Scope) -> list[Variable]:
        candidates = [each for each in scope.writable() if each.name != scope.function.sink]
        return [each for each in candidates if type_of(each.name) == "uint"]

    def movable(self, scope: Scope) -> list[Handle]:
        """The handles that may be set here. A private one may be stored through, too."""
        named = [each for each in scope.handles if isinstance(each.pointer, m.Named)]
        return [each for each in named if each.level >= scope.control and not each.is_own]

    def target(self, scope: Scope, handle: Handle) -> m.Pointer:
        """Something that `handle` may point to."""
        space, level = handle.pointer.space, handle.level
        if self.chance(0.3):
            arms = [self.target(scope.under(level), handle) for _ in range(2)]
            return m.Either(self.test(scope, level, 0), *arms)
        if space == "private":
            variable = self.rng.choice(handle.targets)
            if variable.length:
                return m.AddressOf(t.Element(variable.name, binary("%", self.query(level), variable.length)))
            return m.AddressOf(t.Var(variable.name))
        if space == "input":
            return m.Offset(m.Start(space), binary("%", self.value(scope, level, 1), 4093))
        row = self.row(scope, space, level)
        row = m.ThroughInteger(row) if self.chance(0.1) else row
        return m.Offset(row, LANE) if handle.is_own else row

    def declared(self, scope: Scope, space: str, level: Level, **more: object) -> Made:
        form = self.pick({"variable": 3, "member": 1, "element": 1})
        pointer = m.Named(space, f"p{next(self.pointer_numbers)}", form)
        handle = Handle(pointer, level, **more)
        targets = tuple(self.target(scope, handle) for _ in range(2 if form == "element" else 1))
        return [m.DeclarePointer(pointer.name, form, targets)], replace(
            scope, handles=(*scope.handles, handle)
        )

    def private_pointer(self, scope: Scope) -> Made:
        level = self.rng.choice(self.pointees(scope)).level
        targets = tuple(each for each in self.pointees(scope) if each.level == level)
        statements, scope = self.declared(scope, "private", level, targets=targets)
        return [*statements, *self.private_write(scope)[0]], scope

    def shared_pointer(self, scope: Scope) -> Made:
        space = self.rng.choice((*self.spaces, *self.spaces, "input"))
        if space != "input" and self.chance(0.3):
            statements, scope = self.declared(scope, space, Level.LANE, is_own=True)
        else:
            statements, scope = self.declared(scope, space, self.rng.choice((Level.SUB_GROUP, Level.LANE)))
        return [*statements, *self.use_of(scope, scope.handles[-1])], scope

    def use_of(self, scope: Scope, handle: Handle) -> list[t.Statement]:
        index = None if handle.is_own else self.permutation(scope)
        if handle.pointer.space != "input" and self.can_store(scope) and self.chance(0.5):
            return [m.Write(self.kept(handle), index, "+", self.stored_value(scope))]
        return [self.sink(scope, m.Read(self.kept(handle), index))]

    def held_pointer(self, scope: Scope) -> Made:
        """One lane sets it for its sub-group."""
        handle = Handle(m.Held(self.rng.choice((*self.spaces, "input"))), Level.SUB_GROUP)
        target = self.target(scope.under(Level.LANE), replace(handle, level=Level.LANE))
        hold = t.If(
            binary("==", LANE, self.rng.randrange(self.width)), block_of(m.Repoint(handle.pointer, target))
        )
        scope = replace(scope, handles=(*scope.handles, handle))
        return [hold, *self.use_of(scope, handle)], scope

    def repoint(self, scope: Scope) -> Made:
        handle = self.rng.choice(self.movable(scope))
        return [m.Repoint(self.kept(handle), self.target(scope, handle))], scope

    def private_write(self, scope: Scope) -> Made:
        handle = self.rng.choice([each for each in self.movable(scope) if each.targets])
        value = self.value(scope, handle.level, self.rng.randint(0, 2))
        return [m.Write(self.kept(handle), None, self.rng.choice(("", "+", "^")), value)], scope
