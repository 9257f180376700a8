"""Finds variables that are an array in one build and a pointer in another, or that change address space.

The type of such a variable is unknown, which leaves too little to port with, so the builds are ported apart.
"""

from collections import defaultdict
from typing import NamedTuple

from clport.compiler.sema import declarations
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.expressions import Types
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer, Qualified, Space, dimensions, innermost
from clport.compiler.sema.unit import Unit
from clport.syntax.tree import Declaration, Declarator, Name, unwrapped

_SHARED = {Space.LOCAL: Space.LOCAL, Space.GLOBAL: Space.GLOBAL, Space.CONSTANT: Space.GLOBAL}


class _Outline(NamedTuple):
    """An outline is the part of a variable's type that builds must share to be ported together."""

    rank: int = 0
    is_pointer: bool = False
    space: Space | None = None
    """The shared memory that it is in or points to."""


class Conflict(NamedTuple):
    name: str
    start: int
    end: int
    """The offsets of the two declarations."""


def in_typedefs(unit: Unit) -> dict[str, Conflict]:
    """Returns the typedefs whose outline differs among builds, with those that are built on them."""
    typedefs: defaultdict[str, list[tuple[Declaration, int]]] = defaultdict(list)
    for item in (each for each in unit.declarations if "typedef" in each.words):
        for declaration in unit.parse_declaration(item):
            for index, declarator in enumerate(declaration.declarators):
                if declarator.name:
                    typedefs[declarator.name.text].append((declaration, index))
    file, found = Bodies(unit).file, {}
    for name, variants in typedefs.items():
        first = variants[0]
        for other in variants[1:]:
            if len({_outline(declarations.declared(Types(file), *each)) for each in (first, other)}) > 1:
                found[name] = Conflict(name, *sorted(each.first.site for each, _ in (first, other)))
    for name, variants in typedefs.items():
        for word in (word for each, _ in variants for word in each.specifiers.words if word in found):
            found.setdefault(name, found[word])
    return found


def in_body(body: Body, typedefs: dict[str, Conflict]) -> Conflict | None:
    for variable in (each for each in body.symbols.declared if typedefs or len(each.variants) > 1):
        first = variable.declarators[0]
        for declarator, type_ in zip(variable.declarators, variable.variants, strict=True):
            declaration = _declaration(body, declarator)
            if _outline(type_) != _outline(variable.variants[0]) and not _passes_for_pointer(variable):
                start = min(_declaration(body, first).first.site, declaration.first.site)
                return Conflict(variable.name, start, max(first.first.site, declarator.first.site))
            words = (
                word for each in (declaration, *declaration.alternatives) for word in each.specifiers.words
            )
            if names := typedefs.keys() & words:
                return typedefs[min(names)]
    return None


def _outline(qualified: Qualified) -> _Outline:
    element = innermost(qualified.type)
    space = element.space if isinstance(element, Pointer) else qualified.space
    return _Outline(
        len(dimensions(qualified.type)), isinstance(element, Pointer), space and _SHARED.get(space)
    )


def _passes_for_pointer(variable: Variable) -> bool:
    """Whether it is one pointer or else a private value, and no part of that value is written."""
    others = set(map(_outline, variable.variants)) - {_Outline()}
    targets = (unwrapped(write.children()[0]) for _, write in variable.writes)
    is_pointer = [(each.rank, each.is_pointer) for each in others] == [(0, True)]
    return is_pointer and all(isinstance(each, Name) for each in targets)


def _declaration(body: Body, declarator: Declarator) -> Declaration:
    if isinstance(parent := body.symbols.parent.get(declarator), Declaration):
        return parent
    parameters = (*body.definition.parameters, *body.definition.restated)
    return next(each for each in parameters if declarator in each.declarators)
