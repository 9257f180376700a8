"""Variables that are an array in one build and a pointer in another, or that change address space.

The analyses know one outline for each variable, so such builds have to be ported apart.
"""

from itertools import pairwise
from typing import NamedTuple

from clport.compiler.sema.body import Body
from clport.compiler.sema.legacy import VALUE, LegacyTypes
from clport.compiler.sema.names import Variable
from clport.compiler.sema.unit import Unit
from clport.syntax.outline import Item
from clport.syntax.tree import Block, Declarator, Member, Name, Node, Subscript, unwrapped

_MARKS = frozenset({"*", "[", "local", "global", "constant"})
_AFTER_NAME = frozenset({";", ",", "[", "__attribute__"})


class Conflict(NamedTuple):
    name: str
    start: int
    end: int
    """The two declarations."""


def in_typedefs(unit: Unit) -> dict[str, Conflict]:
    """By the text, since a second typedef of a name need not parse as one."""
    types, found = LegacyTypes(unit), {}
    first: dict[str, tuple[object, int]] = {}
    for item in (each for each in unit.declarations if "typedef" in each.words):
        words = _outside_brackets(item)
        names = {word for word, after in pairwise(words) if after in _AFTER_NAME}
        marks = [word for word in (each.lstrip("_") for each in words) if word in _MARKS]
        named = {types.outline_of(word) for word in words if word not in names} - {None, VALUE}
        site = item.tokens[0].site
        for name in names & unit.type_names:
            outline, start = first.setdefault(name, ((marks, named), site))
            if outline != (marks, named):
                found[name] = Conflict(name, min(start, site), max(start, site))
    return found


def _outside_brackets(item: Item) -> list[str]:
    """Without members, lengths and attributes' arguments, but with each opening bracket."""
    depth, found = 0, []
    for text in item.texts:
        if not depth:
            found.append(text)
        depth += (text in ("{", "[", "(")) - (text in ("}", "]", ")"))
    return found


def in_body(body: Body, typedefs: dict[str, Conflict]) -> Conflict | None:
    for variable in body.symbols.declared:
        first = variable.declarators[0]
        for declarator, type_ in zip(variable.declarators, variable.legacy_types, strict=True):
            if type_.outline != variable.legacy_types[0].outline and not _passes_for_pointer(body, variable):
                start = min(_declaration(body, each).first.site for each in (first, declarator))
                return Conflict(variable.name, start, max(first.first.site, declarator.first.site))
            if typedefs and (names := typedefs.keys() & type_.words):
                return typedefs[min(names)]
    return None


def _passes_for_pointer(body: Body, variable: Variable) -> bool:
    """A value may be taken for the pointer that it is in other builds, unless a part of it is stored to."""
    if not {each.outline for each in variable.legacy_types} <= {VALUE, variable.legacy_type.outline}:
        return False
    places = (unwrapped(each.children()[0]) for each in body.symbols.effects if not isinstance(each, Block))
    return variable.legacy_type.outline[:2] == (0, True) and not any(
        body.symbols.variables.get(_base(place)) is variable
        for place in places
        if not isinstance(place, Name)
    )


def _base(place: Node) -> Node:
    while isinstance(place := unwrapped(place), Subscript | Member):
        place = place.base
    return place


def _declaration(body: Body, declarator: Declarator) -> Node:
    parameters = (*body.definition.parameters, *body.definition.restated)
    owners = (each for each in parameters if declarator in each.declarators)
    return body.symbols.parent.get(declarator) or next(owners)
