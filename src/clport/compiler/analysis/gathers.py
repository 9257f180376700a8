"""Vectors that only hold elements of one array, such as the windows of a convolution on its line of input.

Another lane's vector is then the same elements of that lane's array. Publishing the array once serves
every window, and windows that overlap share their loads.
"""

from __future__ import annotations

from typing import NamedTuple

from clport.compiler.analysis.operands import is_common
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.syntax import tree
from clport.syntax.language import SCALAR_BYTES, VECTOR_BYTES
from clport.syntax.tree import Node, unwrapped, walk

_NUMBERS = frozenset({*SCALAR_BYTES, *VECTOR_BYTES, "unsigned", "bool"})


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
    """The vector's."""
    copies: list[Copy]


def gather_of(vector: Variable, body: Body, uniformity: Uniformity) -> Gather | None:
    parent, declarator = body.symbols.parent, vector.declarators[0]
    spelling = next(filter(VECTOR_BYTES.__contains__, vector.legacy_type.words), "")
    if not spelling or vector.legacy_type.derivations or vector.is_parameter or vector.escapes:
        return None
    scalar = spelling.rstrip("0123456789")
    width, declaration = int(spelling.removeprefix(scalar)), parent[declarator]
    if width == 3 or declarator.initializer or not isinstance(parent[declaration], tree.Block):
        return None
    copies = [copy for _, write in vector.writes if (copy := _copy(write, body))]
    if len(copies) < len(vector.writes) or len({each.array for each in copies}) != 1:
        return None
    gather = Gather(vector, width, copies[0].array, declaration, copies)
    is_window = _is_line_of(scalar, gather.array) and _is_filled_in_step(gather, body, uniformity)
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


def _is_line_of(scalar: str, array: Variable) -> bool:
    """Whether it has one dimension, and its elements need no conversion."""
    type_ = array.legacy_type
    is_line = array.is_private and not array.escapes and len(type_.derivations) == type_.rank == 1
    return is_line and [word for word in type_.words if word in _NUMBERS] == [scalar]


def _is_filled_in_step(gather: Gather, body: Body, uniformity: Uniformity) -> bool:
    """Whether all lanes that declare the vector make the same copies."""
    block = body.symbols.parent[gather.declaration]
    statements, end = block.children(), 0
    for copy in gather.copies:
        path = body.ancestors(copy.assignment)
        path = path[: path.index(block)]
        are_common = all(is_common(each, body, uniformity) for each in (copy.component, copy.element))
        if not are_common or not all(_keeps_lanes_in_step(each, body, uniformity) for each in path):
            return False
        end = max(end, statements.index(path[-1]) + 1)
    filling = statements[statements.index(gather.declaration) : end]
    return not any(isinstance(node, tree.Jump | tree.Label) for each in filling for node in walk(each))


def _keeps_lanes_in_step(statement: Node, body: Body, uniformity: Uniformity) -> bool:
    if not isinstance(statement, tree.Loop):
        return isinstance(statement, tree.Block | tree.ExpressionStatement)
    if not statement.condition or not is_common(statement.condition, body, uniformity):
        return False
    # Idle sub-groups may run a copy that stands among exchanges. They put back the vector, but not its notes.
    builtins = filter(None, map(body.builtin, walk(statement)))
    may_inactive = uniformity.level(statement.condition) > Level.GROUP
    return not (may_inactive and any(each.kind.is_exchange for each in builtins))
