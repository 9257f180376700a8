"""Cells, which stand for address spaces, and shapes, which are types with only their pointers left."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntFlag, auto
from typing import NamedTuple

from clport.syntax.tokens import Token

GLOBAL, LOCAL, CONSTANT, PRIVATE, GENERIC = (
    "__" + name for name in ("global", "local", "constant", "private", "generic")
)
SPACES = {each[start:]: each for each in (GLOBAL, LOCAL, CONSTANT, PRIVATE, GENERIC) for start in (0, 2)}
"""An address space is its keyword. In a template it may also be a host's macro that stands for one."""


class Trait(IntFlag):
    NONE = 0
    SHARED = auto()
    """The whole program has one such pointer, so no use copies its cell."""
    FOLLOWED = auto()
    PUNNED = auto()
    """Its bytes may be stored as another type."""
    FROM_HOST = auto()
    """It lies in a kernel's argument, so it can only point to global memory."""


class Cell:
    """A node of a union-find forest. A cell whose type names its space is *fixed*, and joins no other."""

    __slots__ = ("_parent", "choices", "forged", "hint", "is_fixed", "space", "traits", "written")

    def __init__(self, written: str = GENERIC, *, is_fixed: bool = False) -> None:
        self.written = written
        """The space that a compiler for OpenCL C 2.0 sees here."""
        self.is_fixed = is_fixed
        self.space = written if is_fixed else ""
        self.hint = GLOBAL if written == GLOBAL else ""
        """The space to take if nothing gives it one."""
        self.traits = Trait.NONE
        self.forged: Token | None = None
        """Where it gets the value of an integer that was made from no pointer."""
        self.choices: tuple[Token, ...] = ()
        """The last token of each `?:` that it gets a value from."""
        self._parent = self

    @property
    def root(self) -> Cell:
        cell = self
        while cell._parent is not cell:
            cell._parent = cell._parent._parent
            cell = cell._parent
        return cell

    @property
    def default(self) -> str:
        is_hosts = Trait.FROM_HOST in self.traits and Trait.FOLLOWED in self.traits
        return self.hint or (GLOBAL if is_hosts else PRIVATE)

    def unify(self, other: Cell) -> tuple[str, str] | None:
        """Gives two cells one space. Returns the two that they have instead, if they differ."""
        first, second = self.root, other.root
        if first is second or (first.is_fixed and second.is_fixed):
            return None
        if first.space in SPACES and second.space in SPACES and first.space != second.space:
            return first.space, second.space
        if first.is_fixed:
            first, second = second, first
        if first.space not in SPACES:
            first.space = second.space or first.space
        if not second.is_fixed:
            first.absorb(second)
            second._parent = first
        return None

    def absorb(self, other: Cell) -> None:
        self.traits |= other.traits
        self.choices += tuple(each for each in other.choices if each not in self.choices)
        self.hint, self.forged = self.hint or other.hint, self.forged or other.forged


FIXED = {space: Cell(space, is_fixed=True) for space in (GLOBAL, LOCAL, CONSTANT, PRIVATE)}


class Pointer(NamedTuple):
    cell: Cell | None
    """None where a host's macro hides the space."""
    target: Shape


class Array(NamedTuple):
    element: Shape
    length: int | None = None


@dataclass(eq=False)
class Record:
    name: str
    is_union: bool = False
    fields: dict[str, Shape] = field(default_factory=dict)
    """In order. An anonymous member has a number for its name."""
    is_complete: bool = False
    is_recursive: bool = False
    """Whether it was named before it was complete."""


class Plain(NamedTuple):
    """A type with no pointer in it, or one that only the host knows."""

    name: str = ""
    addresses: tuple[Cell, ...] = ()
    """For an integer, the pointers that it was computed from."""


Shape = Pointer | Array | Record | Plain
PLAIN = Plain()


class Place(NamedTuple):
    """An object: its shape, and the space that it lies in."""

    shape: Shape
    home: Cell | None = None

    @property
    def value(self) -> Shape:
        return Pointer(self.home, self.shape.element) if type(self.shape) is Array else self.shape


def cells_in(shape: Shape, seen: set[Record] | None = None) -> Iterator[Cell]:
    """Yields the cells in a shape that are not fixed."""
    if type(shape) is Pointer:
        if shape.cell and not shape.cell.is_fixed:
            yield shape.cell
        yield from cells_in(shape.target, seen)
    elif type(shape) is Array:
        yield from cells_in(shape.element, seen)
    elif type(shape) is Record and shape not in (seen := set() if seen is None else seen):
        seen.add(shape)
        for each in shape.fields.values():
            yield from cells_in(each, seen)


def member(shape: Shape, name: str) -> Shape | None:
    if not isinstance(shape, Record):
        return None
    if name in shape.fields:
        return shape.fields[name]
    inner = (member(each, name) for key, each in shape.fields.items() if key.isdigit())
    return next(filter(None, inner), None)


class Copier:
    """Copies shapes for one use of a template. Cells that are unified have copies that are."""

    def __init__(self) -> None:
        self._roots: dict[Cell, Cell] = {}
        self._records: dict[Record, Record] = {}

    def cell(self, cell: Cell) -> Cell:
        root = cell.root
        if root.is_fixed or Trait.SHARED in root.traits:
            return cell
        copy = Cell(cell.written)
        copy.space = root.space
        copy.absorb(root)
        self._roots.setdefault(root, copy).unify(copy)
        return copy

    def shape(self, shape: Shape) -> Shape:
        if isinstance(shape, Pointer):
            return Pointer(shape.cell and self.cell(shape.cell), self.shape(shape.target))
        if isinstance(shape, Array):
            return Array(self.shape(shape.element), shape.length)
        if isinstance(shape, Plain):
            return shape._replace(addresses=tuple(map(self.cell, shape.addresses)))
        if shape.is_recursive or not any(cells_in(shape)):
            return shape
        if shape not in self._records:
            fields = {name: self.shape(each) for name, each in shape.fields.items()}
            self._records[shape] = Record(shape.name, shape.is_union, fields, is_complete=True)
        return self._records[shape]
