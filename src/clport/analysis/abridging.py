"""Leaves out the statements of a large macro that can tell the analyses nothing new.

Unrolled macros repeat `sum.s0 += (bits.s1 & 0xF0) * y` dozens of times with other numbers and
components. Such a statement touches no memory and steers nothing, and no analysis looks into a component
or an exchange for a number. So one of each shape says all that many do. A port that has to edit inside
the macro starts again with the whole of it.

A load from local memory at a constant index, `tile[3]`, counts as a component. Its number matters only
where the load is found not to meet some store, and then too the port starts again.
"""

import re
from functools import lru_cache
from itertools import chain, pairwise

from clport.syntax.outline import Item
from clport.syntax.tokens import Invocation, Token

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


def abridged(item: Item) -> tuple[list[Token], set[int]]:
    """Also gives the start of each macro use that lost statements."""
    tokens = item.tokens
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
        if len(shorter := _without_repeats(use, local_names(item))) < len(use.tokens):
            kept += tokens[done:start] + shorter
            done = read
            shortened.add(use.start)
    return kept + tokens[done:], shortened


def _without_repeats(use: Invocation, local: frozenset[str]) -> list[Token]:
    kept: list[Token] = []
    for part in _needed(" " + " ".join([token.text for token in use.tokens]), local):
        kept += use.tokens[part]
    return kept


@lru_cache(maxsize=256)
def _is_plain(shape: str, local: frozenset[str]) -> bool:
    target, operator, value = shape.partition("=")
    shape = target + operator + _ELEMENT.sub(lambda e: f" {e[1]} . #" if e[1] in local else e[0], value)
    return bool(_IS_OPAQUE.search(shape) and _PLAIN.fullmatch(shape)) and not _SHIFTS_NAME.search(shape)


@lru_cache(maxsize=16)
def _needed(text: str, local: frozenset[str]) -> list[slice]:
    """The first and the last statement stay, since they may go on outside the macro."""
    if '"' in text or "'" in text:
        return [slice(None)]
    first, *shapes = _COMPONENT.sub(". #", _NUMBER.sub(" #", text)).split(" ;")
    if "sub_group" in text:  # idle work-items must skip the loads and not the exchanges, which takes edits
        local = frozenset()
    position = first.count(" ") + 1
    kept, run = [slice(0, position)], _Run()
    for shape, following in pairwise(shapes[:-1]):
        span = slice(position, position := position + shape.count(" ") + 1)
        if _is_plain(shape, local):
            run.add(shape, span, is_needed=following.startswith(" }"))
        else:  # what follows may be in another scope, or run under another condition
            kept += *run.needed(), span
            run = _Run()
    return [*kept, *run.needed(), slice(position, None)]


class _Run:
    """Plain statements that follow one another."""

    def __init__(self) -> None:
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
        elif target.endswith(" "):
            self._last_values[target] = span

    def needed(self) -> list[slice]:
        """The first of each shape, and the last that gives each variable a new value."""
        spans = chain(*self._writes.values(), self._last_values.values())
        return sorted(spans, key=lambda span: span.start)
