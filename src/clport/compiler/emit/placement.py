"""Decides where each edit goes in the written text, and which macro uses must be opened for it.

To open a use is to write out its expansion, so that an edit can go inside it.
"""

import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from clport.base.source import File
from clport.compiler.edits import Conflict, Cut, Edit, Edits, Mark, Piece
from clport.compiler.emit.points import Point, Rank, point
from clport.compiler.emit.wrappers import Side, Wrappers, nested, sides_of
from clport.compiler.variability.expansions import Expansions
from clport.syntax.branches import Branches
from clport.syntax.preprocessor import Program
from clport.syntax.tokens import Invocation, Token, tokenize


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
        self._branches = Branches(program, expansions.configurations)
        self._strings: dict[Invocation, str] = {}
        self._wrappers = Wrappers()
        self.point = self._wrappers.point
        self._cut_sites = {cut.token.site for edit in edits.tokens for cut in edit.cuts}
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
        for edit in self._wrappers.torn_by(edits.tokens):
            self.conflicts.append(Conflict.at("two edits overlap here", edit.start.token.site))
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
        done: dict[object, tuple[str, str, str]] = {}
        sides = nested(groups)
        self.conflicts += self._unmatched(sides)
        for side in sides:
            if (slot := self._slot(side)) not in done:
                done[slot] = side.mark.texts
                self._place_side(side, order=2 * len(done) + 1)
            elif done[slot] != side.mark.texts:
                message = "this needs a different edit in different builds"
                self.conflicts.append(Conflict.at(message, side.mark.token.site))

    def _unmatched(self, sides: list[Side]) -> Iterator[Conflict]:
        """Yields one for each wrapper that some builds would open and not close, or close and not open."""
        far_ends: defaultdict[tuple[object, int], set[int]] = defaultdict(set)
        for side in sides:
            site = side.mark.token.site
            if side.far_end and not self._branches.go_together(site, side.far_end.site):
                far_ends[self._slot(side), site].add(side.far_end.site)
        matched = {
            frozenset((site, other))
            for (_, site), others in far_ends.items()
            if self._branches.are_alternatives(site, others)
            for other in others
        }
        for (_, site), others in far_ends.items():
            for other in sorted(each for each in others if frozenset((site, each)) not in matched):
                yield Conflict("`#if` splits a value that needs a mark", min(site, other), max(site, other))

    def _slot(self, side: Side) -> object:
        """Returns a value that is equal for the marks that stand for each other in different builds or uses.

        Wrappers with one end in common are nested, unless an `#if` chooses among their other ends.
        """
        mark, far_end = side
        is_nested = far_end and self._branches.are_level(*sorted((mark.token.site, far_end.site)))
        extent = self._edges(far_end) if far_end and is_nested else None
        return self._edges(mark.token), bool(mark.before), bool(mark.after), mark.tier, extent

    def _edges(self, token: Token) -> tuple[Point, Point]:
        """Returns where a token's marks go: in an opened use's expansion, or else where it is spelled."""
        if token.invocation and token.site in self.opened:
            return point(Cut(token, False), Rank.MARK_BEFORE), point(Cut(token, True), Rank.MARK_AFTER)
        return Point(token.start, 0, Rank.MARK_BEFORE), Point(token.end, 0, Rank.MARK_AFTER)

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
        if len(lines) > 1 or starts != sorted(starts) or any(mark.token.stem for mark in group):
            return False
        if any(self._is_quoted(mark.token) for mark in group):
            return False
        if (macro := self._expansions.macro_at(starts[0])) and self._program.definitions.is_evaluated(
            macro.name
        ):
            return False
        openings = (side for side in sides_of(group) if side.mark.before)
        return all(self._is_one_piece(mark.token, far_end) for mark, far_end in openings if far_end)

    def _is_quoted(self, token: Token) -> bool:
        """Whether a macro that can be written out may make a string of the argument that spells a token."""
        if not (use := token.invocation) or not use.start <= token.start < use.end:
            return False
        if use not in self._strings:
            self._strings[use] = "".join(each.text for each in use.tokens if each.stem == '"')
        return token.text in self._strings[use] and not self._expansions.conflict_in(use)

    def _is_one_piece(self, first: Token, last: Token) -> bool:
        """Whether parentheses around what spells a value leave the arguments of the macros in it as they are.

        The value may end with a macro's last argument, as `-ID(x)` does, unless an edit moves that macro.
        """
        if first is last:
            return True
        text, depth = self._program.sources.text, 0
        expanded = first.invocation.tokens if first.invocation else ()
        for token in tokenize(text(first.start, last.end), first.start):
            depth += (token.text == "(") - (token.text == ")")
            is_comma = token.text == "," and not depth
            if depth < 0 or (is_comma and all(each.start != token.start for each in expanded)):
                return False
        is_last_argument = text(last.end, last.end + depth) == ")" * depth
        return not depth or (is_last_argument and last.site not in self._cut_sites)

    def _place_side(self, side: Side, order: int) -> None:
        mark, far_end = side
        start, end = self._edges(mark.token)
        if mark.replacement is not None:
            self.placed.append(Placed(start._replace(order=sys.maxsize), end, (mark.replacement,)))
            return
        at = (start if mark.before else end)._replace(order=order)
        self.placed.append(Placed(at, at, (mark.before or mark.after,)))
        if far_end:
            self._wrappers.add(at, self._edges(far_end)[bool(mark.before)])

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


def _placed(edit: Edit) -> Placed:
    aligned_with = edit.aligned_with or edit.start.token
    if edit.end:
        return Placed(point(edit.start), point(edit.end), edit.pieces, aligned_with)
    at = point(edit.start, Rank.INSERT_AFTER if edit.start.after else Rank.INSERT_BEFORE)
    return Placed(at, at, edit.pieces, aligned_with)
