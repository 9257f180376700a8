"""The parsed functions of a unit, with what each call in them means."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from clport.catalog import arithmetic
from clport.catalog.builtins import Builtin
from clport.compiler.sema.geometry import Geometry
from clport.compiler.sema.names import Symbols, Types
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.language import is_standard_function
from clport.syntax.tree import Node, unwrapped


@dataclass(frozen=True)
class Callee:
    name: str
    builtin: Builtin | None
    """For a name that the host's macros complete, the most demanding one that it can be."""
    functions: list[Function]
    is_unknown: bool
    """Neither standard nor declared, so a macro of the host's."""

    def is_exchange(self, convergent: set[Function]) -> bool:
        """`meeting` has the functions that reach one."""
        return self.builtin.kind.is_exchange if self.builtin else not convergent.isdisjoint(self.functions)


@dataclass(eq=False)
class Body:
    function: Function
    definition: tree.FunctionDefinition
    symbols: Symbols
    geometry: Geometry
    calls: dict[Node, Callee] = field(default_factory=dict)
    targets: dict[Node, Node] = field(default_factory=dict)
    """For each jump and `case`: the loop, switch, label or function that it belongs to."""
    analyses: dict[object, Any] = field(default_factory=dict)
    """What later stages have worked out from it alone, by the class that does so."""

    @property
    def nodes(self) -> list[Node]:
        return list(self.symbols.position)

    @property
    def returns_value(self) -> bool:
        is_pointer = len(self.definition.declarator.derivations) > 1
        return not self.function.is_kernel and (is_pointer or "void" not in self.definition.specifiers.words)

    def builtin(self, node: Node) -> Builtin | None:
        callee = self.calls.get(node)
        return callee.builtin if callee else None

    def name_called(self, node: Node) -> str:
        callee = self.calls.get(node)
        return callee.name if callee and not callee.functions else ""

    def user(self, node: Node) -> Node:
        """The parent, beyond any parentheses."""
        while isinstance(node := self.symbols.parent[node], tree.Parenthesized):
            pass
        return node

    def ancestors(self, node: Node) -> list[Node]:
        """From the parent outwards, to the function's body."""
        found = []
        while (node := self.symbols.parent[node]) is not self.definition:
            found.append(node)
        return found


def read_body(
    unit: Unit, types: Types, function: Function, definition: tree.FunctionDefinition, geometry: Geometry
) -> Body:
    body = Body(function, definition, Symbols(definition, unit, types), geometry)
    body.calls = _callees(unit, body.symbols)
    nodes = body.symbols.statements
    labels = {node.keyword.text: node for node in nodes if isinstance(node, tree.Label) and not node.is_case}
    for node in nodes:
        if isinstance(node, tree.Jump) and node.keyword.text in ("return", "goto"):
            body.targets[node] = labels.get(node.label, definition)
        elif isinstance(node, tree.Jump) or (isinstance(node, tree.Label) and node.is_case):
            owners = {"break": (tree.Loop, tree.Switch), "continue": (tree.Loop,)}
            kinds = owners.get(node.keyword.text, (tree.Switch,))
            body.targets[node] = next((a for a in body.ancestors(node) if isinstance(a, kinds)), definition)
    return body


def _callees(unit: Unit, symbols: Symbols) -> dict[Node, Callee]:
    found: dict[Node, Callee] = {}
    by_spelling: dict[tuple[str, str], Callee] = {}
    for call in symbols.calls:
        name = unwrapped(call.callee)
        if isinstance(name, tree.Name):
            symbols.host_names.discard(name)
            spelling = name.text, name.first.form.stem
            found[call] = by_spelling[spelling] = by_spelling.get(spelling) or _callee(unit, name)
        else:
            found[call] = Callee("", None, [], True)
    return found


def _callee(unit: Unit, name: tree.Name) -> Callee:
    builtins, functions = unit.builtins_named(name.first), unit.callees_named(name.first)
    builtin = max(builtins, key=lambda row: (row.kind.is_exchange, row.result == "lane"), default=None)
    is_known = bool(builtin or functions) or name.text in unit.global_names or is_standard_function(name.text)
    return Callee(name.text, builtin, functions, not (is_known or name.text in arithmetic.FUNCTIONS))
