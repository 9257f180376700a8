"""The types that operators give."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clport.compiler.sema.conversions import arithmetic, common_pointer, higher, join, promoted, relation
from clport.compiler.sema.types import (
    INT,
    PTRDIFF_T,
    UNKNOWN,
    VOID,
    Pointer,
    Scalar,
    Space,
    Type,
    Vector,
    component,
)
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

if TYPE_CHECKING:
    from clport.compiler.sema.expressions import Types

RELATIONS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||"})


def unary(types: Types, node: tree.Unary) -> Type:
    if node.operator == "&":
        place = types.qualified(node.operand)
        return Pointer(place.type, place.space or Space.PRIVATE, place.qualifiers)
    operand = types.of_value(node.operand)
    if node.operator == "!":
        return relation(operand)
    return operand if node.operator in ("++", "--") else promoted(operand)


def binary(types: Types, node: tree.Binary) -> Type:
    operator, right = node.operator, types.of_value(node.right)
    if operator == ",":
        return right
    left = types.of_value(node.left)
    if isinstance(left, Pointer) or isinstance(right, Pointer):
        return _of_pointers(operator, left, right)
    if operator in ("<<", ">>"):
        return arithmetic(left, right) if isinstance(right, Vector) else promoted(left)
    common = arithmetic(left, right)
    return relation(common) if operator in RELATIONS else common


def _of_pointers(operator: str, left: Type, right: Type) -> Type:
    if operator in RELATIONS:
        return INT
    if operator == "+":
        return left if isinstance(left, Pointer) else right
    if operator != "-" or right is UNKNOWN:
        return UNKNOWN
    return PTRDIFF_T if isinstance(right, Pointer) else left


def conditional(types: Types, node: tree.Conditional) -> Type:
    arms = node.then or node.condition, node.otherwise
    test, (then, otherwise) = types.of_value(node.condition), map(types.of_value, arms)
    if isinstance(then, Pointer) and isinstance(otherwise, Pointer):
        if _is_null(types, arms[0]) or _is_null(types, arms[1]):
            return otherwise if _is_null(types, arms[0]) else then
        return common_pointer(then, otherwise)
    for one, other in ((then, otherwise), (otherwise, then)):
        if isinstance(one, Pointer):
            return Pointer(UNKNOWN, Space.UNKNOWN) if other is UNKNOWN else one
        if isinstance(one, Vector) or one == VOID:
            return one
    if not component(then) or not component(otherwise):
        return join((then, otherwise))
    if isinstance(test, Vector) and isinstance(then, Scalar) and isinstance(otherwise, Scalar):
        return Vector(higher(then, otherwise), test.width)  # as `select`, with no promotions
    return UNKNOWN if test is UNKNOWN else arithmetic(then, otherwise)


def _is_null(types: Types, node: Node) -> bool:
    """Whether it is a null pointer constant, which takes the type of the other arm."""
    node = unwrapped(node)
    if isinstance(node, tree.Cast):
        return types.pointer(node).target == VOID and types.value(node.operand) == 0
    return isinstance(node, tree.Name) and node.text == "NULL"
