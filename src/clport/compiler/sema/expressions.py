"""The type and the address space of each expression, worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from clport.catalog.standard import constant_type
from clport.compiler.sema import calls, constants, declarations, operators
from clport.compiler.sema.bindings import Binding, Kind
from clport.compiler.sema.conversions import decayed, join, join_qualified
from clport.compiler.sema.literals import NUMBER_TYPES, string_type, swizzled
from clport.compiler.sema.types import (
    NAMED,
    SIZE_T,
    UNKNOWN,
    VOID,
    Array,
    Opaque,
    Pointer,
    Qualified,
    Record,
    Scalar,
    Space,
    Type,
    Vector,
    component,
)
from clport.syntax import tree
from clport.syntax.parser import ParseError
from clport.syntax.tokens import STRING, Token
from clport.syntax.tree import Node, unwrapped, walk

if TYPE_CHECKING:
    from clport.compiler.sema.file_scope import FileScope
    from clport.compiler.sema.names import Variable

_UNKNOWN_VALUE = Qualified(UNKNOWN)
_UNKNOWN_OBJECT = Qualified(UNKNOWN, Space.UNKNOWN)
_NULL = Pointer(VOID, Space.GENERIC)


class Types:
    """The types in one function, or with no variables, those at the top level.

    Name resolution fills in `variables`, `meanings` and the scope, and resolves at once the few type names
    that depend on the scope. All else waits until someone asks.
    """

    def __init__(self, file: FileScope) -> None:
        self.file = file
        self.variables: dict[Node, Variable] = {}
        """For each name that is evaluated, and each declarator."""
        self.meanings: dict[Node, Variable | Binding] = {}
        """For the function's own enumerators, and for its names in operands that are not evaluated."""
        self.scope: dict[str, Variable | Binding | None] = {}
        """What the function has declared at the point that name resolution has reached."""
        self.has_own_types = False
        """Whether `scope` may hold a typedef."""
        self._qualified: dict[Node, Qualified] = {}
        self._type_names: dict[tree.Declaration, Qualified] = {}
        self._values: dict[Node, int | None] = {}

    def of(self, node: Node) -> Type:
        """Returns an expression's type, where an array is still an array. A statement's is `void`."""
        return self.qualified(node).type

    def of_value(self, node: Node) -> Type:
        """Returns the type that an expression has as an operand, where an array is a pointer."""
        return decayed(self.qualified(node))

    def has_floating_operand(self, node: Node) -> bool:
        scalars = (component(self.of(each)) for each in unwrapped(node).children())
        return any(each and each.is_floating for each in scalars)

    def space_of(self, node: Node) -> Space | None:
        """Returns the address space of the object that an lvalue designates, and None for any other."""
        return self.qualified(node).space

    def qualified(self, node: Node) -> Qualified:
        if variable := self.variables.get(node):
            return variable.qualified
        if node not in self._qualified:
            self._qualified[node] = self._infer(node)
        return self._qualified[node]

    def settle(self, call: tree.Call, type_: Type) -> None:
        """Gives an ambiguous call the type of the overload that a port chooses, before anyone asks for it."""
        self._qualified[call] = Qualified(type_)

    def pointer(self, node: Node) -> Pointer:
        """Returns the type of an expression that is used as a pointer, and so must be one."""
        if isinstance(type_ := self.of_value(node), Pointer):
            return type_
        if isinstance(node := unwrapped(node), tree.Binary) and node.operator == "-":
            return self.pointer(node.left)
        return self._pointer_in_some_builds(node) or Pointer(UNKNOWN, Space.UNKNOWN)

    def is_followed(self, base: Node) -> bool:
        """Whether a subscript on `base` follows a pointer, as against picking a part of `base` itself."""
        type_ = self.of(base)
        return type(type_) is Pointer or (type_ is UNKNOWN and bool(self._pointer_in_some_builds(base)))

    def _pointer_in_some_builds(self, name: Node) -> Pointer | None:
        """Returns a variable's type where it is a pointer, if no other build could give it a subscript."""
        variable = self.variables.get(unwrapped(name))
        variants = [each.type for each in variable.variants] if variable else []
        found = join(each for each in variants if not isinstance(each, Opaque | Scalar))
        return found if isinstance(found, Pointer) else None

    def named(self, type_name: tree.Declaration) -> Qualified:
        """Returns the type that a cast or a `sizeof` names."""
        if type_name not in self._type_names:
            self._type_names[type_name] = declarations.declared(self, type_name)
        return self._type_names[type_name]

    def value(self, node: Node) -> int | None:
        """Returns the value of an integer expression, if it is the same in every run and every build."""
        if node not in self._values:
            self._values[node] = None  # for a variable that is initialised with itself
            self._values[node] = constants.evaluate(self, node)
        return self._values[node]

    converted = staticmethod(constants.converted)

    def meaning(self, name: tree.Name) -> Variable | Binding | None:
        return self.variables.get(name) or self.meanings.get(name) or self.file.lookup(name.text)

    def type_named(self, name: str) -> Binding | None:
        """Returns the typedef or the tag of that name in the present scope."""
        found = self.scope.get(name)
        if not isinstance(found, Binding) and (" " in name or name in self.file.unit.type_names):
            found = self.file.lookup(name)
        return found if isinstance(found, Binding) and found.kind is Kind.TYPE else None

    def bind(self, operand: Node) -> None:
        """Resolves, in the present scope, the names of an operand that name resolution does not visit."""
        if isinstance(operand, tree.Declaration):
            self.named(operand)
            return
        for node in walk(operand):
            if isinstance(node, tree.Name) and (meaning := self.scope.get(node.text)):
                self.meanings[node] = meaning
            elif isinstance(node, tree.Cast):
                self.named(node.type)
            elif isinstance(node, tree.SizeOf):
                for each in (node.operand, *node.alternatives):
                    self.bind(each)

    def unevaluated(self, operand: Node) -> Qualified:
        """Returns the type of an operand in the present scope."""
        if any(isinstance(node, tree.StatementExpression) for node in walk(operand)):
            return _UNKNOWN_VALUE  # it has a scope of its own, which has not been read
        self.bind(operand)
        return self.qualified(operand)

    def evaluate(self, operand: Node) -> int | None:
        """Returns the value of a constant expression in the present scope."""
        self.bind(operand)
        return self.value(operand)

    def type_of_tokens(self, operand: list[Token]) -> Qualified:
        """Returns the type of the parenthesized operand of `typeof`, in the present scope."""
        visible = {name: meaning for name, meaning in self.scope.items() if meaning}
        typedefs = {name for name in visible if isinstance(visible[name], Binding) and self.type_named(name)}
        try:
            found = self.unevaluated(
                self.file.unit.parse_operand(operand, typedefs, visible.keys() - typedefs)
            )
        except ParseError:
            return _UNKNOWN_VALUE
        return found._replace(space=None) if found.space in (Space.PRIVATE, Space.UNKNOWN) else found

    @contextmanager
    def nested(self, bindings: dict[str, Binding]) -> Iterator[Callable[[str, Binding], None]]:
        """Opens a scope that has `bindings`, and gives the function that adds more."""
        outer, self.scope = self.scope, {**self.scope, **bindings}
        try:
            yield self.scope.__setitem__
        finally:
            self.scope = outer

    def close_scope(self) -> None:
        """Ends name resolution. What was inferred on the way could not know of later writes and builds."""
        self.scope.clear()
        self._qualified.clear()
        self._values.clear()

    def _infer(self, node: Node) -> Qualified:
        match node:
            case tree.Member():
                return self._member(node)
            case tree.Subscript():
                return self._subscript(node)
            case tree.Name():
                return self._name(node)
            case tree.Parenthesized():
                return self.qualified(node.inner)
            case tree.Literal() if node.first.kind == STRING:
                return Qualified(string_type(node), Space.CONSTANT)
            case tree.Unary(operator="*"):
                return _target(self.pointer(node.operand))
            case tree.Cast():
                return self._cast(node)
            case tree.Choice():
                return join_qualified(map(self.qualified, node.options))
            case tree.Declaration():  # as an argument
                return self.named(node)
        return Qualified(self._of_rvalue(node))

    def _of_rvalue(self, node: Node) -> Type:
        match node:
            case tree.Binary():
                return operators.binary(self, node)
            case tree.Literal():
                return UNKNOWN if node.first in self.file.open_tokens else NUMBER_TYPES[node.first.text]
            case tree.Call():
                return calls.result(self, node)
            case tree.Assignment():
                return self.of_value(node.target)
            case tree.Unary():
                return operators.unary(self, node)
            case tree.Conditional():
                return operators.conditional(self, node)
            case tree.SizeOf():
                return SIZE_T
            case tree.StatementExpression():
                return self._last_value(node.body) if node.first.text == "(" else UNKNOWN
        return VOID

    def _name(self, name: tree.Name) -> Qualified:
        if meaning := self.meaning(name):
            return meaning.qualified
        spelling = constant_type(name.text)
        if spelling is None:
            return _UNKNOWN_OBJECT
        return Qualified(_NULL if spelling == "null" else NAMED.get(spelling, UNKNOWN))

    def _member(self, node: tree.Member) -> Qualified:
        whole = _target(self.pointer(node.base)) if node.through_pointer else self.qualified(node.base)
        type_, qualifiers = whole.type, whole.qualifiers
        if node.last in self.file.open_tokens:
            return Qualified(UNKNOWN, whole.space, qualifiers)
        if isinstance(type_, Record) and (field := type_.fields.get(node.name)):
            return Qualified(field.type, whole.space, qualifiers | field.qualifiers)
        part = swizzled(type_, node.name) if isinstance(type_, Vector) else UNKNOWN
        return Qualified(part, whole.space, qualifiers)

    def _subscript(self, node: tree.Subscript) -> Qualified:
        whole = self.qualified(node.base)
        if isinstance(whole.type, Array | Vector):
            return Qualified(whole.type.element, whole.space, whole.qualifiers)
        is_reversed = not isinstance(whole.type, Pointer) and isinstance(self.of(node.index), Array | Pointer)
        return _target(self.pointer(node.index if is_reversed else node.base))

    def _cast(self, node: tree.Cast) -> Qualified:
        named = self.named(node.type)
        if not isinstance(node.operand, tree.Elements) or node.operand.first.text != "{":
            return Qualified(named.type)
        type_ = named.type
        if isinstance(type_, Array):
            is_sized = any(step.length for each in node.type.declarators for step in each.derivations[:1])
            type_ = type_ if is_sized else declarations.completed(self, type_, node.operand)
        return Qualified(type_, named.space or Space.PRIVATE, named.qualifiers)

    def _last_value(self, statement: Node) -> Type:
        """Returns the type that the last statement of a statement expression gives it."""
        match statement:
            case tree.Block(items=[*_, last]) if not isinstance(last, tree.Block):
                return self._last_value(last)
            case tree.Label():
                return self._last_value(statement.statement)
            case tree.Choice():
                return UNKNOWN  # some builds may end earlier
            case tree.ExpressionStatement() if statement.expression:
                return self.of_value(statement.expression)
        return VOID


def _target(pointer: Pointer) -> Qualified:
    return Qualified(pointer.target, pointer.space, pointer.qualifiers)
