"""The values that only a trial needs: tables, swizzles, named members, and ids along any dimension."""

from __future__ import annotations

from string import hexdigits

from clport.compiler.analysis.numbering.expressions import Expressions
from clport.compiler.analysis.numbering.lanes import DIMENSIONS
from clport.compiler.analysis.numbering.locations import Part
from clport.compiler.analysis.numbering.polynomials import Value
from clport.compiler.sema.types import Array, Record, Space, Type, Vector, is_integer
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

ELEMENT = "element"
"""The operator that picks one of its later operands by the first."""
_LONGEST_TABLE = 64


class Lookups(Expressions):
    def evaluate(self, node: Node, part: Part | None) -> Value:
        found = None
        match node:
            case tree.Member() if part:
                found = self._swizzled(node, part)
            case tree.Subscript() if not part:
                found = self._from_table(node)
            case tree.Call(arguments=[dimension]) if not part:
                found = self._along(node, dimension)
        return found or super().evaluate(node, part)

    def converted(self, node: Node, type_: Type, part: Part | None = None) -> Value:
        if part and isinstance(node, tree.Elements) and isinstance(type_, Record):
            for name, item in zip(node.members, node.items, strict=False):
                field = type_.fields.get(name)
                if field and part == (field.offset, field.type.size):
                    return self.converted(item, field.type, Part(0, part.size))
        return super().converted(node, type_, part)

    def _swizzled(self, member: tree.Member, part: Part) -> Value | None:
        """Returns one component of `v.yx` or `v.s10`."""
        vector = self._types.of(member.base)
        if not isinstance(vector, Vector) or not vector.width or part.size != vector.element.size:
            return None
        indices = _indices(member.name, vector.width)
        if part.offset >= len(indices) * part.size:
            return None
        return self._frame.value(member.base, Part(indices[part.offset // part.size] * part.size, part.size))

    def _from_table(self, place: tree.Subscript) -> Value | None:
        """Returns an element of a short array of integers that keeps its initializer."""
        array, name = self._types.of(place.base), unwrapped(place.base)
        if not isinstance(array, Array) or not is_integer(array.element) or not isinstance(name, tree.Name):
            return None
        if not array.length or array.length > _LONGEST_TABLE:
            return None
        index, items = self._frame.value(place.index), self._table(name)
        if not items:
            return None
        return self._algebra.apply(ELEMENT, index, *map(Value.of, items))

    def _table(self, name: tree.Name) -> list[int]:
        """Returns the numbers that an array always holds, or none."""
        if variable := self._types.variables.get(name):
            initializer = variable.definition
        else:
            is_constant = self._types.space_of(name) is Space.CONSTANT
            initializer = self._types.file.initializer(name.text) if is_constant else None
        if not isinstance(initializer, tree.Elements) or initializer.is_designated:
            return []
        numbers = [each for each in map(self._types.value, initializer.items) if each is not None]
        return numbers if len(numbers) == len(initializer.items) else []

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
