"""Says which bytes of which private variable an expression means, as in `tile.a[i]` or `*(p + i)`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import (
    HALF,
    Array,
    Pointer,
    Record,
    Space,
    Type,
    Vector,
    component,
    dimensions,
    innermost,
    is_plain_data,
    reaches_volatile,
)
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

Path = tuple[str, ...]
"""The names of the members that lead to a part of a structure."""
_COMPONENTS = {
    **{name: index for index, name in enumerate("xyzw")},
    **{f"s{index:x}": index for index in range(16)},
}


class Part(NamedTuple):
    """A variable or a member of it. A pointer stands for what it points to."""

    variable: Variable
    path: Path = ()
    is_stepped: bool = False
    """Whether the pointer is moved or cast, so that the part is all that holds its target."""

    @property
    def is_pointed_to(self) -> bool:
        return isinstance(self.variable.type, Pointer)

    @property
    def whole(self) -> Type:
        """The type that `path` starts from."""
        type_ = self.variable.type
        return type_.target if isinstance(type_, Pointer) else type_

    @property
    def type(self) -> Type:
        return self._member()[0]

    @property
    def offset(self) -> int:
        return self._member()[1]

    @property
    def spelled(self) -> str:
        name, members = self.variable.name, ".".join(self.path)
        if self.is_pointed_to:
            return f"{name}->{members}" if members else f"(*{name})"
        return f"{name}.{members}" if members else name

    def _member(self) -> tuple[Type, int]:
        type_, offset = self.whole, 0
        for name in self.path:
            assert isinstance(type_, Record)
            member = type_.fields[name]
            type_, offset = member.type, offset + (member.offset or 0)
        return type_, offset


class Term(NamedTuple):
    subscript: Node
    stride: int


class Place(NamedTuple):
    """An object in a part. Its offset there is `constant` and the sum of the terms, in bytes."""

    part: Part
    is_whole: bool = True
    """Whether it is the part itself."""
    constant: int = 0
    terms: tuple[Term, ...] = ()

    def inside(self, offset: int = 0) -> Place:
        return self._replace(is_whole=False, constant=self.constant + offset)

    def stepped(self) -> Place:
        """Returns where a pointer to it may go: all over its array, or without one, all over its variable."""
        if not self.is_whole:
            return self
        return Place(Part(self.part.variable, (), self.part.is_pointed_to), False, self.part.offset)

    def converted(self, source: Type, target: Type) -> Place | None:
        """Returns where a pointer to it may go as a pointer to `target`, if that is in sight."""
        if stays_in_array(source, target):
            return self.stepped()
        if self.part.is_pointed_to:
            return None
        return Place(Part(self.part.variable), False, self.part.offset + self.constant, self.terms)


class Leaf(NamedTuple):
    """A number, a vector or an array of them, in a part."""

    spelled: str
    type: Type
    offset: int


def overlap(first: Path, second: Path) -> bool:
    return all(one == other for one, other in zip(first, second, strict=False))


def has_separate_members(type_: Type) -> bool:
    """Whether it is a structure whose layout is known, and in which no two members share a byte."""
    if not isinstance(type_, Record) or type_.is_union or not type_.size:
        return False
    spans = [(each.offset, each.type.size) for each in type_.fields.values()]
    known = sorted((offset, size) for offset, size in spans if offset is not None and size)
    return len(known) == len(spans) and all(
        start + size <= end for (start, size), (end, _) in pairwise(known)
    )


def is_number(type_: Type) -> bool:
    """Whether it is plain data that every device can load and store."""
    return is_plain_data(type_) and component(type_) is not HALF


def stays_in_array(source: Type, target: Type) -> bool:
    """Whether a pointer that is converted still reaches only its array, and not the members beside that.

    One to bytes, to a structure or to something wider than an element may reach them all.
    """
    element = innermost(source)
    if element == innermost(target):
        return (target.size or 0) <= (source.size or 0)
    return is_plain_data(target) and 1 < (target.size or 0) <= (element.size or 0)


def leaves_of(part: Part) -> list[Leaf] | None:
    """Returns all that a part holds, if that is only numbers at their own alignment."""
    leaves = list(_leaves(part.spelled, part.type, 0))
    for leaf in leaves:
        element = innermost(leaf.type)
        if not is_number(element) or not leaf.type.size or not element.size:
            return None
        if leaf.offset % element.size or (part.type.size or 1) % element.size:
            return None
    return leaves


def _leaves(spelled: str, type_: Type, offset: int) -> Iterator[Leaf]:
    is_nested = isinstance(innermost(type_), Record) or len(dimensions(type_)) > 2
    if isinstance(type_, Record) and has_separate_members(type_):
        for name, member in type_.fields.items():
            yield from _leaves(f"{spelled}.{name}", member.type, offset + (member.offset or 0))
    elif isinstance(type_, Array) and is_nested and type_.length and (stride := type_.element.size):
        for index in range(type_.length):
            yield from _leaves(f"{spelled}[{index}]", type_.element, offset + index * stride)
    else:
        yield Leaf(spelled, type_, offset)


def place_of(node: Node, body: Body) -> Place | None:
    """Returns the object that an lvalue designates."""
    match node := unwrapped(node):
        case tree.Name():
            place = _named(node, body)
            return None if not place or place.part.is_pointed_to else place
        case tree.Member(base=base, through_pointer=True):
            return _member(target_of(base, body), body.types.pointer(base).target, node.name)
        case tree.Member(base=base):
            return _member(place_of(base, body), body.types.of(base), node.name)
        case tree.Subscript(base=base) if isinstance(body.types.of(base), Vector):
            vector = place_of(base, body)
            return _moved(vector and vector.inside(), node.index, body.types.of(node).size)
        case tree.Subscript():
            return _moved(target_of(node.base, body), node.index, body.types.of(node).size)
        case tree.Unary(operator="*"):
            return target_of(node.operand, body)
    return None


def target_of(node: Node, body: Body) -> Place | None:
    """Returns the object that a pointer, or an array as a value, points to."""
    type_ = body.types.of(node := unwrapped(node))
    if isinstance(type_, Array):
        array = place_of(node, body)
        return array and array.inside()
    if not isinstance(type_, Pointer) or type_.space not in (Space.PRIVATE, Space.GENERIC):
        return None
    match node:
        case tree.Name():
            return _named(node, body)
        case tree.Unary(operator="&"):
            return place_of(node.operand, body)
        case tree.Cast() if not reaches_volatile(body.types.qualified(node)):
            place = target_of(node.operand, body)
            return place and place.converted(body.types.pointer(node.operand).target, type_.target)
        case tree.Binary(operator="+" | "-") if body.symbols.host_names.isdisjoint(tree.walk(node)):
            size = type_.target.size
            return _moved(
                target_of(node.left, body), node.right, size and (size, -size)[node.operator == "-"]
            )
    return None


def _named(name: Node, body: Body) -> Place | None:
    variable = body.symbols.variables.get(name)
    if not variable or variable.space is not Space.PRIVATE or len(variable.declarators) != 1:
        return None
    return None if reaches_volatile(variable.qualified) else Place(Part(variable))


def _member(place: Place | None, type_: Type, name: str) -> Place | None:
    if place and isinstance(type_, Vector) and name.lower() in _COMPONENTS:
        return place.inside(_COMPONENTS[name.lower()] * type_.element.size)
    if not place or not isinstance(type_, Record) or name not in type_.fields:
        return None
    if place.is_whole and has_separate_members(type_):
        return Place(place.part._replace(path=(*place.part.path, name)))
    offset = type_.fields[name].offset
    return None if offset is None else place.inside(offset)


def _moved(place: Place | None, subscript: Node, stride: int | None) -> Place | None:
    if not place or not stride:
        return None
    place = place.stepped()
    return place._replace(terms=(*place.terms, Term(subscript, stride)))
