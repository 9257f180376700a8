"""Decides where each edit goes in the written text, and which macro uses must be opened for it.

To open a use is to write out its expansion, so that an edit can go inside it.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from clport.base.source import File
from clport.compiler.edits import Conflict, Cut, Edit, Edits, Mark, Piece, Tier
from clport.compiler.variability.expansions import Expansions
from clport.syntax.branches import Branches
from clport.syntax.preprocessor import Program
from clport.syntax.tokens import Invocation, Token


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


def point(cut: Cut, rank: Rank | None = None) -> Point:
    rank = (Rank.CUT_AFTER if cut.after else Rank.CUT_BEFORE) if rank is None else rank
    if cut.is_inside_macro:
        return Point(cut.token.site, 2 * cut.token.index + cut.after, rank)
    return Point(cut.offset, 0, rank)


@dataclass(eq=False)
class Placed:
    """A placed edit replaces the text between two points by `pieces`."""

    start: Point
    end: Point
    pieces: tuple[Piece | File, ...]
    aligned_with: Token | None = None
    is_for_vendor: bool = False


class Placement:
    def __init__(self, edits: Edits, program: Program, expansions: Expansions) -> None:
        self.conflicts: list[Conflict] = []
        self._program = program
        self._expansions = expansions
        self._branches = Branches(program)
        cuts = (cut for edit in edits.tokens for cut in edit.cuts if cut.is_inside_macro)
        self.opened: dict[int, Invocation] = {
            cut.token.site: cut.token.invocation for cut in cuts if cut.token.invocation
        }
        self.opened.update((use.start, use) for use in edits.opened)
        self.placed = [
            Placed(Point(e.start, 0, Rank.TEXT), Point(e.end, 0, Rank.TEXT), e.pieces, None, e.is_for_vendor)
            for e in edits.text
        ]
        self._open_stand_ins(edits.tokens)
        self._place_marks([group for group in edits.marks if not self._is_in_unwritten_loop(group)])
        self.conflicts += filter(None, map(expansions.conflict_in, self.opened.values()))
        replaced: set[object] = set()
        for edit in edits.tokens:
            if edit.end is None or edit.key not in replaced:
                replaced.add(edit.key)
                self.placed.append(_placed(edit))
        # Stable, so insertions at one point keep their order. They precede a replacement that starts there.
        self.placed.sort(key=lambda e: (e.start, e.end != e.start, -e.end.offset, -e.end.step))

    def _open_stand_ins(self, edits: list[Edit]) -> None:
        """Opens each repeated block that has an edit inside, since the edit treats it as a loop."""
        pairs = [uses[0].stands_in for uses in self._expansions.uses.values() if uses[0].stands_in]
        offsets = sorted(cut.offset for edit in edits for cut in edit.cuts) if pairs else []
        for head, tail in pairs:
            if bisect_left(offsets, head.start) < bisect_right(offsets, tail.end):
                self.opened.update({head.start: head, tail.start: tail})

    def _is_in_unwritten_loop(self, group: tuple[Mark, ...]) -> bool:
        """Whether the marks are in the loop head that stands in for a repeated block which stays as it is."""
        closed = (mark.token.invocation if mark.token.site not in self.opened else None for mark in group)
        return all(use and use.stands_in and use is use.stands_in[0] for use in closed)

    def _place_marks(self, groups: list[tuple[Mark, ...]]) -> None:
        in_macros = [group for group in groups if any(mark.token.invocation for mark in group)]
        while conflicting := self._conflicting([group for group in in_macros if not self._is_opened(group)]):
            self.opened.update(
                (mark.token.site, use)
                for group in conflicting
                for mark in group
                if (use := mark.token.invocation)
            )
        spread = (group for group in in_macros if len(group) > 1 and self._is_opened(group))
        in_order = (sorted((mark.token for mark in group), key=lambda token: token.site) for group in spread)
        self._spans = [(tokens[0], tokens[-1]) for tokens in in_order]
        """The ends of each group of marks that reaches into an opened use. No fork may separate them."""
        done: dict[tuple[tuple[int, int], int, Tier], str | None] = {}
        for mark in _nested(groups):
            is_opened = mark.token.invocation is not None and mark.token.site in self.opened
            place = mark.token.place if is_opened else (mark.token.start, -1)
            side, text = (
                (0, mark.before) if mark.before else (1, mark.after) if mark.after else (2, mark.replacement)
            )
            if (place, side, mark.tier) not in done:
                done[place, side, mark.tier] = text
                self._place_mark(mark, is_opened)
            elif done[place, side, mark.tier] != text:
                message = "this needs a different edit in different builds"
                self.conflicts.append(Conflict.at(message, mark.token.site))

    def _is_opened(self, group: tuple[Mark, ...]) -> bool:
        return all(mark.token.site in self.opened for mark in group if mark.token.invocation)

    def _conflicting(self, groups: list[tuple[Mark, ...]]) -> list[tuple[Mark, ...]]:
        """Returns the groups that cannot go in a macro's body, because its uses need different marks."""
        wanted: defaultdict[int, dict[tuple[int, int], frozenset[object]]] = defaultdict(dict)
        for group in groups:
            for mark in group:
                places = wanted[mark.token.start]
                places[mark.token.place] = places.get(mark.token.place, frozenset()) | {mark[1:]}
        if not wanted:
            return []
        split = {start for start, places in wanted.items() if len(set(places.values())) > 1}
        for site, uses in self._expansions.uses.items():
            if site not in self.opened:
                tokens = (token for use in set(uses) for token in use.tokens if token.start in wanted)
                split.update(token.start for token in tokens if token.place not in wanted[token.start])
        return [g for g in groups if any(m.token.start in split for m in g) or not self._is_in_one_text(g)]

    def _is_in_one_text(self, group: tuple[Mark, ...]) -> bool:
        """Whether the marks are spelled in order in one macro's body, or in the file's own code."""
        starts = [mark.token.start for mark in group]
        if any(self._program.sources.file_at(start) is self._program.command_line for start in starts):
            return False
        lines = {self._program.directive_at(start) for start in starts}
        return len(lines) == 1 and starts == sorted(starts) and not any(mark.token.stem for mark in group)

    def _place_mark(self, mark: Mark, is_opened: bool) -> None:
        token = mark.token
        if is_opened:
            start, end = point(Cut(token, False), Rank.MARK_BEFORE), point(Cut(token, True), Rank.MARK_AFTER)
        else:
            start, end = Point(token.start, 0, Rank.MARK_BEFORE), Point(token.end, 0, Rank.MARK_AFTER)
        if mark.before:
            self.placed.append(Placed(start, start, (mark.before,)))
        if mark.replacement is not None:
            self.placed.append(Placed(start, end, (mark.replacement,)))
        if mark.after:
            self.placed.append(Placed(end, end, (mark.after,)))

    def fork_ranges(self, forks: list[tuple[Token, Token]]) -> list[tuple[int, int]]:
        """Returns the ranges of the forks and opened uses, widened to whole `#if` groups and coalesced."""
        spans = (*forks, *self._spans)
        ranges = [(Cut(first, False).offset, Cut(last, True).offset) for first, last in spans]
        ends = (use.stands_in or (use, use) for use in self.opened.values())
        ranges += [(first.start, last.end) for first, last in ends]
        joined: list[tuple[int, int]] = []
        for start, end in sorted(map(self._balanced, ranges)):
            if joined and self._touches(joined[-1][1], start):
                start, end = self._balanced((joined[-1][0], max(joined.pop()[1], end)))
            joined.append((start, end))
        return joined

    def _touches(self, end: int, start: int) -> bool:
        sources = self._program.sources
        return start <= end or (
            sources.file_at(end) is sources.file_at(start) and not sources.text(end, start).strip()
        )

    def _balanced(self, span: tuple[int, int]) -> tuple[int, int]:
        """Returns the smallest range around `span` whose ends are in the same `#if` branch."""
        start, end = span
        if self._program.sources.file_at(start) is not self._program.sources.file_at(end):
            self.conflicts.append(Conflict.at("this function continues in another file", start))
            return span
        while (first := self._branches.around(start)) != (last := self._branches.around(end)):
            if len(first) >= len(last):
                start, end = first[-1].opener.start, max(end, first[-1].closer.end)
            else:
                start, end = min(start, last[-1].opener.start), last[-1].closer.end
        return start, end


def _nested(groups: list[tuple[Mark, ...]]) -> list[Mark]:
    """Returns the marks' sides as they are written: by tier, but a wider value's outside a narrower one's."""
    sides: list[Mark] = []
    far_ends: dict[Mark, tuple[int, int]] = {}
    for group in groups:
        sides += (own := [side for each in group for side in _sides(each)])
        for opening, closing in pairwise(own):
            if opening.before.endswith("(") and closing.after.endswith(")"):
                far_ends |= {opening: closing.token.place, closing: opening.token.place}
    sides.sort(key=lambda side: -side.tier if side.before else side.tier)
    slots: defaultdict[tuple[Token, bool], list[int]] = defaultdict(list)
    for index, side in enumerate(sides):
        if side in far_ends:
            slots[side.token, bool(side.before)].append(index)
    for indices in slots.values():
        nested = sorted((sides[each] for each in indices), key=far_ends.__getitem__, reverse=True)
        for index, side in zip(indices, nested, strict=True):
            sides[index] = side
    return sides


def _sides(mark: Mark) -> Iterator[Mark]:
    """Splits a mark into one for each side of its token, since two passes may each mark one side."""
    token, before, after, replacement, tier = mark
    sides = Mark(token, before=before), Mark(token, replacement=replacement), Mark(token, after=after)
    return (side._replace(tier=tier) for side in sides if side != Mark(token))


def _placed(edit: Edit) -> Placed:
    aligned_with = edit.aligned_with or edit.start.token
    if edit.end:
        return Placed(point(edit.start), point(edit.end), edit.pieces, aligned_with)
    at = point(edit.start, Rank.INSERT_AFTER if edit.start.after else Rank.INSERT_BEFORE)
    return Placed(at, at, edit.pieces, aligned_with)
