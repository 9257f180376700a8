"""Floating-point arithmetic on integers and literals alone, such as `(int)(lid * 0.25f)`."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass

from clport.compiler.analysis.numbering.polynomials import Value
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.sema.types import DOUBLE, FLOAT, is_integer
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

_Operation = Callable[..., float]
_OPERATORS: dict[str, _Operation] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_FUNCTIONS: dict[str, _Operation] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "rint": round,
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    "sqrt": lambda x: math.sqrt(max(x, 0)),
    "fabs": abs,
    "fmin": min,
    "fmax": max,
    "convert_float": float,
}
_DEEPEST = 8


@dataclass(frozen=True)
class Formula:
    """An operation on other formulas and on literals. An integer is the index of one of the inputs."""

    operation: _Operation
    operands: tuple[Formula | float | int, ...]
    is_single: bool

    def truncated(self, *inputs: int) -> int:
        return int(self._result(inputs))

    def _result(self, inputs: tuple[int, ...]) -> float:
        operands = (
            e._result(inputs) if isinstance(e, Formula) else inputs[e] if isinstance(e, int) else e
            for e in self.operands
        )
        result = float(self.operation(*operands))
        return struct.unpack("f", struct.pack("f", result))[0] if self.is_single else result


def as_integer(frame: Frame, node: Node) -> Value | None:
    """Returns a floating-point expression with its fraction dropped, if a formula gives it."""
    inputs: list[Node] = []
    formula = _formula(frame, node, inputs, _DEEPEST)
    if not isinstance(formula, Formula) or not inputs:
        return None
    return frame.algebra.apply("real", *map(frame.value, inputs), subject=formula)


def _formula(frame: Frame, node: Node, inputs: list[Node], depth: int) -> Formula | float | int | None:
    body = frame.body
    type_ = body.types.of_value(node := unwrapped(node))
    if is_integer(type_):
        inputs.append(node)
        return len(inputs) - 1
    if type_ not in (FLOAT, DOUBLE) or not depth:
        return None
    operation: _Operation = float
    match node:
        case tree.Literal() if not node.first.alias and "x" not in node.first.text.lower():
            return Formula(float, (float(node.first.text.rstrip("fF")),), type_ is FLOAT)
        case tree.Name() if (variable := body.symbols.variables.get(node)) and variable.definition:
            children = [variable.definition]
        case tree.Cast():
            children = [node.operand]
        case tree.Unary(operator="-"):
            operation, children = operator.neg, [node.operand]
        case tree.Binary() if node.operator in _OPERATORS:
            operation, children = _OPERATORS[node.operator], [node.left, node.right]
        case tree.Call() if body.calls[node].name in _FUNCTIONS and not body.calls[node].functions:
            operation, children = _FUNCTIONS[body.calls[node].name], node.arguments
        case _:
            return None
    found = (_formula(frame, each, inputs, depth - 1) for each in children)
    operands = tuple(each for each in found if each is not None)
    return Formula(operation, operands, type_ is FLOAT) if len(operands) == len(children) else None
