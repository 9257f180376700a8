"""Gathers all that must be in fragments if one operand of a product is: its *web*.

Layouts are unified, without regard to order or to calling context. A pointer and an array stand for their
tiles, and a structure for those in one member, which a path names.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from clport.compiler.analysis.aliases import uses_of
from clport.compiler.analysis.fragments.control import Control
from clport.compiler.analysis.fragments.scope import ObstacleError, Scope
from clport.compiler.analysis.parts import has_separate_members
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Array, Enumeration, Pointer, Record, Scalar, Type, Vector
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

Path = tuple[tuple[Record, str], ...]
"""The members that lead to the tiles, each with its structure."""
_DEEPEST = 8
"""A longer path goes round a linked list."""
_ELEMENTWISE = ("as_", "convert_", "fma", "fmin", "fmax", "mad", "min", "max", "clamp")
_ZEROS = ("0", "0.0f", "0.f", "0.0", "0u")
SEEN = "the sums are used in Intel's layout"


class Web(ABC):
    """A subclass says which built-ins take and give its tiles."""

    def __init__(self, scope: Scope, control: Control, tile_size: int) -> None:
        self._scope, self._control, self._tile_size = scope, control, tile_size
        self._members: set[tuple[Node | Variable, Path]] = set()
        self._alias_definitions = self._find_alias_definitions()

    @abstractmethod
    def _add_builtin(self, body: Body, call: tree.Call) -> None:
        """Takes a call of a built-in whose result is in the web."""

    @abstractmethod
    def _add_argument(self, body: Body, argument: Node) -> bool:
        """Takes an expression of the web, and returns whether a built-in accepts it in fragments."""

    @abstractmethod
    def _add_outer(self, variable: Variable, path: Path) -> None:
        """Takes a variable that is declared before the scope."""

    def add(self, body: Body, node: Node, path: Path = ()) -> None:
        """Adds an expression, with where its tiles come from and where they go."""
        if (node, path) in self._members:
            return
        self._members.add((node, path))
        self._control.keep_in_step(body, node)
        type_ = body.types.of(node)
        if _is_zero(node):
            return
        if isinstance(type_, Scalar | Enumeration):  # it is widened to a tile, or moves a pointer
            self._control.keep_alike(body, node)
        elif self._leads_to_tiles(type_, path):
            self._add_sources(body, node, path)
            if path or not self._add_argument(body, node):
                self._add_user(body, node, path)
        else:
            raise ObstacleError(SEEN, node)

    def _add_sources(self, body: Body, node: Node, path: Path) -> None:
        sources: list[Node] = []
        match node:
            case tree.Call() if not self._scope.holds(body, node):
                raise ObstacleError("a pointer to the sums comes from an earlier call", node)
            case tree.Cast() if _makes_pointer(body, node):
                raise ObstacleError("a pointer to the sums is made from a number", node)
            case tree.Name() if node in body.symbols.variables:
                self._add_variable(body, body.symbols.variables[node], path)
            case tree.Member(base=base):
                record = body.types.pointer(base).target if node.through_pointer else body.types.of(base)
                if not isinstance(record, Record):
                    raise ObstacleError(SEEN, node)
                self.add(body, base, ((record, node.name), *path))
            case tree.Call() if body.builtin(node):
                self._add_builtin(body, node)
            case tree.Call() if _is_elementwise(body, node):
                sources = node.arguments
            case tree.Call():
                self._add_result(self._scope.helper(body, node), path)
            case tree.Unary(operator="&") if isinstance(unwrapped(node.operand), tree.Member) and not path:
                raise ObstacleError("a pointer to one member may reach the others", node)
            case tree.Cast(operand=tree.Elements(items=[item])) if node.operand.first.text == "(":
                sources = [item]
            case tree.Conditional() if not node.then or isinstance(body.types.of(node.condition), Vector):
                raise ObstacleError(SEEN, node)
            case tree.Conditional():
                sources = node.children()[1:]
            case tree.Parenthesized() | tree.Subscript() | tree.Unary() | tree.Cast() | tree.Assignment():
                sources = node.children()
            case tree.Binary() if node.operator != ",":
                sources = node.children()
            case _:
                raise ObstacleError(SEEN, node)
        for each in sources:
            self.add(body, each, path)

    def _add_user(self, body: Body, node: Node, path: Path) -> None:
        match user := body.symbols.parent[node]:
            case tree.ExpressionStatement() | tree.Loop():
                pass
            case tree.Declarator():
                self._add_variable(body, body.symbols.variables[user], path)
            case tree.Elements() if isinstance(declarator := body.symbols.parent[user], tree.Declarator):
                self._add_variable(body, body.symbols.variables[declarator], path)
            case tree.Jump():
                self._add_result(body, path)
            case tree.Member() if path:
                if user.name == path[0][1]:
                    self.add(body, user, path[1:])
            case tree.Call() if body.calls[user].functions:
                helper = self._scope.helper(body, user)
                self._add_variable(helper, helper.symbols.parameters[user.arguments.index(node)], path)
            case tree.Call() if not _is_elementwise(body, user):
                raise ObstacleError(SEEN, node)
            case _ if isinstance(user, tree.Member) or not self._leads_to_tiles(body.types.of(user), path):
                raise ObstacleError(SEEN, node)
            case _:
                self.add(body, user, path)

    def _add_result(self, helper: Body, path: Path) -> None:
        for each in self._scope.results(helper):
            self.add(helper, each, path)
        for caller, call in self._scope.callers(helper):
            self.add(caller, call, path)

    def _add_variable(self, body: Body, variable: Variable, path: Path) -> None:
        if (variable, path) in self._members:
            return
        self._members.add((variable, path))
        if not self._leads_to_tiles(variable.type, path):
            raise ObstacleError(SEEN, variable.declarators[0])
        sites = [(body, each) for each in self._scope.uses(body, variable)]
        if not self._scope.is_outer(body, variable):
            sites += self._scope.first_values(body, variable)
        elif variable.definition and _is_zero(variable.definition):
            return
        else:
            sites += ((body, each) for each in uses_of(body, variable) if each in self._alias_definitions)
            if isinstance(variable.type, Pointer) and variable.definition:
                sites.append((body, variable.definition))
            else:
                self._add_outer(variable, path)
        for owner, site in sites:
            for each in self._tiles_listed(owner, site) or [site]:
                self.add(owner, each, path)

    def _tiles_listed(self, body: Body, initializer: Node) -> list[Node]:
        """Returns the items of an array's initializer, if each is a whole tile."""
        items = initializer.children() if isinstance(initializer, tree.Elements) else []
        return items if all(is_tile(body.types.of(each), self._tile_size) for each in items) else []

    def _find_alias_definitions(self) -> set[Node]:
        """Returns the nodes that initialise the outer pointers which the scope uses, however indirectly."""
        owner, found = self._scope.owner, set[Node]()
        for variable in reversed(owner.symbols.declared):
            initializer = variable.declarators[0].initializer
            is_alias = isinstance(variable.type, Pointer) and self._scope.is_outer(owner, variable)
            is_used = any(
                each in found or self._scope.holds(owner, each) for each in uses_of(owner, variable)
            )
            if initializer and is_alias and is_used:
                found.update(walk(initializer))
        return found

    def _leads_to_tiles(self, type_: Type, path: Path) -> bool:
        while isinstance(type_, Array | Pointer):
            type_ = type_.element if isinstance(type_, Array) else type_.target
        if not path:
            return is_tile(type_, self._tile_size)
        return type_ is path[0][0] and has_separate_members(type_) and len(path) <= _DEEPEST


def is_tile(type_: Type, size: int = 32) -> bool:
    """Whether it is a vector of eight components, of so many bytes in all."""
    return isinstance(type_, Vector) and type_.width == 8 and type_.size == size


def _makes_pointer(body: Body, cast: tree.Cast) -> bool:
    source = body.types.of(cast.operand)
    return isinstance(body.types.of(cast), Pointer) and not isinstance(source, Pointer | Array)


def _is_elementwise(body: Body, call: Node) -> bool:
    return body.calls[call].is_pure and body.name_called(call).startswith(_ELEMENTWISE)


def _is_zero(value: Node) -> bool:
    """Whether it is zero throughout, as `{0}` is, and so the same in any layout."""
    if isinstance(value, tree.Elements | tree.Cast | tree.Parenthesized):
        return all(map(_is_zero, value.children()))
    return isinstance(value, tree.Literal) and value.first.text in _ZEROS
