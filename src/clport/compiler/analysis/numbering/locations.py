"""The addresses and sizes of lvalues, as value numbers."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from clport.compiler.analysis.numbering.algebra import OBJECT, SIZE_OF
from clport.compiler.analysis.numbering.polynomials import ONE, Source, Symbol, Value
from clport.compiler.sema.names import Variable
from clport.compiler.sema.spellings import spelling_of
from clport.compiler.sema.types import UNKNOWN, VOID, Array, Pointer, Record, Type, Vector
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

if TYPE_CHECKING:
    from clport.compiler.analysis.numbering.values import Frame

_COMPONENTS = {
    **{letter: index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)},
    **{prefix + digit: int(digit, 16) for prefix in "sS" for digit in "0123456789abcdefABCDEF"},
}


class Part(NamedTuple):
    """Some bytes of an aggregate."""

    offset: int
    size: int


class Location(NamedTuple):
    address: Value
    size: Value
    is_exact: bool = True
    """If not, the lvalue is somewhere within these bytes."""


class Storage(NamedTuple):
    """The object of an address: a variable, or with no frame, the buffer of a kernel's parameter."""

    frame: Frame | None
    variable: Variable


class Locations:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._types = frame.body.types
        self._known: dict[Node, Location] = {}

    def object(self, subject: Hashable) -> Value:
        return self._frame.algebra.input(Symbol(OBJECT, subject=subject))

    def of(self, place: Node) -> Location:
        if not self._frame.numbering.is_settled:
            return self._locate(place)
        if place not in self._known:
            self._known[place] = self._locate(place)
        return self._known[place]

    def written_by(self, place: Node) -> Location:
        """Returns what a store to `place` writes. For a component, compilers store the whole vector again."""
        place = unwrapped(place)
        if isinstance(place, tree.Member) and place.through_pointer:
            if isinstance(self._types.pointer(place.base).target, Vector):
                return self._target(place.base)
        elif isinstance(place, tree.Member | tree.Subscript) and isinstance(
            self._types.of(place.base), Vector
        ):
            return self.written_by(place.base)
        return self.of(place)

    def _locate(self, place: Node) -> Location:
        frame, types = self._frame, self._types
        match place := unwrapped(place):
            case tree.Subscript():
                return self._element(place)
            case tree.Unary(operator="*"):
                return self._target(place.operand)
            case tree.Member():
                whole = self._target(place.base) if place.through_pointer else self.of(place.base)
                part = self.part_of(place)
                if not part or not whole.is_exact:
                    return whole._replace(is_exact=False)
                return Location(whole.address + Value.of(part.offset), Value.of(part.size))
            case tree.Name():
                variable = types.variables.get(place)
                address = self.object(Storage(frame, variable) if variable else place.text)
                return Location(address, self._size(types.of(place), place))
        return Location(frame.unknown(place, Part(0, 0)), self._size(types.of(place), place))

    def part_of(self, member: tree.Member) -> Part | None:
        """Returns where a field or a single component lies, if that is known."""
        types = self._types
        whole = types.pointer(member.base).target if member.through_pointer else types.of(member.base)
        offset, size = None, types.of(member).size
        if isinstance(whole, Record) and member.name in whole.fields:
            offset = whole.fields[member.name].offset
        elif isinstance(whole, Vector) and member.name in _COMPONENTS:
            offset = _COMPONENTS[member.name] * whole.element.size
        return None if offset is None or not size else Part(offset, size)

    def step(self, pointer: Node) -> Value:
        """Returns the bytes by which adding one moves a pointer."""
        target = self._types.pointer(pointer).target
        return ONE if target == VOID else self._size(target, pointer)

    def _target(self, pointer: Node) -> Location:
        return Location(self._frame.value(pointer), self.step(pointer))

    def _element(self, node: tree.Subscript) -> Location:
        base, index, types = node.base, node.index, self._types
        if isinstance(types.of(index), Array | Pointer):
            base, index = index, base
        whole = types.of(base)
        if isinstance(whole, Array | Vector):
            outer, size = self.of(base), self._size(whole.element, base)
        elif whole is UNKNOWN and isinstance(unwrapped(base), tree.Subscript | tree.Member | tree.Unary):
            return self.of(base)._replace(is_exact=False)  # a component, in a host's type
        else:
            outer = self._target(base)
            size = outer.size
        if not outer.is_exact:
            return outer
        return Location(self._frame.algebra.bounded(outer.address + self._frame.value(index) * size), size)

    def _size(self, type_: Type, user: Node) -> Value:
        """Returns the size of a type that `user` has, or leads to. One that the host decides is a symbol."""
        if type_.size:
            return Value.of(type_.size)
        subject = type_, spelling_of(self._frame.body, user)
        factor = self._frame.algebra.input(Symbol(SIZE_OF, source=Source.HOST, low=1, subject=subject))
        if not isinstance(type_, Array):
            return factor
        return (Value.of(type_.length) if type_.length else factor) * self._size(type_.element, user)
