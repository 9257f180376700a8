"""Shuffles whose operand is a part of one variable, and so can be evaluated on the source lane's copy of it.

All else in such an operand has to be the same for the whole sub-group.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.analysis.views import viewed_bytes
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Effect
from clport.compiler.sema.types import Pointer
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk


class Operand(NamedTuple):
    name: tree.Name
    """The name of the variable."""
    view: tree.Cast | None
    """The pointer through which it is read."""


def is_indexed_shuffle(call: tree.Call, body: Body) -> bool:
    """Whether it reads the lane that a plain index names."""
    builtin = body.builtin(call)
    if not builtin or (builtin.family, builtin.result, len(call.arguments)) != ("shuffles", "index", 2):
        return False
    is_plain = isinstance(call.callee, tree.Name) and _is_plain(call.arguments[1], body)
    return is_plain and not _is_in_block_literal(call, body)


def operand_of(shuffle: tree.Call, body: Body, uniformity: Uniformity) -> Operand | None:
    return _part_of_variable(shuffle.arguments[0], body, uniformity)


def selected_from(node: Node, body: Body, uniformity: Uniformity) -> Iterator[Node]:
    """Yields `node`, and then each value that the last is a conversion or a part of."""
    while True:
        yield (node := unwrapped(node))
        match node:
            case tree.Member(base=inner, through_pointer=False):
                node = inner
            case tree.Cast(operand=inner) if not isinstance(body.types.of(node), Pointer):
                node = inner
            case tree.Call(arguments=[inner]) if _is_conversion(node, body):
                node = inner
            case tree.Subscript(base=inner, index=index) if is_uniform_operand(index, body, uniformity):
                node = inner
            case _:
                return


def _is_in_block_literal(node: Node, body: Body) -> bool:
    """A block runs later, on the values that it captured."""
    outer = body.enclosing(node, tree.StatementExpression)
    return outer is not None and (outer.first.text == "^" or _is_in_block_literal(outer, body))


def is_uniform_operand(expression: Node, body: Body, uniformity: Uniformity) -> bool:
    """Whether it changes nothing, and is the same for the whole sub-group."""
    return _is_plain(expression, body) and not uniformity.exceeds(expression, Level.SUB_GROUP)


def _part_of_variable(node: Node, body: Body, uniformity: Uniformity) -> Operand | None:
    """Returns the variable that `node` is a part of, or a conversion of a part of."""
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
            case tree.Cast(operand=inner) if not isinstance(body.types.of(node), Pointer):
                node = inner
            case tree.Cast() if viewed_bytes(node, body) and not view:
                view, node = node, unwrapped(node.operand)
                if isinstance(node, tree.Unary) and node.operator == "&":
                    node = node.operand
            case tree.Call(arguments=[inner]) if _is_conversion(node, body):
                node = inner
            case tree.Subscript(base=inner, index=index) if is_uniform_operand(index, body, uniformity):
                node = inner
            case _:
                return None


def _is_conversion(call: tree.Call, body: Body) -> bool:
    callee = body.calls[call]
    return bool(callee.standard and callee.standard.is_conversion) and not callee.functions


def _is_plain(expression: Node, body: Body) -> bool:
    """Whether it has no side effect, and a mark can take it as an argument."""
    if not all(_fits_in_mark(node, body) for node in walk(expression)):
        return False
    return not body.effects.of(expression, constant_macros=True) & (Effect.SIDE_EFFECT | Effect.VOLATILE)


def _fits_in_mark(node: Node, body: Body) -> bool:
    """A macro's arguments are split at the commas in braces, and a copy of a call lacks the port's edits."""
    if isinstance(node, tree.Call):
        callee = body.calls[node]
        return callee.is_pure or not (callee.functions or callee.builtin)
    is_braced = isinstance(node, tree.Elements) and node.first.text == "{"
    return not is_braced and not isinstance(node, tree.StatementExpression)
