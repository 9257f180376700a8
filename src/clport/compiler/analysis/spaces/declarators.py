"""Turns declarations into shapes, with a new cell wherever they name no address space."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from clport.compiler.analysis.spaces.cells import (
    FIXED,
    GENERIC,
    GLOBAL,
    PLAIN,
    PRIVATE,
    SPACES,
    Array,
    Cell,
    Place,
    Plain,
    Pointer,
    Record,
    Shape,
    Trait,
)
from clport.compiler.analysis.spaces.templates import Declared, Slot, Template, Version, add_trait
from clport.compiler.sema.types import NAMED
from clport.syntax import tree
from clport.syntax.language import PRIMITIVES, QUALIFIERS
from clport.syntax.outline import Item
from clport.syntax.terminals import ATTRIBUTE_LIKE, TYPEOF, Folded
from clport.syntax.tokens import Token

if TYPE_CHECKING:
    from clport.compiler.analysis.spaces.top_level import TopLevel

_HIDDEN = "?"
"""The space that a host's macro may name, where nothing shows that it does."""


@dataclass(eq=False)
class Binding:
    """What a name or a tag stands for."""

    place: Place
    is_type: bool = False
    template: Template | None = None
    """That of a type at the top level."""
    declared: Declared | None = None
    reaching: list[Version] = field(default_factory=list)
    """For a pointer variable that has versions, those that it may hold at this point."""


class Declarators:
    """Reads the declarations in one item of a template."""

    def __init__(self, top: TopLevel, template: Template, item: Item) -> None:
        self.top = top
        self.template = template
        self.item = item
        self.scope = ChainMap[str, Binding]()
        self._records: dict[tree.Specifiers, Record] = {}

    def lookup(self, name: str) -> Binding | None:
        return self.scope.get(name) or self.top.lookup(name)

    def type_of(self, operand: Folded) -> Place:
        """Returns the type that `typeof` names. Only a function's body has expressions to ask about."""
        return Place(PLAIN)

    def declare(
        self, declaration: tree.Declaration, declarator: tree.Declarator | None, *, is_parameter: bool = False
    ) -> tuple[Place, Declared]:
        """Returns a declarator's type, whose home is None unless it names one."""
        declared = Declared(declaration, declarator, self.item)
        self.template.declared.append(declared)
        (shape, home), written = self._specified(declared, is_parameter)
        star = None
        for step in reversed(declarator.derivations) if declarator else ():
            if step.kind == "array":
                length = step.length.first.text if isinstance(step.length, tree.Literal) else ""
                shape = Array(shape, int(length) if length.isdigit() else None)
            elif step.kind == "pointer":
                shape = Pointer(home or self._cell(declared, written, star, is_parameter), shape)
                home, written, star = None, space_among(step.qualifiers), step.opening
        if is_parameter and isinstance(shape, Array):
            cell = home or self._cell(declared, written, star, is_parameter)
            if cell and not written and not home:
                cell.written = PRIVATE  # as clang has it, in every version
            return Place(Pointer(cell, shape.element)), declared
        return Place(shape, home or FIXED.get(written)), declared

    def _cell(self, declared: Declared, written: str, star: Token | None, is_parameter: bool) -> Cell | None:
        if written == _HIDDEN:
            return None
        is_given = is_parameter and self.item.is_kernel
        may_move = written == GLOBAL and self.top.has_variables and not is_given
        if written not in ("", GENERIC) and not may_move:
            return FIXED.get(written) or Cell(written, is_fixed=True)
        declared.slots.append(Slot(cell := Cell(written or GENERIC), star))
        return cell

    def _specified(self, declared: Declared, is_parameter: bool) -> tuple[Place, str]:
        """Returns the type that the specifiers name, and the address space among them."""
        specifiers = declared.declaration.specifiers
        names = [each for each in specifiers.tokens if each.text not in QUALIFIERS]
        known = next((each for each in names if self._is_type(each)), None)
        if specifiers.record:
            place = self._record(specifiers.record, declared)
        elif known:
            place = self._named(known, declared)
        else:
            place = Place(Plain(names.pop().text if names else ""))
        hosts = [
            each.text for each in names if not self._is_type(each) and not ATTRIBUTE_LIKE.search(each.text)
        ]
        written = space_among(specifiers.words)
        if hosts and not written and not place.home:
            written = next((each for each in hosts if each in self.top.host_spaces), _HIDDEN)
        return place, written

    def _is_type(self, token: Token) -> bool:
        if isinstance(token, Folded):
            return token.parts[0].text in TYPEOF
        if token.text in PRIMITIVES or token.text in NAMED:
            return True
        return bool((binding := self.lookup(token.text)) and binding.is_type)

    def _named(self, name: Token, declared: Declared) -> Place:
        if isinstance(name, Folded):
            return self.type_of(name)
        binding = None if name.text in PRIMITIVES else self.lookup(name.text)
        return self._instance(binding, name, declared) if binding else Place(Plain(name.text))

    def _instance(self, binding: Binding, name: Token, declared: Declared) -> Place:
        shape, home = binding.place
        if isinstance(shape, Record) and not shape.is_complete:
            shape.is_recursive = True
        if not binding.template or not binding.template.cells:
            return binding.place
        declared.use, copier = self.template.use(binding.template, name)
        return Place(copier.shape(shape), home)

    def _record(self, record: tree.Specifiers, declared: Declared) -> Place:
        keyword, tag = record.words[0], " ".join(record.words)
        if keyword == "enum":
            return Place(PLAIN)
        if record.last.text != "}":
            binding = self.lookup(tag)
            return self._instance(binding, record.last, declared) if binding else Place(PLAIN)
        if record not in self._records:
            name = tag if len(record.words) > 1 else f"{tag} {record.first.place}"
            defined = self._records[record] = self.top.record(name, self.template)
            self.scope[tag] = Binding(Place(defined), is_type=True)
            self._complete(defined, record)
        return Place(self._records[record])

    def _complete(self, defined: Record, record: tree.Specifiers) -> None:
        for member in record.members:
            for declarator in declarators_of(member):
                name = declarator.name.text if declarator and declarator.name else str(len(defined.fields))
                defined.fields[name] = self.declare(member, declarator)[0].shape
        defined.is_complete, defined.is_union = True, record.words[0] == "union"
        if defined.is_recursive:
            add_trait(defined, Trait.SHARED)
        if defined.is_union:
            self._overlay(list(defined.fields.values()), record.first)

    def _overlay(self, members: list[Shape], at: Token) -> None:
        """A pointer in a union may be read where another was stored, or an integer."""
        cells = [each.cell for each in members if isinstance(each, Pointer) and each.cell]
        opened = [each for each in cells if not each.is_fixed]
        for cell in opened:
            self.template.unify(cell, opened[0], at)
            cell.root.traits |= Trait.PUNNED
            cell.root.hint = next((each.space for each in cells if each.is_fixed), cell.root.hint)


def declarators_of(declaration: tree.Declaration) -> Sequence[tree.Declarator | None]:
    """A declaration with none may still define a type."""
    return declaration.declarators or (None,)


def space_among(words: list[str]) -> str:
    return next((SPACES[word] for word in words if word in SPACES), "")
