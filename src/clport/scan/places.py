"""Finds the place of an offset, and the `#if` conditions around it."""

from clport.base.diagnostics import Diagnostic
from clport.base.source import Sources
from clport.compiler.sema.unit import Function
from clport.scan.model import Place
from clport.syntax.branches import Branches, Enclosure
from clport.syntax.lines import Line
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Program

_LONGEST_LINE = 240
Key = tuple[str, int, int, str]


def place(sources: Sources, offset: int) -> Place:
    at = sources.locate(offset)
    return Place(at.file, at.line, at.column, at.source_line[:_LONGEST_LINE])


def key(sources: Sources, item: Item) -> Key:
    """Returns a key that identifies a function in every reading of its source, whose offsets differ."""
    at = sources.locate(item.tokens[item.body].site)
    return at.file, at.line, at.column, item.name


def extent(item: Item) -> tuple[int, int]:
    last = item.tokens[-1]
    return item.tokens[0].site, (last.invocation or last).end


def holds(sources: Sources, function: Function, finding: Diagnostic | Place) -> bool:
    for item in function.items:
        first, last = (sources.locate(offset) for offset in extent(item))
        inside = (first.line, first.column) <= (finding.line, finding.column) < (last.line, last.column)
        if inside and finding.file == last.file:
            return True
    return False


class Conditions:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._branches = Branches(program)
        self._tests: dict[Enclosure, tuple[str, ...]] = {}

    def at(self, offset: int) -> tuple[str, ...]:
        """Returns the conditions around an offset as written, outermost first, also through `#include`."""
        included_at = self._program.sources.file_at(offset).included_at
        found = self.at(included_at[0]) if included_at else ()
        for each in self._branches.around(offset):
            if each not in self._tests:
                self._tests[each] = self._read(each)
            found += self._tests[each]
        return found

    def _read(self, enclosure: Enclosure) -> tuple[str, ...]:
        line, lines = enclosure.opener, self._program.lines(enclosure.opener.file)
        if line is enclosure.branch and self._is_include_guard(line):
            return ()
        passed = []
        while line is not enclosure.branch:
            passed.append(_test(line, False))
            line = lines[line.next_branch]
        return (*passed, *([] if line.name == "else" else [_test(line, True)]))

    def _is_include_guard(self, line: Line) -> bool:
        following = self._program.lines_between(line.end, line.file.end)[0]
        return line.name == "ifndef" and following.name == "define" and _text(following) == _text(line)


def _text(line: Line) -> str:
    return "".join(" " * token.spaced + token.text for token in line.tokens).strip()


def _test(line: Line, is_met: bool) -> str:
    if line.name.endswith("def"):
        return f"{'!' * (line.name.endswith('ndef') == is_met)}defined({_text(line)})"
    return _text(line) if is_met else f"!({_text(line)})"
