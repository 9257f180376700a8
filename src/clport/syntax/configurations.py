"""Chooses the configurations that stand for all the ways a template can be built.

There are too many to try each, so the aim is coverage: every branch is taken, and every conditional
definition of a macro reaches every branch that uses the macro. Each configuration is a real assignment
of values to the open macros, so none is impossible. The trees of all of them are merged afterwards,
which is how a fact from one branch reaches code in another.
"""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

from clport.base import limits
from clport.base.caching import cached_property
from clport.base.source import LimitError, SourceError
from clport.syntax.conditions import Assumptions, Constraints
from clport.syntax.coverage import Coverage, Gap
from clport.syntax.goals import Goals
from clport.syntax.groups import Branch
from clport.syntax.lines import Line
from clport.syntax.preprocessor import Configuration, Program
from clport.syntax.solver import assignment, holds

_UNBOUNDED = sys.maxsize


@dataclass
class Exploration:
    configurations: list[Configuration]
    unexplored: list[Branch]
    """Branches with code that a build may reach, and that no configuration took."""
    _coverage: Coverage

    def gaps(self) -> list[Gap]:
        """Returns all other text that a build may compile, and that no configuration has."""
        return self._gaps

    @cached_property
    def _gaps(self) -> list[Gap]:
        return self._coverage.gaps(self.configurations, self.unexplored)


def explore(
    program: Program, defaults: Assumptions, check: Callable[[Configuration], object], given: Constraints = ()
) -> Exploration:
    """Returns configurations that cover the source, all of which meet `given`.

    `check` raises `SourceError` for a configuration that no compiler would accept.
    """
    explorer = _Explorer(program, defaults, check, given, is_strict=True)
    try:
        found = explorer.run()
    except SourceError:
        if not explorer.has_rejected:
            raise
        found = _Explorer(program, defaults, check, given, is_strict=False).run()  # the host may define them
    if given[:-1] in program.explored or (not given and _is_costly(found.configurations)):
        program.explored[given] = found.configurations
    return found


def is_large(configurations: Sequence[Configuration]) -> bool:
    """Whether finding and analysing them takes seconds."""
    tokens = sum(len(each.tokens) for each in configurations)
    return len(configurations) >= limits.LARGE_CONFIGURATIONS and tokens >= limits.LARGE_TOKENS


def _is_costly(configurations: Sequence[Configuration]) -> bool:
    """Whether finding them anew for each version would be most of a port's work."""
    tokens = sum(len(each.tokens) for each in configurations)
    is_costly = len(configurations) >= limits.COSTLY_CONFIGURATIONS and tokens >= limits.COSTLY_TOKENS
    return is_costly or is_large(configurations)


class _Explorer:
    def __init__(
        self,
        program: Program,
        defaults: Assumptions,
        check: Callable[[Configuration], object],
        given: Constraints,
        *,
        is_strict: bool,
    ) -> None:
        """With `is_strict`, no configuration may use a required macro of the source's without defining it."""
        self._is_strict = is_strict
        self.has_rejected = False
        self._program = program
        self._defaults = defaults
        self._check = check
        self._given = given
        self._goals = Goals(given)
        self._coverage = Coverage(program, given)
        self._dead_ends: dict[Constraints, None] = {}
        """Constraints under which a build is known to fail."""
        self._latest: Configuration | None = None
        self._kept: list[Configuration] = []
        self._failures: list[SourceError] = []
        self._attempts = self._tokens = self._late_tokens = 0
        self._most_attempts: int | None = None
        self._is_completing = False
        """Whether the batch comes from the check of coverage."""

    def run(self) -> Exploration:
        """Real templates have branches that were never built.

        Those must not cost the branches that happened to be tried with them, so the goals of a failed
        configuration are tried again in smaller batches.
        """
        goals, batch = self._goals, list[Constraints]()
        if self._given:
            self._adapt(self._program.explored.get(self._given[:-1], ()))
        assumed = self._values_for(batch)
        while self._may_continue():
            known = len(self._dead_ends)
            found = self._attempt(assumed)
            if len(self._dead_ends) > known and (detour := self._values_for(batch)) != assumed:
                assumed = detour
                continue
            if found and found not in self._kept:
                goals.accept(found)
                self._keep(found)
            if found or len(batch) == 1:
                goals.retire(batch)
                self._coverage.retire(batch)
            elif doomed := self._doomed(batch, assumed):
                assumed = self._values_for(batch := [doomed])
                continue
            size = _UNBOUNDED if found or len(batch) < 2 else len(batch) // 2
            batch = goals.next_batch(size)
            self._is_completing = not batch
            batch = batch or self._coverage.next_batch(goals.valid, goals.unexplored(), size)
            if not batch:
                break
            assumed = self._values_for(batch)
        if not goals.valid:
            raise next(iter(self._failures), LimitError("every build that was tried stops with `#error`", 0))
        return Exploration(self._kept, goals.unexplored(), self._coverage)

    def _adapt(self, seeds: Sequence[Configuration]) -> None:
        """Starts from the parent's configurations, changed to meet `given`. A large source gets few more."""
        room = sum(len(each.tokens) for each in seeds if not holds(self._given, each.assumed))
        room += limits.LATE_TOKENS  # small seeds may grow large
        for seed in seeds:
            fits = holds(self._given, seed.assumed)
            if not fits and room < 0:
                continue
            assumed = seed.assumed if fits else assignment(self._given, (), seed.assumed)
            found = self._attempt(assumed, seed if fits else None) if holds(self._given, assumed) else None
            if found and found not in self._kept:
                room -= 0 if fits else len(found.tokens)
                self._goals.accept(found)
                self._keep(found)
        if self._kept:
            is_small = not is_large(self._program.explored[()])
            further = self._attempts + limits.FURTHER_CONFIGURATIONS
            self._most_attempts = max(further, limits.CONFIGURATIONS * is_small)

    def _doomed(self, batch: list[Constraints], failed: Assumptions) -> Constraints | None:
        """Returns a goal that leads into a dead end of a failed build, and so is best tried alone."""
        for dead_end in (each for each in self._dead_ends if holds(each, failed)):
            if doomed := next((goal for goal in batch if set(dead_end).issubset(goal)), None):
                return doomed
        return None

    def _keep(self, found: Configuration) -> None:
        """Puts a late find before the configurations that lack a definition.

        A merged tree has alternatives in this order, and an undefined macro may jump past the later ones.
        """
        kept = self._kept
        later = range(1, len(kept)) if self._is_completing else ()
        lacking = (index for index in later if _missing_definitions(self._program, kept[index]))
        kept.insert(next(lacking, len(kept)), found)

    def _may_continue(self) -> bool:
        """Each branch of a chain needs a configuration of its own, so a long chain raises the limit.

        So does a small source, for the combinations of its macros' definitions.
        """
        if self._most_attempts:
            return self._attempts < self._most_attempts
        if self._attempts < limits.CONFIGURATIONS:
            return True
        is_cheap = self._tokens < limits.SMALL_TOKENS or self._late_tokens < limits.LATE_TOKENS
        if is_cheap and self._attempts < limits.SMALL_CONFIGURATIONS:
            return True
        allowed = limits.CONFIGURATIONS_PER_BRANCH * self._goals.longest_group
        return self._attempts < allowed and self._tokens < limits.EXPLORED_TOKENS

    def _values_for(self, batch: list[Constraints]) -> Assumptions:
        return assignment(tuple(chain(self._given, *batch)), self._dead_ends, self._defaults)

    def _attempt(self, assumed: Assumptions, known: Configuration | None = None) -> Configuration | None:
        """Returns the configuration with these values, if it is valid. Notes the dead ends that it shows."""
        self._attempts += 1
        try:
            found = self._latest = known or self._program.preprocess(assumed)
            self._tokens += len(found.tokens)
            self._late_tokens += len(found.tokens) * (self._attempts > limits.CONFIGURATIONS)
            self._goals.discover(found)
            self._dead_ends.update(dict.fromkeys(way for _, way in found.errors if way))
            missing = _missing_definitions(self._program, found)
            self._dead_ends.update(dict.fromkeys(missing.values()))
            self._check(found)
        except SourceError as error:
            if not self._latest or isinstance(error, LimitError):
                raise
            self._failures.append(error)
            around = [each for each in self._latest.taken if each.line.start < error.offset < each.end]
            self._dead_ends.update(dict.fromkeys(each.constraints for each in around[-1:]))
            return None
        valid = self._goals.valid
        if self._is_strict and any(map(self._program.definitions.is_required, missing)):
            self.has_rejected = True
            return None
        return found if not valid or _error_directives(found) <= _error_directives(valid[0]) else None


def _missing_definitions(program: Program, configuration: Configuration) -> dict[str, Constraints]:
    """Returns each macro that the code uses although its `#define` is skipped, with what skips it."""
    found: dict[str, Constraints] = {}
    missing = program.definitions.owned(configuration.undefined)
    if missing:
        # One that is pasted into a longer name was meant to be replaced first.
        unknown = "\n".join(word for word in configuration.words & program.pasted_names if word.isupper())
        pasted = {name for name in missing & program.pasted_names if _is_continued(name, unknown)}
        program.definitions.pasted.update(pasted)
        missing = missing & configuration.words | pasted
    for name in sorted(missing):
        skipped = [
            branch
            for group, taken in configuration.decisions
            for branch in group.definers.get(name, ())
            if branch is not taken
        ]
        if skipped:
            # Not every arm forms names that exist, so any may be the way out.
            arms = skipped[::-1] if name in program.definitions.pasted else skipped[-1:]
            found[name] = tuple((test, not outcome) for test, outcome in (e.constraints[-1] for e in arms))
    return found


def _is_continued(name: str, words: str) -> bool:
    """Whether one of some words has a name, and after it another part or a number."""
    return name in words and bool(re.search(rf"{re.escape(name)}(?:_|(?<!\d)\d)", words))


def _error_directives(configuration: Configuration) -> set[Line]:
    return {line for line, _ in configuration.errors if line.name == "error"}
