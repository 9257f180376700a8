"""Lists the accesses whose addresses may be less aligned than a compiler takes them to be."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from clport.compiler.analysis.alignment.casts import functions_with_casts
from clport.compiler.analysis.alignment.multiples import WIDEST, Multiples
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import Use, accessed_space
from clport.compiler.sema.types import UNKNOWN, Array, Pointer, Record, Scalar, Space, Vector
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.tree import Node

_WIDEST_SCALAR = 8


class Access(NamedTuple):
    body: Body
    place: Node
    """What is loaded or stored: a whole vector, even if only a component is named, except in `p->x`."""
    use: Use
    alignment: int
    """What the compiler assumes of its address."""
    is_retyped: bool = False
    """Whether its address is that of an element of another type, which the host chooses."""

    @property
    def vector_pointer(self) -> Node | None:
        """The `p` of `p->x`, if that names components. No node stands for the whole vector there."""
        if not (isinstance(self.place, tree.Member) and self.place.through_pointer):
            return None
        pointer = self.place.base
        return pointer if isinstance(self.body.types.pointer(pointer).target, Vector) else None

    @property
    def is_wide(self) -> bool:
        """Whether it is or holds a vector, as against a scalar or a type that the host chooses."""
        type_ = self.body.types.of(self.place)
        is_vector = isinstance(type_, Vector) or self.vector_pointer is not None
        return is_vector or (type_.alignment or 0) > _WIDEST_SCALAR

    @property
    def is_private(self) -> bool:
        return accessed_space(self.place, self.body.types) in (Space.PRIVATE, Space.GENERIC)


@dataclass
class Misalignments:
    accesses: list[Access] = field(default_factory=list)
    variables: dict[Variable, int] = field(default_factory=dict)
    """The alignment that each needs beyond its own, with which other accesses are proved."""


def misalignments(unit: Unit, body_of: Callable[[Function], Body | None]) -> Misalignments:
    """A byte offset from the host is taken to suit a scalar, and a type that the host itself chooses."""
    bodies = [body for each in functions_with_casts(unit) if (body := body_of(each))]
    multiples, found = Multiples(bodies), Misalignments()
    for access in (each for body in bodies for each in _accesses(body)):
        is_small = not access.is_wide and access.is_private
        if is_small and access.body.types.of(access.place) is not UNKNOWN:
            continue
        address = multiples.of_address(
            access.body, access.place, access.alignment, trusting=not access.is_wide
        )
        if address.is_retyped:
            found.accesses.append(access._replace(is_retyped=True))
        if address.is_retyped or is_small:
            continue
        if address.of < access.alignment:
            found.accesses.append(access)
            continue
        for variable in address.given:
            own = variable.qualified.alignment
            if (own or WIDEST) < access.alignment:
                found.variables[variable] = max(access.alignment, found.variables.get(variable, 0))
    return found


def _accesses(body: Body) -> Iterator[Access]:
    types = body.types
    for node in body.symbols.indirections:
        if isinstance(node, tree.Subscript) and not (
            types.is_followed(node.base) or isinstance(types.of_value(node.index), Pointer)
        ):
            continue
        use = body.symbols.use_of(node)
        if not (use.reads or use.writes):
            continue
        wholes = [types.pointer(node.base).target] if isinstance(node, tree.Member) else []
        while node is not use.place and isinstance(types.of(node), Record | Array):
            wholes.append(types.of(node))
            node = body.user(node)
        type_ = wholes[0] if wholes and isinstance(wholes[0], Vector) else types.of(node)
        if isinstance(type_, Vector | Scalar | Record) or (type_ is UNKNOWN and not wholes):
            # A packed structure lowers the alignment of its members.
            alignment = min(each.alignment or WIDEST for each in (type_, *wholes))
            yield from [Access(body, node, use, alignment)] if alignment > 1 else ()
