"""Finds the `for` headers that inactive work-items can run too, and that therefore need no edit."""

from typing import NamedTuple

from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.numbering.induction import counter_of
from clport.compiler.analysis.numbering.values import values_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Effect
from clport.compiler.sema.names import Variable
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


class Head(NamedTuple):
    """Describes a loop header that declares one variable, which nothing outside the header changes."""

    variable: Variable
    start: Node
    operands: list[Node]
    """What the step reads besides the variable."""


def self_contained_head(loop: tree.Loop, body: Body) -> Head | None:
    if not isinstance(loop.start, tree.Declaration) or len(loop.start.declarators) != 1 or not loop.step:
        return None
    declarator, step = loop.start.declarators[0], unwrapped(loop.step)
    variable = body.symbols.variables.get(declarator)
    if variable is None or variable.escapes or [write for _, write in variable.writes] != [step]:
        return None
    target, *operands = step.children()
    if (
        not declarator.initializer
        or not isinstance(target, tree.Name)
        or body.effects.own(step) & Effect.TRAP
    ):
        return None
    return Head(variable, declarator.initializer, operands)


def values_in_body(loop: tree.Loop, variable: Variable, body: Body) -> range | None:
    """Returns the values that the variable of a loop's head takes, if they are known."""
    cycle = flow_of(body).loop_of(loop)
    frame = values_of(body)
    counter = counter_of(frame, cycle) if cycle else None
    frame.numbering.close()
    return counter.values if counter and counter.variable is variable else None
