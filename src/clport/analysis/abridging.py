"""Leaves out the statements of a large macro that can tell the analyses nothing new.

Unrolled macros repeat `sum.s0 += (bits.s1 & 0xF0) * y` dozens of times with other numbers and
components. Such a statement touches no memory and steers nothing, and no analysis looks into a component
or an exchange for a number. So two of each shape say all that many do. A port that has to edit inside
the macro starts again with the whole of it.
"""

import re
from collections import Counter
from itertools import pairwise

from clport.syntax.tokens import Invocation, Token

_LARGE = 300
"""Tokens in one use of a macro."""
_KEPT = 2
"""With one, a variable would pass for being written only once."""
_DETAIL = re.compile(r"(?<=\. )\w+|(?<= )\d[\w.]*")
_EXCHANGE = r"(?:intel_)?sub_group_(?:broadcast|shuffle)"
_CALL = rf"(?:{_EXCHANGE}|mad|fma|(?:as|convert)_[a-z]+\d*) \("
_PLAIN = re.compile(
    rf" \w+ (?:\. # )?[-+]?= (?![*&])(?:(?:{_CALL}|[(,+-]|>>|<<|[*&|^])(?! [*&])|\w+\b(?! \()|[)#.]| )+"
)
_IS_OPAQUE = re.compile(rf"\. #|{_EXCHANGE}")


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
    """The first and the last statement stay, since they may go on outside the macro."""
    first, *statements = (" " + " ".join([token.text for token in use.tokens])).split(" ;")
    if len(statements) < 2 or any(quote in each for each in (first, *statements) for quote in "\"'"):
        return use.tokens
    position = first.count(" ") + 1
    kept, seen = use.tokens[:position], Counter[str]()
    for statement, following in pairwise(statements[:-1]):
        shape, length = _DETAIL.sub("#", statement), statement.count(" ") + 1
        seen[shape] += 1
        if not (_PLAIN.fullmatch(shape) and _IS_OPAQUE.search(shape)):
            seen.clear()  # what follows may be in another scope, or run under another condition
        if seen[shape] <= _KEPT or following.startswith(" }"):
            kept += use.tokens[position : position + length]
        position += length
    return kept + use.tokens[position:]
