"""Which bytes of which object an lvalue may have, and which operands decide that."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from clport.compiler.analysis.numbering.algebra import object_of
from clport.compiler.analysis.numbering.locations import Location, Storage
from clport.compiler.analysis.numbering.polynomials import Value
from clport.compiler.sema.expressions import Types
from clport.compiler.sema.places import whole_of
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


class Bytes(NamedTuple):
    """A range of an object's bytes."""

    start: float = -inf
    end: float = inf

    def moved(self, offset: int) -> Bytes:
        return Bytes(self.start + offset, self.end + offset)

    def meets(self, other: Bytes) -> bool:
        return self.start < other.end and other.start < self.end


WHOLE = Bytes()


def extent_of(location: Location) -> tuple[Storage | None, Bytes, int | None]:
    """Returns the object of a location, the bytes that it may have, and its offset if that is known."""
    base = object_of(location.address)
    if not base or not isinstance(base.subject, Storage):
        return None, WHOLE, None
    offset = location.address - Value.of(base)
    low, high = offset.bounds
    is_fixed = location.is_exact and location.size.constant
    return base.subject, Bytes(low, high + location.size.bounds[1]), offset.constant if is_fixed else None


def address_operands(place: Node, types: Types) -> list[Node]:
    """Returns the pointer and the indices that lead to an lvalue."""
    place, whole, indices = unwrapped(place), whole_of(place, types), []
    while place is not whole:
        indices += place.children()[1:]
        place = unwrapped(place.children()[0])
    is_followed = isinstance(whole, tree.Subscript | tree.Member | tree.Unary)
    return [*whole.children(), *indices] if is_followed else indices
