"""The types of OpenCL C, as immutable values.

A type holds no qualifiers: `Qualified` adds those of an object, and `Pointer` those of its target. Whatever
hangs on a host's macro, or differs among a template's builds, is `UNKNOWN`, `Space.UNKNOWN` or None, and the
rest of the type stays known. Sizes are in bytes, on a device with 64-bit addresses.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, IntFlag, auto
from types import MappingProxyType
from typing import NamedTuple

from clport.base.caching import cached_operators
from clport.syntax.language import OPAQUE_TYPES, SCALAR_BYTES, VECTOR_WIDTHS

ADDRESS_BYTES = 8


class Space(Enum):
    PRIVATE = "private"
    LOCAL = "local"
    GLOBAL = "global"
    CONSTANT = "constant"
    GENERIC = "generic"
    """That of a pointer which names none. It is private before OpenCL C 2.0, and then any but constant."""
    UNKNOWN = "unknown"

    __hash__ = object.__hash__  # `Enum` hashes in Python

    def may_be(self, space: Space) -> bool:
        """Whether an object in this address space may lie in `space`, which is one of the first four."""
        return self in (space, Space.UNKNOWN) or (self is Space.GENERIC and space is not Space.CONSTANT)


@cached_operators
class Qualifier(IntFlag):
    NONE = 0
    CONST = auto()
    VOLATILE = auto()
    RESTRICT = auto()


class Type:
    __slots__ = ()

    @property
    def size(self) -> int | None:
        return None

    @property
    def alignment(self) -> int | None:
        return self.size

    @property
    def is_known(self) -> bool:
        """Whether nothing in it is unknown. A record counts by its name, whatever its fields are."""
        return True

    @property
    def has_address_size(self) -> bool:
        """Whether its size is smaller on a device with 32-bit addresses."""
        return False


class Unknown(Type):
    """Any type. Two values of it need not have the same one."""

    __slots__ = ()

    @property
    def is_known(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "unknown"


@dataclass(frozen=True, slots=True, repr=False)
class Opaque(Type):
    """`void`, an image, a sampler, an event or another type that has no layout."""

    name: str

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Scalar(Type):
    """There is one of each, in `SCALARS`."""

    name: str
    bits: int
    is_signed: bool
    is_floating: bool = False

    @property
    def size(self) -> int:
        return max(self.bits // 8, 1)

    @property
    def has_address_size(self) -> bool:
        return self.name.endswith("_t")

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, repr=False)
class Vector(Type):
    element: Scalar
    width: int | None

    @property
    def size(self) -> int | None:
        """The width counts as the next power of two."""
        return self.element.size << (self.width - 1).bit_length() if self.width else None

    @property
    def is_known(self) -> bool:
        return self.width is not None

    def __repr__(self) -> str:
        return f"{self.element}{self.width or '?'}"


@dataclass(frozen=True, slots=True, repr=False)
class Atomic(Type):
    value: Scalar

    @property
    def size(self) -> int:
        return self.value.size

    def __repr__(self) -> str:
        return f"atomic_{self.value}"


@dataclass(frozen=True, slots=True, repr=False)
class Enumeration(Type):
    tag: str
    underlying: Type

    @property
    def size(self) -> int | None:
        return self.underlying.size

    def __repr__(self) -> str:
        return f"enum {self.tag}"


@dataclass(frozen=True, slots=True, repr=False)
class Pointer(Type):
    target: Type
    space: Space
    qualifiers: Qualifier = Qualifier.NONE

    @property
    def size(self) -> int:
        return ADDRESS_BYTES

    @property
    def is_known(self) -> bool:
        return self.space is not Space.UNKNOWN and self.target.is_known

    @property
    def has_address_size(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"{Qualified(self.target, self.space, self.qualifiers)}*"


@dataclass(frozen=True, slots=True, repr=False)
class Array(Type):
    element: Type
    length: int | None

    @property
    def size(self) -> int | None:
        size = self.element.size
        return None if size is None or self.length is None else size * self.length

    @property
    def alignment(self) -> int | None:
        return self.element.alignment

    @property
    def is_known(self) -> bool:
        return self.length is not None and self.element.is_known

    @property
    def has_address_size(self) -> bool:
        return self.element.has_address_size

    def __repr__(self) -> str:
        lengths = "".join(f"[{'?' if each is None else each}]" for each in dimensions(self))
        return f"{innermost(self)}{lengths}"


@dataclass(frozen=True, slots=True)
class Signature(Type):
    """The type of a function or a block."""

    result: Type
    parameters: tuple[Type, ...] | None
    """None if their number is not fixed."""


class Field(NamedTuple):
    type: Type
    qualifiers: Qualifier
    offset: int | None


class Layout(NamedTuple):
    fields: Mapping[str, Field] = MappingProxyType({})
    """With those of its anonymous members."""
    size: int | None = None
    alignment: int | None = None


class Record(Type):
    """A structure or a union. It equals only itself, and is completed once, as it may point to itself."""

    __slots__ = ("_layout", "is_union", "tag")

    def __init__(self, tag: str, is_union: bool) -> None:
        self.tag = tag
        self.is_union = is_union
        self._layout = Layout()

    def completed(self, layout: Layout) -> Record:
        assert not self._layout.fields
        self._layout = layout
        return self

    @property
    def fields(self) -> Mapping[str, Field]:
        return self._layout.fields

    @property
    def size(self) -> int | None:
        return self._layout.size

    @property
    def alignment(self) -> int | None:
        return self._layout.alignment

    @property
    def has_address_size(self) -> bool:
        return any(each.type.has_address_size for each in self.fields.values())

    def __repr__(self) -> str:
        return f"{'union' if self.is_union else 'struct'} {self.tag}".strip()


class Qualified(NamedTuple):
    """A type with the address space and the qualifiers of an object. An array's are its elements'."""

    type: Type
    space: Space | None = None
    """None for a value that is not an object, and for a type that names no address space."""
    qualifiers: Qualifier = Qualifier.NONE
    aligned: int | None = 0
    """The alignment that an attribute gives it, or 0 if none does."""

    @property
    def alignment(self) -> int | None:
        return self.type.alignment if self.aligned == 0 else self.aligned

    def __repr__(self) -> str:
        words = [name.lower() for name, flag in Qualifier.__members__.items() if flag & self.qualifiers]
        return " ".join([*words, *([self.space.value] if self.space else []), repr(self.type)])


UNKNOWN = Unknown()
VOID = Opaque("void")
SCALARS = {
    **{
        name: Scalar(name, 8 * size, name[0] != "u", name in ("half", "float", "double"))
        for name, size in SCALAR_BYTES.items()
    },
    "bool": Scalar("bool", 1, False),
    "size_t": Scalar("size_t", 8 * ADDRESS_BYTES, False),
    "ptrdiff_t": Scalar("ptrdiff_t", 8 * ADDRESS_BYTES, True),
}
BOOL, CHAR, INT, UINT, LONG, ULONG, SIZE_T, PTRDIFF_T, HALF, FLOAT, DOUBLE = map(
    SCALARS.__getitem__, "bool char int uint long ulong size_t ptrdiff_t half float double".split()
)
_SYNONYMS = {"uintptr_t": SIZE_T, "intptr_t": PTRDIFF_T, "cl_mem_fence_flags": UINT}
NAMED: dict[str, Type] = {
    **{name: Opaque(name) for name in OPAQUE_TYPES},
    **{f"atomic_{name}": Atomic(each) for name, each in (SCALARS | _SYNONYMS).items()},
    **{f"{name}{width}": Vector(SCALARS[name], width) for name in SCALAR_BYTES for width in VECTOR_WIDTHS},
    **{name: Enumeration(name, UINT) for name in ("memory_order", "memory_scope")},
    **SCALARS,
    **_SYNONYMS,
    "atomic_flag": Atomic(INT),
    "__auto_type": UNKNOWN,
    "void": VOID,
}
"""The types that the language names."""


def dimensions(type_: Type) -> list[int | None]:
    """Returns the lengths of an array, outermost first. Any other type has none."""
    lengths = []
    while isinstance(type_, Array):
        lengths.append(type_.length)
        type_ = type_.element
    return lengths


def innermost(type_: Type) -> Type:
    """Returns the type without its array dimensions."""
    while isinstance(type_, Array):
        type_ = type_.element
    return type_


def component(type_: Type) -> Scalar | None:
    """Returns the scalar that a number or a vector is made of."""
    if isinstance(type_, Enumeration):
        type_ = type_.underlying
    if isinstance(type_, Vector):
        return type_.element
    return type_ if isinstance(type_, Scalar) else None


def is_integer(type_: Type) -> bool:
    """Whether it is known to be a scalar integer type, `bool` and enumerations included."""
    return isinstance(type_, Enumeration) or (isinstance(type_, Scalar) and not type_.is_floating)


def pointer_spaces(type_: Type) -> set[Space]:
    """Returns where the pointers that a value is or holds may point. An unknown part may be any pointer."""
    match innermost(type_):
        case Pointer(space=space):
            return {space}
        case Record(fields=fields) if fields:
            return {space for each in fields.values() for space in pointer_spaces(each.type)}
        case Unknown() | Record():
            return {Space.UNKNOWN}
    return set()


def reaches_volatile(qualified: Qualified) -> bool:
    """Whether an object is `volatile`, or has or points to a part that is."""
    pending, seen = [(qualified.type, qualified.qualifiers)], set()
    for type_, qualifiers in pending:
        if qualifiers & Qualifier.VOLATILE:
            return True
        if isinstance(type_ := innermost(type_), Pointer):
            pending.append((type_.target, type_.qualifiers))
        elif isinstance(type_, Record) and type_ not in seen:
            seen.add(type_)
            pending += ((each.type, each.qualifiers) for each in type_.fields.values())
    return False


def is_plain_data(type_: Type) -> bool:
    """Whether it is a number or a vector whose size is the same on every device."""
    is_number = isinstance(type_, Scalar) and type_ is not BOOL and not type_.has_address_size
    return is_number or (isinstance(type_, Vector) and type_.is_known)
