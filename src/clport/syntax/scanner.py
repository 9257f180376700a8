"""Scans the active code of one configuration for uses of macros, and replaces each by its expansion."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress, count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clport.base import limits
from clport.base.source import LimitError
from clport.syntax.directives import DirectiveReader
from clport.syntax.expander import Expander
from clport.syntax.language import TYPE_NAMES
from clport.syntax.line_control import presumed
from clport.syntax.lines import CODE
from clport.syntax.macros import Bindings, Macro
from clport.syntax.repeats import Candidate, Repeat, Repeats, read_candidate, read_repeat
from clport.syntax.tokens import NAME, NUMBER, STRING, Invocation, Token, new_token

if TYPE_CHECKING:
    from clport.syntax.preprocessor import Configuration, Program


class CachedExpansion(NamedTuple):
    """An expansion that any configuration can share in which the words in it mean the same."""

    use: Invocation
    length: int
    """How many tokens it takes after the macro's name."""
    bindings: Bindings
    used: dict[Macro, None]
    cost: int
    guesses: dict[tuple[str, str], str]
    """For each stem and open macro that it pastes, and that may form a macro's name: what was pasted."""


class CachedRepeat(NamedTuple):
    """A repeated block, which configurations share as they do an expansion."""

    repeat: Repeat
    bindings: Bindings
    used: dict[Macro, None]
    cost: int


class Guess(NamedTuple):
    """An open macro that a use pastes to form a macro's name, with the values that would form one."""

    offset: int
    name: str
    numbers: tuple[int, ...]


class Scanner:
    """Fills in the tokens of `result`. It is also the expander's `Following`."""

    def __init__(self, program: Program, result: Configuration) -> None:
        self._program = program
        self._result = result
        megabytes = 1 + len(program.sources.main.text) // (1 << 20)
        self._expander = Expander(
            limits.EXPANDED_TOKENS * megabytes, self._special, self._guess, self._pastes_open
        )
        self._directives = DirectiveReader(program, result, self._expander)
        self._counter = 0
        self._guesses: dict[tuple[str, str], str] = {}
        """Those of the current expansion."""
        self._repeats = Repeats(result.tokens)
        self._runs = self._directives.runs()
        self._run: list[Token] = []
        self._position = 0
        self._macro_positions: Iterator[int] = iter(())

    def scan(self) -> None:
        out = self._result.tokens
        while self._position < len(self._run) or self._next_run():
            run, start = self._run, self._position
            position = next(self._macro_positions, len(run))
            if position < start:  # a call took it as an argument
                continue
            out += run[start:position]
            self._position = position
            if position < len(run):
                self._position += 1
                out += self._replacement(run[position])
            if len(out) > limits.CONFIGURATION_TOKENS:
                message = f"the source has more than {limits.CONFIGURATION_TOKENS:,} tokens"
                raise LimitError(message, out[-1].site)
        self._repeats.close()
        vars(self).clear()  # the expander refers back to this scanner, which would keep the tokens alive

    def opens_call(self) -> bool:
        # A directive between a name and its `(` ends the search, as in clang.
        return self._position < len(self._run) and self._run[self._position].text == "("

    def take(self) -> Token | None:
        use = self._expander.invocation
        assert use
        if self._position == len(self._run):
            file_at = self._program.sources.file_at
            if not self._next_run() or file_at(self._run[0].start) is not file_at(use.start):
                return None
        token = self._run[self._position]
        self._position += 1
        use.end = token.start + token.form.length
        return token

    def _next_run(self) -> bool:
        self._directives.record_uses()
        self._run, texts = next(self._runs, ([], []))
        self._position = 0
        self._macro_positions = compress(count(), map(self._expander.macros.__contains__, texts))
        return bool(self._run)

    def _replacement(self, name: Token) -> list[Token]:
        """Returns what the use of a macro at `name` stands for, and moves past its arguments."""
        expander, cache = self._expander, self._program.expansions[name]
        for cached in cache:
            if cached.guesses and any(self._pasted(*at) != text for at, text in cached.guesses.items()):
                continue
            if cached.bindings.hold_in(expander.macros) and expander.charge(cached.cost, cached.used):
                for at, text in cached.guesses.items():
                    self._note_guess(cached.use, *at, text)
                self._position += cached.length
                self._result.invocations.append(cached.use)
                return cached.use.tokens
        if repeat := self._repeat(name):
            self._position += repeat.length - 1
            self._result.invocations += repeat.head, repeat.tail
            return self._repeats.start(repeat)
        return self._expand(name, cache)

    def _expand(self, name: Token, cache: list[CachedExpansion]) -> list[Token]:
        use, run, start = Invocation(name), self._run, self._position - 1
        self._guesses = {}
        expanded, used, cost = self._expander.expand_use(use, name, self)
        self._program.pasted_names.update(self._expander.pasted)
        if not used:
            return [name]
        self._result.invocations.append(use)
        self._program.invocations.append(use)
        use.adopt(expanded)
        # A directive among the arguments may go another way in another configuration.
        if len(cache) < limits.CACHED_EXPANSIONS and run is self._run:
            written = run[start : self._position]
            if bindings := self._expander.bindings({token.text for token in written}, used):
                cache.append(CachedExpansion(use, len(written) - 1, bindings, used, cost, {**self._guesses}))
        return use.tokens

    def _repeat(self, name: Token) -> Repeat | None:
        if not (self._repeats.may_start and self.opens_call() and self._program.definitions.has_families):
            return None
        candidate = read_candidate(self._written_from(name), self._expander, self._directives.is_unknown)
        repeat = self._shared_repeat(candidate) if candidate else None
        return repeat if repeat and self._position + repeat.length <= len(self._run) else None

    def _shared_repeat(self, candidate: Candidate) -> Repeat | None:
        """Reading one expands it for every count, and a header that is included later may add counts."""
        program, expander = self._program, self._expander
        cache = program.repeats[candidate, len(program.sources.files)]
        for cached in cache:
            if cached.bindings.hold_in(expander.macros) and expander.charge(cached.cost, cached.used):
                return cached.repeat
        repeat, used, cost = expander.metered(lambda: read_repeat(candidate, expander, program.definitions))
        if repeat and len(cache) < limits.CACHED_READINGS:
            program.pasted_names.update(expander.pasted)
            if bindings := expander.bindings({token.text for token in candidate.call}, used):
                cache.append(CachedRepeat(repeat, bindings, used, cost))
        return repeat

    def _written_from(self, name: Token) -> Iterator[Token]:
        """Yields the rest of the file's code, in all branches."""
        run = self._run
        yield from map(run.__getitem__, range(self._position - 1, len(run)))
        for line in self._program.lines_between(name.start, self._program.sources.file_at(name.start).end):
            if line.name == CODE and line.tokens is not run:
                yield from line.tokens

    def _guess(self, stem: str, name: str) -> str:
        """Returns the number for an open macro that is pasted to `stem`, if that names other macros."""
        use, program = self._expander.invocation, self._program
        if not (use and name.isupper() and program.definitions.numbers_after(stem) and program.is_open(name)):
            return name
        text = self._guesses[stem, name] = self._pasted(stem, name)
        self._note_guess(use, stem, name, text)
        return text

    def _pasted(self, stem: str, name: str) -> str:
        numbers, assumed = self._program.definitions.numbers_after(stem), self._result.assumed.get(name)
        if not numbers or not self._directives.is_unknown(name):
            return name
        return str(assumed if assumed in numbers else numbers[0])

    def _note_guess(self, use: Invocation, stem: str, name: str, text: str) -> None:
        if text != name:
            use.is_guessed = True
            self._result.guesses[Guess(use.start, name, self._program.definitions.numbers_after(stem))] = None

    def _pastes_open(self, name: Token, left: Token, right: Token) -> bool:
        """Whether the call at `name` pastes what may be a host's macro: `N` or `cn` in `CAT(vload, N)`."""
        expanded = [each for each in (left, right) if self._was_expanded(each, name)]
        words = [each.text for each in expanded if each.kind == NAME and each.text.isupper()]
        if len(expanded) == 2:
            names = (each.text for each in expanded if each.kind == NAME and each.text not in TYPE_NAMES)
            words += (name for name in names if not name.endswith("_"))
        return any(word[0] != "_" and self._program.is_open(word) for word in words)

    def _was_expanded(self, operand: Token, name: Token) -> bool:
        """`##` takes its operands as they are written, so only another macro's argument has been."""
        directive_at = self._program.directive_at
        own = self._expander.macros[name.text].line, directive_at(name.start)
        return not operand.stem and directive_at(operand.start) not in own

    def _special(self, name: Token, site: int) -> Token:
        """Returns the value of `__FILE__`, `__LINE__` or `__COUNTER__`."""
        file = self._program.sources.file_at(site)
        if name.text == "__FILE__":
            text = Path(file.name).name.replace("\n", "\\n")
            return new_token(STRING, f'"{text}"', name.start, name.end, name.spaced)
        if name.text == "__LINE__":
            place = presumed(file, site)
            value = place.line if place else file.line_number(site)
        else:
            value, self._counter = self._counter, self._counter + 1
        return new_token(NUMBER, str(value), name.start, name.end, name.spaced)
