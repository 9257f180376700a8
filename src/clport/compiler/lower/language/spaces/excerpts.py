"""Spells a range of the source with some changes, for a clone or a hoisted declaration."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from clport.base.source import NEWLINE, File, Origins
from clport.compiler.edits import Conflict, after, before
from clport.compiler.lower.language.spaces.changes import Change, StuckError
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.expansions import Expansions
from clport.syntax.branches import Branches
from clport.syntax.tokens import Invocation, Token


class Excerpts:
    def __init__(self, unit: Unit, expansions: Expansions) -> None:
        self._unit = unit
        self._expansions = expansions
        self._branches = Branches(unit.program)
        builds = unit.configurations
        self._line = {
            macro.line.start for each in builds for macro, _ in each.uses if macro.name == "__LINE__"
        }
        self.conflicts: list[Conflict] = []

    def of(self, first: Token, last: Token, changes: Iterable[Change], opened: Collection[int]) -> File:
        """Returns the text, and where each of its lines comes from. It expands the uses at `opened`."""
        start, end = before(first).offset, after(last).offset
        if not self._branches.are_level(start, end):
            raise StuckError("an `#if` holds only a part of this, so it cannot be copied", first)
        inside = [each for each in changes if first.place <= each.token.place <= last.place]
        uses = {e.token.site: e.token.invocation for e in inside if e.token.invocation and not _is_whole(e)}
        ends = (cut.token for cut in (before(first), after(last)) if cut.is_inside_macro)
        uses.update((each.site, each.invocation) for each in ends if each.invocation)
        for site, (use, *_) in self._expansions.uses.items():
            if start <= site < end and (site in opened or self._line & use.macros):
                uses.setdefault(site, use)
        texts: defaultdict[tuple[int, int], str] = defaultdict(str)
        for change in (each for each in inside if each.token.site not in uses or not each.token.invocation):
            at, stop = before(change.token).offset, after(change.last or change.token).offset
            texts[at, at] = texts[at, at] + change.before
            texts[stop, stop] = change.after + texts[stop, stop]
            if change.text is not None:
                texts[at, stop] = change.text
        for use in uses.values():
            texts[use.start, use.end] = self._expansion(use, inside, first, last)
        return self._with_texts(start, end, texts)

    def _expansion(self, use: Invocation, changes: list[Change], first: Token, last: Token) -> str:
        self.conflicts += filter(None, [self._expansions.conflict_in(use)])
        parts = list(self._expansions.written(use))
        own = [each for each in changes if each.token.site == use.start and 2 * each.token.index < len(parts)]
        for change in sorted(own, key=lambda each: each.text is None):
            at = 2 * change.token.index
            parts[at] = change.before + (parts[at] if change.text is None else change.text) + change.after
        start = 2 * first.index if first.site == use.start else 0
        return "".join(parts[start : 2 * last.index + 1 if last.site == use.start else None])

    def _with_texts(self, start: int, end: int, texts: dict[tuple[int, int], str]) -> File:
        sources = self._unit.sources
        file, text, done = sources.file_at(start), "", start
        lines = [file.line_number(start)]
        for (at, stop), new in sorted([*texts.items(), ((end, end + 1), "")]):
            if at >= done:  # otherwise it is in a range that is taken out
                kept = sources.text(done, at)
                lines += (file.line_number(done + each.end()) for each in NEWLINE.finditer(kept))
                lines += [lines[-1]] * new.count("\n")
                text, done = text + kept + new.replace("\n", file.newline), stop
        excerpt = sources.add(file.name, text)
        excerpt.origins = Origins(lines, [])
        return excerpt


def _is_whole(change: Change) -> bool:
    """Whether a change leaves the macro use at its token as it is written, or takes all of it."""
    return change.is_outside or change.last is not None
