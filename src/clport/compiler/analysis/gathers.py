"""Vectors that only hold elements of one array, such as the windows of a convolution on its line of input.

Another lane's vector is then the same elements of that lane's array. Staging the array once serves
every window, and windows that overlap share their loads.
"""

from __future__ import annotations

from typing import NamedTuple

from clport.compiler.analysis.operands import is_uniform_operand
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Effect
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Array, Scalar, Vector
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


class Copy(NamedTuple):
    """`vector[component] = array[element];`"""

    assignment: tree.Assignment
    component: Node
    array: Variable
    element: Node


class Gather(NamedTuple):
    vector: Variable
    width: int
    array: Variable
    declaration: Node
    """The declaration of the vector."""
    copies: list[Copy]


def gather_of(vector: Variable, body: Body, uniformity: Uniformity) -> Gather | None:
    parent, declarator = body.symbols.parent, vector.declarators[0]
    type_ = vector.type
    if not isinstance(type_, Vector) or not type_.width or vector.is_parameter or vector.escapes:
        return None
    scalar, width, declaration = type_.element, type_.width, parent[declarator]
    if width == 3 or declarator.initializer or not isinstance(parent[declaration], tree.Block):
        return None
    copies = [copy for _, write in vector.writes if (copy := _copy(write, body))]
    if len(copies) < len(vector.writes) or len({each.array for each in copies}) != 1:
        return None
    gather = Gather(vector, width, copies[0].array, declaration, copies)
    is_window = _is_line_of(scalar, gather.array) and _is_filled_uniformly(gather, body, uniformity)
    return gather if is_window else None


def _copy(write: Node, body: Body) -> Copy | None:
    is_statement = isinstance(body.symbols.parent[write], tree.ExpressionStatement)
    if not is_statement or not isinstance(write, tree.Assignment) or write.first.invocation:
        return None
    match write.target, write.operator, unwrapped(write.value):
        case tree.Subscript(base=tree.Name()) as target, "=", tree.Subscript() as value:
            array = body.symbols.variables.get(unwrapped(value.base))
            return Copy(write, target.index, array, value.index) if array else None
    return None


def _is_line_of(scalar: Scalar, array: Variable) -> bool:
    """Whether it has one dimension, and its elements need no conversion."""
    is_line = isinstance(array.type, Array) and array.type.element is scalar
    return is_line and array.is_private and not array.escapes


def _is_filled_uniformly(gather: Gather, body: Body, uniformity: Uniformity) -> bool:
    """Whether all lanes that declare the vector make the same copies."""
    block = body.symbols.parent[gather.declaration]
    statements, end = block.children(), 0
    for copy in gather.copies:
        path = body.ancestors(copy.assignment)
        path = path[: path.index(block)]
        are_uniform = all(
            is_uniform_operand(each, body, uniformity) for each in (copy.component, copy.element)
        )
        if not are_uniform or not all(_has_uniform_flow(each, body, uniformity) for each in path):
            return False
        end = max(end, statements.index(path[-1]) + 1)
    filling = statements[statements.index(gather.declaration) : end]
    return not any(
        body.effects.of(each, constant_macros=True) & (Effect.JUMP | Effect.LABEL) for each in filling
    )


def _has_uniform_flow(statement: Node, body: Body, uniformity: Uniformity) -> bool:
    if not isinstance(statement, tree.Loop):
        return isinstance(statement, tree.Block | tree.ExpressionStatement)
    if not statement.condition or not is_uniform_operand(statement.condition, body, uniformity):
        return False
    if uniformity.level(statement.condition) is Level.GROUP:
        return True
    # Inactive sub-groups may speculate a copy among exchanges. They restore the vector, but not its notes.
    return not body.effects.of(statement, constant_macros=True) & Effect.EXCHANGE
