"""How the object that an lvalue designates is used, and which variable holds it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from clport.compiler.sema.types import UNKNOWN, Array, Pointer, Space, Vector
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

if TYPE_CHECKING:
    from clport.compiler.sema.expressions import Types
    from clport.compiler.sema.names import Variable


class Use(NamedTuple):
    place: Node
    """The lvalue with the members and subscripts that pick a part of it: `a[i].x` for `a`."""
    user: Node
    """What takes `place` as an operand, beyond any parentheses."""
    reads: bool = False
    writes: bool = False
    takes_address: bool = False
    """By `&`, as an array that becomes a pointer, or in some other way that hides what is done to it."""


def use_of(node: Node, parents: Mapping[Node, Node], types: Types) -> Use:
    """Returns what is done with an lvalue. The pointer `p` in `p[i] = 0` is only read."""
    place, is_picked = node, False
    while True:
        user = parents[node]
        if (type(user) is tree.Member and not user.through_pointer) or (
            type(user) is tree.Subscript and user.base is node and not types.is_followed(node)
        ):
            place = user
        elif picks_operand(user) and not may_be_array(place, types):
            is_picked = True
        elif type(user) is not tree.Parenthesized:
            break
        node = user
    operator = user.operator if type(user) is tree.Unary else ""
    if type(user) is tree.Assignment and user.target is node:
        return Use(place, user, user.operator != "=", True, is_picked)
    if operator in ("++", "--"):
        return Use(place, user, True, True, is_picked)
    if operator == "&" or type(user) is tree.Assembly:
        return Use(place, user, takes_address=True)
    if may_be_array(place, types):
        return Use(place, user, types.of(place) is UNKNOWN, False, True)
    return Use(place, user, True)


def exposed_places(argument: Node) -> list[Node]:
    """Returns the lvalues that an operator beside a macro's argument can reach: those at its two ends."""
    if isinstance(argument, tree.Choice):
        return [place for option in argument.options for place in exposed_places(option)]
    first = last = argument
    while isinstance(first, tree.Binary):
        first = first.left
    while isinstance(last, tree.Binary | tree.Cast):
        last = last.right if isinstance(last, tree.Binary) else last.operand
    return list(dict.fromkeys((first, last)))


def is_update(node: Node) -> bool:
    """Whether it is an assignment, `++` or `--`."""
    return isinstance(node, tree.Assignment) or (
        isinstance(node, tree.Unary) and node.operator in ("++", "--")
    )


def may_be_array(place: Node, types: Types) -> bool:
    """Whether it is an array in some build, or a member of unknown type that some record has as an array."""
    if variable := types.variables.get(place):
        return variable.is_array
    if type(place) is tree.Member and type(types.of(place.base)) is Vector:
        return False
    if (type_ := types.of(place)) is not UNKNOWN:
        return type(type_) is Array
    subscripts = 0
    while type(place) is tree.Subscript:
        subscripts, place = subscripts + 1, unwrapped(place.base)
    return type(place) is tree.Member and subscripts < types.file.array_members[place.name]


def picks_operand(node: Node) -> bool:
    """Whether the compiler puts one of its operands in its place, which can then be assigned to."""
    if type(node) is tree.Call:
        return node.first.text == "__builtin_choose_expr"
    return type(node) is tree.Choice


def whole_of(place: Node, types: Types) -> Node:
    """Returns the lvalue that `place` is a part of: a name, or the object that a pointer leads to."""
    while True:
        place = unwrapped(place)
        if (type(place) is tree.Member and not place.through_pointer) or (
            type(place) is tree.Subscript and not types.is_followed(place.base)
        ):
            place = place.base
        else:
            return place


def root_of(place: Node, types: Types) -> Variable | None:
    """Returns the variable whose own storage may hold `place`, unless it is reached through a pointer."""
    return types.variables.get(whole_of(place, types))


def accessed_space(place: Node, types: Types) -> Space | None:
    """Returns the address space of an lvalue. A generic pointer is followed to where it was made."""
    space = types.space_of(place)
    pointer = _dereferenced(place, types) if space is Space.GENERIC else None
    return target_space(pointer, types) if pointer else space


def target_space(pointer: Node, types: Types) -> Space:
    """Returns the address space that a pointer points to. A generic one is followed to where it was made."""
    seen: set[Node] = set()
    while (space := types.pointer(pointer).space) is Space.GENERIC and pointer not in seen:
        seen.add(pointer)
        source = _source(unwrapped(pointer), types)
        if source and isinstance(types.of_value(source), Pointer):
            pointer = source
    return space


def _source(pointer: Node, types: Types) -> Node | None:
    """Returns the operand or the initializer that gives a pointer its target."""
    if isinstance(types.of(pointer), Array):
        return _dereferenced(pointer, types)
    match pointer:
        case tree.Unary(operator="&"):
            return _dereferenced(pointer.operand, types)
        case tree.Cast():
            return pointer.operand
        case tree.Binary(operator="+" | "-"):
            return pointer.right if isinstance(types.of_value(pointer.right), Pointer) else pointer.left
        case tree.Name() if variable := types.variables.get(pointer):
            return variable.definition
    return None


def _dereferenced(place: Node, types: Types) -> Node | None:
    match whole_of(place, types):
        case (
            tree.Unary(operator="*", operand=pointer)
            | tree.Subscript(base=pointer)
            | tree.Member(base=pointer)
        ):
            return pointer
    return None
