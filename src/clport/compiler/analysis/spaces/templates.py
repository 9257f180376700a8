"""What inference records of one function, type or program-scope variable, in one build."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from clport.compiler.analysis.spaces.cells import (
    GENERIC,
    PLAIN,
    PRIVATE,
    Array,
    Cell,
    Copier,
    Pointer,
    Record,
    Shape,
    Trait,
    cells_in,
)
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.tokens import Token


class Problem(Enum):
    """Why a compiler needs a feature of OpenCL C 2.0 for the source."""

    RUN_TIME_SPACE = auto()
    WRITTEN_VARIABLE = auto()


class Fault(NamedTuple):
    problem: Problem
    token: Token
    message: str
    choices: tuple[Token, ...] = ()
    """The `?:` that may be its cause."""


class Slot(NamedTuple):
    """A place in a declarator where an address space could be written."""

    cell: Cell
    star: Token | None
    """The `*` that it follows. None for the one among the specifiers."""


class Use(NamedTuple):
    """A call of a function, or a mention of a type."""

    name: Token
    template: Template
    cells: list[Cell]
    """The user's copies of the template's own."""


@dataclass(eq=False)
class Declared:
    """What one declarator, with its specifiers, leaves open."""

    declaration: tree.Declaration
    declarator: tree.Declarator | None
    item: Item
    slots: list[Slot] = field(default_factory=list)
    use: Use | None = None
    """That of the type which the specifiers name."""
    is_moved: bool = False
    """Whether it declares a variable that lasts as long as the program, and so goes to `__constant`."""
    is_in_loop_head: bool = False
    is_nested: bool = False
    """Whether it is below the outermost block of its function."""
    names: list[Token] = field(default_factory=list)
    """For a function's `static` variable, its uses."""
    versions: list[Version] = field(default_factory=list)

    @property
    def own_names(self) -> list[Token]:
        """The declarator's, and those of the enumerators that its specifiers define."""
        declarators = (self.declarator, *self.declaration.specifiers.enumerators)
        return [each.name for each in declarators if each and each.name]


class Version(NamedTuple):
    """One value that a pointer variable holds for a while, with the names that stand for it."""

    cell: Cell
    names: list[Token]


class Query(NamedTuple):
    """A call of `get_fence`, `to_global`, `to_local` or `to_private`."""

    name: Token
    pointer: Pointer


class Meeting(NamedTuple):
    """A comparison, or a cast to a named space. Its two pointers need not have the same one."""

    node: tree.Binary | tree.Cast
    first: Cell
    second: Cell


@dataclass(eq=False)
class Template:
    name: str
    """It is the same in every build."""
    items: list[Item] = field(default_factory=list)
    """Its definition and its prototypes."""
    names: list[Token] = field(default_factory=list)
    """Where those spell its name."""
    cells: list[Cell] = field(default_factory=list)
    """Those that a use copies, and whose spaces tell its instances apart."""
    parameters: list[Shape] = field(default_factory=list)
    result: Shape = PLAIN
    obstacle: str = ""
    """Why a function can only stay as it is written, if it must."""
    keeps_original: bool = False
    """Whether callers that inference does not see may need it as it is written."""
    declared: list[Declared] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)
    meetings: list[Meeting] = field(default_factory=list)
    writes: list[tuple[Cell, Token]] = field(default_factory=list)
    """The stores, and the other accesses that `__constant` memory does not allow."""
    narrowings: list[tuple[Cell, Token]] = field(default_factory=list)
    """Where OpenCL C 2.0 would have to convert a generic pointer to a private one, which it refuses."""
    faults: list[Fault] = field(default_factory=list)

    def use(self, template: Template, name: Token) -> tuple[Use, Copier]:
        copier = Copier()
        self.uses.append(use := Use(name, template, list(map(copier.cell, template.cells))))
        return use, copier

    def unify(self, first: Cell | None, second: Cell | None, at: Token) -> None:
        if first and second and (spaces := first.unify(second)):
            message = "this pointer may point to `{}` or to `{}` memory".format(*sorted(spaces))
            self.faults.append(
                Fault(Problem.RUN_TIME_SPACE, at, message, first.root.choices + second.root.choices)
            )

    def assign(self, target: Shape, value: Shape, at: Token) -> None:
        if type(target) is Pointer and type(value) is Pointer:
            if target.cell and value.cell and (target.cell.written, value.cell.written) == (PRIVATE, GENERIC):
                self.narrowings.append((value.cell, at))
            self.unify(target.cell, value.cell, at)
        elif type(target) is Record:
            self.equate(target, value, at)

    def equate(self, first: Shape, second: Shape, at: Token) -> bool:
        """Unifies the cells of two shapes that must be one type. Returns whether they are alike."""
        if isinstance(first, Pointer) and isinstance(second, Pointer):
            if first.cell and second.cell and {first.cell.written, second.cell.written} == {PRIVATE, GENERIC}:
                self.narrowings.append((second.cell if first.cell.written == PRIVATE else first.cell, at))
            self.unify(first.cell, second.cell, at)
            return self.equate(first.target, second.target, at)
        if isinstance(first, Array) or isinstance(second, Array):
            first, second = (each.element if isinstance(each, Array) else each for each in (first, second))
            return self.equate(first, second, at)
        if isinstance(first, Record) and isinstance(second, Record) and first.name == second.name:
            pairs = (
                () if first is second else zip(first.fields.values(), second.fields.values(), strict=False)
            )
            return False not in [self.equate(*pair, at) for pair in pairs]
        return not any(cells_in(first)) and not any(cells_in(second))


def add_trait(shape: Shape, trait: Trait) -> None:
    for cell in cells_in(shape):
        cell.root.traits |= trait
