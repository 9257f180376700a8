"""Spells the type that a pointer points to, so that a conversion between two of the host's types shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.language import PRIMITIVES, QUALIFIERS, TYPE_NAMES
from clport.syntax.tree import Node

Target = frozenset[tuple[str, ...]] | Node | Variable
"""The words of a type in each build, or else what equals no other's."""


def target_of(body: Body, value: Node) -> Target:
    types = body.types
    while isinstance(value, tree.Parenthesized | tree.Subscript | tree.Unary | tree.Binary):
        parts = value.children()
        value = parts[-1] if isinstance(types.of_value(parts[-1]), Pointer) else parts[0]
    if variable := types.variables.get(value):
        return target_of_variable(body, variable)
    match value:
        case tree.Cast(type=tree.Declaration() as declaration):
            return _spelled([declaration, *declaration.alternatives], body.function) or value
        case tree.Assignment():
            return target_of(body, value.target)
        case tree.Conditional() | tree.Choice():
            arms = value.children()[-2:] if isinstance(value, tree.Conditional) else value.children()
            pointers = (each for each in arms if isinstance(types.of_value(each), Pointer))
            return _only((target_of(body, each) for each in pointers), value)
        case tree.Member():
            fields = _fields(types.file.unit.type_declarations, value.name)
            return _only((frozenset({_words(each.specifiers.words)}) for each in fields), value)
        case tree.Call():
            callees = filter(None, map(body.bodies.of, body.calls[value].functions))
            return _only(map(target_of_result, callees), value)
        case tree.Name():
            return frozenset(_at_program_scope(types.file.unit, value.text)) or value
    return value


def target_of_variable(body: Body, variable: Variable) -> Target:
    parents = (body.symbols.parent.get(each) for each in variable.declarators)
    candidates = (
        [*body.definition.parameters, *body.definition.restated] if variable.is_parameter else parents
    )
    declarations = (each for each in candidates if isinstance(each, tree.Declaration))
    own = [each for each in declarations if any(e in each.declarators for e in variable.declarators)]
    # A macro with optional parameters puts different ones in one place, where they are alternatives.
    builds = (each for declaration in own for each in (declaration, *declaration.alternatives))
    named = [
        e for e in builds if any(each.name and each.name.text == variable.name for each in e.declarators)
    ]
    return _spelled(named, body.function) or variable


def target_of_result(body: Body) -> Target:
    return frozenset({_words(body.definition.specifiers.words)})


def is_built_in(target: Target) -> bool:
    """Whether each build names one of the language's own types."""
    words = (word for each in target for word in each) if isinstance(target, frozenset) else [""]
    return all(word in PRIMITIVES or word in TYPE_NAMES for word in words)


def _spelled(declarations: list[tree.Declaration], function: Function) -> Target | None:
    """A function's own typedef may mean another type in each scope."""
    found = frozenset(_words(each.specifiers.words) for each in declarations)
    typedefs = ((item.texts, at) for item in function.items for at in item.positions({"typedef"}))
    names = {texts[texts.index(";", at) - 1] for texts, at in typedefs} - PRIMITIVES - TYPE_NAMES
    return found if all(map(names.isdisjoint, found)) else None


def _words(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word for word in words if word not in QUALIFIERS and word != "*")


def _fields(declarations: Iterable[tree.Declaration], name: str) -> Iterator[tree.Declaration]:
    """Yields the members of that name in any structure."""
    for members in (each.specifiers.members for each in declarations):
        yield from (each for each in members if any(e.name and e.name.text == name for e in each.declarators))
        yield from _fields(members, name)


def _at_program_scope(unit: Unit, name: str) -> Iterator[tuple[str, ...]]:
    for each in unit.declarations:
        if name in each.words and "=" not in (before := each.texts[: each.texts.index(name)]):
            yield _words(before)


def _only(targets: Iterable[Target], otherwise: Node) -> Target:
    distinct = set(targets)
    return distinct.pop() if len(distinct) == 1 else otherwise
