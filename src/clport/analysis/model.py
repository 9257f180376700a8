"""The parsed functions of a unit, with what each call in them means."""

from __future__ import annotations

from dataclasses import dataclass, field

from clport.analysis.abridging import local_names
from clport.analysis.geometry import Geometry
from clport.analysis.symbols import Symbols, Types, Variable
from clport.analysis.unit import Routine, Unit
from clport.catalog import arithmetic
from clport.catalog.builtins import Builtin
from clport.syntax import tree
from clport.syntax.language import is_standard_function
from clport.syntax.tree import Node, unwrapped, walk


@dataclass(frozen=True)
class Callee:
    name: str
    builtin: Builtin | None
    """For a name that the host's macros complete, the most demanding one that it can be."""
    routines: list[Routine]
    is_unknown: bool
    """Neither standard nor declared, so a macro of the host's."""

    def is_exchange(self, meeting: set[Routine]) -> bool:
        """`meeting` has the functions that reach one."""
        return self.builtin.kind.is_exchange if self.builtin else not meeting.isdisjoint(self.routines)


@dataclass(eq=False)
class Body:
    routine: Routine
    function: tree.Function
    symbols: Symbols
    geometry: Geometry
    calls: dict[Node, Callee] = field(default_factory=dict)
    targets: dict[Node, Node] = field(default_factory=dict)
    """For each jump and `case`: the loop, switch, label or function that it belongs to."""
    examples: set[Node] = field(default_factory=set)
    """Loads that may stand for others, at other constant indices, which abridging left out."""
    partly_written: set[Variable] = field(default_factory=set)
    """Those of which abridging may have left out some writes."""
    omits_exchanges: bool = False
    needs_all_statements: bool = False
    """Whether an analysis found that the abridged tree does not tell enough."""

    def follow_value(self, variable: Variable) -> None:
        """To be called by whatever works out a value from the variable's writes."""
        self.needs_all_statements |= variable in self.partly_written

    @property
    def nodes(self) -> list[Node]:
        return list(self.symbols.position)

    @property
    def returns_value(self) -> bool:
        is_pointer = len(self.function.declarator.derivations) > 1
        return not self.routine.is_kernel and (is_pointer or "void" not in self.function.specifiers.words)

    def builtin(self, node: Node) -> Builtin | None:
        callee = self.calls.get(node)
        return callee.builtin if callee else None

    def name_called(self, node: Node) -> str:
        callee = self.calls.get(node)
        return callee.name if callee and not callee.routines else ""

    def user(self, node: Node) -> Node:
        """The parent, beyond any parentheses."""
        while isinstance(node := self.symbols.parent[node], tree.Parenthesized):
            pass
        return node

    def ancestors(self, node: Node) -> list[Node]:
        """From the parent outwards, to the function's body."""
        found = []
        while (node := self.symbols.parent[node]) is not self.function:
            found.append(node)
        return found


def read_body(
    unit: Unit, types: Types, routine: Routine, function: tree.Function, geometry: Geometry
) -> Body:
    body = Body(routine, function, Symbols(function, unit, types), geometry)
    body.calls = _callees(unit, body.symbols)
    if words := {word for item in routine.items for word in unit.omitted_words.get(item, ())}:
        _note_omissions(body, words, unit.abridged_uses)
        _find_examples(body, unit.abridged_uses)
    nodes = body.symbols.statements
    labels = {node.keyword.text: node for node in nodes if isinstance(node, tree.Label) and not node.is_case}
    for node in nodes:
        if isinstance(node, tree.Jump) and node.keyword.text in ("return", "goto"):
            body.targets[node] = labels.get(node.label, function)
        elif isinstance(node, tree.Jump) or (isinstance(node, tree.Label) and node.is_case):
            owners = {"break": (tree.Loop, tree.Switch), "continue": (tree.Loop,)}
            kinds = owners.get(node.keyword.text, (tree.Switch,))
            body.targets[node] = next((a for a in body.ancestors(node) if isinstance(a, kinds)), function)
    return body


def _note_omissions(body: Body, words: set[str], abridged_uses: set[int]) -> None:
    """`words` are those of the statements that were left out."""
    for variable in (each for each in body.symbols.declared if each.name in words):
        type_ = variable.type
        body.needs_all_statements |= bool(type_.derivations or type_.members or not variable.is_private)
        if any(write.first.site in abridged_uses for _, write in variable.writes):
            body.partly_written.add(variable)
    for call in body.symbols.calls:
        if (callee := body.calls[call]).name in words:
            body.needs_all_statements |= bool(callee.routines) or not isinstance(call.callee, tree.Name)
            body.omits_exchanges |= bool(callee.builtin)


def _find_examples(body: Body, abridged_uses: set[int]) -> None:
    names = frozenset[str]().union(*map(local_names, body.routine.items))
    for node in body.symbols.position if names else ():
        if type(node) is tree.Subscript and node.first.text in names and node.first.site in abridged_uses:
            if any(isinstance(part, tree.Name) for part in walk(node.index)):
                continue
            body.examples.add(node)
            variable = body.symbols.variables.get(node.base)
            if not (variable and variable.type.space == "local" and len(variable.type.derivations) == 1):
                body.needs_all_statements = True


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
    builtins, routines = unit.builtins_named(name.first), unit.callees_named(name.first)
    builtin = max(builtins, key=lambda row: (row.kind.is_exchange, row.result == "lane"), default=None)
    is_known = bool(builtin or routines) or name.text in unit.global_names or is_standard_function(name.text)
    return Callee(name.text, builtin, routines, not (is_known or name.text in arithmetic.FUNCTIONS))
