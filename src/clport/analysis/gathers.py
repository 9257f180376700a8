"""Vectors that only hold elements of one array, such as the windows of a convolution on its line of input.

Another lane's vector is then the same elements of that lane's array. Publishing the array once serves
every window, and windows that overlap share their loads.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clport.analysis.model import Body
from clport.analysis.symbols import Variable
from clport.syntax import tree
from clport.syntax.language import SCALAR_BYTES, VECTOR_BYTES
from clport.syntax.tree import Node, unwrapped, walk


class Copy(NamedTuple):
    """`vector[component] = array[element];`"""

    assignment: tree.Assignment
    component: Node
    element: Node


class Gather(NamedTuple):
    vector: Variable
    width: int
    array: Variable
    declaration: Node
    """The vector's."""
    copies: list[Copy]


def gather_of(vector: Variable, body: Body, is_common: Callable[[Node], bool]) -> Gather | None:
    """`is_common` says whether an expression changes nothing, and is the same for the whole sub-group."""
    symbols, declarator = body.symbols, vector.declarators[0]
    spelling = next(filter(VECTOR_BYTES.__contains__, vector.type.words), "")
    if not spelling or vector.type.derivations or vector.is_parameter or declarator.initializer:
        return None
    copies = [copy for _, write in vector.writes if (copy := _copy(write, body))]
    arrays = {
        symbols.variables.get(unwrapped(unwrapped(each.assignment.value).children()[0])) for each in copies
    }
    if len(copies) < len(vector.writes) or len(arrays) != 1 or not (array := arrays.pop()):
        return None
    scalar = spelling.rstrip("0123456789")
    width, declaration = int(spelling[len(scalar) :]), symbols.parent[declarator]
    is_line = array.is_private and not array.escapes and len(array.type.derivations) == array.type.rank == 1
    numbers = [
        word for word in array.type.words if word in (*SCALAR_BYTES, *VECTOR_BYTES, "unsigned", "bool")
    ]
    if (
        not is_line
        or numbers != [scalar]
        or width == 3
        or not isinstance(symbols.parent[declaration], tree.Block)
    ):
        return None
    are_common = all(is_common(index) for each in copies for index in (each.component, each.element))
    if not are_common or not _is_filled_in_step(body, declaration, copies, is_common):
        return None
    return Gather(vector, width, array, declaration, copies)


def _copy(write: Node, body: Body) -> Copy | None:
    if not isinstance(write, tree.Assignment) or write.operator != "=" or write.first.invocation:
        return None
    target, value = write.target, unwrapped(write.value)
    if not isinstance(target, tree.Subscript) or not isinstance(value, tree.Subscript):
        return None
    is_statement = isinstance(body.symbols.parent[write], tree.ExpressionStatement)
    is_component = isinstance(target.base, tree.Name)
    return Copy(write, target.index, value.index) if is_statement and is_component else None


def _is_filled_in_step(
    body: Body, declaration: Node, copies: list[Copy], is_common: Callable[[Node], bool]
) -> bool:
    """Whether all lanes that declare the vector make the same copies."""
    block = body.symbols.parent[declaration]
    statements = block.children()
    last = declaration
    for copy in copies:
        path = body.ancestors(copy.assignment)
        *inner, last = path[: path.index(block)]
        for node in (*inner, last):
            is_counted = isinstance(node, tree.Loop) and node.condition and is_common(node.condition)
            if not is_counted and not isinstance(node, tree.Block | tree.ExpressionStatement):
                return False
    between = statements[statements.index(declaration) : statements.index(last) + 1]
    return not any(isinstance(node, tree.Jump | tree.Label) for each in between for node in walk(each))
