"""Finds the templates of one build. Each is read when it is first named."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from clport.compiler.analysis.spaces.cells import (
    GENERIC,
    Array,
    Cell,
    Copier,
    Place,
    Pointer,
    Record,
    Shape,
    Trait,
    cells_in,
)
from clport.compiler.analysis.spaces.declarators import Binding, declarators_of
from clport.compiler.analysis.spaces.flows import Flows
from clport.compiler.analysis.spaces.screen import Screen, spaces_of_parameters
from clport.compiler.analysis.spaces.templates import Template, add_trait
from clport.compiler.sema.unit import Unit
from clport.syntax import tree
from clport.syntax.language import PRIMITIVES, QUALIFIERS, TYPE_NAMES
from clport.syntax.outline import Item
from clport.syntax.parser import ParseError, parse
from clport.syntax.tokens import Token

Trees = dict[Item, list[tree.Node]]
"""The items that have been parsed, which builds share."""
_REINTERPRETED = Trait.SHARED | Trait.PUNNED
_UNREADABLE = "clport cannot read its body"


class TopLevel:
    def __init__(self, unit: Unit, items: list[Item], screen: Screen, trees: Trees) -> None:
        self.unit = unit
        self.templates: list[Template] = []
        """Each comes after those that it uses."""
        self.has_variables = screen.has_variables(items)
        """Whether a pointer to `__global` memory may have to follow a variable to `__constant`."""
        self.host_spaces = set(screen.host_spaces(items))
        self._screen = screen
        self._order = {item: index for index, item in enumerate(items)}
        self._open_names = screen.open_names(items)
        self._relevant = dict.fromkeys(screen.relevant(items))
        self._trees = trees
        self._functions: defaultdict[str, list[Item]] = defaultdict(list)
        self._declaring: defaultdict[str, list[Item]] = defaultdict(list)
        self._overloads: dict[str, list[Template]] = {}
        self._bindings: dict[str, Binding] = {}
        self._read: set[Item] = set()
        self._reinterpreted: dict[str, Shape] = {}
        for item in items:
            if item.parameters:
                self._functions[item.name].append(item)
            else:
                for name in self._names_in(item):
                    self._declaring[name].append(item)

    def read_all(self) -> list[Template]:
        for item in self._relevant:
            if item.parameters:
                self._overloads_of(item.name)
            else:
                self._read_declaration(item)
        return self.templates

    def open_positions(self, item: Item) -> list[int]:
        """Returns where an item may leave a space open, or names something at the top level that does."""
        return self._screen.open_positions(item) + item.positions(self._open_names)

    def may_name_space(self, specifiers: tree.Specifiers) -> bool:
        """Whether a variable at program scope may be in `__constant` already, though no keyword says so."""
        return self._screen.may_name_space([each.text for each in specifiers.tokens], bool(specifiers.record))

    def lookup(self, name: str) -> Binding | None:
        for item in self._declaring.get(name, ()):
            self._read_declaration(item)
        if " " in name and name not in self._bindings:
            self._bindings[name] = Binding(Place(Record(name)), is_type=True)
        return self._bindings.get(name)

    def record(self, name: str, template: Template) -> Record:
        """Returns the record that a definition completes."""
        if template.items[0].parameters:
            return Record(name)
        shape = self._bindings.setdefault(name, Binding(Place(Record(name)), is_type=True)).place.shape
        assert isinstance(shape, Record)
        return shape

    def reinterpreted(self, shape: Shape) -> Shape:
        """Returns the one shape that all objects of a type have, if they are also seen as another."""
        while isinstance(shape, Array):
            shape = shape.element
        if not any(cells_in(shape)):
            return shape
        if isinstance(shape, Pointer):
            own = self._reinterpreted.setdefault("*", Pointer(Cell(), shape.target))
            assert isinstance(own, Pointer)
            add_trait(own, _REINTERPRETED)
            cell = shape.cell if not shape.cell or shape.cell.is_fixed else own.cell
            return Pointer(cell, self.reinterpreted(shape.target))
        assert isinstance(shape, Record)
        if shape.name not in self._reinterpreted:
            add_trait(self._reinterpreted.setdefault(shape.name, Copier().shape(shape)), _REINTERPRETED)
        return self._reinterpreted[shape.name]

    def function(self, name: str, arguments: list[Shape]) -> Template | None:
        """Returns the overload whose address spaces suit the arguments best."""
        overloads = self._overloads_of(name)
        if not overloads or not any(map(_is_overloadable, overloads[0].items)):
            return next(iter(overloads), None)
        fitting = [each for each in overloads if len(each.parameters) == len(arguments)]
        best = max(fitting, key=lambda each: _fit(each, arguments), default=None)
        return best if best and _fit(best, arguments) >= 0 else None

    def redeclare(self, name: str, item: Item) -> None:
        """Notes a prototype in a function's body. It stays as it is, and no clone gets one."""
        for template in self._overloads_of(name):
            template.keeps_original = True
            if self._order[template.items[0]] > self._order[item]:
                template.obstacle = "its only prototype so far is inside a function"

    def _parsed(self, item: Item) -> list[tree.Node]:
        if item not in self._trees:
            try:
                self._trees[item] = self._parse(item)
            except ParseError:
                self._trees[item] = []
        return self._trees[item]

    def _parse(self, item: Item) -> list[tree.Node]:
        if item.body:
            alone = (each for each in self.unit.named[item.name] if each.items == [item])
            shared = next(map(self.unit.tree_of, alone), None)  # the other analyses need that tree too
            return [shared if isinstance(shared, tree.Node) else self.unit.parse(item)]
        if "=" in item.words and not all(map(_is_plain_table, self.unit.parse_declaration(item))):
            return parse(item.tokens, self.unit.type_names & item.words)
        return list(self.unit.parse_declaration(item))

    def _declarations(self, item: Item) -> list[tree.Declaration]:
        return [each for each in self._parsed(item) if isinstance(each, tree.Declaration)]

    def _names_in(self, item: Item) -> Iterator[str]:
        for declaration in self._declarations(item):
            yield from (each.name.text for each in declaration.declarators if each.name)
            yield from (" ".join(each.words) for each in _tagged(declaration))

    def _read_declaration(self, item: Item) -> None:
        if item in self._read:
            return
        self._read.add(item)
        names = list(self._names_in(item))
        template = Template(" ".join(names) or str(item.tokens[0].place), [item])
        flows = Flows(self, template, item)
        for declaration in self._declarations(item):
            flows.declare_all(declaration)
            template.names += (each.name for each in declaration.declarators if each.name)
            template.names += (_tag(item, each) for each in _tagged(declaration))
        found = {name: flows.scope[name] for name in names if name in flows.scope}
        is_one_type = len({" " in name for name in found}) == len(found)
        is_one_type &= all(each.is_type for each in found.values())
        for name, binding in found.items():
            if is_one_type:
                binding.template = template
                template.cells += cells_in(binding.place.shape)
            else:
                add_trait(binding.place.shape, Trait.SHARED)
            if not binding.is_type and (earlier := self._bindings.get(name)):
                template.equate(earlier.place.shape, binding.place.shape, item.tokens[0])
            self._bindings[name] = binding
        template.cells = [each for each in template.cells if Trait.SHARED not in each.root.traits]
        self.templates.append(template)

    def _overloads_of(self, name: str) -> list[Template]:
        """Overloads whose parameters name the same spaces are one template, and are cloned together."""
        if name in self._overloads or name not in self._functions:
            return self._overloads.get(name, [])
        found: dict[str, Template] = {}
        heads: list[tuple[Flows, dict[str, Shape]]] = []
        is_overloaded = any(map(_is_overloadable, self._functions[name]))
        for item in self._functions[name]:
            key = name + spaces_of_parameters(item) * is_overloaded
            template = found.setdefault(
                key, Template(key, obstacle=_UNREADABLE, keeps_original=is_overloaded)
            )
            template.items.append(item)
            if head := self._head(item):
                flows = Flows(self, template, item)
                heads.append((flows, _read_head(flows, head)))
        self._overloads[name] = list(found.values())
        for flows, parameters in heads:
            if flows.item.body and flows.item in self._relevant:
                self._read_body(flows, parameters)
        self.templates += found.values()
        return self._overloads[name]

    def _read_body(self, flows: Flows, parameters: dict[str, Shape]) -> None:
        if not flows.needs_body(parameters):
            flows.template.obstacle = ""
        elif isinstance(node := next(iter(self._parsed(flows.item)), None), tree.FunctionDefinition):
            flows.template.obstacle = ""
            flows.read_body(node.body)
        else:
            for callee in (each for word in flows.item.words for each in self._overloads_of(word)):
                callee.keeps_original = True

    def _head(self, item: Item) -> tree.FunctionDefinition | None:
        if item.body:
            with suppress(ParseError):
                return self.unit.parse_head(item)
            return None
        for node in self._declarations(item):
            if len(node.declarators) == 1:
                empty = tree.Block(node.last, node.last, [])
                return tree.FunctionDefinition(
                    node.first, node.last, node.specifiers, node.declarators[0], empty
                )
        return None


def _read_head(flows: Flows, head: tree.FunctionDefinition) -> dict[str, Shape]:
    """Gives a template its signature, or unifies it with another declaration's. Returns the parameters."""
    template, item, steps = flows.template, flows.item, head.declarator.derivations
    listed = steps[0].parameters if steps else []
    declarators = [declarators_of(each)[0] for each in listed]
    pairs = zip(listed, declarators, strict=True)
    shapes = [flows.declare(*pair, is_parameter=True)[0].shape for pair in pairs]
    whole = tree.Declaration(head.first, head.declarator.last, head.specifiers, [head.declarator])
    result = flows.declare(whole, head.declarator)[0].shape
    if not template.names:
        template.parameters, template.result = shapes, result
        template.cells = [cell for shape in (*shapes, result) for cell in cells_in(shape)]
    for pair in zip((template.result, *template.parameters), (result, *shapes), strict=False):
        template.equate(*pair, head.first)
    for shape in shapes if item.is_kernel else ():
        add_trait(shape.target if isinstance(shape, Pointer) else shape, Trait.FROM_HOST)
    template.names.append(
        item.tokens[item.parameters - 2] if item.host_named else item.name_token or head.first
    )
    return {
        each.name.text: shape for each, shape in zip(declarators, shapes, strict=True) if each and each.name
    }


def _is_plain_table(declaration: tree.Declaration) -> bool:
    """Whether an initializer can hold no pointer, so that it need not be parsed."""
    steps = (step for each in declaration.declarators for step in each.derivations)
    words = (each for each in declaration.specifiers.words if each not in QUALIFIERS)
    return all(each.kind == "array" for each in steps) and all(
        e in PRIMITIVES or e in TYPE_NAMES for e in words
    )


def _tagged(declaration: tree.Declaration) -> Iterator[tree.Specifiers]:
    """Yields the structures and unions with a tag that a declaration defines."""
    record = declaration.specifiers.record
    if record and record.last.text == "}" and record.words[0] != "enum":
        yield from [record] * (len(record.words) > 1)
        for member in record.members:
            yield from _tagged(member)


def _tag(item: Item, record: tree.Specifiers) -> Token:
    return item.tokens[item.texts.index(record.words[1], item.tokens.index(record.first))]


def _is_overloadable(item: Item) -> bool:
    return any(word.strip("_") == "overloadable" for word in item.texts[: item.body or None])


def _fit(overload: Template, arguments: list[Shape]) -> int:
    """Returns how many pointers go to a parameter of their own space, or less than 0 if one cannot go."""
    score = 0
    for parameter, argument in zip(overload.parameters, arguments, strict=True):
        if isinstance(parameter, Pointer) and isinstance(argument, Pointer):
            wanted, given = (each.cell.written if each.cell else "" for each in (parameter, argument))
            if wanted == given:
                score += 2
            elif GENERIC not in (wanted, given) and wanted and given:
                return -1
            else:
                score += wanted in (GENERIC, "__private")
        elif isinstance(argument, Pointer):
            return -1
    return score
