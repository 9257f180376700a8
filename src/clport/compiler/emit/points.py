"""Positions in the written text, fine enough to order everything that goes at one offset."""

from enum import IntEnum
from typing import NamedTuple

from clport.compiler.edits import Cut


class Rank(IntEnum):
    """Orders the edits at one offset: marks are nearest their token, then cuts, then insertions."""

    FIRST = 0
    MARK_AFTER = 1
    CUT_AFTER = 2
    INSERT_AFTER = 3
    TEXT = 4
    INSERT_BEFORE = 5
    CUT_BEFORE = 6
    MARK_BEFORE = 7
    LAST = 8


class Point(NamedTuple):
    """A point is a position in the written text, or in the expansion of an opened macro use."""

    offset: int
    step: int
    """Within an opened macro use, twice the token's index, and one more for its end."""
    rank: Rank
    order: int = 0
    """Its place among the marks on one side of a token."""


def point(cut: Cut, rank: Rank | None = None) -> Point:
    rank = (Rank.CUT_AFTER if cut.after else Rank.CUT_BEFORE) if rank is None else rank
    if cut.is_inside_macro:
        return Point(cut.token.site, 2 * cut.token.index + cut.after, rank)
    return Point(cut.offset, 0, rank)
