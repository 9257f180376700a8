"""Which `#if` branches enclose a place, as written."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from typing import NamedTuple

from clport.base.source import File
from clport.syntax.lines import ALTERNATIVES, CONDITIONALS, OPENERS, Line
from clport.syntax.preprocessor import Configuration, Program


class Enclosure(NamedTuple):
    branch: Line
    opener: Line
    closer: Line


class Branches:
    def __init__(self, program: Program, configurations: Sequence[Configuration] = ()) -> None:
        self._configurations = configurations
        self._program = program
        self._tables: dict[File, tuple[list[int], list[tuple[Enclosure, ...]]]] = {}

    def around(self, offset: int) -> tuple[Enclosure, ...]:
        """Returns the branches that enclose an offset within its own file, outermost first."""
        starts, nests = self._table(self._program.sources.file_at(offset))
        return nests[bisect_right(starts, offset) - 1]

    def are_level(self, first: int, second: int) -> bool:
        """Whether the two places are in one branch, so that the text between them can be moved."""
        file_at = self._program.sources.file_at
        return file_at(first) is file_at(second) and self.around(first) == self.around(second)

    def go_together(self, first: int, second: int) -> bool:
        """Whether every build has both places or neither."""
        file_at = self._program.sources.file_at
        apart = set(self.around(first)) ^ set(self.around(second))
        return file_at(first) is file_at(second) and all(map(self._is_always_taken, apart))

    def are_alternatives(self, outer: int, places: Collection[int]) -> bool:
        """Whether the places are in the branches of one `#if`, and each build with `outer` has one."""
        nests = [set(self.around(each)) ^ set(self.around(outer)) for each in places]
        apart = [each for nest in nests for each in nest if not self._is_always_taken(each)]
        openers, taken = {each.opener for each in apart}, {each.branch for each in apart}
        if len(openers) != 1 or not len(taken) == len(apart) == len(places):
            return False
        builds = (each.choices for each in self._configurations if openers <= each.choices.keys())
        return apart[0] not in self.around(outer) and all(each[apart[0].opener] in taken for each in builds)

    def _is_always_taken(self, each: Enclosure) -> bool:
        return all(
            build.choices.get(each.opener, each.branch) is each.branch for build in self._configurations
        )

    def between(self, start: int, end: int) -> list[Line]:
        """Returns the conditional directives from `start` to `end`."""
        return [line for line in self._program.lines_between(start, end) if line.name in CONDITIONALS]

    def _table(self, file: File) -> tuple[list[int], list[tuple[Enclosure, ...]]]:
        if file not in self._tables:
            lines = self._program.lines(file)
            starts, nests = [file.base], list[tuple[Enclosure, ...]]([()])
            for line in lines:
                nest = nests[-1]
                if line.name in OPENERS:
                    closer = line
                    while closer.name != "endif":
                        closer = lines[closer.next_branch]
                    nest = (*nest, Enclosure(line, line, closer))
                elif line.name in ALTERNATIVES:
                    nest = (*nest[:-1], nest[-1]._replace(branch=line))
                elif line.name == "endif":
                    nest = nest[:-1]
                else:
                    continue
                starts.append(line.end)
                nests.append(nest)
            self._tables[file] = starts, nests
        return self._tables[file]
