"""Keeps both ends of a mark that wraps a value together, and such marks properly nested."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from clport.compiler.edits import Copy, Cut, Edit, Mark
from clport.compiler.emit.points import Point, point
from clport.syntax.tokens import Token


class Side(NamedTuple):
    """What a mark writes on one side of its token, or in its place."""

    mark: Mark
    far_end: Token | None = None
    """If it opens or closes a wrapper, the token that has the other parenthesis."""


def sides_of(group: tuple[Mark, ...]) -> list[Side]:
    """Splits the marks into one for each side of a token, since two passes may each mark one side."""
    sides = [
        Side(each._replace(tier=tier))
        for token, before, after, replacement, tier, _ in group
        for each in (Mark(token, before), Mark(token, replacement=replacement), Mark(token, after=after))
        if each != Mark(token)
    ]
    for index, (opening, closing) in enumerate(pairwise([each.mark for each in sides])):
        if opening.before.endswith("(") and closing.after.endswith(")"):
            sides[index : index + 2] = Side(opening, closing.token), Side(closing, opening.token)
    return sides


def nested(groups: list[tuple[Mark, ...]]) -> list[Side]:
    """Returns the marks' sides as they are written: by tier, but a wider value's outside a narrower one's."""
    sides = [side for group in groups for side in sides_of(group)]
    sides.sort(key=lambda side: -side.mark.tier if side.mark.before else side.mark.tier)
    slots: defaultdict[tuple[Token, bool], dict[int, tuple[int, int]]] = defaultdict(dict)
    for index, (mark, far_end) in enumerate(sides):
        if far_end:
            slots[mark.token, bool(mark.before)][index] = far_end.place
    for places in slots.values():
        in_order = [sides[each] for each in sorted(places, key=places.__getitem__, reverse=True)]
        for index, side in zip(places, in_order, strict=True):
            sides[index] = side
    return sides


class Wrappers:
    """The wrappers that have been placed, for the edits that move a part of what they wrap."""

    def __init__(self) -> None:
        self._ends: defaultdict[tuple[int, int, bool], list[tuple[Point, Point]]] = defaultdict(list)
        """For one side of a token, each parenthesis there, with the edge of the token at its far end."""

    def add(self, at: Point, far_end: Point) -> None:
        self._ends[at.offset, at.step, far_end < at].append((at, far_end))

    def point(self, cut: Cut) -> Point:
        """Returns where a cut lies: outside the marks of its token, except those that wrap a wider value."""
        outside = point(cut)
        ends = self._ends.get((outside.offset, outside.step, cut.after))
        if not ends or not cut.far_end:
            return outside
        edge = point(Cut(cut.far_end, not cut.after))[:2]
        if cut.after:
            wider = [at._replace(order=at.order - 1) for at, far_end in ends if far_end[:2] < edge]
            return min(wider, default=outside)
        wider = [at._replace(order=at.order + 1) for at, far_end in ends if far_end[:2] > edge]
        return max(wider, default=outside)

    def torn_by(self, edits: Iterable[Edit]) -> Iterator[Edit]:
        """Yields the replacements that keep only one parenthesis of a wrapper, or only what it holds."""
        ends = sorted(end for each in self._ends.values() for end in each)
        points = [at for at, _ in ends]

        def within(start: Point, end: Point) -> list[tuple[Point, Point]]:
            return ends[bisect_left(points, start) : bisect_left(points, end)]

        for edit in edits:
            if not edit.end or not (replaced := within(point(edit.start), point(edit.end))):
                continue
            copies = [tuple(map(self.point, each)) for each in edit.pieces if isinstance(each, Copy)]
            kept = [end for each in copies for end in within(*each)]
            lost = set(replaced).difference(kept)
            is_unwrapped = any(at < start < far_end for at, far_end in lost for start, _ in copies)
            if is_unwrapped or _depth(kept) != _depth(replaced):
                yield edit


def _depth(ends: list[tuple[Point, Point]]) -> int:
    """Returns how many more of the parentheses open than close."""
    return sum(1 if at < far_end else -1 for at, far_end in ends)
