"""What each expression and statement may do: the one classifier of effects.

A host's macro, a function that cannot be seen and inline assembly may do everything. A pass that makes the
port check that the host's object-like macros are constants may ask with `constant_macros`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from clport.catalog import arithmetic
from clport.catalog.operations import Effect, Operand, Role
from clport.compiler.sema.names import Symbols, Variable
from clport.compiler.sema.places import accessed_space, root_of, target_space
from clport.compiler.sema.types import Array, Qualifier, Space, Vector, component
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

__all__ = ["Access", "Effect", "Effects", "Summary"]

_NONE, _EVERYTHING = Effect.NONE, Effect.EVERYTHING
_READS = {
    Space.PRIVATE: Effect.READ_PRIVATE,
    Space.LOCAL: Effect.READ_LOCAL,
    Space.GLOBAL: Effect.READ_GLOBAL,
    Space.CONSTANT: Effect.READ_CONSTANT,
    Space.GENERIC: Effect.READ_PRIVATE | Effect.READ_LOCAL | Effect.READ_GLOBAL,
    Space.UNKNOWN: Effect.READ_MEMORY & ~Effect.READ_IMAGE,
}
_WRITES = {
    Space.PRIVATE: Effect.WRITE_PRIVATE,
    Space.LOCAL: Effect.WRITE_LOCAL,
    Space.GLOBAL: Effect.WRITE_GLOBAL,
    Space.CONSTANT: _NONE,
    Space.GENERIC: Effect.WRITE_MEMORY & ~Effect.WRITE_IMAGE,
    Space.UNKNOWN: Effect.WRITE_MEMORY & ~Effect.WRITE_IMAGE,
}
_INTERNAL = Effect.READ_VARIABLE | Effect.WRITE_VARIABLE | Effect.JUMP | Effect.LABEL
"""What a helper's callers do not see."""
_MAY_ACCESS = frozenset(
    {tree.Name, tree.Member, tree.Subscript, tree.Unary, tree.Assignment, tree.Declarator, tree.Call}
)


class Access(NamedTuple):
    """A load, a store or both, of anything but an image."""

    operand: Node
    """The lvalue or the declarator, or the pointer that a built-in takes."""
    space: Space
    reads: bool
    writes: bool
    variable: Variable | None = None
    """The variable that is accessed by its name."""
    is_pointer: bool = False
    """Whether `operand` points to the object, as against being it."""
    is_atomic: bool = False
    elements: int | None = 1
    """How many of the pointer's targets each work-item accesses. A block's are a sub-group's size apart."""
    offset: Node | None = None
    """The operand of `vloadn` and its like, which moves the pointer by `stride` targets for each unit."""
    stride: int | None = 1


class Summary(NamedTuple):
    """What a subtree may do."""

    known: Effect
    """If the host's object-like macros are constants."""
    has_macro: bool = False
    """Whether it holds such a macro."""


UNKNOWN_FUNCTION = Summary(_EVERYTHING)
_INERT = Summary(_NONE)


class Effects:
    def __init__(self, symbols: Symbols, summary_of: Callable[[Function], Summary]) -> None:
        self._symbols = symbols
        self._types = symbols.types
        self._summary_of = summary_of
        self._own: dict[Node, Summary] = {}
        self._subtrees: dict[Node, Summary] = {}

    def of(self, node: Node, *, constant_macros: bool = False) -> Effect:
        """Returns the effects of a node and of all below it."""
        known, has_macro = self._subtree(node)
        return _EVERYTHING if has_macro and not constant_macros else known

    def own(self, node: Node, *, constant_macros: bool = False) -> Effect:
        """Returns the effects of a node without those of its operands. A call's include its callee's."""
        known, has_macro = self._own_summary(node)
        return _EVERYTHING if has_macro and not constant_macros else known

    def summary(self, body: tree.Block) -> Summary:
        """Returns what a call of the function does, apart from its arguments."""
        known, has_macro = self._subtree(body)
        return Summary(known if known & Effect.UNKNOWN else known & ~_INTERNAL, has_macro)

    def accesses(self, node: Node) -> list[Access]:
        """Returns a node's own accesses, without those of helpers and of the host's macros.

        A load belongs to the whole lvalue. A store belongs to its operator, with the load of `+=` or `++`.
        """
        match node:
            case tree.Assignment():
                return self._of_place(node.target, node.operator != "=", True)
            case tree.Unary(operator="++" | "--"):
                return self._of_place(node.operand, True, True)
            case tree.Name() | tree.Member() | tree.Subscript() | tree.Unary(operator="*"):
                use = self._symbols.use_of(node)
                is_load = use.place is node and use.reads and not use.writes
                return (
                    self._of_place(node, True, False) if is_load and self._is_object(node, use.user) else []
                )
            case tree.Declarator() if node.initializer and (variable := self._symbols.variables.get(node)):
                return [Access(node, variable.space, False, True, variable)]
            case tree.Call() if self._types.file.callees.of(node).has_memory_operands:
                return list(self._of_call(node))
        return []

    def variables(self, node: Node) -> tuple[set[Variable], set[Variable]]:
        """Returns the variables that a subtree reads by name, and those that it writes by name."""
        named = [each for part in walk(node) for each in self.accesses(part) if each.variable]
        read = {each.variable for each in named if each.variable and each.reads}
        return read, {each.variable for each in named if each.variable and each.writes}

    def _subtree(self, node: Node) -> Summary:
        if node not in self._subtrees:
            total = self._own_summary(node)
            for child in node.children():
                part = self._subtree(child)
                if part is not _INERT and part != total:
                    total = Summary(total.known | part.known, total.has_macro or part.has_macro)
            self._subtrees[node] = total
        return self._subtrees[node]

    def _own_summary(self, node: Node) -> Summary:
        if node not in self._own:
            effect, has_macro = self._of_operator(node), node in self._symbols.host_names
            for access in self.accesses(node) if type(node) in _MAY_ACCESS else ():
                effect |= self._of_access(access)
            if type(node) is tree.Call:
                for helper in map(self._summary_of, self._types.file.callees.of(node).functions):
                    effect, has_macro = effect | helper.known, has_macro or helper.has_macro
            self._own[node] = Summary(effect, has_macro) if effect or has_macro else _INERT
        return self._own[node]

    def _of_operator(self, node: Node) -> Effect:
        match node:
            case (
                tree.Binary(operator="/" | "%", right=divisor)
                | tree.Assignment(operator="/=" | "%=", value=divisor)
            ):
                return Effect.TRAP if self._may_trap(node.children()[0], divisor) else _NONE
            case tree.Name() if node in self._symbols.host_names:
                is_statement = isinstance(self._symbols.use_of(node).user, tree.ExpressionStatement)
                return _EVERYTHING if is_statement else _NONE
            case tree.Call():
                return self._of_callee(node)
            case tree.Jump():
                return Effect.JUMP
            case tree.Label():
                return Effect.LABEL if node.is_case else Effect.LABEL | Effect.LOOP
            case tree.Loop():
                return _NONE if node.runs_once else Effect.LOOP
            case tree.Assembly():
                return _EVERYTHING
        return _NONE

    def _may_trap(self, dividend: Node, divisor: Node) -> bool:
        scalars = (component(self._types.of(each)) for each in (divisor, dividend))
        return not any(each and each.is_floating for each in scalars) and self._types.value(divisor) in (
            None,
            0,
            -1,
        )

    def _of_callee(self, call: tree.Call) -> Effect:
        callee = self._types.file.callees.of(call)
        if not (
            callee.builtins or callee.functions or callee.standard or callee.name in arithmetic.FUNCTIONS
        ):
            return _EVERYTHING
        effect = callee.standard.effects if callee.standard else _NONE
        for row in callee.builtins:
            effect |= row.effects
        for operands in callee.operands(len(call.arguments)) if callee.has_memory_operands else ():
            for image in (each for each in operands if each.role is Role.IMAGE):
                effect |= Effect.TRAP | (Effect.WRITE_IMAGE if image.writes else Effect.READ_IMAGE)
        return effect

    def _is_object(self, place: Node, user: Node) -> bool:
        """Whether it is more than the name of a function or of a host's macro."""
        is_called = isinstance(user, tree.Call) and unwrapped(user.callee) is place
        return place in self._symbols.variables or not (is_called or place in self._symbols.host_names)

    def _of_place(self, place: Node, reads: bool, writes: bool) -> list[Access]:
        space = accessed_space(place, self._types) or (Space.UNKNOWN if writes else None)
        return [Access(place, space, reads, writes, root_of(place, self._types))] if space else []

    def _of_call(self, call: tree.Call) -> Iterator[Access]:
        callee = self._types.file.callees.of(call)
        is_atomic = bool(callee.standard and callee.standard.effects & Effect.ATOMIC)
        is_open = call.callee.first in self._types.file.open_tokens
        for operands in dict.fromkeys(callee.operands(len(call.arguments))):
            pairs = list(zip(operands, call.arguments, strict=False))
            step, offset = next(
                (each for each in pairs if each[0].role is Role.OFFSET), (Operand(Role.OFFSET), None)
            )
            for operand, pointer in (each for each in pairs if each[0].role is Role.POINTER):
                yield Access(
                    pointer,
                    target_space(pointer, self._types),
                    operand.reads,
                    operand.writes,
                    is_pointer=True,
                    is_atomic=is_atomic and pointer is call.arguments[0],
                    elements=None if is_open else operand.elements,
                    offset=offset,
                    stride=None if is_open else step.elements,
                )

    def _of_access(self, access: Access) -> Effect:
        types, operand, effect = self._types, access.operand, _NONE
        if access.variable and access.variable.is_private:
            effect |= Effect.READ_VARIABLE if access.reads else _NONE
            effect |= Effect.WRITE_VARIABLE if access.writes else _NONE
        if not access.variable or access.space is not Space.PRIVATE:
            effect |= _READS[access.space] if access.reads else _NONE
            effect |= _WRITES[access.space] if access.writes else _NONE
        qualifiers = (types.pointer(operand) if access.is_pointer else types.qualified(operand)).qualifiers
        if qualifiers and qualifiers & Qualifier.VOLATILE:
            effect |= Effect.VOLATILE
        return effect | Effect.TRAP if access.is_pointer or not self._is_in_bounds(operand) else effect

    def _is_in_bounds(self, place: Node) -> bool:
        """Whether an lvalue is a part of a named object, with every subscript a constant that fits."""
        while True:
            match place := unwrapped(place):
                case tree.Member(through_pointer=False):
                    place = place.base
                case tree.Subscript():
                    whole, index = self._types.of(place.base), self._types.value(place.index)
                    length = (
                        whole.length
                        if isinstance(whole, Array)
                        else whole.width
                        if isinstance(whole, Vector)
                        else 0
                    )
                    if index is None or not 0 <= index < (length or 0):
                        return False
                    place = place.base
                case _:
                    return isinstance(place, tree.Name | tree.Declarator | tree.Cast | tree.Literal)
