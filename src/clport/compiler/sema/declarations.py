"""Turns specifiers and declarators into types, in the scope that a `Types` has at that moment."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from clport.compiler.sema import records
from clport.compiler.sema.attributes import Attributes
from clport.compiler.sema.bindings import Binding, Kind
from clport.compiler.sema.conversions import decayed, integer, join_qualified
from clport.compiler.sema.types import (
    NAMED,
    UNKNOWN,
    Array,
    Opaque,
    Pointer,
    Qualified,
    Qualifier,
    Scalar,
    Signature,
    Space,
    Type,
    Vector,
    is_integer,
)
from clport.syntax import tree
from clport.syntax.language import PRIMITIVES, QUALIFIERS
from clport.syntax.terminals import ATTRIBUTE_LIKE, TYPEOF, Folded
from clport.syntax.tokens import Token

if TYPE_CHECKING:
    from clport.compiler.sema.expressions import Types

_SPACES = {prefix + each.value: each for each in Space if each is not Space.UNKNOWN for prefix in ("", "__")}
_QUALIFIERS = {
    spelling: Qualifier[word.upper()]
    for word in ("const", "volatile", "restrict")
    for spelling in (word, f"__{word}", f"__{word}__")
}
_QUALIFIER_LIKE = re.compile(
    rf"{ATTRIBUTE_LIKE.pattern}|inline|static|const|volatile|restrict|global|local|private|space",
    re.IGNORECASE,
)
_INTEGER_BITS = {"char": 8, "short": 16, "long": 64}


def declared(types: Types, declaration: tree.Declaration, index: int = 0) -> Qualified:
    """Returns the type of a declarator, or that of a type name, in all the builds that it stands for."""
    found = _declared(types, declaration, index)
    if not declaration.alternatives:
        return found
    return join_qualified([found, *(_declared(types, each, index) for each in declaration.alternatives)])


def parameter(types: Types, declaration: tree.Declaration) -> Qualified:
    """Returns the type of a parameter, where an array is a pointer."""
    found = declared(types, declaration)
    if isinstance(found.type, Array):
        pointer = Pointer(found.type.element, found.space or Space.GENERIC, found.qualifiers)
        return Qualified(pointer, Space.PRIVATE)
    if found.type is UNKNOWN and found.space in (Space.GLOBAL, Space.LOCAL, Space.CONSTANT):
        return Qualified(Pointer(UNKNOWN, found.space), Space.PRIVATE)  # the host's macro has the `*`
    return Qualified(found.type, Space.PRIVATE, found.qualifiers)


def variable(types: Types, declaration: tree.Declaration, index: int, default: Space) -> Qualified:
    """Returns the type of a variable, which its initializer may complete."""
    type_, space, qualifiers, aligned = declared(types, declaration, index)
    words, declarator = declaration.specifiers.words, declaration.declarators[index]
    if (initializer := declarator.initializer) and (type_ is UNKNOWN or isinstance(type_, Array)):
        if "__auto_type" in words:
            type_ = decayed(types.unevaluated(initializer))
        elif isinstance(type_, Array) and not any(step.length for step in declarator.derivations[:1]):
            type_ = completed(types, type_, initializer)
    if space is None:
        space = Space.GLOBAL if "static" in words or "extern" in words else default
        space = Space.CONSTANT if space is Space.GLOBAL and type_ == NAMED["sampler_t"] else space
    return Qualified(type_, space, qualifiers, aligned)


def completed(types: Types, array: Array, initializer: tree.Node) -> Array:
    """Returns an array with the length that its initializer gives it, if that is plain to see."""
    if array.length is not None:
        return array
    if not isinstance(initializer, tree.Elements):
        string = types.unevaluated(initializer).type
        return Array(array.element, string.length if isinstance(string, Array) else None)
    if initializer.is_designated or any(item.first.text[0] == '"' for item in initializer.items):
        return array
    is_one_each = isinstance(array.element, Scalar | Pointer) or all(
        isinstance(item, tree.Elements)
        or (array.element.is_known and types.unevaluated(item).type == array.element)
        for item in initializer.items
    )
    return Array(array.element, len(initializer.items) if is_one_each else None)


def bindings(types: Types, declaration: tree.Declaration, only: str) -> Iterator[tuple[str, Binding]]:
    """Yields what a top-level declaration binds. It may leave out all names but `only`."""
    yield from records.bindings(types, declaration.specifiers, only)
    for index, declarator in enumerate(declaration.declarators):
        if not declarator.name or declarator.name.text != only:
            continue
        if "typedef" in declaration.specifiers.words:
            yield only, Binding(Kind.TYPE, declared(types, declaration, index))
            continue
        found, value = variable(types, declaration, index, Space.GLOBAL), None
        is_fixed = found.space is Space.CONSTANT or Qualifier.CONST in found.qualifiers
        if is_fixed and is_integer(found.type) and declarator.initializer:
            value = types.converted(types.evaluate(declarator.initializer), found.type)
        yield only, Binding(Kind.OBJECT, found, value)


def attributes_of(types: Types, declaration: tree.Declaration, index: int) -> Attributes:
    """Returns the attributes of a declarator, with those among its specifiers."""
    attributes, specifiers = types.file.attributes, declaration.specifiers
    found = {**attributes.before(specifiers.first), **attributes.after(*specifiers.tokens)}
    for declarator in declaration.declarators[index : index + 1]:
        found.update(attributes.before(declarator.first) if index else {})
        found.update(attributes.after(declarator.last, declarator.name or declarator.last))
    return found


def _declared(types: Types, declaration: tree.Declaration, index: int) -> Qualified:
    found = _specified(types, declaration.specifiers)
    attributes = attributes_of(types, declaration, index) if types.file.attributes else None
    if attributes:
        found = _reshaped(found, attributes)
    if index < len(declaration.declarators):
        for step in reversed(declaration.declarators[index].derivations):
            found = _derived(types, found, step, declaration.specifiers)
    if attributes and "aligned" in attributes:
        aligned, natural = attributes["aligned"], found.alignment
        if "typedef" not in declaration.specifiers.words:  # only a typedef can lower it
            aligned = max(aligned, natural) if aligned and natural else None
        found = found._replace(aligned=aligned)
    return found


def _reshaped(base: Qualified, attributes: Attributes) -> Qualified:
    element = base.type
    if "address_space" in attributes:
        base = base._replace(space=Space.UNKNOWN)
    if attributes.keys().isdisjoint(("ext_vector_type", "vector_size", "mode")):
        return base
    if "mode" in attributes or not isinstance(element, Scalar):
        return base._replace(type=UNKNOWN)
    width = attributes.get("ext_vector_type") or (attributes.get("vector_size") or 0) // element.size
    return base._replace(type=Vector(element, width or None))


def _derived(types: Types, inner: Qualified, step: tree.Derivation, specifiers: tree.Specifiers) -> Qualified:
    if step.kind == "array":
        length = types.evaluate(step.length) if step.length else None
        array = Array(inner.type, length if length is not None and length >= 0 else None)
        return Qualified(array, inner.space, inner.qualifiers, inner.aligned)
    if step.kind == "function":
        return Qualified(Signature(inner.type, _parameters(types, step)))
    # A host's type may bring an address space with it.
    default = Space.UNKNOWN if inner.type is UNKNOWN and _has_host_word(types, specifiers) else Space.GENERIC
    pointer = Pointer(inner.type, inner.space or default, inner.qualifiers)
    return _qualified(Qualified(pointer), step.qualifiers) if step.qualifiers else Qualified(pointer)


def _parameters(types: Types, step: tree.Derivation) -> tuple[Type, ...] | None:
    if [(each.specifiers.words, each.declarators) for each in step.parameters] == [(["void"], [])]:
        return ()
    if any(not each.declarators and _has_host_word(types, each.specifiers) for each in step.parameters):
        return None
    return tuple(parameter(types, each).type for each in step.parameters)


def _specified(types: Types, specifiers: tree.Specifiers) -> Qualified:
    """Returns the type before any declarator. Most specifiers are a few words that were seen before."""
    file, tokens = types.file, specifiers.tokens
    is_open = bool(file.open_tokens) and any(each in file.open_tokens for each in tokens)
    if specifiers.record or is_open or types.has_own_types:
        return _read_specifiers(types, specifiers)
    words = tuple(specifiers.words)
    if words not in file.plain:
        cycles = file.cycles
        found = _read_specifiers(types, specifiers)
        if file.cycles > cycles or any(isinstance(each, Folded) for each in tokens):
            return found
        file.plain[words] = found
    return file.plain[words]


def _read_specifiers(types: Types, specifiers: tree.Specifiers) -> Qualified:
    rest = [token for token in specifiers.tokens if token.text not in QUALIFIERS]
    primitives = [token.text for token in rest if token.text in PRIMITIVES]
    meanings = {token: _type_named(types, token) for token in rest if token.text not in PRIMITIVES}
    hosts = [token for token, meaning in meanings.items() if meaning is None]
    if specifiers.record:
        base = Qualified(records.type_of(types, specifiers))
    elif primitives:
        base = Qualified(_primitive(primitives))
        if is_integer(base.type) and not all(_QUALIFIER_LIKE.search(token.text) for token in hosts):
            base = Qualified(UNKNOWN)  # a host's macro may be `unsigned` or `long`
    elif named := next(filter(None, meanings.values()), None):
        base = named
    elif (
        not rest and specifiers.last in specifiers.tokens
    ):  # only qualifiers, and no host's macro as the head
        base = Qualified(NAMED["int"])
    else:
        base, hosts = Qualified(UNKNOWN), hosts[:-1]
    if any(token in types.file.open_tokens for token in rest):
        base = base._replace(type=UNKNOWN)
    if "pipe" in specifiers.words:
        base = Qualified(Opaque("pipe"))
    if hosts:  # macros that stand as qualifiers
        is_attribute = all(ATTRIBUTE_LIKE.search(token.text) for token in hosts)
        base = base._replace(space=base.space or (None if is_attribute else Space.UNKNOWN), aligned=None)
    return _qualified(base, specifiers.words)


def _qualified(base: Qualified, words: list[str]) -> Qualified:
    space, qualifiers = base.space, base.qualifiers
    for word in words:
        space = _SPACES.get(word, space)
        if word in _QUALIFIERS:
            qualifiers |= _QUALIFIERS[word]
    return Qualified(base.type, space, qualifiers, base.aligned)


def _type_named(types: Types, token: Token) -> Qualified | None:
    if isinstance(token, Folded):
        return types.type_of_tokens(token.parts[1:]) if token.parts[0].text in TYPEOF else None
    if binding := types.type_named(token.text):
        return binding.qualified
    return Qualified(NAMED[token.text]) if token.text in NAMED else None


def _has_host_word(types: Types, specifiers: tree.Specifiers) -> bool:
    words = (
        each for each in specifiers.tokens if each.text not in QUALIFIERS and each.text not in PRIMITIVES
    )
    return any(_type_named(types, token) is None for token in words)


def _primitive(words: list[str]) -> Type:
    if words.count("long") > 1 or {"long", "double"} <= set(words):
        return UNKNOWN  # reserved, and of any size
    for word in ("void", "float", "double", "half", "bool", "_Bool"):
        if word in words:
            return NAMED[word.strip("_").lower()]
    bits = next((_INTEGER_BITS[word] for word in words if word in _INTEGER_BITS), 32)
    return integer(bits, "unsigned" not in words)
