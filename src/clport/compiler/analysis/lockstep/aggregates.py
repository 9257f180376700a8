"""Where the pointers of a structure or an array lie, and where the items of its initializer go."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.analysis.numbering.expressions import members_of
from clport.compiler.analysis.numbering.locations import Part
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Array, Pointer, Record, Type, Vector, innermost, is_integer
from clport.syntax import tree
from clport.syntax.tree import Node


class Subobject(NamedTuple):
    offset: int
    type: Type

    @property
    def end(self) -> int:
        return self.offset + (self.type.size or 0)

    def holds(self, part: Part) -> bool:
        return self.offset <= part.offset and part.offset + part.size <= self.end

    def members(self) -> list[Subobject]:
        """Returns those that an initializer without designators fills: of a union, only the first."""
        if isinstance(self.type, Record) and self.type.is_union:
            return [Subobject(self.offset, each.type) for each in self.type.fields.values()][:1]
        found = members_of(self.type) if isinstance(self.type, Array | Record) else []
        return [Subobject(self.offset + offset, each) for offset, each in found]


def holds_pointer(type_: Type) -> bool:
    if isinstance(type_ := innermost(type_), Record):
        return any(holds_pointer(each.type) for each in type_.fields.values())
    return isinstance(type_, Pointer)


def pointers_in(whole: Subobject) -> Iterator[Subobject]:
    if isinstance(whole.type, Pointer):
        yield whole
    elif holds_pointer(whole.type):
        for each in whole.members():
            yield from pointers_in(each)


def pointer_at(type_: Type, part: Part | None) -> Subobject | None:
    """Returns the pointer that a value is, or that some bytes of it are."""
    if not part:
        return Subobject(0, type_) if isinstance(type_, Pointer) else None
    pointers = pointers_in(Subobject(0, type_))
    return next((each for each in pointers if (each.offset, each.type.size) == part), None)


def is_integer_at(type_: Type, part: Part | None) -> bool:
    """Whether a value is an integer, or some bytes of it are one of its integers."""
    found: Subobject | None = Subobject(0, type_)
    while part and found and isinstance(found.type, Array | Record):
        found = next((each for each in found.members() if each.holds(part)), None)
    if part and found and isinstance(found.type, Vector):
        return is_integer(found.type.element) and part.size == found.type.element.size
    return found is not None and is_integer(found.type)


def placed_items(body: Body, items: tree.Elements, type_: Type) -> Iterator[tuple[Subobject, Node]]:
    """Yields each item with what it initializes, until one's place is not known. Braces may be left out."""
    whole, end = Subobject(0, type_), 0
    for item, designators in zip(items.items, items.designators or [()] * len(items.items), strict=True):
        target = _designated(body, whole, designators) if designators else _first_from(whole, end)
        while target and not _fills(body, item, target.type):
            target = next(iter(target.members()), None)
        if not target or not target.type.size:
            return
        yield target, item
        end = target.end


def _fills(body: Body, item: Node, type_: Type) -> bool:
    is_whole = not isinstance(type_, Array | Record) or isinstance(item, tree.Elements)
    return is_whole or body.types.of(item) == type_


def _first_from(whole: Subobject, start: int) -> Subobject | None:
    """Returns the outermost of the first subobjects that begin at or after an offset."""
    later = (each for each in whole.members() if each.end > start)
    found = (each if each.offset >= start else _first_from(each, start) for each in later)
    return next(filter(None, found), None)


def _designated(body: Body, whole: Subobject, designators: tuple[str | Node, ...]) -> Subobject | None:
    for each in designators:
        if isinstance(each, str):
            field = whole.type.fields.get(each) if isinstance(whole.type, Record) else None
            if not field or field.offset is None:
                return None
            whole = Subobject(whole.offset + field.offset, field.type)
        elif (index := body.types.value(each)) is not None and 0 <= index < len(whole.members()):
            whole = whole.members()[index]
        else:
            return None
    return whole
