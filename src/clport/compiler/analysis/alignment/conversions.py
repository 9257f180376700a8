"""Tells from the text and the tokens alone where a pointer may, with no cast, gain or lose a host's type."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from clport.compiler.sema.unit import Function, Unit
from clport.syntax.language import PRIMITIVES, QUALIFIERS, TYPE_NAMES
from clport.syntax.outline import Item

_KNOWN = PRIMITIVES | TYPE_NAMES
_BYTES = frozenset({"char", "uchar", "void"})
_BEFORE_TYPES = frozenset({";", "{", "}", "struct", *QUALIFIERS, *PRIMITIVES})
_ARRAY = re.compile(r"\[\n\w+\n(\w+)\n")
"""It is for a listing that is written backwards, so that the search can start at the bracket."""

_KERNEL_HEAD = re.compile(r"kernel\s[^{};]*(?=\{)")
_POINTER = re.compile(
    r"(?:(?:global|local|constant|private|const)\s|[;{}\n])[ \t]*"
    r"(\w+)(?: const)?\s*\*[ *]*(?:\w+ )*(\w+)\s*[=;,()[]"
)
_PARAMETER = re.compile(r"[(,]\s*(\w+)\s*\*\s*(\w+)(?=(?:,[\w\s,*]*)?\)\s*\{)")


def may_convert(text: str) -> bool:
    """Whether a source names a pointer to a host's type, and has a pointer that it can set."""
    pointers = [*_POINTER.findall(text), *_PARAMETER.findall(text)]
    if all(target in _KNOWN for target, _ in pointers):
        return False
    code = _KERNEL_HEAD.sub("", text)
    names = "|".join({name for _, name in pointers})
    return bool(_POINTER.search(code) or _PARAMETER.search(code) or re.search(rf"\b({names})\s*=", code))


class _Targets(NamedTuple):
    """The last words of the types in a function."""

    held: set[str]
    """Those of its pointers and arrays."""
    received: set[str]
    """Those of the pointers that may be given one to another type."""


def converting_kernels(unit: Unit, kernels: list[Function]) -> Iterator[Function]:
    """Yields those that reach a pointer which may be given another's value, where one type is the host's."""
    known = _KNOWN.union(each.texts[-2] for each in unit.declarations if "{" in each.words)
    found: dict[Item, _Targets] = {}
    for kernel in kernels:
        items = [item for each in kernel.reach for item in each.items]
        found.update((each, _targets(each)) for each in items if each not in found)
        held = set().union(*(found[each].held for each in items))
        if len(held) > 1 and not held <= known and any(found[each].received - _BYTES for each in items):
            yield kernel


def _targets(item: Item) -> _Targets:
    pointers = list(_pointers(item))
    by_name = {item.texts[name]: target for name, target in pointers}
    received = {
        target
        for name, target in pointers
        if (name < item.body and not item.is_kernel)
        or by_name[item.texts[name]] != target
        or not _keeps_target(item, name, by_name)
    }
    arrays = {each[::-1] for each in _ARRAY.findall(item.listing[::-1])}
    return _Targets({target for _, target in pointers}.union(arrays) - {"return", "else"}, received)


def _pointers(item: Item) -> Iterator[tuple[int, str]]:
    """Yields where each pointer is declared, with the last word of its target."""
    texts, target = item.texts, ""
    for index in item.positions({"*"}):
        before, name = index - 1, index + 1
        while texts[before] in QUALIFIERS:
            before -= 1
        while texts[name] in QUALIFIERS or texts[name] == "*":
            name += 1
        starts = index < item.body or texts[before - 1] in _BEFORE_TYPES or texts[before - 2] == "for"
        if starts and texts[before].isidentifier() and texts[before] not in ("return", "else"):
            target = texts[before]
        elif texts[before] != "," or texts[name + 1] not in ("=", ";"):  # as in `T *p, *q;`
            continue
        if target and texts[name].isidentifier():
            yield name, target


def _keeps_target(item: Item, declared: int, targets: dict[str, str]) -> bool:
    """Whether each value that a pointer is given starts with a pointer to the same type."""
    texts, name = item.texts, item.texts[declared]
    for index in item.positions({name}):
        if texts[index - 1] == "&" and texts[index + 1] != "[":
            return False
        if texts[index + 1] == "=" and (index == declared or texts[index - 1] != "*"):
            first = index + 2 + (texts[index + 2] == "&")
            value = takewhile(lambda each: each != ";", islice(texts, first, None))
            if targets.get(texts[first]) != targets[name] or not {"?", "->", "."}.isdisjoint(value):
                return False
    return texts[declared + 1] != "["
