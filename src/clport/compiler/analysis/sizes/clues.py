"""What one place in a kernel says about its sub-group size."""

from __future__ import annotations

from typing import NamedTuple

from clport.options import SUB_GROUP_SIZES

ANY_SIZE = frozenset(SUB_GROUP_SIZES)
LIKELY_SIZES = (8, 16, 32, 64)
"""Another constant in an index is more likely to be a tile's width or a row's pitch."""


class Clue(NamedTuple):
    sizes: frozenset[int]
    """Those that it allows."""
    offset: int
    what: str
    """What the kernel does there, as a verb and its object."""
    is_conditional: bool = False
    """Whether it may hold for only some builds of a template."""
    is_weak: bool = False
    """Whether the code could mean something else, so that any other clue overrules it."""
    macro: str = ""
    """The host's macro that stands where the size would."""


def exactly(size: int) -> frozenset[int]:
    return ANY_SIZE & {size}


def at_least(size: int) -> frozenset[int]:
    return frozenset(each for each in ANY_SIZE if each >= size)


def at_most(size: int) -> frozenset[int]:
    return frozenset(each for each in ANY_SIZE if each <= size)
