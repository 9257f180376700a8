"""Follows an image parameter to all its uses, and a sampler to its flags."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import NAMED
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.conditions import integer_value
from clport.syntax.tree import Node, unwrapped

Flags = frozenset[str] | None
"""A sampler's `CLK_` names. None if they cannot be known."""


class Slot(NamedTuple):
    """A parameter of a function, in all its builds."""

    function: Function
    position: int


class Use(NamedTuple):
    body: Body
    name: Node
    call: tree.Call | None
    """The call whose argument it is, if it is one."""
    position: int


class Images:
    """Reads each build of a function apart, since `#if` may change which argument is which.

    Its methods raise `ParseError`.
    """

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._sema = Bodies(unit)
        self._bodies: dict[Function, list[Body]] = {}

    def bodies(self, function: Function) -> list[Body]:
        """Returns a body for each of the function's items."""
        if function not in self._bodies:
            self._bodies[function] = self._sema.each_build(function)
        return self._bodies[function]

    def has_type(self, slot: Slot, type_: str) -> bool:
        found = (body.symbols.parameters[slot.position :][:1] for body in self.bodies(slot.function))
        return all(each and each[0].type == NAMED[type_] for each in found)

    def uses(self, slot: Slot) -> Iterator[Use]:
        for body in self.bodies(slot.function):
            parameter = body.symbols.parameters[slot.position]
            for node, variable in body.symbols.variables.items():
                if variable is parameter and isinstance(node, tree.Name):
                    call = body.user(node)
                    if isinstance(call, tree.Call) and node in (given := [*map(unwrapped, call.arguments)]):
                        yield Use(body, node, call, given.index(node))
                    else:
                        yield Use(body, node, None, 0)

    def arguments(self, slot: Slot) -> Iterator[tuple[Body, Node]]:
        """Yields what each caller passes."""
        for caller in (each for each in self._unit.functions if slot.function in each.callees):
            for body in self.bodies(caller):
                for call, callee in body.calls.items():
                    if slot.function in callee.functions and isinstance(call, tree.Call):
                        yield from ((body, unwrapped(each)) for each in call.arguments[slot.position :][:1])

    def flags(self, body: Body | None, sampler: Node, depth: int = 0) -> Flags:
        """Returns a sampler's flags. `body` is None outside functions."""
        match unwrapped(sampler) if depth < 32 else None:
            case tree.Binary(operator="|", left=left, right=right):
                first, second = (self.flags(body, each, depth + 1) for each in (left, right))
                return None if first is None or second is None else first | second
            case tree.Cast(operand=operand):
                return self.flags(body, operand, depth + 1)
            case tree.Literal() if integer_value(unwrapped(sampler).first.text) == 0:
                return frozenset()  # the other numbers differ among compilers
            case tree.Name(text=text) if text.startswith("CLK_"):
                return frozenset([text])
            case tree.Name(text=text) as name:
                variable = body.symbols.variables.get(name) if body else None
                values = self._values(body, variable) if body and variable else self._initializers(text)
                found = {self.flags(*each, depth + 1) for each in values}
                return found.pop() if len(found) == 1 else None
        return None

    def _values(self, body: Body, variable: Variable) -> Iterator[tuple[Body | None, Node]]:
        if variable.definition:
            yield body, variable.definition
        elif variable.is_parameter and not (body.function.is_kernel or variable.writes or variable.escapes):
            yield from self.arguments(Slot(body.function, body.symbols.parameters.index(variable)))

    def _initializers(self, name: str) -> Iterator[tuple[Body | None, Node]]:
        for item in (each for each in self._unit.declarations if {name, "="} <= each.words):
            for node in self._unit.parse_declaration(item):
                for each in node.declarators:
                    if each.name and each.name.text == name and each.initializer:
                        yield None, each.initializer
