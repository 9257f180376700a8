"""The parsed functions of a unit, with what each call in them means."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from clport.base.caching import cached_property
from clport.catalog.builtins import Builtin
from clport.compiler.sema import declarations, jumps
from clport.compiler.sema.callees import Callee
from clport.compiler.sema.effects import UNKNOWN_FUNCTION, Effects, Summary
from clport.compiler.sema.expressions import Types
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.geometry import Geometry
from clport.compiler.sema.names import Symbols
from clport.compiler.sema.types import UNKNOWN, VOID, Type
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.tree import Node

__all__ = ["Bodies", "Body", "Callee"]

N = TypeVar("N", bound=Node)


@dataclass(eq=False)
class Body:
    function: Function
    definition: tree.FunctionDefinition
    symbols: Symbols
    bodies: Bodies
    geometry: Geometry = field(default_factory=Geometry)
    calls: dict[Node, Callee] = field(default_factory=dict)
    targets: dict[Node, Node] = field(default_factory=dict)
    """For each jump and `case`: the loop, switch, label or function that it belongs to."""
    analyses: dict[object, Any] = field(default_factory=dict)
    """What later stages have worked out from it alone, by the class that does so."""
    _enclosing: dict[object, dict[Node, Node]] = field(default_factory=dict)

    @property
    def types(self) -> Types:
        return self.symbols.types

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.symbols, self.bodies.summary)

    @property
    def nodes(self) -> list[Node]:
        return list(self.symbols.position)

    def nodes_of(self, *kinds: type[N]) -> list[N]:
        """Returns the nodes of some classes, in the order of the source."""
        return [node for node in self.symbols.position if isinstance(node, kinds)]

    @cached_property
    def returns_value(self) -> bool:
        head = self.definition
        base = self.types.named(tree.Declaration(head.first, head.last, head.specifiers, [])).type
        return not self.function.is_kernel and (len(head.declarator.derivations) > 1 or base != VOID)

    def in_first_build(self, declarator: tree.Declarator) -> Type:
        """Returns a variable's type with the macros and typedefs of one build. It may not hold in others."""
        declaration = self.symbols.parent.get(declarator)
        if not isinstance(declaration, tree.Declaration):
            return UNKNOWN
        index = declaration.declarators.index(declarator)
        return declarations.declared(self._first_build, replace(declaration, alternatives=()), index).type

    @cached_property
    def _first_build(self) -> Types:
        types = Types(FileScope(self.types.file.unit, self.function.variants[0][0]))
        types.variables = self.symbols.variables
        return types

    def builtin(self, node: Node) -> Builtin | None:
        callee = self.calls.get(node)
        return callee.builtin if callee else None

    def name_called(self, node: Node) -> str:
        callee = self.calls.get(node)
        return callee.name if callee and not callee.functions else ""

    def user(self, node: Node) -> Node:
        """Returns the parent, beyond any parentheses."""
        while isinstance(node := self.symbols.parent[node], tree.Parenthesized):
            pass
        return node

    def ancestors(self, node: Node) -> list[Node]:
        """Returns the nodes around `node`, from its parent to the function's body. That costs its depth."""
        found = []
        while (node := self.symbols.parent[node]) is not self.definition:
            found.append(node)
        return found

    def enclosing(self, node: Node, *kinds: type[Node]) -> Node | None:
        """Returns the innermost ancestor of one of `kinds`. No path is climbed twice."""
        known, parent, path = self._enclosing.setdefault(kinds, {}), self.symbols.parent, []
        node = parent[node]
        while node not in known and node is not self.definition and not isinstance(node, kinds):
            path.append(node)
            node = parent[node]
        found = known.get(node, node)
        known.update(dict.fromkeys(path, found))
        return None if found is self.definition else found


class Bodies:
    """Analyses the functions of one unit on demand."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        # Each body refers to this object, and a cycle would leave every tree to the garbage collector.
        self._bodies: WeakValueDictionary[Function, Body] = WeakValueDictionary()
        self._summaries: dict[Function, Summary] = {}

    @cached_property
    def file(self) -> FileScope:
        return FileScope(self._unit)

    def of(self, function: Function) -> Body | None:
        """Returns the function with the branches of all its builds, or None if it cannot be parsed."""
        body = self._bodies.get(function)
        if not body and isinstance(definition := self._unit.tree_of(function), tree.FunctionDefinition):
            body = self._bodies[function] = self._read(function, definition)
        return body

    def each_build(self, function: Function) -> list[Body]:
        """Returns a body for each of the function's items. Raises `ParseError`."""
        return [self._read(function, self._unit.parse(item)) for item in function.items]

    def summary(self, function: Function) -> Summary:
        """Returns what a call of the function may do. One that recurs may do anything."""
        if function not in self._summaries:
            self._summaries[function] = UNKNOWN_FUNCTION
            if body := self.of(function):
                self._summaries[function] = body.effects.summary(body.definition.body)
        return self._summaries[function]

    def _read(self, function: Function, definition: tree.FunctionDefinition) -> Body:
        body = Body(function, definition, Symbols(definition, self.file), self)
        body.calls = {call: self.file.callees.of(call) for call in body.symbols.calls}
        body.targets = jumps.targets(body)
        return body
