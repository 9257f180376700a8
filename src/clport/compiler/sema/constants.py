"""Folds integer expressions, through enumerators and through variables that never change."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clport.compiler.sema.bindings import Binding
from clport.compiler.sema.conversions import arithmetic, join_qualified
from clport.compiler.sema.operators import RELATIONS
from clport.compiler.sema.types import BOOL, Qualifier, Scalar, Type, Vector, component, is_integer
from clport.syntax import tree
from clport.syntax.conditions import BINARY, UNARY, integer_value
from clport.syntax.tree import Node

if TYPE_CHECKING:
    from clport.compiler.sema.expressions import Types

_TRUTHS = {"false": 0, "true": 1}


def evaluate(types: Types, node: Node) -> int | None:
    """Returns the value of `node`, given those of its operands. All need one, even if they do not run."""
    match node:
        case tree.Literal():
            return None if node.first in types.file.open_tokens else integer_value(node.first.text)
        case tree.Name():
            return _named(types, node)
        case tree.Parenthesized():
            return types.value(node.inner)
        case tree.SizeOf():
            return _measured(types, node)
        case tree.Cast() | tree.Unary() | tree.Binary() | tree.Conditional():
            values = []
            for child in node.children():
                if (value := types.value(child)) is None:
                    return None
                values.append(value)
            return converted(_operate(types, node, values), types.of(node))
    return None


def converted(value: int | None, type_: Type) -> int | None:
    """Returns a value as an integer type holds it, if that is the same on every device."""
    scalar = component(type_)
    if value is None or scalar is None or not is_integer(type_):
        return None
    if scalar is BOOL:
        return int(value != 0)
    if scalar.has_address_size:
        return value if -(scalar.is_signed << 31) <= value < 1 << 31 else None
    lowest = -(scalar.is_signed << scalar.bits - 1)
    return (value - lowest) % (1 << scalar.bits) + lowest


def _named(types: Types, name: tree.Name) -> int | None:
    meaning = types.meaning(name)
    if meaning is None:
        return None if name.first in types.file.open_tokens else _TRUTHS.get(name.text)
    if isinstance(meaning, Binding):
        return meaning.value
    if meaning.writes or meaning.escapes or meaning.qualifiers & Qualifier.VOLATILE:
        return None
    return converted(types.value(meaning.definition) if meaning.definition else meaning.given, meaning.type)


def _measured(types: Types, node: tree.SizeOf) -> int | None:
    operand = join_qualified(map(types.qualified, (node.operand, *node.alternatives)))
    type_ = operand.type
    if node.first.text == "vec_step":
        if isinstance(type_, Vector):
            return 4 if type_.width == 3 else type_.width
        return 1 if isinstance(type_, Scalar) else None
    if type_.has_address_size:
        return None
    return type_.size if node.first.text == "sizeof" else operand.alignment


def _operate(types: Types, node: Node, values: list[int]) -> int | None:
    match node:
        case tree.Conditional():
            return values[-2] if values[0] else values[-1]
        case tree.Unary():
            return int(UNARY[node.operator](*values)) if node.operator in UNARY else None
        case tree.Binary():
            return _binary(types, node, *values)
    return values[0]


def _binary(types: Types, node: tree.Binary, first: int, second: int) -> int | None:
    operator, type_ = node.operator, types.of(node)
    if operator not in BINARY or not isinstance(type_, Scalar):
        return None
    if operator in ("<<", ">>"):
        return (
            BINARY[operator](first, second)
            if 0 <= second < (32 if type_.has_address_size else type_.bits)
            else None
        )
    common = arithmetic(types.of(node.left), types.of(node.right)) if operator in RELATIONS else type_
    left, right = converted(first, common), converted(second, common)
    if left is None or right is None or (operator in ("/", "%") and not right):
        return None
    return int(BINARY[operator](left, right))
