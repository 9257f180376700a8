"""Counted loops that idle work-items can run too, and that therefore need no vote in each round."""

from typing import NamedTuple

from clport.compiler.sema.names import Symbols, Variable
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


class Counter(NamedTuple):
    variable: Variable
    start: Node
    operands: list[Node]
    """What the step reads besides the counter."""


def counter_of(loop: tree.Loop, symbols: Symbols) -> Counter | None:
    """The loop's own variable, if only the step changes it."""
    if not isinstance(loop.start, tree.Declaration) or len(loop.start.declarators) != 1 or not loop.step:
        return None
    variable = symbols.variables.get(loop.start.declarators[0])
    step = unwrapped(loop.step)
    if variable is None or variable.escapes or [write for _, write in variable.writes] != [step]:
        return None
    start = loop.start.declarators[0].initializer
    target, *operands = step.children()
    divides = (
        isinstance(step, tree.Assignment)
        and step.operator in ("/=", "%=")
        and (symbols.constant(step.value) or 0) < 1
    )
    return (
        Counter(variable, start, operands)
        if start and isinstance(target, tree.Name) and not divides
        else None
    )


def values_of(loop: tree.Loop, counter: Counter, symbols: Symbols) -> range | None:
    """The counter's bounds, if it plainly counts up to a constant."""
    test, step = (
        unwrapped(loop.condition) if loop.condition else None,
        unwrapped(loop.step) if loop.step else None,
    )
    if (
        not isinstance(test, tree.Binary)
        or test.operator not in ("<", "<=")
        or not isinstance(step, tree.Unary | tree.Assignment)
    ):
        return None
    rises = step.operator == "++" or (
        step.operator == "+=" and (symbols.constant(counter.operands[0]) or 0) > 0
    )
    start, bound = symbols.constant(counter.start), symbols.constant(test.right)
    if (
        not rises
        or start is None
        or bound is None
        or symbols.variables.get(unwrapped(test.left)) is not counter.variable
    ):
        return None
    return range(start, bound + (test.operator == "<="))
