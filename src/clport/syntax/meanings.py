"""A table of macros for all builds at once: what each name means, and in which builds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from clport.base import limits
from clport.base.source import LimitError, SourceError
from clport.syntax.conditions import Condition, ConditionParser, number
from clport.syntax.diagrams import ALL, NONE, Builds, Diagrams
from clport.syntax.directives import ALWAYS_DEFINED
from clport.syntax.expander import Expander
from clport.syntax.lines import Line
from clport.syntax.macros import SPECIAL_MACROS, Macro
from clport.syntax.preprocessor import Program
from clport.syntax.tokens import NAME, Token


class Unset(Enum):
    UNTOUCHED = 0
    """No directive has named the macro, so it is the host's if it is open."""
    UNDEFINED = 1


Meaning = Macro | Unset
_History = list[tuple[Meaning, Builds]]
"""The directives that name a macro, in order, each with the builds that read it."""


class Expansion(NamedTuple):
    """A directive's tokens in some builds."""

    builds: Builds
    tokens: list[Token]
    chosen: dict[str, Meaning]


class Meanings:
    def __init__(self, program: Program, diagrams: Diagrams) -> None:
        self._program = program
        self._diagrams = diagrams
        self._history: defaultdict[str, _History] = defaultdict(list)
        self._current: dict[str, dict[Meaning, Builds]] = {}

    def assign(self, name: str, meaning: Meaning, builds: Builds) -> None:
        self._history[name].append((meaning, builds))
        self._current.pop(name, None)

    def touched(self, words: Iterable[str]) -> list[str]:
        """Returns the words that some build has defined or undefined."""
        return sorted(self._history.keys() & words)

    def of(self, name: str, within: Builds) -> Iterator[tuple[Meaning, Builds]]:
        """Yields each meaning that a name has in some of these builds, with those builds."""
        if name not in self._current:
            self._current[name] = self._resolve(name)
        for meaning, builds in self._current[name].items():
            if builds := self._diagrams.both(builds, within):
                yield meaning, builds

    def _resolve(self, name: str) -> dict[Meaning, Builds]:
        diagrams, remaining = self._diagrams, ALL
        found: dict[Meaning, Builds] = {}
        history: _History = [(Unset.UNTOUCHED, ALL), *self._history.get(name, ())]
        for directives, covered in reversed(self._alternatives(history)):
            for meaning, builds in reversed(directives):
                found[meaning] = diagrams.either(found.get(meaning, NONE), diagrams.both(builds, remaining))
            if not (remaining := diagrams.without(remaining, covered)):
                break
        return found

    def _alternatives(self, history: _History) -> list[tuple[_History, Builds]]:
        """Cuts a history into parts whose directives exclude one another, each with its builds.

        The branches of a chain are one part. Taking them away one by one would cost their number squared.
        """
        parts: list[tuple[_History, Builds]] = []
        for meaning, builds in history:
            is_apart = parts and not self._diagrams.both(builds, parts[-1][1])
            directives, covered = parts.pop() if is_apart else ([], NONE)
            directives.append((meaning, builds))
            parts.append((directives, self._diagrams.either(covered, builds)))
        return parts

    def defining(self, name: str, within: Builds, *, by_host: bool = True) -> Builds:
        """Returns those of the builds in which a name is defined."""
        diagrams, found = self._diagrams, NONE
        for meaning, builds in self.of(name, within):
            if isinstance(meaning, Macro) or name in ALWAYS_DEFINED:
                found = diagrams.either(found, builds)
            elif by_host and meaning is Unset.UNTOUCHED and self._program.is_open(name):
                is_set = diagrams.where(Condition("defined", name=name))
                found = diagrams.either(found, diagrams.both(builds, is_set))
        return found

    def outcomes(self, line: Line, within: Builds) -> tuple[Builds, Builds]:
        """Returns the builds in which an `#if` holds, and those in which it fails. Others cannot read it."""
        diagrams, holding, failing = self._diagrams, NONE, NONE
        for expansion in self.expansions(line, within):
            if condition := self._parse(line, expansion):
                passing = diagrams.where(condition)
                holding = diagrams.either(holding, diagrams.both(expansion.builds, passing))
                failing = diagrams.either(failing, diagrams.without(expansion.builds, passing))
        return holding, failing

    def _parse(self, line: Line, expansion: Expansion) -> Condition | None:
        def lookup(operator: str, name: str) -> Condition:
            if name in ("true", "false"):
                return number(name == "true" and operator == "value")
            if operator == "defined":
                return self._diagrams.condition(self.defining(name, ALL))
            is_untouched = expansion.chosen.get(name, Unset.UNTOUCHED) is Unset.UNTOUCHED
            is_open = name in SPECIAL_MACROS or (is_untouched and self._program.is_open(name))
            return Condition(operator, name=name) if is_open else number(0)

        try:
            return ConditionParser(expansion.tokens, line.start, lookup).parse()
        except LimitError:
            raise
        except SourceError:
            return None

    def expansions(self, line: Line, within: Builds) -> Iterator[Expansion]:
        """Yields the directive's expansion under each choice of meanings that some of the builds make."""
        pending: list[tuple[Builds, dict[str, Meaning]]] = [(within, {})]
        while pending:
            builds, chosen = pending.pop()
            macros = {name: each for name, each in chosen.items() if isinstance(each, Macro)}
            try:
                name = self._undecided([line.tokens, *(each.body for each in macros.values())], chosen)
                tokens = [] if name else self._expand(line, macros)
            except LimitError:
                raise
            except SourceError:
                continue
            if name := name or self._undecided([tokens], chosen):  # a paste can form another macro's name
                pending += [(part, {**chosen, name: meaning}) for meaning, part in self.of(name, builds)]
            else:
                yield Expansion(builds, tokens, chosen)

    def _expand(self, line: Line, macros: dict[str, Macro]) -> list[Token]:
        if not macros:
            return line.tokens
        self._diagrams.charge(limits.STEPS_PER_EXPANSION)
        expander = Expander(limits.INVOCATION_TOKENS, lambda token, _: token, lambda _, name: name)
        expander.macros.update(macros)
        return expander.expand_directive(line.tokens)

    def _undecided(self, runs: list[list[Token]], chosen: dict[str, Meaning]) -> str:
        """Returns a name that may expand and has no chosen meaning yet, or "" if there is none."""
        for tokens in runs:
            is_tested = False
            for token in tokens:
                name = token.text
                is_macro = token.kind == NAME and name in self._history and name not in SPECIAL_MACROS
                if is_macro and not is_tested and name not in chosen:
                    return name
                is_tested = name == "defined" or (is_tested and name == "(")
        return ""
