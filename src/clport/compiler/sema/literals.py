"""The types of literals, and of the components that a swizzle picks."""

import re

from clport.base.caching import Memo
from clport.compiler.sema.types import (
    CHAR,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UINT,
    ULONG,
    UNKNOWN,
    Array,
    Type,
    Vector,
)
from clport.syntax import tree
from clport.syntax.conditions import integer_value

_FLOATING = re.compile(r"(?:0x[\da-f.]+p[-+]?\d+|(?=.*[.e])[\d.]+(?:e[-+]?\d+)?)([fh]?)")
_CHARACTER = re.compile(r"\\(?:[0-7]{1,3}|x[\da-fA-F]+|.)|.")
_HALVES = ("lo", "hi", "even", "odd")
_BY_LETTER = re.compile(r"[xyzw]+|[rgba]+")
_BY_NUMBER = re.compile(r"[sS][\da-vA-V]+")


def _number_type(text: str) -> Type:
    text = text.lower()
    if text[0] == "'":
        return INT
    if found := _FLOATING.fullmatch(text):
        return {"f": FLOAT, "h": HALF, "": DOUBLE}[found[1]]
    value = integer_value(text)
    if value is None or text.count("l") > 1:
        return UNKNOWN
    candidates = [LONG, ULONG] if "l" in text else [INT, UINT, LONG, ULONG]
    if "u" in text:
        candidates = [each for each in candidates if not each.is_signed]
    elif text[0] != "0":  # a decimal is signed for as long as it can be
        candidates = [each for each in candidates if each is not UINT]
    return next((each for each in candidates if value < 1 << each.bits - each.is_signed), UNKNOWN)


NUMBER_TYPES = Memo(_number_type)
"""By the spelling of a number or a character."""


def string_type(literal: tree.Literal) -> Array:
    """Returns the type of a string. The tree keeps only the ends of several that are joined."""
    text = literal.first.text
    is_counted = literal.first is literal.last and text.isascii() and "\\u" not in text.lower()
    return Array(CHAR, len(_CHARACTER.findall(text[1:-1])) + 1 if is_counted else None)


def swizzled(vector: Vector, name: str) -> Type:
    """Returns the type of `vector.name`."""
    if name in _HALVES:
        if vector.width is None:
            return UNKNOWN
        width = (vector.width + 1) // 2
    elif _BY_LETTER.fullmatch(name):
        width = len(name)
    elif _BY_NUMBER.fullmatch(name):
        width = len(name) - 1
    else:
        return UNKNOWN
    return vector.element if width == 1 else Vector(vector.element, width)
