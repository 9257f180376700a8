"""The values that only a trial needs: tables, arrays, swizzles, `float`s, and ids along any dimension."""

from __future__ import annotations

import re
from collections.abc import Iterator
from string import hexdigits

from clport.compiler.analysis.lockstep.aggregates import (
    Subobject,
    holds_pointer,
    placed_items,
    pointer_at,
    pointers_in,
)
from clport.compiler.analysis.lockstep.functions import ELEMENT
from clport.compiler.analysis.lockstep.reals import as_integer
from clport.compiler.analysis.numbering.algebra import object_of
from clport.compiler.analysis.numbering.expressions import Expressions, members_of
from clport.compiler.analysis.numbering.lanes import DIMENSIONS
from clport.compiler.analysis.numbering.locations import Part, Storage
from clport.compiler.analysis.numbering.polynomials import ZERO, Value
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.sema.types import INT, Array, Record, Space, Type, Vector, is_integer
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

_LONGEST_TABLE = 64
_LONGEST_ARRAY = 8
_MOST_BYTES = 64
_MOST_POINTERS = 64
_COMPONENTWISE = ("min", "max", "clamp", "hadd", "rhadd", "add_sat", "sub_sat", "rotate", "bitselect")
_TRUNCATION = re.compile(r"convert_u?(int|long)(_rtz)?")


class Lookups(Expressions):
    def evaluate(self, node: Node, part: Part | None) -> Value:
        found = None
        match node:
            case tree.Member() if part:
                found = self._swizzled(node, part)
            case tree.Member():
                found = self._from_table(node)
            case tree.Subscript() if not part:
                found = self._from_table(node) or self._from_array(node)
            case tree.Call() if part:
                found = self._component(node, part)
            case tree.Call(arguments=[real]) if _TRUNCATION.fullmatch(self._frame.body.calls[node].name):
                found = as_integer(self._frame, real)
            case tree.Call(arguments=[dimension]):
                found = self._along(node, dimension)
        return found or self._picked_pointer(node, part) or super().evaluate(node, part)

    def _common_type(self, operator: str, first: Type, second: Type) -> Type:
        """A trial takes a host's macro for an `int` beside one, so that `i <= RADIUS` holds below 0."""
        common = super()._common_type(operator, first, second)
        is_guess = not common.is_known and operator in ("<", "<=", ">", ">=") and INT in (first, second)
        return INT if is_guess else common

    def converted(self, node: Node, type_: Type, part: Part | None = None) -> Value:
        if part and isinstance(node, tree.Elements) and (isinstance(type_, Record) or holds_pointer(type_)):
            placed = list(placed_items(self._frame.body, node, type_))
            for target, item in reversed(placed):
                if target.holds(part):
                    return self.converted(item, target.type, Part(part.offset - target.offset, part.size))
            if len(placed) == len(node.items) and pointer_at(type_, part):
                return ZERO
        is_truncated = not part and is_integer(type_) and not isinstance(node, tree.Elements)
        return (is_truncated and as_integer(self._frame, node)) or super().converted(node, type_, part)

    def _swizzled(self, member: tree.Member, part: Part) -> Value | None:
        """Returns one component of `v.yx` or `v.s10`."""
        vector = self._types.of(member.base)
        if not isinstance(vector, Vector) or not vector.width or part.size != vector.element.size:
            return None
        indices = _indices(member.name, vector.width)
        if part.offset >= len(indices) * part.size:
            return None
        return self._frame.value(member.base, Part(indices[part.offset // part.size] * part.size, part.size))

    def _from_table(self, place: tree.Subscript | tree.Member) -> Value | None:
        """Returns an integer from a short array or a structure that keeps its initializer."""
        types, size = self._types, self._types.of(place).size
        name: Node = place
        while isinstance(name, tree.Subscript | tree.Member) and isinstance(
            types.of(name.base), Array | Record
        ):
            name = unwrapped(name.base)
        if not isinstance(name, tree.Name) or not size or not is_integer(types.of(place)):
            return None
        count = (types.of(name).size or 0) // size
        if not 0 < count <= _LONGEST_TABLE or not (initializer := self._initializer(name)):
            return None
        numbers = dict(self._numbers(initializer, types.of(name), 0))
        if not numbers or None in numbers.values():
            return None
        locations = self._frame.locations
        offset = locations.of(place).address - locations.of(name).address
        items = (Value.of(numbers.get(each * size) or 0) for each in range(count))
        return self._algebra.apply(ELEMENT, self._algebra.floor_division(offset, size)[0], *items)

    def _initializer(self, name: tree.Name) -> Node | None:
        """Returns that of a variable which never changes."""
        if variable := self._types.variables.get(name):
            return variable.definition
        is_constant = self._types.space_of(name) is Space.CONSTANT
        return self._types.file.initializer(name.text) if is_constant else None

    def _numbers(self, initializer: Node, type_: Type, start: int) -> Iterator[tuple[int, int | None]]:
        """Yields each number of an initializer by its offset, with None for a part that is not known."""
        if not isinstance(initializer, tree.Elements):
            yield start, self._types.value(initializer) if is_integer(type_) else None
        elif initializer.is_designated or not (members := members_of(type_)):
            yield start, None
        else:
            for (offset, member), item in zip(members, initializer.items, strict=False):
                yield from self._numbers(item, member, start + offset)

    def _from_array(self, place: tree.Subscript) -> Value | None:
        """Returns an integer from a short private array, at an index that is no constant."""
        frame, array = self._frame, self._types.of(place.base)
        if not isinstance(array, Array) or not array.length or array.length > _LONGEST_ARRAY:
            return None
        if not is_integer(array.element) or self._types.space_of(place) is not Space.PRIVATE:
            return None
        address, _, is_exact = frame.locations.of(place.base)
        base, index = object_of(address), frame.value(place.index)
        if not (is_exact and base and isinstance(base.subject, Storage) and is_followed(frame, base.subject)):
            return None
        if index.constant is not None or (start := (address - Value.of(base)).constant) is None:
            return None
        parts = (Part(start + offset, each.size or 0) for offset, each in members_of(array))
        items = [frame.variables.read(base.subject, each, place) for each in parts]
        return self._algebra.apply(ELEMENT, index, *items) if items else None

    def _picked_pointer(self, place: Node, part: Part | None) -> Value | None:
        """Returns a pointer from a private aggregate, here or in a caller, at a place that is no constant."""
        if not _is_indirect(place) or not (wanted := pointer_at(self._types.of(place), part)):
            return None
        frame = self._frame
        address, _, is_exact = frame.locations.of(place)
        base = object_of(address)
        if not (is_exact and base and isinstance(storage := base.subject, Storage) and storage.frame):
            return None
        offset = address - Value.of(base) + Value.of(wanted.offset)
        if offset.constant is not None or not storage.variable.is_private:
            return None
        slots = [e for e in pointers_in(Subobject(0, storage.variable.type)) if e.type == wanted.type]
        found = None
        for each in slots if len(slots) <= _MOST_POINTERS else ():
            held = frame.variables.read(storage, Part(each.offset, each.end - each.offset), place)
            is_hit = self._algebra.binary("==", offset, Value.of(each.offset))
            found = self._algebra.apply(ELEMENT, is_hit, found, held) if found else held
        return found

    def _component(self, call: tree.Call, part: Part) -> Value | None:
        """Returns one component of `min(a, b)` or its like, on vectors of integers."""
        callee, vector = self._frame.body.calls[call], self._types.of(call)
        if callee.functions or callee.name not in _COMPONENTWISE or not isinstance(vector, Vector):
            return None
        if vector.element.is_floating or part.size != vector.element.size:
            return None
        operands = (self.converted(each, vector, part) for each in call.arguments)
        return self._algebra.apply(callee.name, *operands, subject=(vector.element, None))

    def _along(self, call: tree.Call, dimension: Node) -> Value | None:
        """Returns an id or a size along a dimension that is not a constant."""
        frame, callee = self._frame, self._frame.body.calls[call]
        if not (callee.standard and callee.name.startswith("get_")):
            return None
        index = frame.value(dimension)
        if index.constant is not None:
            return None
        answers = list(filter(None, (frame.lanes.query(callee.name, each) for each in DIMENSIONS)))
        return self._algebra.apply(ELEMENT, index, *answers) if answers else None


def is_followed(frame: Frame, storage: Storage) -> bool:
    """Whether a variable is small and stays in its function. To follow a hash's state would take minutes."""
    variable = storage.variable
    return storage.frame is frame and not variable.escapes and 0 < (variable.type.size or 0) <= _MOST_BYTES


def _is_indirect(node: Node) -> bool:
    if isinstance(node, tree.Member):
        return node.through_pointer
    return isinstance(node, tree.Subscript) or (isinstance(node, tree.Unary) and node.operator == "*")


def _indices(swizzle: str, width: int) -> list[int]:
    everything = list(range(width + width % 2))
    halves = {
        "lo": everything[: len(everything) // 2],
        "hi": everything[len(everything) // 2 :],
        "even": everything[::2],
        "odd": everything[1::2],
    }
    if swizzle in halves:
        return halves[swizzle]
    if swizzle[0] in "sS":
        return [int(each, 16) for each in swizzle[1:] if each in hexdigits]
    return ["xyzwrgba".index(each) % 4 for each in swizzle if each in "xyzwrgba"]
