"""The variables of one function: what each name means, its type's outline, and where it is written."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from clport.base.caching import Memo
from clport.compiler.sema.legacy import LegacyType
from clport.compiler.sema.unit import Unit
from clport.syntax import tree
from clport.syntax.conditions import BINARY, UNARY, integer_value
from clport.syntax.language import SCALAR_BYTES, STANDARD_CONSTANT, VECTOR_BYTES
from clport.syntax.tree import Node, unwrapped, walk

_BYTES = {**SCALAR_BYTES, **VECTOR_BYTES, "bool": 1, "size_t": 8, "unsigned": 4, "atomic_int": 4}
_WIDE = frozenset({"int", "uint", "unsigned", "long", "ulong", "size_t", "short", "ushort"})
_IS_STANDARD = Memo(STANDARD_CONSTANT.fullmatch)
_STATEMENTS = (tree.Declaration, tree.If, tree.Switch, tree.Loop, tree.Jump, tree.Label)
_AFTER_TYPEDEF_NAME = frozenset({";", ",", "[", "__attribute__"})
_RESIZING = frozenset({"ext_vector_type", "__ext_vector_type__", "vector_size", "__vector_size__"})
"""Attributes that change a type's size, and that the tree does not show."""
VALUE = (0, False, "private")
"""The outline of a private number, vector or structure."""


_PLAIN_TYPES = Memo[tuple[str, ...], LegacyType](lambda words: LegacyType(words, ()))


@dataclass(eq=False)
class Variable:
    name: str
    legacy_type: LegacyType
    declarators: list[tree.Declarator]
    """One for each branch of `#if` that declares it."""
    position: int
    is_parameter: bool
    writes: list[tuple[int, Node]] = field(default_factory=list)
    """The position and node of each assignment, but for the initializer."""
    escapes: bool = False
    """Its address is taken, so it may be written anywhere."""
    addresses: list[Node] = field(default_factory=list)
    """The expressions that take it."""
    given: int | None = None
    """The value that a kernel's parameter is specialised for."""
    legacy_types: list[LegacyType] = field(default_factory=list)
    """One for each declarator. `type` is the first, or a pointer where that is a value: see `outlines.py`."""

    @property
    def is_private(self) -> bool:
        return self.legacy_type.is_pointer or self.legacy_type.space == "private"

    @property
    def definition(self) -> Node | None:
        """Its initializer, if it always holds that."""
        fixed = not self.writes and not self.escapes and len(self.declarators) == 1
        return self.declarators[0].initializer if fixed else None


class Types:
    def __init__(self, unit: Unit) -> None:
        self._named: dict[str, LegacyType] = {}
        self.array_members: dict[str, int] = {}
        """Each name with its most dimensions."""
        self.local_members: set[str] = set()
        """Those that point to local memory."""
        self._uncertain: set[str] = set()
        for declaration in unit.types[1]:
            self.define(declaration)
        # By the text, since a second typedef of a name need not parse as one.
        seen: set[str] = set()
        for item in (each for each in unit.declarations if "typedef" in each.words):
            names = {word for word, following in pairwise(item.texts) if following in _AFTER_TYPEDEF_NAME}
            self._uncertain |= names & seen if _RESIZING.isdisjoint(item.words) else names
            seen |= names
        self._uncertain &= self._named.keys()

    def for_function(self) -> Types:
        """A function's own typedefs end with it."""
        inner = copy.copy(self)
        inner._named, inner._uncertain = dict(self._named), set(self._uncertain)
        return inner

    def is_member_array(self, place: Node) -> bool:
        """Or a row of one."""
        subscripts = 0
        while isinstance(place := unwrapped(place), tree.Subscript):
            place, subscripts = place.base, subscripts + 1
        return isinstance(place, tree.Member) and subscripts < self.array_members.get(place.name, 0)

    def outline_of(self, name: str) -> tuple[int, bool, str] | None:
        return self._named[name].outline if name in self._named else None

    def are_certain(self, words: Iterable[str]) -> bool:
        """Whether each typedef among them is just what it seems, in all builds and scopes."""
        return self._uncertain.isdisjoint(words)

    def define(self, declaration: tree.Declaration) -> None:
        specifiers = declaration.specifiers
        for member in specifiers.members:
            self.define(member)
            for each in member.declarators:
                if each.name and (rank := self.of(member, each).rank):
                    self.array_members[each.name.text] = max(rank, self.array_members.get(each.name.text, 0))
            pointers = (each for each in member.declarators if self.of(member, each).space == "local")
            self.local_members.update(each.name.text for each in pointers if each.name)
        if specifiers.members and specifiers.words[-1] not in ("struct", "union"):
            self._named[specifiers.words[-1]] = LegacyType((), (), tuple(specifiers.members))
        if "typedef" in specifiers.words:
            if not any(each.name for each in declaration.declarators):  # its name was already a type's
                self._uncertain.update(self._named.keys() & specifiers.words)
            for declarator in declaration.declarators:
                if declarator.name:
                    self._uncertain.update(self._named.keys() & {declarator.name.text})
                    self._named[declarator.name.text] = self.of(declaration, declarator)

    def of(self, declaration: tree.Declaration, declarator: tree.Declarator | None) -> LegacyType:
        words = tuple(declaration.specifiers.words)
        derivations = tuple(declarator.derivations) if declarator else ()
        members = tuple(declaration.specifiers.members)
        for word in words:
            if named := self._named.get(word):
                return LegacyType(
                    words + named.words, derivations + named.derivations, members or named.members
                )
        return LegacyType(words, derivations, members) if derivations or members else _PLAIN_TYPES[words]


class Symbols:
    def __init__(self, function: tree.FunctionDefinition, unit: Unit, types: Types) -> None:
        self.types = types.for_function()
        self.variables: dict[Node, Variable] = {}
        """For each name and declarator."""
        self.declared: list[Variable] = []
        self.position: dict[Node, int] = {}
        self.parent: dict[Node, Node] = {}
        self.host_names: set[Node] = set()
        """Names that nothing declares: the host's macros."""
        self.calls: list[tree.Call] = []
        self.statements: list[Node] = []
        """All but blocks, in order."""
        self.effects: list[Node] = []
        """Assignments, `++`, `--` and blocks. Only these and calls do more than give a value."""
        self._unit = unit
        self._enumerators: set[str] = set()
        self._visible: dict[str, Variable | None] = {}
        self._hidden: dict[str, Variable | None] = {}
        """For each name that the innermost scope declares, what it means outside."""
        self.parameters = [self._declare(each, each.declarators[0], True) for each in function.parameters]
        for each in function.restated:
            self._declare(each, each.declarators[0], True)
        self._visit(function.body, function)

    def _declare(
        self, declaration: tree.Declaration, declarator: tree.Declarator, is_parameter: bool
    ) -> Variable:
        name = declarator.name.text if declarator.name else ""
        type_ = self.types.of(declaration, declarator)
        if is_parameter and type_.rank:
            type_ = LegacyType(
                type_.words, (tree.Derivation("pointer"), *type_.derivations[1:]), type_.members
            )
        variable = self._visible.get(name)
        if variable is None or name not in self._hidden:
            self._hidden[name] = variable
            variable = self._visible[name] = Variable(name, type_, [], len(self.position), is_parameter)
            self.declared.append(variable)
        variable.declarators.append(declarator)
        variable.legacy_types.append(type_)
        if type_.is_pointer and variable.legacy_type.outline == VALUE:
            variable.legacy_type = type_
        self.variables[declarator] = variable
        return variable

    def _visit(self, node: Node, parent: Node) -> None:
        self.position[node] = len(self.position)
        self.parent[node] = parent
        # Nearly all nodes are of these few, which have little to record.
        if type(node) is tree.Name:
            if not (variable := self._visible.get(node.text)):
                self._note_undeclared(node)
                return
            self.variables[node] = variable
            if type(parent) is not tree.Binary or variable.legacy_type.rank:
                self._note_access(node, variable)
        elif type(node) is tree.Binary:
            self._visit(node.left, node)
            self._visit(node.right, node)
        elif type(node) is tree.Member:
            self._visit(node.base, node)
        elif type(node) is tree.Parenthesized:
            self._visit(node.inner, node)
        elif type(node) is tree.Assignment:
            self.effects.append(node)
            self._visit(node.target, node)
            self._visit(node.value, node)
        elif type(node) is tree.ExpressionStatement:
            self.statements.append(node)
            if node.expression:
                self._visit(node.expression, node)
        elif type(node) is tree.Subscript:
            self._visit(node.base, node)
            self._visit(node.index, node)
        elif type(node) is tree.Call:
            self.calls.append(node)
            for child in node.callee, *node.arguments:
                self._visit(child, node)
        elif type(node) is tree.Cast:
            self._visit(node.operand, node)
        elif type(node) is not tree.Literal:
            self._visit_construct(node, parent)

    def _visit_construct(self, node: Node, parent: Node) -> None:
        if isinstance(node, _STATEMENTS):
            self.statements.append(node)
        if isinstance(node, tree.Block) or (isinstance(node, tree.Unary) and node.operator in ("++", "--")):
            self.effects.append(node)
        elif isinstance(node, tree.Declaration):
            self.types.define(node)
            for name in (each.name.text for each in node.specifiers.enumerators if each.name):
                self._enumerators.add(name)
                self._hidden.setdefault(name, self._visible.pop(name, None))
        elif isinstance(node, tree.Declarator) and isinstance(parent, tree.Declaration):
            if "typedef" not in parent.specifiers.words:
                self._declare(parent, node, False)
            for step in node.derivations:
                if step.length:
                    self._visit(step.length, node)
        elif isinstance(node, tree.Label):
            for value in node.values:
                self._visit(value, node)
        outer = self._hidden
        if opens_scope := isinstance(node, (tree.Block, tree.Loop)):
            self._hidden = {}
        for child in node.children():
            self._visit(child, node)
        if opens_scope:
            self._visible.update(self._hidden)
            self._hidden = outer

    def _note_undeclared(self, name: tree.Name) -> None:
        declared = name.text in self._unit.global_names or name.text in self._enumerators
        if not declared and not _IS_STANDARD[name.text]:
            self.host_names.add(name)

    def _note_access(self, name: tree.Name, variable: Variable) -> None:
        node: Node = name
        rank, is_chosen = variable.legacy_type.rank, False
        while True:
            parent = self.parent[node]
            if type(parent) is tree.Member and not parent.through_pointer:
                rank = self.types.array_members.get(parent.name, 0)
            elif type(parent) is tree.Subscript and parent.base is node:
                if not rank and variable.legacy_type.is_pointer:
                    return
                rank = max(rank - 1, 0)
            elif not rank and picks_operand(parent):
                is_chosen = True
            elif type(parent) is not tree.Parenthesized:
                break
            node = parent
        operator = parent.operator if type(parent) is tree.Unary else ""
        is_written = operator in ("++", "--") or (type(parent) is tree.Assignment and parent.target is node)
        if rank or operator == "&" or type(parent) is tree.Assembly or (is_written and is_chosen):
            variable.addresses.append(parent if operator == "&" else node)
            variable.escapes = True
        elif is_written:
            variable.writes.append((self.position[name], parent))

    def around(self, nodes: Iterable[Node]) -> set[Node]:
        """`nodes` and all that holds one of them."""
        found: set[Node] = set()
        for node in nodes:
            while node in self.parent and node not in found:
                found.add(node)
                node = self.parent[node]
        return found

    def root(self, place: Node) -> Variable | None:
        """The variable whose own storage holds `place`, if it is not reached through a pointer."""
        subscripts = 0
        while True:
            place = unwrapped(place)
            if isinstance(place, tree.Subscript):
                subscripts += 1
            elif not isinstance(place, tree.Member) or place.through_pointer:
                break
            place = place.base
        variable = self.variables.get(place)
        return (
            None
            if variable and variable.legacy_type.is_pointer and subscripts > variable.legacy_type.rank
            else variable
        )

    def resolved(self, node: Node) -> Node:
        """`node` without parentheses and integer casts, and through variables that never change."""
        for _ in range(32):
            node = unwrapped(node)
            variable = self.variables.get(node)
            if (
                isinstance(node, tree.Cast)
                and not node.type.declarators
                and _is_wide(node.type.specifiers.words)
            ):
                node = node.operand
            elif (
                variable
                and variable.definition
                and _is_wide(variable.legacy_type.words)
                and not variable.legacy_type.derivations
            ):
                node = variable.definition
            else:
                break
        return node

    def needed_by(self, expressions: Iterable[Node]) -> set[Variable]:
        """The variables in `expressions`, and in the initializers of those that never change."""
        found: set[Variable] = set()
        pending = list(expressions)
        while pending:
            for variable in filter(None, map(self.variables.get, walk(pending.pop()))):
                if variable not in found and variable.definition:
                    pending.append(variable.definition)
                found.add(variable)
        return found

    def has_certain_type(self, variable: Variable, words: Iterable[str]) -> bool:
        """Whether it is what the tree shows, in all builds. `words` are those of its function."""
        is_as_shown = len(variable.declarators) == 1 and _RESIZING.isdisjoint(words)
        return is_as_shown and self.types.are_certain(variable.legacy_type.words)

    def constant(self, node: Node, depth: int = 0) -> int | None:
        return constant(node, self, depth)

    def size_of(self, type_: LegacyType) -> int | None:
        """An upper bound on the bytes of a variable, padding included."""
        count = 1
        for step in type_.derivations:
            length = self.constant(step.length) if step.length else None
            if length is None:
                return 8 * count if step.kind == "pointer" else None
            count *= length
        if type_.members:
            sizes = [self.size_of(self.types.of(m, each)) for m in type_.members for each in m.declarators]
            return None if None in sizes else count * sum(-(-(size or 0) // 16) * 16 for size in sizes)
        sized = [word for word in type_.words if word in _BYTES]
        sized = [word for word in sized if word not in ("unsigned", "int")] or sized
        return count * _BYTES[sized[0]] if sized else None


def picks_operand(node: Node) -> bool:
    """Whether the compiler puts one of its operands in its place, which can then be assigned to."""
    if type(node) is tree.Call:
        return node.first.text == "__builtin_choose_expr"
    return type(node) is tree.Choice


def _is_wide(words: list[str] | tuple[str, ...]) -> bool:
    """An integer type that holds any id or index unchanged."""
    return not _WIDE.isdisjoint(words) and "char" not in words


def constant(node: Node, symbols: Symbols | None = None, depth: int = 0) -> int | None:
    """The value of a small integer expression, where no type's width can matter."""
    node = symbols.resolved(node) if symbols else unwrapped(node)
    if isinstance(node, tree.Literal):
        return integer_value(node.first.text)
    if symbols and (variable := symbols.variables.get(node)):
        return None if variable.writes or variable.escapes else variable.given
    if depth > 16 or not isinstance(node, (tree.Unary, tree.Binary, tree.Conditional)):
        return None
    values = []
    for child in node.children():
        if (value := constant(child, symbols, depth + 1)) is None:
            return None
        values.append(value)
    if isinstance(node, tree.Conditional):
        return values[-2] if values[0] else values[-1]
    if isinstance(node, tree.Unary):
        return int(UNARY[node.operator](*values)) if node.operator in UNARY else None
    if node.operator not in BINARY or (min(values) < 0 and node.operator not in "+-*"):
        return None
    result = int(BINARY[node.operator](*values))
    return result if abs(result) < 1 << 31 else None
