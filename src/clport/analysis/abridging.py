"""Leaves out the statements of a large macro that can tell the analyses nothing new.

Unrolled macros repeat `sum.s0 += (bits.s1 & 0xF0) * y` dozens of times with other numbers and
components. One of each shape shows which variables depend on which, and mostly nothing more is asked.
A load from local memory at a constant index, `tile[3]`, counts as a component.

Only the spelling is judged here, so the port starts again with the whole macro where
- the statements turn out to use a pointer, a structure or a helper,
- an address or a guard depends on a variable that they write,
- such a load is found not to meet some store,
- their shuffles have to be counted, or
- an edit falls inside the macro.
"""

import re
from functools import lru_cache
from itertools import chain, pairwise

from clport.syntax.outline import Item
from clport.syntax.tokens import Token

_LARGE = 300
"""Tokens in one use of a macro."""
_KEPT = 2
"""Writes of each variable. With one, it would pass for being written only once."""
_DECLARATION = 8
"""Tokens that are searched, after an address space, for the name that it goes with."""
_NUMBER = re.compile(r" \d[\w.]*")
_COMPONENT = re.compile(r"\. \w+")
_EXCHANGE = r"(?:intel_)?sub_group_(?:broadcast|shuffle)"
_CALL = rf"(?:{_EXCHANGE}|mad|fma|dot|(?:as|convert)_[a-z]+\d*) \("
_PLAIN = re.compile(
    rf" \w+ (?:\. # )*[-+]?= (?![*&])(?:(?:{_CALL}|[(,+-]|>>|<<|[*&|^])(?! [*&])|\w+\b(?! \()|[)#.]| )+"
)
_ELEMENT = re.compile(r" (\w+) \[ #(?: [+*] #)* \]")
_IS_OPAQUE = re.compile(rf"\. #|{_EXCHANGE}")
_SHIFTS_NAME = re.compile(r"\w(?: \))* >>")
"""The count can matter: `lid >> 4` may be the same across a sub-group where `lid >> 3` is not."""


def local_names(item: Item) -> frozenset[str]:
    """What the function seems to declare in local memory, or as a pointer to it."""
    heads = (item.texts[index : index + _DECLARATION] for index in item.positions(("local", "__local")))
    return frozenset(next((a for a, b in pairwise(head) if b in "[;=,)"), "") for head in heads)


def abridged(item: Item) -> tuple[list[Token], dict[int, frozenset[str]]]:
    """Also gives, by where each macro use starts, the words of the statements that it lost."""
    tokens = item.tokens
    kept: list[Token] = []
    omitted: dict[int, frozenset[str]] = {}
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
        parts, words = _needed(" " + " ".join(item.texts[start:read]), local_names(item))
        if words:
            kept += tokens[done:start]
            for part in parts:
                kept += use.tokens[part]
            done = read
            omitted[use.start] = words
    return kept + tokens[done:], omitted


@lru_cache(maxsize=256)
def _is_plain(shape: str, local: frozenset[str]) -> bool:
    target, operator, value = shape.partition("=")
    shape = target + operator + _ELEMENT.sub(lambda e: f" {e[1]} . #" if e[1] in local else e[0], value)
    return bool(_IS_OPAQUE.search(shape) and _PLAIN.fullmatch(shape)) and not _SHIFTS_NAME.search(shape)


@lru_cache(maxsize=16)
def _needed(text: str, local: frozenset[str]) -> tuple[list[slice], frozenset[str]]:
    """Also gives the words of the rest, less the arrays that it loads from."""
    if '"' in text or "'" in text:
        return [slice(None)], frozenset()
    first, *shapes = _COMPONENT.sub(". #", _NUMBER.sub(" #", text)).split(" ;")
    if "sub_group" in text:  # idle work-items must skip the loads and not the exchanges, which takes edits
        local = frozenset()
    # The first and the last statement stay, since they may go on outside the macro.
    position, omitted = first.count(" ") + 1, set[str]()
    kept, run = [slice(0, position)], _Run(omitted)
    for shape, following in pairwise(shapes[:-1]):
        span = slice(position, position := position + shape.count(" ") + 1)
        if _is_plain(shape, local):
            run.add(shape, span, is_needed=following.startswith(" }"))
        else:  # what follows may be in another scope, or run under another condition
            kept += *run.needed(), span
            run = _Run(omitted)
    words = _ELEMENT.sub("", "".join(omitted)).split()
    return [*kept, *run.needed(), slice(position, None)], frozenset(words)


class _Run:
    """Plain statements that follow one another."""

    def __init__(self, omitted: set[str]) -> None:
        self._omitted = omitted
        self._shapes: set[str] = set()
        self._writes: dict[str, list[slice]] = {}
        self._last_values: dict[str, slice] = {}

    def add(self, shape: str, span: slice, *, is_needed: bool) -> None:
        target = shape.partition("=")[0]
        writes = self._writes.setdefault(target, [])
        if is_needed or shape not in self._shapes or len(writes) < _KEPT:
            self._shapes.add(shape)
            writes.append(span)
            self._last_values.pop(target, None)
        else:
            self._omitted.add(shape)
            if target.endswith(" "):
                self._last_values[target] = span

    def needed(self) -> list[slice]:
        """The first of each shape, and the last that gives each variable a new value."""
        spans = chain(*self._writes.values(), self._last_values.values())
        return sorted(spans, key=lambda span: span.start)
