"""Finds the includes that some build of a source may reach, from its directives alone.

All builds are followed at once. Both sides of an undecided condition are read, and afterwards a macro has
every meaning that it has at the end of either. So no include of any build is missed, and no code is read.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from clport.base import limits
from clport.base.encoding import UnreadableError
from clport.base.source import File, LimitError, SourceError
from clport.syntax.bounds import OutsideError
from clport.syntax.conditions import Condition, ConditionParser, number
from clport.syntax.directives import ALWAYS_DEFINED, included_name, opens_guard
from clport.syntax.expander import Expander
from clport.syntax.lines import OPENERS, Line, split_lines
from clport.syntax.macros import SPECIAL_MACROS, Macro, named_macro
from clport.syntax.preprocessor import Program
from clport.syntax.tokens import NAME, Token


class Lookup(NamedTuple):
    """The name in an `#include`, and the folder in which it was found."""

    folder: Path
    name: str

    @property
    def path(self) -> Path:
        return self.folder / self.name


@dataclass
class Reach:
    """The includes that some build may reach."""

    lookups: dict[Lookup, None] = field(default_factory=dict)
    outside: dict[Line, OutsideError] = field(default_factory=dict)
    """The includes that are out of bounds, and were not read."""
    missing: dict[Line, str] = field(default_factory=dict)
    """The includes that find no file, each with the name that it gives."""
    by_line: dict[Line, set[Path | None]] = field(default_factory=dict)
    """The files that each include may find. None stands for a missing one, and for one that a host names."""
    is_complete: bool = True
    """Whether all were found. It is false for a malformed source, at a limit, or for a pasted file name."""


def reach(program: Program, predefined: Iterable[str] = ALWAYS_DEFINED) -> Reach:
    """Returns what the program may include, however its open macros are defined.

    Every build is taken to define the `predefined` macros, with values that are not known.
    """
    walk = _Walk(program, predefined)
    try:
        for file in (program.command_line, program.sources.main):
            lines = program.lines(file)
            walk.read(lines, 0, len(lines))
    except (SourceError, RecursionError):
        walk.found.is_complete = False
    return walk.found


class _Bodiless(Enum):
    UNDEFINED = 0
    DEFINED = 1
    """The host or the device defines the macro, with a body that is not known."""


_Meanings = frozenset[Line | _Bodiless]
"""What a name may be: the macro of a `#define`, or one with no known body."""
_Layer = dict[str, _Meanings]
_UNDEFINED: _Meanings = frozenset({_Bodiless.UNDEFINED})
_DEFINED: _Meanings = frozenset({_Bodiless.DEFINED})
_UNDECIDED = Condition("value", name="?")


class _Walk:
    def __init__(self, program: Program, predefined: Iterable[str]) -> None:
        self.found = Reach()
        self._program = program
        self._layers: list[_Layer] = [dict.fromkeys(predefined, _DEFINED)]
        """One layer for each branch that is being read, with the names that it has changed."""
        self._inclusions = self._depth = 0

    def read(self, lines: list[Line], index: int, end: int) -> None:
        """Obeys the directives in a range of lines."""
        while index < end:
            line = lines[index]
            if line.name in OPENERS:
                index = self._group(lines, index)
            elif line.name in ("define", "undef"):
                with suppress(SourceError):
                    self._layers[-1][named_macro(line)] = (
                        _UNDEFINED if line.name == "undef" else frozenset({line})
                    )
            elif line.name == "include":
                self._include_any(line)
            elif line.name == "pragma" and line.text.split()[:1] == ["once"]:
                self._layers[-1][os.path.realpath(line.file.name)] = _DEFINED
            index += 1

    def _meanings(self, name: str) -> _Meanings:
        return self._changed(name) or (_UNDEFINED | _DEFINED if self._is_open(name) else _UNDEFINED)

    def _changed(self, name: str) -> _Meanings | None:
        """Returns a name's meanings if a directive has had a say in them."""
        return next((each[name] for each in reversed(self._layers) if name in each), None)

    def _is_open(self, name: str) -> bool:
        """Returns whether a build may define the name. A path stands for its file's `#pragma once`."""
        return not os.path.isabs(name) and self._program.is_open(name)

    def _group(self, lines: list[Line], index: int) -> int:
        """Reads each branch that may be taken, and returns the index of the `#endif`."""
        ends: list[_Layer] = []
        passed: _Layer = {}
        self._layers.append(passed)
        while True:
            line = lines[index]
            condition = self._condition(lines, index)
            is_decided = condition.operator == "number"
            if condition.number or not is_decided:
                self._layers.append({})
                self._assume(condition, True)
                self.read(lines, index + 1, line.next_branch)
                ends.append({**passed, **self._layers.pop()})
            if condition.number and is_decided:
                break
            self._assume(condition, False)
            index = line.next_branch
        self._layers.pop()
        self._join(ends)
        while lines[index].name != "endif":
            index = lines[index].next_branch
        return index

    def _join(self, ends: list[_Layer]) -> None:
        """Gives each name the meanings that it has at the end of any of the ways here."""
        for name in set[str]().union(*ends):
            self._layers[-1][name] = frozenset().union(
                *(end.get(name) or self._meanings(name) for end in ends)
            )

    def _assume(self, condition: Condition, holds: bool) -> None:
        """Drops the meanings that a condition's outcome rules out."""
        if condition.operator == "!":
            self._assume(condition.operands[0], not holds)
        elif condition.operator == ("&&" if holds else "||"):
            for each in condition.operands:
                self._assume(each, holds)
        elif condition.operator == "defined":
            meanings = self._meanings(condition.name) - _UNDEFINED
            self._layers[-1][condition.name] = (meanings or _DEFINED) if holds else _UNDEFINED

    def _condition(self, lines: list[Line], index: int) -> Condition:
        """Returns a branch's condition, which is a number if all builds that come here agree."""
        line = lines[index]
        if line.name in ("else", "endif"):
            return number(1)
        try:
            if not line.name.endswith("def"):
                found = {
                    ConditionParser(each, line.start, self._leaf).parse() for each in self._expansions(line)
                }
                return found.pop() if len(found) == 1 else _UNDECIDED
            name = named_macro(line)
        except SourceError:
            return _UNDECIDED
        if not self._changed(name) and opens_guard(lines, index):
            return number(1)
        leaf = self._leaf("defined", name)
        if not line.name.endswith("ndef"):
            return leaf
        return Condition("!", (leaf,)) if leaf.name else number(not leaf.number)

    def _leaf(self, operator: str, name: str) -> Condition:
        meanings = self._meanings(name)
        if name in ("true", "false") or meanings == _UNDEFINED:
            return number(name == "true" and operator == "value")
        if operator == "defined" and _Bodiless.UNDEFINED not in meanings:
            return number(1)
        return Condition(operator, name=name)

    def _expansions(self, line: Line) -> Iterator[list[Token]]:
        """Yields the directive's tokens under each choice of meanings for the macros in it."""
        choices: dict[str, list[Macro | None]] = {}
        waiting = [token.text for token in line.tokens if token.kind == NAME]
        while waiting:
            name = waiting.pop()
            if name in choices or not (meanings := self._changed(name)):
                continue
            macros = [Macro(name, each) for each in meanings if isinstance(each, Line) and _has_body(each)]
            choices[name] = [*macros, *[None] * (len(macros) < len(meanings))]
            for macro in macros:
                waiting += macro.words
        ways = list(islice(product(*choices.values()), limits.CONFIGURATIONS + 1))
        if len(ways) > limits.CONFIGURATIONS:
            raise LimitError("the macros here have too many meanings", line.start)
        for way in ways:
            expander = Expander(limits.INVOCATION_TOKENS, lambda token, _: token, self._pasted)
            expander.macros.update((each.name, each) for each in way if each)
            tokens = expander.expand_directive(line.tokens)
            if any(token.stem and self._changed(token.text) for token in tokens):
                raise SourceError("a paste forms a macro's name, which was not among the choices", line.start)
            yield tokens

    def _pasted(self, stem: str, name: str) -> str:
        if _Bodiless.DEFINED in self._meanings(name):
            raise SourceError(f"only a build knows what `{stem} ## {name}` forms", 0)
        return name

    def _include_any(self, line: Line) -> None:
        """Reads each file that the line may name. A macro of the host's names none that can be known."""
        is_computed = line.tokens and line.tokens[0].kind == NAME
        try:
            spellings = list(self._expansions(line)) if is_computed else [line.tokens]
        except SourceError:
            self.found.is_complete = False
            return
        ends = []
        for target in sorted(set(map(included_name, spellings)), key=str):
            self._layers.append({})
            if target:
                self._include(line, *target)
            else:
                self.found.by_line.setdefault(line, set()).add(None)
            ends.append(self._layers.pop())
        self._join(ends)

    def _include(self, line: Line, name: str, is_quoted: bool) -> None:
        path = self._program.find_include(name, is_quoted, line)
        self.found.by_line.setdefault(line, set()).add(path)
        if not path:
            self.found.missing.setdefault(line, name)
            return
        try:
            text = self._program.read(path)
        except OutsideError as error:
            self.found.outside.setdefault(line, error)
            return
        except UnreadableError:
            text = ""  # porting says what is wrong
        name, folders = name.replace("\\", "/"), (Path(line.file.name).parent, *self._program.include_dirs)
        self.found.lookups[Lookup(next(each for each in folders if each / name == path), name)] = None
        if self._meanings(os.path.realpath(path)) == _DEFINED:
            return
        self._inclusions += 1
        if self._inclusions > limits.INCLUSIONS or self._depth >= limits.INCLUDE_DEPTH:
            raise LimitError("too many files are included", line.start)
        lines = _lines(str(path), text)
        self._depth += 1
        self.read(lines, 0, len(lines))
        self._depth -= 1


def _has_body(definition: Line) -> bool:
    """Returns whether the definition is real: `__LINE__` and its like are only placeholders."""
    return definition.tokens[0].text not in SPECIAL_MACROS


@lru_cache(maxsize=64)
def _lines(name: str, text: str) -> list[Line]:
    return split_lines(File(name, text, 0))
