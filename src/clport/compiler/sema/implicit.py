"""Lists where a function converts a number from one type to another, with or without a cast."""

from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.sema.body import Body
from clport.compiler.sema.conversions import arithmetic
from clport.compiler.sema.types import DOUBLE, Scalar, Type, component, innermost
from clport.syntax import tree
from clport.syntax.tree import Node

_CONVERTING = tree.Binary, tree.Assignment, tree.Cast, tree.Declarator, tree.Conditional, tree.Jump, tree.Call
_UNCONVERTING = frozenset({",", "&&", "||", "<<", ">>"})


class Conversion(NamedTuple):
    operand: Node
    source: Scalar
    result: Scalar


def conversions(body: Body) -> Iterator[Conversion]:
    """Yields those of scalars. The target of a compound assignment, which goes both ways, is left out."""
    for node in body.nodes_of(*_CONVERTING):
        for operand, type_ in _demanded(body, node):
            source = body.types.of(operand)
            if source is not type_ and isinstance(source, Scalar):
                result = component(innermost(type_))
                yield from [Conversion(operand, source, result)] if result and result is not source else ()


def _demanded(body: Body, node: Node) -> Iterator[tuple[Node, Type]]:
    """Yields a node's operands, each with the type that it must have."""
    types = body.types
    match node:
        case tree.Binary() if node.operator not in _UNCONVERTING:
            common = arithmetic(types.of(node.left), types.of(node.right))
            yield from ((node.left, common), (node.right, common))
        case tree.Cast():
            yield from _each_of(node.operand, types.of(node))
        case tree.Declarator() if node.initializer and node in types.variables:
            yield from _each_of(node.initializer, types.variables[node].type)
        case tree.Assignment(operator="="):
            yield node.value, types.of(node.target)
        case tree.Assignment(target=left, value=right) if node.operator[:-1] not in _UNCONVERTING:
            yield right, arithmetic(types.of(left), types.of(right))
        case tree.Conditional():
            yield from ((each, types.of(node)) for each in node.children()[-2:])
        case tree.Jump() if node.value:
            yield node.value, types.file.signatures(body.function)[0].result
        case tree.Call() if body.name_called(node) == "printf":
            floating = (
                each for each in node.arguments if (own := component(types.of(each))) and own.is_floating
            )
            yield from ((each, DOUBLE) for each in floating)
        case tree.Call() if len(functions := body.calls[node].functions) == 1:
            yield from zip(
                node.arguments, types.file.signatures(functions[0])[0].parameters or (), strict=False
            )


def _each_of(value: Node, type_: Type) -> Iterator[tuple[Node, Type]]:
    if isinstance(value, tree.Elements):
        yield from (pair for each in value.items for pair in _each_of(each, type_))
    else:
        yield value, type_
