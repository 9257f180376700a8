"""What the source's `#define` lines, in all branches, say about the macros that a host leaves to it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from clport.base.caching import Memo
from clport.base.source import File, Sources
from clport.syntax.lines import ALTERNATIVES, OPENERS, Line
from clport.syntax.macros import Macro, plain_macro_name
from clport.syntax.tokens import NAME

_WORD = re.compile(r"\w+")
_DEFINED = re.compile(r"\bdefined\b[\s(]*\w+")
_EXCHANGE = re.compile(r"group_(?:reduce|scan|shuffle|broadcast|any|all|block_write)")
_MAY_BE_BUILT_IN = re.compile(r"group|barrier|fence|\A(?:_|atom|async|prefetch|printf|sincos|vstore|write_)")
"""Matches the standard functions that exchange, or that can start a statement."""
_STATEMENT = re.compile(r"(?:[;{})\n]|\belse)(?=[ \t]*([\w$]+)\s*[(;])")
_NUMBERED = re.compile(r"(\w*?\D)(0|[1-9]\d{0,8})")


class Definitions:
    def __init__(self, sources: Sources, lines: Callable[[File], list[Line]], macro: Callable[[Line], Macro]):
        self.pasted: set[str] = set()
        """The source's own macros from whose values it is known to paste other names."""
        self._sources = sources
        self._lines = lines
        self._macro = macro
        self._indexed = 0
        self._has_families = False
        self._defined: dict[str, list[Macro]] = {}
        self._removed: set[str] = set()
        self._required: dict[str, bool] = {}
        self._statements: Memo[str, set[str]] = Memo(lambda text: set(_STATEMENT.findall(text)))
        """The names that start a statement in a file's text."""
        self._numbers = Memo(self._worth_trying)
        self._evaluated: set[str] = set()
        self._unfollowed: set[str] = set()
        """The words that an `#if` may expand, and whose definitions have not been searched for more."""
        self._defaults: set[str] = set()
        self._families: defaultdict[str, dict[int, Macro]] = defaultdict(dict)

    def owns(self, name: str) -> bool:
        """Whether the source defines `name`, and not as a default under `#ifndef name`."""
        self._index()
        return name in self._defined and name not in self._defaults

    def has(self, name: str) -> bool:
        """Whether the source defines `name` anywhere."""
        self._index()
        return name in self._defined

    def of(self, name: str) -> list[Macro]:
        self._index()
        return self._defined.get(name, [])

    def removes(self, name: str) -> bool:
        """Whether the source has an `#undef` of `name`."""
        self._index()
        return name in self._removed

    def is_evaluated(self, name: str) -> bool:
        """Whether an `#if` may expand the macro, so that its body must stay what a preprocessor can read."""
        self._index()
        while self._unfollowed:
            if (word := self._unfollowed.pop()) not in self._evaluated:
                self._evaluated.add(word)
                self._unfollowed.update(*(macro.free_words for macro in self.of(word)))
        return name in self._evaluated

    def is_required(self, name: str) -> bool:
        """Whether it is the source's own macro, and exchanges or is a statement. No build may lack it."""
        if name in self.pasted:
            return True
        if name not in self._required:
            self._required[name] = self.owns(name) and self._is_only_a_macro(name) and self._acts(name)
        return self._required[name]

    def _is_only_a_macro(self, name: str) -> bool:
        """Whether a build that skips its definitions is sure to have no function or built-in of that name."""
        if name.isupper():
            return True
        if len(self.of(name)) < 2 or _MAY_BE_BUILT_IN.search(name):
            return False
        declared = re.compile(rf"\b(?!(?:else|return|do|define)\b)\w+[ \t]+\**{re.escape(name)}\s*\(")
        return not any(declared.search(file.text) for file in self._sources.files)

    def _acts(self, name: str) -> bool:
        is_statement = any(name in self._statements[file.text] for file in self._sources.files)
        return is_statement or any(_EXCHANGE.search(each.line.text) for each in self.of(name))

    def owned(self, names: set[str]) -> set[str]:
        """Returns those of `names` that the source owns, and that a build can only have as macros."""
        if names:
            self._index()
        own = (names & self._defined.keys()) - self._defaults
        return {name for name in own if name.isupper() or self.is_required(name)}

    @property
    def has_families(self) -> bool:
        """Whether some `NAME2` builds on `NAME1`."""
        self._index()
        return self._has_families

    def family(self, stem: str) -> list[int]:
        """Returns the numbers that follow `stem` in the names of macros."""
        self._index()
        return list(self._families.get(stem, {}))

    def numbers_after(self, stem: str) -> tuple[int, ...]:
        """Returns the values worth trying for a host's macro that is pasted to `stem`, as in `LOOP ## N`."""
        self._index()
        return self._numbers[stem]

    def _worth_trying(self, stem: str) -> tuple[int, ...]:
        family = self._families.get(stem, {})
        if 2 in family and all(self._only_repeats(macro, stem) for macro in family.values()):
            return (2,)  # twice shows all that more copies can
        return tuple(sorted(family, reverse=True))

    def _only_repeats(self, macro: Macro, stem: str) -> bool:
        words = [token.text for token in macro.body if token.kind == NAME or token.text in ("?", "&&", "||")]
        return all(word in (macro.parameters or ()) or word.rstrip("0123456789") == stem for word in words)

    def _index(self) -> None:
        if self._indexed == len(self._sources.files):
            return
        files, self._indexed = self._sources.files[self._indexed :], len(self._sources.files)
        self._numbers.clear()
        self._unfollowed |= self._evaluated  # a further file may define them
        self._evaluated.clear()
        for file in files:
            self._required.clear()
            tests: list[set[str]] = []  # the words in the conditions of each enclosing group
            for line in self._lines(file):
                if line.name in ("if", "elif"):
                    self._unfollowed.update(_WORD.findall(_DEFINED.sub("", line.text)))
                if line.name in OPENERS:
                    tests.append(set(_WORD.findall(line.text)))
                elif line.name in ALTERNATIVES:
                    tests[-1].update(_WORD.findall(line.text))
                elif line.name == "endif":
                    tests.pop()
                elif line.name == "define" and line.text.strip()[:1].isidentifier():
                    self._add(self._macro(line), tests)
                elif line.name == "undef":
                    self._removed.add(plain_macro_name(line))

    def _add(self, macro: Macro, tests: list[set[str]]) -> None:
        self._defined.setdefault(macro.name, []).append(macro)
        if any(macro.name in test for test in tests):
            self._defaults.add(macro.name)
        if numbered := _NUMBERED.fullmatch(macro.name):
            self._families[numbered[1]][int(numbered[2])] = macro
            self._has_families |= numbered[2] == "2" and f"{numbered[1]}1" in macro.line.text
