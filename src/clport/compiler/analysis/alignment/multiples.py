"""Works out the largest power of two that divides each address and integer.

This is the known-bits analysis of a compiler, for the low bits alone. It ignores the order of statements,
so a variable has the least of all the values that it is ever given.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.compiler.analysis.alignment.targets import (
    Target,
    is_built_in,
    target_of,
    target_of_result,
    target_of_variable,
)
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import UNKNOWN, VOID, Array, Pointer, Record, Space, Type, Vector, component
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

WIDEST = 128
"""The alignment of `long16`, and so of every buffer."""
_SUMS = frozenset("+ - | ^ % min max clamp abs to_global to_local to_private".split())
"""The operators and functions whose results are multiples of whatever divides all their operands."""
_STORING = frozenset({"=", "+=", "-=", "++", "--"})
_TARGET = "target"
"""Stands for whichever type a pointer has, until a cast or a conversion gives it another."""


class Multiple(NamedTuple):
    of: int = WIDEST
    given: frozenset[Variable] = frozenset()
    """The variables whose own addresses are taken to be aligned, since a port can align them."""
    steps: frozenset[Hashable] = frozenset()
    """The host's types by whose sizes it has moved, so that it is no more aligned than they are."""

    @property
    def is_retyped(self) -> bool:
        """Whether it has moved by one of the host's types, and now points to another type."""
        return not self.steps <= {_TARGET}

    def retyped(self, before: Hashable, after: Hashable) -> Multiple:
        """Returns it as a pointer to the type spelled `after`."""
        spelled = (before if each == _TARGET else each for each in self.steps)
        return self._replace(steps=frozenset(_TARGET if each == after else each for each in spelled))

    def loaded_as(self, target: Hashable) -> Multiple:
        """Returns it as a pointer from memory, where each step has kept the spelling of its type."""
        return self.retyped(target, target)

    def __and__(self, other: Multiple) -> Multiple:
        """Returns what holds for both, and so for their sum."""
        if not (self.given or self.steps or other.given or other.steps):  # as for nearly all
            return self if self.of <= other.of else other
        return Multiple(min(self.of, other.of), self.given | other.given, self.steps | other.steps)

    def times(self, other: Multiple) -> Multiple:
        return Multiple(min(self.of * other.of, WIDEST), self.given | other.given, self.steps | other.steps)


_ALIGNED, _ANY, _AS_TARGET = Multiple(), Multiple(1), Multiple(steps=frozenset({_TARGET}))
_Holder = Variable | Function | Type
"""A variable, a function's result, or all the pointers to one type that are kept in memory."""
_Cell = tuple[_Holder, bool]


def _dividing(number: int | None) -> Multiple:
    """A size or an offset that is not known is one of the host's types, which keeps its own alignment."""
    if number is None:
        return _AS_TARGET
    return Multiple(min(number & -number, WIDEST)) if number else _ALIGNED


def _least(values: Iterable[Multiple]) -> Multiple:
    least = _ALIGNED
    for each in values:
        least &= each
    return least


class Multiples:
    """Solves for the values that are asked about, from the optimistic end.

    With `trusting`, the byte offsets and strides that the host gives are taken to be multiples of anything.
    """

    def __init__(self, bodies: Sequence[Body]) -> None:
        self._bodies = {each.function: each for each in bodies}
        self._owners: dict[Variable, Body] = {}
        self._cells: dict[_Cell, Multiple] = {}
        self._readers: defaultdict[_Cell, set[_Cell]] = defaultdict(set)
        self._fresh: dict[_Cell, None] = {}
        self._stale: dict[_Cell, None] = {}
        self._solving: _Cell | None = None

    def of_address(self, body: Body, place: Node, enough: int, *, trusting: bool) -> Multiple:
        """The result need not be more than `enough`, which spares most subscripts from being solved."""
        found = self._address(body, place, trusting, enough)
        if not self._fresh:
            return found
        while pending := self._fresh or self._stale:  # a cell's inputs settle before it is solved again
            cell = self._solving = pending.popitem()[0]
            if (value := self._cells[cell] & _least(self._given(*cell))) != self._cells[cell]:
                self._cells[cell] = value
                self._stale.update(dict.fromkeys(self._readers[cell]))
        self._solving = None
        return self._address(body, place, trusting, enough)

    def _read(self, holder: _Holder, trusting: bool) -> Multiple:
        if (cell := (holder, trusting)) not in self._cells:
            self._cells[cell], self._fresh[cell] = _ALIGNED, None
        if self._solving:
            self._readers[cell].add(self._solving)
        return self._cells[cell]

    def _given(self, holder: _Holder, trusting: bool) -> Iterator[Multiple]:
        """Yields each value that a holder may get."""
        if isinstance(holder, Variable):
            yield from self._assigned(holder, trusting)
        elif isinstance(holder, Function):
            body = self._bodies[holder]
            result = body.types.file.signatures(holder)[0].result
            for each in body.symbols.statements:
                if isinstance(each, tree.Jump) and each.value:
                    yield self._converted(body, each.value, result, target_of_result(body), trusting)
        else:
            yield _ALIGNED if holder is VOID else _dividing(holder.alignment)
            for body, value, target in self._stored:
                if target in (holder, VOID, UNKNOWN) or holder in (VOID, UNKNOWN):
                    found = self._value(body, value, trusting)
                    yield found.retyped(target_of(body, value), None) if found.steps else found

    def _assigned(self, variable: Variable, trusting: bool) -> Iterator[Multiple]:
        body, type_ = self._owners[variable], variable.type
        if variable.is_parameter:
            yield from self._passed(body, variable, trusting)
        initializers = filter(None, (each.initializer for each in variable.declarators))
        target = target_of_variable(body, variable) if isinstance(type_, Pointer) else variable
        for value in (*initializers, *(write for _, write in variable.writes)):
            yield self._converted(body, value, type_, target, trusting)
        if variable.escapes:
            yield self._loaded(type_, trusting).loaded_as(target)

    def _passed(self, body: Body, parameter: Variable, trusting: bool) -> Iterator[Multiple]:
        calls, parameters, type_ = self._calls[body.function], body.symbols.parameters, parameter.type
        if body.function.is_kernel or not calls:
            if not isinstance(type_, Pointer):
                yield _ALIGNED if trusting else _ANY
            elif type_.space is Space.LOCAL or not body.function.is_kernel:
                yield _stride(type_) & _dividing(type_.target.alignment)
        target = target_of_variable(body, parameter) if isinstance(type_, Pointer) else parameter
        for caller, call in calls:
            is_matched = len(call.arguments) == len(parameters) and parameter in parameters
            for argument in [call.arguments[parameters.index(parameter)]] if is_matched else call.arguments:
                if is_matched or _may_be_passed(caller.types.of_value(argument), type_):
                    yield self._converted(caller, argument, type_, target, trusting)

    def _converted(self, body: Body, value: Node, type_: Type, target: Target, trusting: bool) -> Multiple:
        """Compilers convert any pointer with no cast. `target` spells what the new one points to."""
        source = body.types.of_value(value)
        if not isinstance(type_, Pointer):
            return self._value(body, value, trusting)
        found = self._pointer(body, value, trusting)
        if not isinstance(source, Pointer) or (type_.target is not UNKNOWN and source.target == type_.target):
            return found
        own = target_of(body, value)
        if UNKNOWN in (source.target, type_.target) and is_built_in(target) and is_built_in(own):
            return _in_same_build(found, source) if type_.target is UNKNOWN else found
        return found.retyped(own, target)

    def _pointer(self, body: Body, value: Node, trusting: bool) -> Multiple:
        """One that only the host can spell is taken to suit its use."""
        return _ALIGNED if body.types.of_value(value) is UNKNOWN else self._value(body, value, trusting)

    @cached_property
    def _calls(self) -> defaultdict[Function, list[tuple[Body, tree.Call]]]:
        found = defaultdict(list)
        for body in self._bodies.values():
            for call in body.symbols.calls:
                for function in body.calls[call].functions:
                    found[function].append((body, call))
        return found

    @cached_property
    def _stored(self) -> list[tuple[Body, Node, Type]]:
        """The pointers that may get into memory or an aggregate, each with its target."""
        values = ((body, value) for body in self._bodies.values() for value in _stored_values(body))
        typed = ((body, value, body.types.of_value(value)) for body, value in values)
        return [(body, value, type_.target) for body, value, type_ in typed if isinstance(type_, Pointer)]

    def _address(self, body: Body, place: Node, trusting: bool, enough: int = WIDEST) -> Multiple:
        types = body.types
        match place := unwrapped(place):
            case tree.Unary(operator="*", operand=pointer):
                return self._pointer(body, pointer, trusting)
            case tree.Subscript(base=base) if isinstance(types.of(base), Vector):
                return self._address(body, base, trusting, enough) & _dividing(types.of(place).size)
            case tree.Subscript(base=base) if types.of(base) is not UNKNOWN:
                return self._sum(body, base, place.index, trusting, enough)
            case tree.Member(base=base, through_pointer=True) if isinstance(_whole_of(body, place), Vector):
                return self._pointer(body, base, trusting)  # all of it may be accessed
            case tree.Member(base=base):
                if place.through_pointer:
                    start = self._value(body, base, trusting)
                else:
                    start = self._address(body, base, trusting, enough)
                whole = _whole_of(body, place)
                field = whole.fields.get(place.name) if isinstance(whole, Record) else None
                offset = field.offset if field else None
                return start & _dividing(types.of(place).alignment if offset is None else offset)
        variable = types.variables.get(place)
        if variable and not variable.is_parameter and variable.space in (Space.PRIVATE, Space.LOCAL):
            self._owners[variable] = body
            return Multiple(WIDEST, frozenset({variable})) if variable.qualified.alignment else _AS_TARGET
        return _dividing(types.qualified(place).alignment)

    def _value(self, body: Body, node: Node, trusting: bool) -> Multiple:
        node, types = unwrapped(node), body.types
        if isinstance(type_ := types.of(node), Array):
            return self._address(body, node, trusting)
        if (number := types.value(node)) is not None:
            return _dividing(number)
        if (scalar := component(type_)) and scalar.is_floating:
            return _ANY
        if (variable := types.variables.get(node)) and variable.space is Space.PRIVATE:
            self._owners[variable] = body
            return self._read(variable, trusting)
        match node:
            case tree.Unary(operator="&"):
                return self._address(body, node.operand, trusting)
            case tree.Unary(operator="+" | "-"):
                return self._value(body, node.operand, trusting)
            case tree.Unary(operator="++" | "--"):
                return self._value(body, node.operand, trusting) & _stride(types.of(node.operand))
            case tree.Binary():
                return self._operation(body, node.operator, node.left, node.right, trusting)
            case tree.Assignment(operator="=") if isinstance(type_, Pointer):
                return self._converted(body, node.value, type_, target_of(body, node), trusting)
            case tree.Assignment():
                return self._operation(body, node.operator[:-1] or ",", node.target, node.value, trusting)
            case tree.Conditional():
                return _least(self._value(body, each, trusting) for each in node.children()[-2:])
            case tree.Choice() | tree.Elements():
                return _least(self._value(body, each, trusting) for each in node.children())
            case tree.StatementExpression(body=tree.Block(items=[*_, tree.ExpressionStatement() as last])):
                return self._value(body, last.expression, trusting) if last.expression else _ANY
            case tree.Cast():
                return self._cast(body, node, trusting)
            case tree.Call():
                return self._result(body, node, trusting)
            case tree.Member() if _is_of_union(body, node) and isinstance(types.of(node), Pointer):
                return self._read(VOID, trusting)
            case tree.Name() | tree.Subscript() | tree.Member() | tree.Unary(operator="*") | tree.SizeOf():
                found = self._loaded(type_, trusting)
                return found.loaded_as(target_of(body, node)) if found.steps else found
        return _ANY

    def _loaded(self, type_: Type, trusting: bool) -> Multiple:
        if isinstance(type_, Pointer):
            return self._read(type_.target, trusting)
        return _ALIGNED if trusting else _ANY

    def _sum(self, body: Body, left: Node, right: Node, trusting: bool, enough: int = WIDEST) -> Multiple:
        if _is_pointer(body, right):
            left, right = right, left
        start, type_ = self._value(body, left, trusting), body.types.of_value(left)
        if (stride := _stride(type_)).of >= enough:
            return start if body.types.value(right) == 0 else start & stride
        return start & self._value(body, right, trusting and stride.of == 1).times(stride)

    def _operation(self, body: Body, operator: str, left: Node, right: Node, trusting: bool) -> Multiple:
        if operator == ",":
            return self._value(body, right, trusting)
        pointers = _is_pointer(body, left) + _is_pointer(body, right)
        if pointers:
            return self._sum(body, left, right, trusting) if pointers == 1 and operator in "+-" else _ANY
        first, second = self._value(body, left, trusting), self._value(body, right, trusting)
        number = body.types.value(right)
        match operator:
            case "*" | "mul24":
                return first.times(second)
            case "&":
                return Multiple(
                    max(first.of, second.of), first.given | second.given, first.steps | second.steps
                )
            case "<<":
                return first.times(_dividing(1 << number % 32)) if number else first
            case "/" | ">>" if number and number > 0:
                divisor = number if operator == "/" else 1 << number % 64
                return first._replace(of=1 if first.of % divisor else first.of // divisor)
        return first & second if operator in _SUMS else _ANY

    def _cast(self, body: Body, cast: tree.Cast, trusting: bool) -> Multiple:
        result, source = body.types.of(cast), body.types.of_value(cast.operand)
        is_from_hosts = source is UNKNOWN or (isinstance(source, Pointer) and source.target.size is None)
        if is_from_hosts and isinstance(result, Pointer) and not _points_to(source, VOID):
            if source is UNKNOWN or not trusting:
                return _ALIGNED if trusting else _ANY
            found = Multiple(steps=self._value(body, cast.operand, trusting).steps)
        else:
            found = self._value(body, cast.operand, trusting)
        if not found.steps:
            return found
        return found.retyped(target_of(body, cast.operand), target_of(body, cast))

    def _result(self, body: Body, call: tree.Call, trusting: bool) -> Multiple:
        callee, arguments = body.calls[call], call.arguments
        if callee.functions and all(each in self._bodies for each in callee.functions):
            return _least(self._read(each, trusting) for each in callee.functions)
        if callee.name in ("mul24", "mad24") and len(arguments) > 1:
            product = self._operation(body, "*", arguments[0], arguments[1], trusting)
            return _least([product, *(self._value(body, each, trusting) for each in arguments[2:])])
        if callee.name in _SUMS:
            return _least(self._value(body, each, trusting) for each in arguments)
        return self._loaded(body.types.of(call), trusting) if callee.is_unknown else _ANY


def _in_same_build(found: Multiple, source: Pointer) -> Multiple:
    """A pointer whose type differs among builds is taken to have its value's in each."""
    if found.of < (source.target.alignment or WIDEST):
        return found
    return Multiple(steps=found.steps) & (_ALIGNED if found.of == WIDEST else _AS_TARGET)


def _is_pointer(body: Body, value: Node) -> bool:
    return isinstance(body.types.of_value(value), Pointer)


def _points_to(type_: Type, target: Type) -> bool:
    return isinstance(type_, Pointer) and type_.target is target


def _stride(type_: Type) -> Multiple:
    """Returns what divides the step of `++`."""
    if isinstance(type_, Pointer) and type_.target is not VOID:
        return _dividing(type_.target.size or type_.target.alignment)
    return _ANY


def _may_be_passed(argument: Type, parameter: Type) -> bool:
    if isinstance(argument, Pointer) and isinstance(parameter, Pointer):
        return argument.target in (parameter.target, VOID)
    return not isinstance(argument, Pointer) and not isinstance(parameter, Pointer)


def _whole_of(body: Body, member: tree.Member) -> Type:
    return body.types.pointer(member.base).target if member.through_pointer else body.types.of(member.base)


def _is_of_union(body: Body, member: tree.Member) -> bool:
    return isinstance(whole := _whole_of(body, member), Record) and whole.is_union


def _stored_values(body: Body) -> Iterator[Node]:
    """Yields what is given to anything but a plain variable, and the variables whose addresses are taken."""
    variables = body.types.variables
    for node in body.symbols.position:
        if isinstance(node, tree.Elements):
            yield from node.items
        elif isinstance(node, tree.Assignment | tree.Unary) and node.operator in _STORING:
            yield from () if unwrapped(node.children()[0]) in variables else (node,)
        elif type(node) is tree.Name and (variable := variables.get(node)) and variable.escapes:
            yield from () if variable.is_array else (node,)
