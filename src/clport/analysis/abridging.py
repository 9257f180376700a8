"""Leaves out the statements of a large macro that can tell the analyses nothing new.

Unrolled macros repeat `sum.s0 += (bits.s1 & 0xF0) * y` dozens of times with other numbers and
components. Such a statement touches no memory and steers nothing, and no analysis looks into a component
or an exchange for a number. So two of each shape say all that many do. A port that has to edit inside
the macro starts again with the whole of it.
"""

import re
from functools import lru_cache
from itertools import pairwise

from clport.syntax.tokens import Invocation, Token

_LARGE = 300
"""Tokens in one use of a macro."""
_KEPT = 2
"""With one, a variable would pass for being written only once."""
_NUMBER = re.compile(r" \d[\w.]*")
_COMPONENT = re.compile(r"\. \w+")
_EXCHANGE = r"(?:intel_)?sub_group_(?:broadcast|shuffle)"
_CALL = rf"(?:{_EXCHANGE}|mad|fma|(?:as|convert)_[a-z]+\d*) \("
_PLAIN = re.compile(
    rf" \w+ (?:\. # )?[-+]?= (?![*&])(?:(?:{_CALL}|[(,+-]|>>|<<|[*&|^])(?! [*&])|\w+\b(?! \()|[)#.]| )+"
)
_IS_OPAQUE = re.compile(rf"\. #|{_EXCHANGE}")
_SHIFTS_NAME = re.compile(r"\w(?: \))* >>")
"""The count can matter: `lid >> 4` may be the same across a sub-group where `lid >> 3` is not."""


def abridged(tokens: list[Token]) -> tuple[list[Token], set[int]]:
    """Also gives the start of each macro use that lost statements."""
    kept: list[Token] = []
    shortened: set[int] = set()
    done = read = 0
    for index in range(0, len(tokens), _LARGE):
        use = tokens[index].invocation
        start = index - tokens[index].index
        if (
            not use
            or len(use.tokens) < _LARGE
            or start < read
            or tokens[start : start + len(use.tokens)] != use.tokens
        ):
            continue
        read = start + len(use.tokens)
        if len(shorter := _without_repeats(use)) < len(use.tokens):
            kept += tokens[done:start] + shorter
            done = read
            shortened.add(use.start)
    return kept + tokens[done:], shortened


def _without_repeats(use: Invocation) -> list[Token]:
    kept: list[Token] = []
    for part in _needed(" " + " ".join([token.text for token in use.tokens])):
        kept += use.tokens[part]
    return kept


def _is_plain(shape: str) -> bool:
    return bool(_IS_OPAQUE.search(shape) and _PLAIN.fullmatch(shape)) and not _SHIFTS_NAME.search(shape)


@lru_cache(maxsize=16)
def _needed(text: str) -> list[slice]:
    """The first and the last statement stay, since they may go on outside the macro."""
    if '"' in text or "'" in text:
        return [slice(None)]
    first, *shapes = _COMPONENT.sub(". #", _NUMBER.sub(" #", text)).split(" ;")
    position = first.count(" ") + 1
    kept, seen = [slice(position)], dict[str, int]()
    for shape, following in pairwise(shapes[:-1]):
        length, times = shape.count(" ") + 1, seen.get(shape, 0) + 1
        seen[shape] = times
        if times == 1 and not _is_plain(shape):
            seen.clear()  # what follows may be in another scope, or run under another condition
        if times <= _KEPT or following.startswith(" }"):
            kept.append(slice(position, position + length))
        position += length
    return [*kept, slice(position, None)]
