"""What differs among neighbouring work-groups along one axis, and so must be repeated if one does their work.

This is the analysis of thread coarsening. It ignores the order of statements: a variable that any repeated
code writes has one copy for each work-group, and all code that names it is repeated in turn.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clport.catalog import arithmetic, standard
from clport.catalog.operations import Effect
from clport.compiler.analysis.views import writes_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Type, is_integer
from clport.compiler.sema.unit import Function
from clport.compiler.tuning.excerpt import Excerpt
from clport.compiler.tuning.grid import Digit, Three
from clport.syntax import tree
from clport.syntax.tree import Node, walk

_SAME, _ANY = 0, -1
"""How a value differs. A positive number is a stride: the value is an id that grows by it."""
_STORES = Effect.WRITE_GLOBAL | Effect.WRITE_IMAGE
_IDS = ("get_group_id", "get_global_id")


class Division(NamedTuple):
    """A division of a group id by a constant, or its remainder."""

    stride: int
    divisor: int


class Variance:
    """The work-groups are `copies` in a row along `digit`, from a multiple of `copies`."""

    def __init__(self, excerpt: Excerpt, local: Three, digit: Digit, copies: int) -> None:
        self.bodies, self._digit, self._copies = excerpt.bodies, digit, copies
        self._is_flat = local[digit.source] == 1
        self._strides: dict[Variable, int] = {}
        self._written = {node: each for body in self.bodies.values() for node, each in _writes(body)}
        self._separate: set[Function] = set()
        self.varying = {each for body in self.bodies.values() for each in _escaping(body)}
        """The variables that need a copy for each work-group."""
        self.repeated: set[Node] = set()
        """The statements, declarators and expressions that run once for each."""
        self.merged: dict[Function, tree.Call | None] = {}
        """The functions that do the work of all in one call, each with that call."""
        self.divisions: list[Division] = []
        self.with_ids = self._functions_with_ids()
        """The names of the functions that ask for the id, or call one that does."""
        known = None
        while known != (known := (len(self.varying), len(self.repeated), len(self._separate))):
            self.merged = {excerpt.kernel.function: None}
            self._visit(excerpt.kernel, excerpt.kernel.definition.body)
        can_copy = not any(_has_other_declarations(excerpt, name) for name in self.with_ids)
        self.can_merge = can_copy and excerpt.kernel.function not in self._separate
        """Whether the work-groups return from the kernel together, and `with_ids` can be renamed."""

    def differs(self, body: Body, node: Node) -> bool:
        return self._stride(body, node) != _SAME

    def _functions_with_ids(self) -> set[str]:
        asking = {each for each, body in self.bodies.items() if any(self._is_id(body, c) for c in body.calls)}
        return {each.name for each in self.bodies if not asking.isdisjoint(each.reach)}

    def _is_id(self, body: Body, call: Node) -> bool:
        return body.name_called(call) in _IDS and body.types.value(call.children()[1]) == self._digit.source

    def _visit(self, body: Body, statement: Node) -> None:
        """Visits a statement that all the work-groups come to together."""
        if statement in self.repeated:
            return
        match statement:
            case tree.Block() | tree.Label():
                inner = statement.children()
            case tree.If(condition=test) | tree.Switch(condition=test) if not self._is_own(body, test):
                inner = statement.children()[1:]
            case tree.Loop(condition=test) if not (test and self._is_own(body, test)):
                inner = [*filter(None, (statement.start, statement.body)), *_sequence(statement.step)]
            case tree.Declaration():
                inner = statement.children()
            case tree.ExpressionStatement(expression=tree.Call() as call) if self._merges(body, call):
                inner = []
            case tree.ExpressionStatement() if _is_clause(body, statement):
                inner = list(_sequence(statement.expression))
            case _:
                inner = []
                if self._is_own(body, statement):
                    self._repeat(body, statement)
        for each in inner:
            self._visit(body, each)

    def _is_own(self, body: Body, node: Node) -> bool:
        """Whether each work-group has to run it for itself."""
        return self.differs(body, node) or bool(body.effects.of(node, constant_macros=True) & _STORES)

    def _repeat(self, body: Body, code: Node) -> None:
        if code in self.repeated:
            return
        self.repeated.add(code)
        inside = set(walk(code))
        self.varying.update(self._written[each] for each in inside if each in self._written)
        for target in {body.targets[each] for each in inside if each in body.targets} - inside:
            if target is body.definition:
                self._separate.add(body.function)
            else:
                self._repeat(body, target)

    def _merges(self, body: Body, call: tree.Call) -> bool:
        """Visits the helper, if one call of it can serve all the work-groups."""
        functions = body.calls[call].functions
        if len(functions) != 1 or functions[0] in self._separate or not self._is_own(body, call):
            return False
        if _is_clause(body, body.symbols.parent[call]):
            return False
        helper = self.bodies[functions[0]]
        calls = [
            e for other in self.bodies.values() for e in other.calls.values() if e.functions == functions
        ]
        effects = (body.effects.of(each, constant_macros=True) for each in call.arguments)
        parameters = helper.symbols.parameters
        if len(parameters) != len(call.arguments) or not all(each.name for each in parameters):
            return False
        if len(calls) > 1 or helper.returns_value or any(each & Effect.SIDE_EFFECT for each in effects):
            return False
        for parameter, argument in zip(parameters, call.arguments, strict=True):
            if self.differs(body, argument):
                self.varying.add(parameter)
        self.merged[helper.function] = call
        self._visit(helper, helper.definition.body)
        return True

    def _stride(self, body: Body, node: Node) -> int:
        match node:
            case tree.Name():
                variable = body.symbols.variables.get(node)
                return self._strides.get(variable, _ANY) if variable in self.varying else _SAME
            case tree.Declarator() if variable := body.symbols.variables.get(node):
                stride = self._stride(body, node.initializer) if node.initializer else _SAME
                if stride > 0 and variable.definition and _holds_id(variable.type):
                    self._strides[variable] = stride
                else:
                    self._strides.pop(variable, None)
                return _ANY if stride or variable in self.varying else _SAME
            case tree.Parenthesized(inner=inner):
                return self._stride(body, inner)
            case tree.Cast(operand=tree.Elements()) if body.symbols.use_of(node).takes_address:
                return _ANY  # a compound literal is a variable, which may be written through the pointer
            case tree.Cast(operand=inner) if _holds_id(body.types.of(node)):
                return self._stride(body, inner)
            case tree.Call() if self._is_id(body, node):
                return self._digit.stride if self._is_flat or body.name_called(node) == _IDS[0] else _ANY
            case tree.Call() if body.calls[node].functions and body.calls[node].name in self.with_ids:
                return _ANY
            case tree.Binary(operator="/" | "%" | ">>" | "&") if divisor := _divisor(body, node):
                return self._divided(self._stride(body, node.left), node.operator in ("%", "&"), divisor)
        return _ANY if [each for each in node.children() if self._stride(body, each)] else _SAME

    def _divided(self, stride: int, is_remainder: bool, divisor: int) -> int:
        """The ids are `stride` apart, and all lie between two successive multiples of `stride * copies`."""
        if stride <= 0:
            return stride
        self.divisions.append(Division(stride, divisor))
        if stride % divisor == 0:
            return _SAME if is_remainder else stride // divisor
        if divisor % (stride * self._copies) == 0:
            return stride if is_remainder else _SAME
        return _ANY


def _has_other_declarations(excerpt: Excerpt, name: str) -> bool:
    """Whether a call may mean a built-in or a prototype, which a renamed copy of a helper has neither of."""
    is_built_in = name in arithmetic.FUNCTIONS or standard.function(name) is not None
    return is_built_in or any(each.name == name and not each.body for each in excerpt.items)


def _divisor(body: Body, node: tree.Binary) -> int | None:
    """Returns what an operator divides a natural number by."""
    number = body.symbols.constant(node.right)
    if number is None or number < 0 or not _holds_id(body.types.of(node)):
        return None
    if node.operator == ">>":
        return 1 << number if number < 31 else None
    if node.operator == "&":
        return number + 1 if number & (number + 1) == 0 else None
    return number


def _holds_id(type_: Type) -> bool:
    return is_integer(type_) and (type_.has_address_size or (type_.size or 0) >= 4)


def _is_clause(body: Body, statement: Node) -> bool:
    """Whether it is the first clause of a `for`, which has room for one statement only."""
    loop = body.symbols.parent[statement]
    return isinstance(loop, tree.Loop) and loop.start is statement


def _sequence(expression: Node | None) -> Iterator[Node]:
    """Yields the operands of the commas at the top of an expression, or else the expression."""
    if isinstance(expression, tree.Binary) and expression.operator == ",":
        yield from _sequence(expression.left)
        yield from _sequence(expression.right)
    elif expression:
        yield expression


def _writes(body: Body) -> Iterator[tuple[Node, Variable]]:
    for variable in body.symbols.declared:
        yield from ((each, variable) for each in (*variable.declarators, *(writes_of(variable, body) or ())))


def _escaping(body: Body) -> Iterator[Variable]:
    """Yields the variables that a pointer may reach."""
    return (each for each in body.symbols.declared if each.is_private and writes_of(each, body) is None)
