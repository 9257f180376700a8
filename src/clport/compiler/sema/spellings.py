"""Tells the host's types apart by their words, since to sema they are all one unknown type."""

from __future__ import annotations

from collections.abc import Hashable

from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer
from clport.syntax import tree
from clport.syntax.language import QUALIFIERS
from clport.syntax.tree import Node


def spelling_of(body: Body, node: Node) -> Hashable:
    """Returns the words of the declaration or cast behind `node`, or else what equals no other's."""
    while isinstance(node, tree.Parenthesized | tree.Subscript | tree.Unary | tree.Binary):
        parts = node.children()
        node = parts[-1] if isinstance(body.types.of_value(parts[-1]), Pointer) else parts[0]
    declaration = node.type if isinstance(node, tree.Cast) else None
    if variable := body.types.variables.get(node):
        declaration = _declaration(body, variable)
    if not isinstance(declaration, tree.Declaration) or "typedef" in body.function.words:
        return variable or node
    return tuple(word for word in declaration.specifiers.words if word not in QUALIFIERS)


def _declaration(body: Body, variable: Variable) -> tree.Declaration | None:
    declarator = variable.declarators[0]
    if len(variable.declarators) > 1:
        return None
    candidates = body.definition.parameters if variable.is_parameter else [body.symbols.parent[declarator]]
    declarations = (each for each in candidates if isinstance(each, tree.Declaration))
    return next((each for each in declarations if declarator in each.declarators), None)
