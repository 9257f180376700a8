"""The value of each kind of expression, from those of its operands."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from clport.catalog import arithmetic
from clport.compiler.analysis.numbering.algebra import object_of
from clport.compiler.analysis.numbering.integers import Integers, range_of
from clport.compiler.analysis.numbering.locations import Part, Storage
from clport.compiler.analysis.numbering.polynomials import ONE, ZERO, Source, Symbol, Value
from clport.compiler.sema import conversions
from clport.compiler.sema.types import (
    BOOL,
    UNKNOWN,
    Array,
    Pointer,
    Qualifier,
    Record,
    Scalar,
    Space,
    Type,
    Vector,
    component,
    is_integer,
)
from clport.syntax import tree
from clport.syntax.tree import Node

if TYPE_CHECKING:
    from clport.compiler.analysis.numbering.values import Frame

_COMPONENTWISE = frozenset({"+", "-", "*", "/", "%", "&", "|", "^"})
_MOST_ELEMENTS = 1024
"""The initializer of a longer array is not followed."""


class Expressions:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._algebra = frame.algebra
        self._integers = Integers(frame.algebra)
        self._types = frame.body.types

    def evaluate(self, node: Node, part: Part | None) -> Value:
        match node:
            case tree.Name() if node not in self._types.variables:
                return self._named(node, part)
            case tree.Name() | tree.Subscript() | tree.Member() | tree.Unary(operator="*"):
                return self._load(node, part)
            case tree.Binary(operator=","):
                return self._frame.value(node.right, part)
            case tree.Binary():
                return self._operation(node.operator, node.left, node.right, part)
            case tree.Cast():
                return self._cast(node, part)
            case tree.Call():
                return self._call(node, part)
            case tree.Assignment():
                return self.stored(node, part)
            case tree.Conditional() | tree.Choice():
                return self._selection(node, part)
            case tree.Unary() if not part:
                return self._unary(node)
            case tree.Literal() | tree.SizeOf() if not part:
                number = self._types.value(node)
                return self._host_constant(node) if number is None else Value.of(number)
            case tree.StatementExpression(body=tree.Block(items=[*_, tree.ExpressionStatement() as last])):
                if last.expression and node.first.text == "(":
                    return self._frame.value(last.expression, part)
        return self._frame.unknown(node, part)

    def stored(self, write: tree.Assignment | tree.Unary, part: Part | None) -> Value:
        """Returns what an assignment, `++` or `--` stores."""
        if isinstance(write, tree.Unary):
            target, updated = write.operand, self._operation(write.operator[0], write.operand, None, part)
        elif write.operator == "=":
            return self.converted(write.value, self._types.of(write.target), part)
        else:
            target, operator = write.target, write.operator[:-1]
            updated = self._operation(operator, target, write.value, part, is_update=True)
            if _is_floating(self._types.of(write.value)):
                return self._algebra.apply("convert", updated, subject=self._types.of(target))
        type_ = self._types.of(target)
        if type_ is UNKNOWN:
            return self._integers.in_host_type(updated, write)
        return self._integers.narrowed(updated, type_)

    def condition(self, node: Node) -> Value:
        """Returns a number that is zero exactly where an expression is."""
        value, type_ = self._frame.value(node), self._types.of_value(node)
        if not is_integer(type_) or self._integers.exact(value, type_) is value:
            return value
        return self._integers.binary("!=", value, ZERO, type_)

    def converted(self, node: Node, type_: Type, part: Part | None = None) -> Value:
        """Returns the value of an expression or an initializer, as an object of `type_` holds it."""
        if isinstance(node, tree.Elements):
            return self._item(node, type_, part)
        if part and part == (0, type_.size) and isinstance(type_, Scalar | Pointer):
            part = None
        source = self._types.of(node)
        if part and isinstance(type_, Vector) and isinstance(source, Scalar):  # each component gets it
            is_component = part.size == type_.element.size
            return self.converted(node, type_.element) if is_component else self._frame.unknown(node, part)
        if part and source != type_:
            return self._frame.unknown(node, part)
        value = self._frame.value(node, part)
        if type_ is UNKNOWN:
            return self._integers.in_host_type(value, node)
        if source == type_:
            return value
        if _is_floating(source) or _is_floating(type_):
            return self._algebra.apply("convert", self._integers.exact(value, source), subject=type_)
        return self._integers.converted(value, source, type_)

    def _cast(self, cast: tree.Cast, part: Part | None) -> Value:
        """A cast to an integer from a type that the host decides may drop a fraction."""
        type_ = self._types.of(cast)
        value = self.converted(cast.operand, type_, part)
        if value.axes and is_integer(type_) and self._types.of(cast.operand) is UNKNOWN:
            return self._algebra.apply("convert", value, subject=type_)
        return value

    def _item(self, items: tree.Elements, type_: Type, part: Part | None) -> Value:
        """Returns a part of a braced initializer or a vector literal, if it has one item for each element."""
        members = members_of(type_) if part and not items.is_designated else []
        if part and len(members) == len(items.items):
            for (offset, member), item in zip(members, items.items, strict=True):
                if offset <= part.offset and part.offset + part.size <= offset + (member.size or 0):
                    return self.converted(item, member, Part(part.offset - offset, part.size))
        return self._frame.unknown(items, part)

    def _named(self, name: tree.Name, part: Part | None) -> Value:
        """Returns the value of a name that is not one of the function's variables."""
        if not part and (number := self._types.value(name)) is not None:
            return Value.of(number)
        if self._types.space_of(name) is Space.GLOBAL or isinstance(self._types.of(name), Array):
            return self._load(name, part)
        return self._algebra.input(Symbol("host", source=Source.HOST, subject=(name.text, part)))

    def _host_constant(self, node: Node) -> Value:
        """Returns the symbol for a `sizeof` or a literal that has no one integer value."""
        subject: Hashable = node
        if isinstance(node, tree.Literal):  # a macro's default is the same value as its name in other builds
            subject = (node.first.alias, None) if node.first.alias else node.first.start
        return self._algebra.input(Symbol("host", source=Source.HOST, subject=subject))

    def _load(self, place: Node, part: Part | None) -> Value:
        frame, (type_, space, qualifiers, _) = self._frame, self._types.qualified(place)
        if isinstance(type_, Array) and not part:
            return frame.locations.of(place).address
        if qualifiers and qualifiers & Qualifier.VOLATILE:
            return frame.unknown(place, part)
        variable = self._types.variables.get(place)
        if variable and variable.is_private:
            stored = frame.variables.read(Storage(frame, variable), part, place)
            return self._reinterpreted(stored, type_, part) if variable.escapes else stored
        if isinstance(place, tree.Member) and not place.through_pointer and space in (None, Space.PRIVATE):
            inner = frame.locations.part_of(place)
            if not inner:
                return frame.unknown(place, part)
            return self._reinterpreted(frame.value(place.base, _within(inner, part)), type_, part)
        address, size, is_exact = frame.locations.of(place)
        base = object_of(address)
        storage = base.subject if base and isinstance(base.subject, Storage) else None
        if is_exact and base and storage and storage.frame and storage.variable.is_private:
            offset = (address - Value.of(base)).constant
            if offset is not None and size.constant:
                stored = frame.variables.read(storage, _within(Part(offset, size.constant), part), place)
                return self._reinterpreted(stored, type_, part)
        elif is_exact and (space is Space.CONSTANT or (storage and _is_read_only(storage))):
            return self._read_only(address, base, (type_, size, part))
        return frame.unknown(place, part)

    def _reinterpreted(self, stored: Value, type_: Type, part: Part | None) -> Value:
        """Returns a `char` or `short` that a union or a pointer may have stored with the other signedness."""
        is_narrow = not part and is_integer(type_) and (type_.size or 4) < 4
        return self._integers.narrowed(stored, type_) if is_narrow else stored

    def _read_only(
        self, address: Value, base: Symbol | None, subject: tuple[Type, Value, Part | None]
    ) -> Value:
        """Returns a load from memory that never changes, which is a function of its address."""
        offset = address - Value.of(base) if base else address
        low, high = range_of(subject[0])
        loaded = self._algebra.apply("load", offset, subject=(base, *subject), low=low, high=high)
        for symbol in loaded.symbols:
            symbol.source = min(symbol.source, Source.LOADED)
        return loaded

    def _unary(self, node: tree.Unary) -> Value:
        frame = self._frame
        if node.operator == "&":
            location = frame.locations.of(node.operand)
            return location.address if location.is_exact else frame.unknown(node)
        if node.operator in ("++", "--"):
            is_postfix = node.first is node.operand.first
            return frame.value(node.operand) if is_postfix else self.stored(node, None)
        value = frame.value(node.operand)
        if not _is_integral(self._types.of_value(node.operand)):
            return self._algebra.apply(f"other{node.operator}", value)
        if node.operator == "!":
            return ONE - self._algebra.truth(self.condition(node.operand))
        return {"+": value, "-": ZERO - value, "~": ZERO - value - ONE}.get(node.operator) or frame.unknown(
            node
        )

    def _operation(
        self, operator: str, left: Node, right: Node | None, part: Part | None, is_update: bool = False
    ) -> Value:
        """Returns the result of a binary operator. With no `right`, that operand is one."""
        frame, types = self._frame, self._types
        first, second = types.of_value(left), types.of_value(right) if right else BOOL
        vector = next((each for each in (first, second) if isinstance(each, Vector)), None)
        if part and vector and right and operator in _COMPONENTWISE and part.size == vector.element.size:
            a, b = self.converted(left, vector, part), self.converted(right, vector, part)
            if not vector.element.is_floating:
                return self._integers.narrowed(
                    self._integers.binary(operator, a, b, vector.element), vector.element
                )
        a, b = frame.value(left), frame.value(right) if right else ONE
        if part or not (_is_integral(first) and _is_integral(second)):
            return self._algebra.apply(f"other{operator}", a, b, subject=part)
        if right and operator in ("&&", "||"):
            return self._algebra.binary(operator, self.condition(left), self.condition(right))
        if operator in ("+", "-"):
            if _is_pointer(first, a) and _is_pointer(second, b):
                return self._algebra.binary("/", a - b, frame.locations.step(left))
            if _is_pointer(first, a):
                return self._algebra.binary(operator, a, b * frame.locations.step(left))
            if right and _is_pointer(second, b):
                return self._algebra.binary(operator, a * frame.locations.step(right), b)
        common = self._common_type(operator, first, second)
        # A sum that goes back into `left` loses the bits that widening would have made exact.
        if first is not common and not (is_update and operator in ("+", "-")):
            a = self._integers.converted(a, first, common)
        if second is not common:
            b = self._integers.converted(b, second, common)
        return self._integers.binary(operator, a, b, common)

    def _common_type(self, operator: str, first: Type, second: Type) -> Type:
        return conversions.arithmetic(first, first if operator in ("<<", ">>") else second)

    def _selection(self, node: tree.Conditional | tree.Choice, part: Part | None) -> Value:
        frame, type_ = self._frame, self._types.of_value(node)
        if isinstance(node, tree.Choice):
            value = frame.value(node.options[0], part)
            for option in node.options[1:]:
                selector = self._algebra.input(Symbol("build", low=0, high=1, subject=option))
                value = self._algebra.selection(selector, frame.value(option, part), value)
            return value
        if isinstance(self._types.of(node.condition), Vector):
            return frame.unknown(node, part)
        chosen, otherwise = (
            frame.value(each, part) if type_ is UNKNOWN else self.converted(each, type_, part)
            for each in (node.then or node.condition, node.otherwise)
        )
        return self._algebra.selection(self._algebra.truth(self.condition(node.condition)), chosen, otherwise)

    def _call(self, call: tree.Call, part: Part | None) -> Value:
        frame, callee = self._frame, self._frame.body.calls[call]
        if callee.functions:
            helper = frame.only_callee(call)
            return helper.variables.result(part) if helper else frame.unknown(call, part)
        row = callee.standard
        is_function = row.is_pure and not row.is_work_item_id if row else callee.name in arithmetic.FUNCTIONS
        is_conversion = row and row.is_conversion and "_sat" not in callee.name and call.arguments
        if is_conversion and _keeps_numbers(self._types.of(call.arguments[0]), self._types.of(call)):
            operand = call.arguments[0]
            return self._integers.converted(
                frame.value(operand, part), self._types.of(operand), self._types.of(call)
            )
        if not part and len(call.arguments) <= 1:
            dimension = frame.value(call.arguments[0]).constant if row and call.arguments else None
            if answer := frame.lanes.query(callee.name, dimension):
                return answer
        if not is_function:
            return frame.unknown(call, part, *range_of(self._types.of(call)))
        return self._function(callee.name, call, part)

    def _function(self, name: str, call: tree.Call, part: Part | None) -> Value:
        """Returns the result of a built-in that depends on its arguments alone."""
        arguments, type_ = [self._frame.value(each) for each in call.arguments], self._types.of(call)
        low, high = range_of(type_)
        if not part and _is_integral(type_) and len(arguments) > 1:
            if name in ("mul24", "mad24"):
                return self._algebra.bounded(sum(arguments[2:], arguments[0] * arguments[1]))
            arguments = [self._integers.exact(each, type_) for each in arguments]
            lows, highs = zip(*(each.bounds for each in arguments), strict=True)
            if name in ("min", "max") and min(lows) >= 0:
                low, high = (min(lows), min(highs)) if name == "min" else (max(lows), max(highs))
        return self._algebra.apply(name, *arguments, subject=(type_, part), low=low, high=high)


def _within(whole: Part, part: Part | None) -> Part:
    return Part(whole.offset + part.offset, part.size) if part else whole


def members_of(type_: Type) -> list[tuple[int, Type]]:
    """Returns the offset and type of each element or field, or nothing if one is not known."""
    if isinstance(type_, Array | Vector):
        count, size = type_.length if isinstance(type_, Array) else type_.width, type_.element.size
        if not size or not count or count > _MOST_ELEMENTS:
            return []
        return [(index * size, type_.element) for index in range(count)]
    fields = list(type_.fields.values()) if isinstance(type_, Record) and not type_.is_union else []
    placed = {each.offset: each.type for each in fields if each.offset is not None}
    return list(placed.items()) if len(placed) == len(fields) else []


def _is_floating(type_: Type) -> bool:
    scalar = component(type_)
    return bool(scalar and scalar.is_floating)


def _is_integral(type_: Type) -> bool:
    """Whether it is an integer or a pointer. A host's type that is used for an index is taken for one."""
    return type_ is UNKNOWN or isinstance(type_, Pointer) or is_integer(type_)


def _is_pointer(type_: Type, value: Value) -> bool:
    return isinstance(type_, Pointer) or (type_ is UNKNOWN and object_of(value) is not None)


def _keeps_numbers(source: Type, result: Type) -> bool:
    """Whether a conversion is between integers of 32 bits or more, that lie alike in the two types."""
    first, second = component(source), component(result)
    if (
        not first
        or not second
        or first.is_floating
        or second.is_floating
        or min(first.bits, second.bits) < 32
    ):
        return False
    return first.bits == second.bits or (first is source and second is result)


def _is_read_only(storage: Storage) -> bool:
    type_ = storage.variable.type
    is_buffer = not storage.frame and isinstance(type_, Pointer) and type_.space is Space.GLOBAL
    return is_buffer and isinstance(type_, Pointer) and bool(type_.qualifiers & Qualifier.CONST)
