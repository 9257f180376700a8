"""Walks a function, and unifies the cells of the pointers that get one another's values."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from clport.catalog import standard
from clport.catalog.builtins import BUILTINS
from clport.catalog.operations import Effect
from clport.catalog.standard import constant_type
from clport.compiler.analysis.spaces.cells import (
    CONSTANT,
    FIXED,
    GENERIC,
    GLOBAL,
    LOCAL,
    PLAIN,
    PRIVATE,
    Array,
    Cell,
    Place,
    Plain,
    Pointer,
    Record,
    Shape,
    Trait,
    cells_in,
    member,
)
from clport.compiler.analysis.spaces.declarators import Binding, Declarators, declarators_of
from clport.compiler.analysis.spaces.screen import Matters
from clport.compiler.analysis.spaces.templates import Declared, Meeting, Query, Slot, Version
from clport.compiler.sema.types import NAMED
from clport.syntax import tree
from clport.syntax.parser import ParseError
from clport.syntax.terminals import Folded
from clport.syntax.tokens import STRING, Token
from clport.syntax.tree import Node, unwrapped

QUERIES = {"to_global": GLOBAL, "to_local": LOCAL, "to_private": PRIVATE, "get_fence": ""}
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "-"})
_NOTHING = Place(PLAIN)


class Flows(Declarators):
    """Reads the statements and expressions in one item of a template."""

    _matters: Matters | None = None
    """None where all statements are read."""

    def needs_body(self, parameters: dict[str, Shape]) -> bool:
        """Takes the parameters. Returns whether any statement may bear on a space."""
        self.scope.update((name, Binding(Place(each, FIXED[PRIVATE]))) for name, each in parameters.items())
        if self.top.has_variables:
            return True
        matters = self._matters = Matters(self.item, self.top.open_positions(self.item))
        matters.add(["return"] * _is_open(self.template.result))
        for name, shape in parameters.items():
            is_simple = (
                isinstance(shape, Pointer) and isinstance(shape.target, Plain) and shape.target.name in NAMED
            )
            if _is_open(shape) and not is_simple:
                matters.add([name])
            elif _is_open(shape) and matters.add_unless_subscripted(name):
                _target(shape)
        return matters.has_any(self.item.tokens[self.item.body], self.item.tokens[-1])

    def read_body(self, body: tree.Block) -> None:
        self._statement(body)
        for declared in (each for each in self.template.declared if len(each.versions) > 1):
            self._settle(declared, body)

    def declare_all(self, declaration: tree.Declaration, *, is_in_loop_head: bool = False) -> None:
        words = declaration.specifiers.words
        for declarator in declarators_of(declaration):
            if declarator and self.item.body and [e.kind for e in declarator.derivations[:1]] == ["function"]:
                self.top.redeclare(declarator.name.text if declarator.name else "", self.item)
                continue
            place, declared = self.declare(declaration, declarator)
            declared.is_in_loop_head, declared.is_nested = is_in_loop_head, len(self.scope.maps) > 2
            if not declarator or not declarator.name:
                continue
            if self._matters and (_is_open(place.shape) or "__auto_type" in words):
                self._matters.add([declarator.name.text])
            if "typedef" in words:
                self.scope[declarator.name.text] = Binding(place, is_type=True)
                continue
            if "__auto_type" in words and declarator.initializer:
                self.scope[declarator.name.text] = Binding(
                    Place(self._value(declarator.initializer), FIXED[PRIVATE])
                )
                continue
            place = Place(place.shape, self._home(place, declared))
            binding = self.scope[declarator.name.text] = Binding(place, declared=declared)
            if self._has_versions(declared, declarator.name):
                binding.reaching = [Version(declared.slots[0].cell, [])]
                declared.versions += binding.reaching
            if declarator.initializer and self._may_matter(declarator, declarator.initializer):
                self._remember(declarator.name.text, self._initialize(place.shape, declarator.initializer))

    def _home(self, place: Place, declared: Declared) -> Cell | None:
        """Returns where a variable lies, or will once it is moved."""
        specifiers = declared.declaration.specifiers
        is_static = self.item.body > 0 and not {"static", "extern"}.isdisjoint(specifiers.words)
        if self.item.body and not is_static:
            return place.home or FIXED[PRIVATE]
        if place.home is FIXED[LOCAL] or (not place.home and self.top.may_name_space(specifiers)):
            return place.home
        declared.is_moved = is_static or place.home is not FIXED[CONSTANT]
        if place.home is not FIXED[CONSTANT]:
            steps = declared.declarator.derivations if declared.declarator else []
            star = next((each.opening for each in steps if each.kind == "pointer"), None)
            declared.slots.append(Slot(FIXED[CONSTANT], star))
        return FIXED[CONSTANT]

    def type_of(self, operand: Folded) -> Place:
        types = {name for name, binding in self.scope.items() if binding.is_type}
        try:
            node = self.top.unit.parse_operand(operand.parts[1:], types, self.scope.keys() - types)
        except ParseError:
            return _NOTHING
        shape, home = self._place(node)
        return Place(shape, None if home is FIXED[PRIVATE] else home)

    # Statements

    def _statement(self, node: Node, *, is_in_loop_head: bool = False) -> None:
        if isinstance(node, tree.Declaration):
            self.declare_all(node, is_in_loop_head=is_in_loop_head)
        elif not self._may_matter(node, node):
            return
        elif isinstance(node, tree.ExpressionStatement):
            if node.expression and not self._starts_version(node.expression):
                self._place(node.expression)
        elif isinstance(node, tree.Block):
            self.scope = self.scope.new_child()
            for item in node.items:
                self._statement(item)
            self.scope = self.scope.parents
        elif isinstance(node, tree.Loop):
            self._loop(node)
        elif isinstance(node, tree.Jump) and node.value:
            self._assign(self.template.result, self._value(node.value), node.value.first)
        elif isinstance(node, tree.If | tree.Switch | tree.Label | tree.Jump):
            for child in node.children():
                with self._optional():
                    self._statement(child)
        else:
            self._place(node)

    def _may_matter(self, first: Node, last: Node) -> bool:
        return self._matters is None or self._matters.has_any(first.first, last.last)

    def _loop(self, loop: tree.Loop) -> None:
        self.scope = self.scope.new_child()
        if loop.start:
            self._statement(loop.start, is_in_loop_head=True)
        entries = {each: (each.reaching, _reads(each.reaching)) for each in self._versioned()}
        for part in filter(None, (loop.condition, loop.body, loop.step)):
            with self._optional():
                self._statement(part)
        for binding, (versions, reads) in entries.items():
            if _reads(versions) > reads:  # the next round reads what this one left
                self._current(binding, loop.first)
        self.scope = self.scope.parents

    # A variable that is assigned anew has a new version, and a read unifies those that may reach it.

    def _has_versions(self, declared: Declared, name: Token) -> bool:
        steps = declared.declarator.derivations if declared.declarator else []
        is_simple = len(steps) == len(declared.slots) == 1 and steps[0].kind == "pointer"
        if not is_simple or declared.is_in_loop_head or declared.is_moved or not self.item.body:
            return False
        texts = self.item.texts
        if declared.declaration.specifiers.record or not self.item.words.isdisjoint(("goto", "switch")):
            return False
        others = (index for index in self.item.positions([name.text]) if texts[index + 1] not in ("[", "->"))
        return not any("&" in texts[index - 2 : index] for index in others)

    def _settle(self, declared: Declared, body: tree.Block) -> None:
        """A version that got no space takes another's. A host's macro may read any of them."""
        versions, given = [each.cell for each in declared.versions], {e.root for e in self.template.cells}
        own = {name.text for each in self.template.declared for name in each.own_names}
        names = {each.text for each in tree.walk(body) if isinstance(each, tree.Name)} - own
        has_host_macros = not all(map(self._is_known, names))
        bound = [e for e in versions if e.root.space or e.root in given or Trait.SHARED in e.root.traits]
        for cell in versions:
            if has_host_macros or cell not in bound:
                self.template.unify(cell, (bound or versions)[0], declared.declaration.first)

    def _is_known(self, name: str) -> bool:
        is_declared = name in self.top.unit.global_names or name in self.top.unit.named
        return is_declared or name in BUILTINS or bool(constant_type(name) or standard.function(name))

    def _versioned(self) -> list[Binding]:
        return [each for scope in self.scope.maps for each in scope.values() if each.reaching]

    @contextmanager
    def _optional(self) -> Iterator[None]:
        """Surrounds code that may be skipped, or left at any point."""
        entries = [(each, each.reaching, len(_versions(each))) for each in self._versioned()]
        yield
        for binding, reaching, count in entries:
            binding.reaching = reaching + _versions(binding)[count:]

    def _starts_version(self, node: Node) -> bool:
        if not isinstance(node, tree.Assignment) or node.operator != "=":
            return False
        binding = self.scope.get(node.target.text) if isinstance(node.target, tree.Name) else None
        if not binding or not binding.reaching or not isinstance(shape := binding.place.shape, Pointer):
            return False
        value, cell = self._value(node.value), Cell(binding.reaching[0].cell.written)
        binding.reaching = [Version(cell, [node.target.first])]
        _versions(binding).extend(binding.reaching)
        self._assign(Pointer(cell, shape.target), value, node.value.first)
        return True

    def _current(self, binding: Binding, at: Token) -> Version:
        first, *others = binding.reaching
        for each in others:
            self.template.unify(first.cell, each.cell, at)
        return first

    # Expressions

    def _value(self, node: Node) -> Shape:
        return self._place(node).value

    def _place(self, node: Node) -> Place:
        match node:
            case tree.Name():
                return self._name(node)
            case tree.Literal():
                return Place(Array(PLAIN), FIXED[CONSTANT]) if node.first.kind == STRING else _NOTHING
            case tree.Binary():
                return Place(self._binary(node))
            case tree.Parenthesized():
                return self._place(node.inner)
            case tree.Subscript():
                base, index = self._place(node.base), self._value(node.index)
                if type(base.shape) is Plain and type(index) is not Pointer:
                    return Place(PLAIN, base.home if base.shape.name[-1:].isdigit() else None)
                return _target(index if type(index) is Pointer else base.value)
            case tree.Member():
                whole = _target(self._value(node.base)) if node.through_pointer else self._place(node.base)
                return Place(member(whole.shape, node.name) or PLAIN, whole.home)
            case tree.Assignment():
                return self._assignment(node)
            case tree.Call():
                return Place(self._call(node))
            case tree.Cast():
                return self._cast(node)
            case tree.Unary():
                return self._unary(node)
            case tree.Conditional():
                test = self._value(node.condition)
                then = self._value(node.then) if node.then else test
                return Place(self._either(then, self._value(node.otherwise), node))
            case tree.StatementExpression():
                return self._block_value(node.body)
            case tree.Declaration():
                return self.declare(node, declarators_of(node)[0])[0]
            case tree.SizeOf() if not isinstance(node.operand, tree.Declaration):
                self._place(node.operand)
        for child in node.children():
            self._place(child)
        return _NOTHING

    def _name(self, name: tree.Name) -> Place:
        binding = self.lookup(name.text)
        if not binding:
            return _NOTHING
        if binding.reaching and isinstance(shape := binding.place.shape, Pointer):
            (version := self._current(binding, name.first)).names.append(name.first)
            return Place(Pointer(version.cell, shape.target), binding.place.home)
        if binding.declared and binding.declared.is_moved:
            binding.declared.names.append(name.first)
        return binding.place

    def _binary(self, node: tree.Binary) -> Shape:
        left, right = self._value(node.left), self._value(node.right)
        if node.operator == ",":
            return right
        if type(left) is Plain and type(right) is Plain:
            is_number = node.operator == "-" or node.operator not in _COMPARISONS
            addresses = left.addresses + right.addresses
            return Plain("", addresses) if addresses and is_number else PLAIN
        if type(left) is Pointer and type(right) is Pointer:
            if left.cell and right.cell and node.operator in _COMPARISONS:
                self.template.meetings.append(Meeting(node, left.cell, right.cell))
            return PLAIN
        return (left if type(left) is Pointer else right) if node.operator in ("+", "-") else PLAIN

    def _unary(self, node: tree.Unary) -> Place:
        place = self._place(node.operand)
        if node.operator == "*":
            return _target(place.value)
        if node.operator == "&":
            return Place(Pointer(place.home, place.shape))
        if node.operator in ("++", "--"):
            self._write(place.home, node.first)
        return _NOTHING if node.operator == "!" else Place(place.shape)

    def _assignment(self, node: tree.Assignment) -> Place:
        target, value = self._place(node.target), self._value(node.value)
        self._write(target.home, node.first)
        if node.operator == "=":
            self._assign(target.shape, value, node.value.first)
        if isinstance(node.target, tree.Name) and node.target.text in self.scope:
            self._remember(node.target.text, value)
        return Place(target.shape)

    def _remember(self, name: str, value: Shape) -> None:
        """Notes the pointers that an integer variable is computed from."""
        shape, home = (binding := self.scope[name]).place
        if type(shape) is Plain and type(value) is Plain and value.addresses:
            binding.place = Place(Plain(shape.name, tuple({*shape.addresses, *value.addresses})), home)
            self._matters = None

    def _write(self, home: Cell | None, at: Token) -> None:
        if home and home is not FIXED[PRIVATE]:
            self.template.writes.append((home, at))

    def _assign(self, target: Shape, value: Shape, at: Token) -> None:
        self.template.assign(target, value, at)
        if type(target) is Pointer and type(value) is Pointer:
            self._reinterpret(target.target, value.target, at)

    def _reinterpret(self, first: Shape, second: Shape, at: Token) -> None:
        """The pointers in what is seen as another type, such as `void`, may come back anywhere."""
        if not self.template.equate(first, second, at):
            for shape in (first, second):
                self.template.equate(shape, self.top.reinterpreted(shape), at)

    def _either(self, first: Shape, second: Shape, node: Node) -> Shape:
        at = node.first
        if isinstance(first, Plain) and isinstance(second, Plain):
            return Plain("", first.addresses + second.addresses)
        if not (isinstance(first, Pointer) and isinstance(second, Pointer) and first.cell and second.cell):
            self.template.equate(first, second, at)
            return second if isinstance(first, Plain) else first
        written = first.cell.written if first.cell.written == second.cell.written else GENERIC
        joined = Pointer(cell := Cell(written), first.target)
        cell.choices = (node.last,)
        self._assign(joined, first, at)
        self._assign(joined, second, at)
        return joined

    def _block_value(self, block: tree.Block) -> Place:
        self.scope, value = self.scope.new_child(), _NOTHING
        with self._optional():
            for item in block.items:
                if item is block.items[-1] and isinstance(item, tree.ExpressionStatement) and item.expression:
                    value = Place(self._value(item.expression))
                else:
                    self._statement(item)
        self.scope = self.scope.parents
        return value

    def _cast(self, node: tree.Cast) -> Place:
        declarator, operand = declarators_of(node.type)[0], unwrapped(node.operand)
        if isinstance(operand, tree.Literal) and "void" in node.type.specifiers.words:
            return _NOTHING  # a null pointer for any space
        shape = self.declare(node.type, declarator)[0].shape
        if isinstance(operand, tree.Elements):
            self._initialize(shape, operand)
            return Place(shape, FIXED[PRIVATE])
        value = self._value(operand)
        if type(shape) is Plain and type(value) in (Plain, Pointer) and shape.name != "bool":
            cells = value.addresses if isinstance(value, Plain) else _cells_of(value)
            return Place(Plain(shape.name, cells))
        if isinstance(shape, Pointer) and isinstance(value, Pointer):
            self._convert(node, shape, value)
        elif (
            isinstance(shape, Pointer) and isinstance(value, Plain) and shape.cell and not shape.cell.is_fixed
        ):
            for cell in value.addresses:
                self.template.unify(shape.cell, cell, node.first)
            if not value.addresses and self._is_integer(operand, value):
                shape.cell.root.forged = node.first
        return Place(shape)

    def _is_integer(self, node: Node, value: Plain) -> bool:
        """Whether a value is a number that is not a constant, as against one of a host's pointers."""
        if isinstance(node, tree.Binary):
            sides = [unwrapped(each) for each in node.children()]
            return node.operator not in "+-," and not all(isinstance(each, tree.Literal) for each in sides)
        return value.name in ("size_t", "uintptr_t", "intptr_t", "ulong", "long", "unsigned")

    def _convert(self, node: tree.Cast, target: Pointer, value: Pointer) -> None:
        if target.cell and value.cell and target.cell.is_fixed and not value.cell.is_fixed:
            # It may stand in a branch that only the pointers to that space take.
            value.cell.root.hint = value.cell.root.hint or target.cell.space
            self.template.meetings.append(Meeting(node, value.cell, target.cell))
        else:
            self.template.unify(target.cell, value.cell, node.first)
        self._reinterpret(target.target, value.target, node.first)

    def _initialize(self, shape: Shape, initializer: Node) -> Shape:
        if not isinstance(initializer, tree.Elements):
            self._assign(shape, value := self._value(initializer), initializer.first)
            return value
        if not initializer.is_designated:
            items = deque(initializer.items)
            self._fill(shape, items, is_braced=True)
            for item in items:
                self._place(item)
            return PLAIN
        names, index = list(shape.fields) if isinstance(shape, Record) else [], -1
        for item, name in zip(initializer.items, initializer.members, strict=True):
            index = names.index(name) if name in names else index + 1
            part = member(shape, name or "".join(names[index : index + 1])) or PLAIN
            self._initialize(shape.element if isinstance(shape, Array) else part, item)
        return PLAIN

    def _fill(self, shape: Shape, items: deque[Node], *, is_braced: bool) -> None:
        """Takes the items that initialize an object, whose own braces may be left out."""
        if isinstance(shape, Array):
            parts = [shape.element] * (len(items) if is_braced else shape.length or len(items))
        elif isinstance(shape, Record):
            parts = list(shape.fields.values())[: 1 if shape.is_union else None]
        else:
            parts = [shape]
        for part in parts:
            if not items:
                break
            is_whole = isinstance(items[0], tree.Elements) or not isinstance(part, Array | Record)
            if is_whole or self._is_whole(part, items[0]):
                self._initialize(part, items.popleft())
            else:
                self._fill(part, items, is_braced=False)

    def _is_whole(self, part: Shape, item: Node) -> bool:
        if isinstance(part, Array):
            return item.first.kind == STRING and isinstance(part.element, Plain)
        value = self._value(item)
        return isinstance(value, Record) and isinstance(part, Record) and value.name == part.name

    def _call(self, call: tree.Call) -> Shape:
        values, name = list(map(self._value, call.arguments)), unwrapped(call.callee).first
        if isinstance(name, Folded):  # `FUNC_CALL(name)`
            name = name.parts[-2]
        if callee := self.top.function(name.text, values):
            copier = self.template.use(callee, name)[1]
            for parameter, value, argument in zip(callee.parameters, values, call.arguments, strict=False):
                self._assign(copier.shape(parameter), value, argument.first)
            return copier.shape(callee.result)
        if name.text in QUERIES and len(values) == 1 and isinstance(pointer := values[0], Pointer):
            self.template.queries.append(Query(name, pointer))
            space = QUERIES[name.text]
            return Pointer(FIXED[space], pointer.target) if space else PLAIN
        row = standard.function(name.text)
        for index, value in enumerate(values):
            if isinstance(value, Pointer) and (row or name.text in BUILTINS):
                _target(value)
                if not row or _needs_variable_memory(name.text, row, index):
                    self._write(value.cell, call.arguments[index].first)
        return PLAIN


def _needs_variable_memory(name: str, row: standard.Standard, index: int) -> bool:
    """Whether a built-in has no overload for `__constant` memory in one of its operands."""
    is_written = any(each.writes for each in row.operands[index : index + 1])
    return is_written or bool(row.effects & Effect.ATOMIC) or name.startswith(("async_", "prefetch"))


def _is_open(shape: Shape) -> bool:
    """A pointer that is written as private matters too, since a generic one cannot be assigned to it."""
    return any(cells_in(shape)) or (isinstance(shape, Pointer) and shape.cell is FIXED[PRIVATE])


def _target(pointer: Shape) -> Place:
    if type(pointer) is not Pointer:
        return _NOTHING
    if pointer.cell and not pointer.cell.is_fixed:
        pointer.cell.root.traits |= Trait.FOLLOWED
    return Place(pointer.target, pointer.cell)


def _cells_of(pointer: Shape) -> tuple[Cell, ...]:
    return (pointer.cell,) if isinstance(pointer, Pointer) and pointer.cell else ()


def _versions(binding: Binding) -> list[Version]:
    assert binding.declared
    return binding.declared.versions


def _reads(versions: list[Version]) -> int:
    return sum(len(each.names) for each in versions)
