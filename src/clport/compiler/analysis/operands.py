"""Shuffles whose operand is a part of one variable, and so can be evaluated on the source lane's copy of it.

All else in such an operand has to be the same for the whole sub-group.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from clport.catalog.arithmetic import is_pure
from clport.catalog.builtins import Kind
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.analysis.views import viewed_bytes
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_CONVERSION = re.compile(r"(as|convert)_\w+")


class Operand(NamedTuple):
    name: tree.Name
    """The variable's."""
    view: tree.Cast | None
    """The pointer through which it is read."""


def operand_of(call: tree.Call, body: Body, uniformity: Uniformity) -> Operand | None:
    builtin = body.builtin(call)
    if not builtin or (builtin.family, builtin.result, len(call.arguments)) != ("shuffles", "index", 2):
        return None
    operand = _part_of_variable(call.arguments[0], body, uniformity)
    if not operand or not isinstance(call.callee, tree.Name) or not _is_plain(call.arguments[1], body):
        return None
    # A block literal runs later, on the values that it captured.
    in_block_literal = any(
        isinstance(each, tree.StatementExpression) and each.first.text == "^" for each in body.ancestors(call)
    )
    return None if in_block_literal else operand


def is_common(expression: Node, body: Body, uniformity: Uniformity) -> bool:
    """Whether it changes nothing, and is the same for the whole sub-group."""
    return _is_plain(expression, body) and not uniformity.exceeds(expression, Level.SUB_GROUP)


def _part_of_variable(node: Node, body: Body, uniformity: Uniformity) -> Operand | None:
    """Or a conversion of one."""
    view = None
    while True:
        match node:
            case tree.Name():
                variable = body.symbols.variables.get(node)
                if not variable or not variable.is_private:
                    return None
                is_direct = not view or unwrapped(view.operand) in map(unwrapped, variable.addresses)
                return Operand(node, view) if is_direct else None
            case tree.Parenthesized(inner=inner) | tree.Member(base=inner, through_pointer=False):
                node = inner
            case tree.Cast(operand=inner) if not node.type.declarators:
                node = inner
            case tree.Cast() if viewed_bytes(node) and not view:
                view, node = node, unwrapped(node.operand)
                if isinstance(node, tree.Unary) and node.operator == "&":
                    node = node.operand
            case tree.Call(arguments=[inner]) if _CONVERSION.fullmatch(body.name_called(node)):
                node = inner
            case tree.Subscript(base=inner, index=index) if is_common(index, body, uniformity):
                node = inner
            case _:
                return None


def _is_plain(expression: Node, body: Body) -> bool:
    """It changes nothing, and holds no exchange."""

    def is_plain(node: Node) -> bool:
        match node:
            case tree.Call():
                builtin = body.builtin(node)
                return builtin.kind is Kind.QUERY if builtin else is_pure(body.name_called(node))
            case tree.Unary():
                return node.operator not in ("++", "--")
            case tree.Elements():
                return node.first.text != "{"  # a mark's arguments would be split at its commas
        return not isinstance(node, tree.Assignment | tree.StatementExpression | tree.Assembly)

    return all(map(is_plain, walk(expression)))
