"""The preprocessor: one configuration of a source, with the origin of every token.

A macro is *open* when only the host or the device can say what it is. Conditions on open macros are
decided by the configuration's assumptions and recorded, so that `configurations.py` can try the other
side. In code, an open macro is just a name.
"""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from clport.base import encoding, limits
from clport.base.caching import Memo, cached_property
from clport.base.source import NEWLINE, File, IncludeError, LimitError, Origins, Sources
from clport.syntax.bounds import Bounds, OutsideError
from clport.syntax.conditions import Assumptions, Constraints
from clport.syntax.definitions import Definitions
from clport.syntax.directives import CachedGroup
from clport.syntax.disk import BoundedDisk
from clport.syntax.groups import Branch, Decision
from clport.syntax.lines import CODE, Line, split_lines
from clport.syntax.macros import SPECIAL_MACROS, Macro, named_macro
from clport.syntax.outline import Item, Outliner
from clport.syntax.scanner import CachedExpansion, CachedRepeat, Guess, Scanner
from clport.syntax.terminals import Stream
from clport.syntax.tokens import Invocation, Token
from clport.syntax.tree import FunctionDefinition

__all__ = ["Configuration", "Constraints", "Program"]

_START = attrgetter("start")


@dataclass(eq=False)
class Configuration:
    """What preprocessing gives for one assignment of values to the open macros."""

    assumed: Assumptions
    tokens: list[Token] = field(default_factory=list)
    code: list[Line] = field(default_factory=list)
    pragmas: list[Line] = field(default_factory=list)
    errors: list[tuple[Line, Constraints]] = field(default_factory=list)
    """The `#error` lines that it reaches, and the conditional `#include` lines whose file is missing."""
    decisions: list[Decision] = field(default_factory=list)
    definitions: dict[Macro, Constraints] = field(default_factory=dict)
    uses: dict[tuple[Macro, Constraints], None] = field(default_factory=dict)
    """Each macro that was expanded, with the constraints that lead to its use."""
    outside_names_by_group: list[set[str]] = field(default_factory=list)
    inclusions: set[File] = field(default_factory=set)
    """The included files that had any effect."""
    invocations: list[Invocation] = field(default_factory=list)
    guesses: dict[Guess, None] = field(default_factory=dict)
    choices: dict[Line, Line] = field(default_factory=dict)
    """For each `#if` that was reached, the directive whose branch was taken."""

    @cached_property
    def taken(self) -> list[Branch]:
        """The branches that it takes, and that other assumptions might not."""
        return [taken for _, taken in self.decisions]

    @cached_property
    def words(self) -> set[str]:
        return {token.text for token in self.tokens}

    @cached_property
    def undefined(self) -> set[str]:
        """The macros of which it skips a `#define`, and reads none."""
        definable = set[str]().union(*[group.definers for group, _ in self.decisions])
        return definable and definable - {macro.name for macro in self.definitions}

    @cached_property
    def skipped(self) -> list[Branch]:
        """The branches that it passes over, and that other assumptions might take."""
        return [each for group, taken in self.decisions for each in group.branches if each is not taken]

    @cached_property
    def outside_names(self) -> set[str]:
        """The names that a condition tested and the source itself had not defined or undefined."""
        return set[str]().union(*self.outside_names_by_group)

    def has_code_at(self, offset: int) -> bool:
        index = bisect_right(self._code_in_order, offset, key=_START)
        return index > 0 and offset < self._code_in_order[index - 1].end

    @cached_property
    def _code_in_order(self) -> list[Line]:
        return sorted(self.code, key=_START)


class Program:
    """A source, its includes and its build options: what all configurations share."""

    def __init__(
        self,
        name: str,
        text: str,
        defines: Mapping[str, str],
        include_dirs: Sequence[Path] = (),
        is_open: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.sources = Sources(name, text)
        self.is_open = is_open
        self.include_dirs = include_dirs
        disk = BoundedDisk(Bounds(Path(name).parent, include_dirs))
        self.has_file: Callable[[Path], bool] = disk.has
        self.read: Callable[[Path], str] = disk.read
        self.origins: Mapping[str, Origins] = {}
        """Those of the included files that `read` gives another text for, by normalised path."""
        self.kept: frozenset[str] = frozenset()
        """The built-ins that only a compiler which has them meets, so that a port leaves them alone."""
        self.includes: dict[tuple[int, Path], File] = {}
        self.macros: dict[int, Macro] = {}
        self.expansions: defaultdict[Token, list[CachedExpansion]] = defaultdict(list)
        """By the macro's name in the code. Configurations share the tokens of what they expand alike."""
        self.repeats: defaultdict[Hashable, list[CachedRepeat]] = defaultdict(list)
        self.groups: defaultdict[tuple[Line, Constraints], list[CachedGroup]] = defaultdict(list)
        """By the `#if`, and the constraints that lead to it."""
        self.pasted_names: set[str] = set()
        """The words that `##` has formed in any configuration."""
        self.outline = Outliner()
        self.trees: dict[Hashable, FunctionDefinition] = {}
        """By the versions that were merged, and all else that parsing them depends on."""
        self.streams: dict[Hashable, Stream] = {}
        """The terminals of each version, by the same."""
        self.invocations: list[Invocation] = []
        self.explored: dict[Constraints, Sequence[Configuration]] = {}
        """The configurations of a large source and of its versions. Each version starts from its parent's."""
        self.items: Memo[Configuration, list[Item]] = Memo(lambda each: self.outline(each.tokens))
        self._configurations: dict[Hashable, Configuration] = {}
        self.directive_at: Callable[[int], Line | None] = Memo(self._directive_at).__getitem__
        self.real_paths: Memo[Path, Path] = Memo(Path.resolve)
        self._found: dict[tuple[str, bool, str], Path | None] = {}
        self._lines: dict[File, list[Line]] = {}
        self.definitions = Definitions(self.sources, self.lines, self.macro)
        values = {**dict.fromkeys(SPECIAL_MACROS, ""), **defines}
        heads = (f"#define {key} {NEWLINE.sub(' ', value)}\n" for key, value in values.items())
        self.command_line = self.sources.add("<command line>", "".join(heads))

    def close(self) -> None:
        """Frees its tokens now. Their cycles would leave them all to the slow garbage collector."""
        for use in self.invocations:
            use.tokens = []
        vars(self).clear()

    def lines(self, file: File) -> list[Line]:
        if file not in self._lines:
            self._lines[file] = split_lines(file)
        return self._lines[file]

    def lines_between(self, start: int, end: int) -> list[Line]:
        """Returns the lines that start in a range of one file."""
        lines = self.lines(self.sources.file_at(start))
        return lines[bisect_left(lines, start, key=_START) : bisect_left(lines, end, key=_START)]

    def _directive_at(self, offset: int) -> Line | None:
        lines = self.lines(self.sources.file_at(offset))
        line = lines[bisect_left(lines, offset + 1, key=_START) - 1]
        return None if line.name == CODE else line

    def preprocess(self, assumed: Assumptions) -> Configuration:
        if len(self.sources.main.text) > limits.FILE_BYTES:
            raise LimitError(f"the source is larger than {limits.FILE_BYTES >> 20} MiB", 0)
        key = len(self.sources.files), frozenset(each for each in assumed.items() if each[1] is not None)
        if key not in self._configurations:  # a further file can change which macros are open
            result = Configuration(assumed)
            try:
                Scanner(self, result).scan()
            except BaseException:
                for macro in self.macros.values():
                    macro.disabled = False
                raise
            self._configurations[key] = result
        return self._configurations[key]

    def macro(self, line: Line) -> Macro:
        if line.start not in self.macros:
            self.macros[line.start] = Macro(named_macro(line), line)
        return self.macros[line.start]

    def find_include(self, name: str, quoted: bool, line: Line) -> Path | None:
        if (key := (name, quoted, line.file.name)) not in self._found:
            self._found[key] = self._search(name, quoted, line)
        return self._found[key]

    def _search(self, name: str, quoted: bool, line: Line) -> Path | None:
        folders = [Path(line.file.name).parent] * quoted + list(self.include_dirs)
        candidates = (folder / name.replace("\\", "/") for folder in folders)
        try:
            return next(filter(self.has_file, candidates), None)
        except (OSError, ValueError):
            return None

    def include(self, path: Path, line: Line) -> File:
        if (line.start, path) not in self.includes:
            if len(self.includes) >= limits.INCLUSIONS:
                raise LimitError(f"more than {limits.INCLUSIONS} files are included", line.start)
            try:
                text = self.read(path)
            except encoding.UnreadableError as error:
                advice = f"; {error.advice}" if isinstance(error, OutsideError) else ""
                raise IncludeError(f"cannot read `{path}`: {error}{advice}", line.start) from error
            if self.sources.files[-1].end - self.command_line.end + len(text) > limits.INCLUDED_BYTES:
                raise LimitError(f"more than {limits.INCLUDED_BYTES >> 20} MiB are included", line.start)
            self.includes[line.start, path] = self.sources.add(str(path), text, (line.start, line.end))
            self.includes[line.start, path].origins = self.origins.get(os.path.normpath(path))
        return self.includes[line.start, path]
