"""Structures, unions and enumerations: their tags, their layout and their enumerators."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from clport.compiler.sema import declarations
from clport.compiler.sema.bindings import Binding, Kind
from clport.compiler.sema.types import (
    INT,
    UINT,
    UNKNOWN,
    Enumeration,
    Field,
    Layout,
    Qualified,
    Qualifier,
    Record,
    Type,
    innermost,
)
from clport.syntax import tree
from clport.syntax.language import QUALIFIERS

if TYPE_CHECKING:
    from clport.compiler.sema.expressions import Types
    from clport.compiler.sema.file_scope import FileScope


class _Member(NamedTuple):
    name: str
    """Empty for an anonymous structure or union."""
    qualified: Qualified
    alignment: int | None


def type_of(types: Types, specifiers: tree.Specifiers) -> Type:
    """Returns the type that specifiers with `struct`, `union` or `enum` define or refer to."""
    record, known = specifiers.record, types.file.definitions
    assert record
    if record.last.text != "}":
        binding = types.type_named(" ".join(record.words))
        return binding.qualified.type if binding else UNKNOWN
    if record not in known:
        keyword, tag = [*record.words, ""][:2]
        if keyword == "enum":
            known[record] = Enumeration(tag, UNKNOWN)
            known[record] = Enumeration(tag, _underlying(types, record))
        else:
            known[record] = defined = Record(tag, keyword == "union")
            with types.nested({f"{keyword} {tag}": Binding(Kind.TYPE, Qualified(defined))}):
                defined.completed(_layout(types, specifiers, record))
    return known[record]


def may_have_const_member(type_: Type, file: FileScope) -> bool:
    """Whether C may forbid assigning to an object of this type as a whole."""
    if isinstance(type_ := innermost(type_), Record):
        return any(
            each.qualifiers & Qualifier.CONST or may_have_const_member(each.type, file)
            for each in type_.fields.values()
        )
    # A host's macro may name any of the source's own types.
    return type_ is UNKNOWN and any(_spells_const(each.specifiers) for each in file.unit.type_declarations)


def _spells_const(specifiers: tree.Specifiers) -> bool:
    members = (each.specifiers for each in specifiers.members)
    return any("const" in each.words or _spells_const(each) for each in members)


def bindings(types: Types, specifiers: tree.Specifiers, only: str = "") -> Iterator[tuple[str, Binding]]:
    """Yields the tags and enumerators that specifiers define. With `only`, it may leave out all others."""
    record = specifiers.record
    if not record or record.last.text != "}":
        return
    for member in record.members:
        yield from bindings(types, member.specifiers, only)
    if len(record.words) > 1 and only in ("", tag := " ".join(record.words)):
        yield tag, Binding(Kind.TYPE, Qualified(type_of(types, specifiers)))
    if any(each.name and only in ("", each.name.text) for each in record.enumerators):
        yield from _enumerators(types, record).items()


def _enumerators(types: Types, record: tree.Specifiers) -> dict[str, Binding]:
    if record in types.file.enumerators:
        return types.file.enumerators[record]
    found: dict[str, Binding] = {}
    value: int | None = -1
    with types.nested({}) as bind:
        for each in record.enumerators:
            assert each.name
            value = (
                types.evaluate(each.initializer) if each.initializer else None if value is None else value + 1
            )
            fits = value is None or -(1 << 31) <= value < 1 << 31
            found[each.name.text] = Binding(Kind.ENUMERATOR, Qualified(INT if fits else UNKNOWN), value)
            bind(each.name.text, found[each.name.text])
    return types.file.enumerators.setdefault(record, found)


def _underlying(types: Types, record: tree.Specifiers) -> Type:
    """Returns the integer type that clang gives an enumeration."""
    values = [each.value for each in _enumerators(types, record).values()]
    fitting = [value for value in values if value is not None and -(1 << 31) <= value < 1 << 31]
    if len(fitting) < len(values) or types.file.attributes.after(record.first, record.last):
        return UNKNOWN
    return INT if min(fitting) < 0 else UINT


def _layout(types: Types, specifiers: tree.Specifiers, record: tree.Specifiers) -> Layout:
    attributes = types.file.attributes.after(record.first, record.last)
    # A host's macro beside the definition may pack it.
    is_unsure = types.file.has_pack_pragma or any(each.text not in QUALIFIERS for each in specifiers.tokens)
    fields: dict[str, Field] = {}
    size: int | None = 0
    alignment = attributes.get("aligned", 1)
    for name, qualified, own in _members(types, record, "packed" in attributes):
        own = None if is_unsure else own
        offset = 0 if record.first.text == "union" or size == 0 else _rounded(size, own)
        if name:
            fields[name] = Field(qualified.type, qualified.qualifiers, offset)
        elif isinstance(qualified.type, Record):
            for inner, field in qualified.type.fields.items():
                fields[inner] = field._replace(offset=_sum(offset, field.offset))
        size = _larger(size, _sum(offset, qualified.type.size))
        alignment = _larger(alignment, own)
    return Layout(fields, _rounded(size, alignment), alignment)


def _members(types: Types, record: tree.Specifiers, is_packed: bool) -> Iterator[_Member]:
    for member in record.members:
        inner = member.specifiers.record
        if not member.declarators and inner and inner.words not in (["struct"], ["union"]):
            continue  # it only declares a tag or enumerators
        for index, name in enumerate([each.name for each in member.declarators] or [None]):
            qualified = declarations.declared(types, member, index)
            attributes = declarations.attributes_of(types, member, index)
            alignment = (
                attributes.get("aligned", 1) if is_packed or "packed" in attributes else qualified.alignment
            )
            yield _Member(name.text if name else "", qualified, alignment)


def _sum(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b


def _larger(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else max(a, b)


def _rounded(size: int | None, alignment: int | None) -> int | None:
    return None if size is None or not alignment else -(-size // alignment) * alignment
