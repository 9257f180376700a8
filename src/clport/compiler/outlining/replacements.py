"""Replaces tokens of a source, and expands the macro uses that hold some."""

from clport.compiler.edits import after, before
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.expansions import Expansions
from clport.compiler.variability.unfolding import Unfolding, with_replaced
from clport.syntax.tokens import PRAGMA, Token
from clport.syntax.tree import Node

Span = tuple[int, int]


class OutliningError(Exception):
    """Says why a kernel's body cannot move into a helper."""

    def __init__(self, reason: str, token: Token) -> None:
        super().__init__(reason)
        self.offset = token.shown_at


class Replacements:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._texts: dict[tuple[int, int], tuple[Token, str]] = {}
        self._removed: set[Span] = set()
        self._wholes: set[Span] = set()

    def replace(self, token: Token, text: str) -> None:
        """Every build that has the token must ask for the same text."""
        self._require_main(token)
        if self._texts.setdefault(token.place, (token, text))[1] != text:
            raise OutliningError("this line would differ among builds", token)

    def remove(self, statement: Node) -> None:
        """Leaves an empty statement in its place."""
        sources, start, end = self._unit.sources, before(statement), after(statement)
        is_whole = not start.is_inside_macro and not end.is_inside_macro
        if not is_whole or "#" in sources.text(start.offset, end.offset):
            raise OutliningError("this declaration is not written in one piece", statement.first)
        self._require_main(statement.first)
        self._removed.add((start.offset, end.offset))

    def keep_whole(self, first: Token, last: Token) -> None:
        """Makes one change of all those in a range, so that a port has one copy of the original for it."""
        sources = self._unit.sources
        if sources.file_at(first.site) is sources.file_at(last.site) is sources.main:
            self._wholes.add((before(first).offset, after(last).offset))

    def _require_main(self, token: Token) -> None:
        if self._unit.sources.file_at(token.site) is not self._unit.sources.main:
            raise OutliningError("this line is in an included file", token)

    def append(self, token: Token, text: str) -> None:
        if token.kind == PRAGMA:
            self.replace(token, f"{self._unit.sources.text(token.start, token.end)}\n{text}")
        else:
            self.replace(token, token.text + text)

    def applied(self) -> Unfolding:
        expansions = Expansions(self._unit.configurations, self._unit.program)
        ranges = {span: [";"] for span in self._removed}
        for token, text in self._texts.values():
            if not (use := token.invocation):
                ranges[token.start, token.end] = [text]
            elif conflict := expansions.conflict_in(use):
                raise OutliningError(conflict.message, token)
            else:
                ranges.setdefault((use.start, use.end), list(expansions.written(use)))[2 * token.index] = text
        main = self._unit.sources.main
        texts = {span: "".join(parts).replace("\n", main.newline) for span, parts in ranges.items()}
        for whole in sorted(self._wholes, key=lambda span: span[1] - span[0]):
            self._join(whole, texts)
        return with_replaced(main, texts)

    def _join(self, whole: Span, texts: dict[Span, str]) -> None:
        inside = sorted(span for span in texts if whole[0] <= span[0] and span[1] <= whole[1])
        text, done = "", whole[0]
        for start, end in inside:
            text, done = text + self._unit.sources.text(done, start) + texts.pop((start, end)), end
        if inside:
            texts[whole] = text + self._unit.sources.text(done, whole[1])
