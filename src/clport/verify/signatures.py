"""Reads kernels' parameters and attributes, through macros and typedefs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from clport.catalog.extensions import QCOM_SIZE_ATTRIBUTE, QCOM_SIZES, SIZE_ATTRIBUTE
from clport.compiler.sema.geometry import integer
from clport.syntax.language import QUALIFIERS
from clport.syntax.outline import Item
from clport.syntax.terminals import without_annotations
from clport.syntax.tokens import NAME, Token, closing, split_arguments

_SPACES = ("global", "local", "constant")
_SAME_BITS = {"atomic_int": "int", "atomic_uint": "uint", "atomic_float": "float", "bool": "uchar"}
_SAME_BITS |= {"atomic_long": "long", "atomic_ulong": "ulong", "atomic_double": "double"}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    """The parameter's type, or for a pointer the type that it points to."""
    space: str = ""
    """The address space that it points into, which is empty unless it is a pointer."""
    is_read_only: bool = False


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    states_size: bool
    """Whether it has an attribute for its sub-group size."""
    required_size: tuple[int, ...] | None
    named_size: int | None = None
    """The sub-group size by Qualcomm's attribute, which the reference does not know."""


def signatures(items: list[Item]) -> dict[str, Signature]:
    typedefs: dict[str, Parameter] = {}
    found = {}
    for item in items:
        if item.body and item.is_kernel:
            heads = [each for each in items if each.name == item.name]
            found[item.name] = _signature(item, heads, typedefs)
        elif not item.body and "typedef" in item.words and "{" not in item.words:
            declared = _declared(item.tokens[:-1], typedefs)
            typedefs[declared.name] = declared
    return found


def _signature(item: Item, heads: list[Item], typedefs: Mapping[str, Parameter]) -> Signature:
    inside = item.tokens[item.parameters + 1 : closing(item.tokens, item.parameters)]
    declarations = [each for each in split_arguments(inside) if [t.text for t in each] not in ([], ["void"])]
    shape = next(filter(None, (head.attribute("reqd_work_group_size") for head in heads)), None)
    extents = tuple(filter(None, map(integer, shape[1]))) if shape else ()
    named = next(filter(None, (head.attribute(QCOM_SIZE_ATTRIBUTE) for head in heads)), None)
    return Signature(
        item.name,
        tuple(_declared(each, typedefs) for each in declarations),
        any(head.attribute(SIZE_ATTRIBUTE) for head in heads),
        extents if len(extents) == 3 else None,
        QCOM_SIZES.get("".join(token.text for token in named[1][0])) if named else None,
    )


def _declared(tokens: list[Token], typedefs: Mapping[str, Parameter]) -> Parameter:
    texts = [
        token.text for token in without_annotations(tokens)[0] if token.kind == NAME or token.text in "*["
    ]
    is_pointer = "*" in texts or "[" in texts
    words = texts[: texts.index("[")] if "[" in texts else texts
    pointee = {word.strip("_") for word in (words[: words.index("*")] if "*" in words else words)}
    *type_words, name = [word for word in words if word not in QUALIFIERS and word != "*"] or [""]
    base = typedefs.get(" ".join(type_words)) or Parameter("", _type_name(type_words))
    space = next((each for each in _SPACES if each in pointee), "global") if is_pointer else base.space
    is_read_only = base.is_read_only or not pointee.isdisjoint(("const", "constant", "read_only"))
    return replace(base, name=name, space=space, is_read_only=is_read_only)


def _type_name(words: list[str]) -> str:
    rest = [word for word in words if word not in ("signed", "unsigned")]
    name = " ".join([word for word in rest if word != "int"] or ["int"])
    return "u" * ("unsigned" in words) + _SAME_BITS.get(name, name)
