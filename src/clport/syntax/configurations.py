"""Chooses the configurations that stand for all the ways a template can be built.

There are too many to try each, so the aim is coverage: every branch is taken, and every conditional
definition of a macro meets every branch that uses the macro. Each configuration is a real assignment
of values to the open macros, so none is impossible. The trees of all of them are merged afterwards,
which is how a fact from one branch reaches code in another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, product

from clport.base import limits
from clport.base.source import LimitError, SourceError
from clport.syntax.conditions import Assumptions, Condition, number
from clport.syntax.language import PRIMITIVES, TYPE_NAMES
from clport.syntax.lines import Line
from clport.syntax.macros import Macro
from clport.syntax.preprocessor import Branch, Configuration, Constraints, Program
from clport.syntax.tokens import NAME

_TRIES = 2000
_ALL = 1 << 30


@dataclass
class Exploration:
    configurations: list[Configuration]
    unexplored: list[Branch]
    """Branches with code that a build may reach, and that no configuration took."""


def explore(
    program: Program, defaults: Assumptions, check: Callable[[Configuration], object], given: Constraints = ()
) -> Exploration:
    """`check` raises `SourceError` for a configuration that no compiler would accept. All meet `given`.

    Real templates have branches that were never built. They must not cost the branches that happened
    to be tried with them, so the goals of a failed configuration are tried again in smaller groups.
    """
    seen: list[Configuration] = []
    valid: list[Configuration] = []
    failures: list[SourceError] = []
    attempted: set[Constraints] = set()
    dead_ends: dict[Constraints, None] = {}
    packed: list[Constraints] = []
    assumed = _assignment(given, dead_ends, defaults)
    most = _ALL
    for _ in range(limits.CONFIGURATIONS):
        known, has_failed = len(dead_ends), False
        try:
            seen.append(program.preprocess(assumed))
            dead_ends.update(dict.fromkeys(way for _, way in seen[-1].errors if way))
            dead_ends.update(dict.fromkeys(_missing_definitions(program, seen[-1])))
            check(seen[-1])
            has_failed = bool(valid) and not _stops(seen[-1]) <= _stops(valid[0])
        except SourceError as error:
            if not seen or isinstance(error, LimitError):
                raise
            failures.append(error)
            has_failed = True
            around = [each for each in seen[-1].taken if each.line.start < error.offset < each.end]
            dead_ends.update(dict.fromkeys(each.constraints for each in around[-1:]))
        if (
            len(dead_ends) > known
            and (other := _assignment(sum(packed, given), dead_ends, defaults)) != assumed
        ):
            assumed = other
            continue
        if not has_failed:
            valid.append(seen[-1])
        if not has_failed or len(packed) == 1:
            attempted.update(packed)
        most = len(packed) // 2 or _ALL if has_failed else _ALL
        packed = _pack(given, [goal for goal in _goals(seen, valid) if goal not in attempted], most)
        if not packed:
            break
        assumed = _assignment(sum(packed, given), dead_ends, defaults)
    if not valid:
        raise failures[0] if failures else LimitError("every build that was tried stops with `#error`", 0)
    # A branch is out of reach if it stayed untaken in a build that met every condition on its way.
    excluded = {(condition, not holds) for condition, holds in given}
    doubtful = (each for each in _untaken(seen, valid) if excluded.isdisjoint(each.constraints))
    unexplored = {each.line.start: each for each in doubtful if not _met_by(each.constraints, valid)}
    return Exploration(valid, list(unexplored.values()))


def _missing_definitions(program: Program, build: Configuration) -> Iterator[Constraints]:
    """The ways past the `#define` of a macro that the build goes on to use."""
    skipped = {
        macro.name: branch.constraints[-1]
        for branch in build.skipped
        for line in program.lines_between(branch.line.start, branch.end)
        if line.name == "define" and (macro := program.macro(line)).name.isupper()
    }
    missing = skipped.keys() - {macro.name for macro in build.definitions}
    missing = {name for name in missing if program.definitions.owns(name)}
    for name in sorted(missing.intersection([token.text for token in build.tokens]) if missing else ()):
        condition, holds = skipped[name]
        yield ((condition, not holds),)


def _stops(configuration: Configuration) -> set[Line]:
    return {line for line, _ in configuration.errors if line.name == "error"}


def _untaken(seen: list[Configuration], valid: list[Configuration]) -> list[Branch]:
    taken = {branch.line.start for each in valid for branch in each.taken}
    branches = (branch for each in seen for branch in (*each.skipped, *each.taken))
    return [branch for branch in branches if branch.has_code and branch.line.start not in taken]


def _goals(seen: list[Configuration], valid: list[Configuration]) -> list[Constraints]:
    definitions: defaultdict[str, dict[Macro, Constraints]] = defaultdict(dict)
    for each in valid:
        for macro, constraints in each.definitions.items():
            if constraints and _mentions_code(macro):
                definitions[macro.name][macro] = constraints
    met = dict.fromkeys(use for each in valid for use in each.uses if use[1] and use[0].name in definitions)
    pairs = dict.fromkeys(
        defined + where
        for used, where in met
        for other, defined in definitions[used.name].items()
        if (other, where) not in met
    )
    goals = [branch.constraints for branch in _untaken(seen, valid)]
    guesses = (
        ((Condition("==", (Condition("value", name=name), number(value))), True),)
        for each in valid
        for name, values in each.guesses.items()
        for value in values[1:]
    )
    return list(dict.fromkeys(goals + [goal for goal in (*pairs, *guesses) if not _met_by(goal, valid)]))


def _mentions_code(macro: Macro) -> bool:
    """A macro that is only a number or a type is the same kind of value in any branch."""
    words = (token.text for token in macro.line.tokens[1:] if token.kind == NAME)
    return any(word not in TYPE_NAMES and word not in PRIMITIVES for word in words)


def _met_by(goal: Constraints, found: list[Configuration]) -> bool:
    return any(_holds(goal, each.assumed) for each in found)


def _holds(goal: Constraints, assumed: Assumptions) -> bool:
    return all(bool(condition.value(assumed)) == wanted for condition, wanted in goal)


def _pack(given: Constraints, goals: list[Constraints], most: int) -> list[Constraints]:
    """Up to `most` goals that one assignment can meet."""
    packed: list[Constraints] = []
    fixed: dict[str, int | None] = {}
    for goal in goals:
        if len(packed) < most and _extend(fixed, goal if packed else given + goal):
            packed.append(goal)
    return packed


def _assignment(wanted: Constraints, dead_ends: Iterable[Constraints], defaults: Assumptions) -> Assumptions:
    """Meets `wanted`, and keeps clear of the known errors where it can."""
    fixed: dict[str, int | None] = {}
    for constraint in wanted:
        if not _extend(fixed, (constraint,)):
            fixed = {}
            _extend(fixed, wanted)
            break
    for way in dead_ends:
        for condition, holds in reversed(way):
            escape = ((condition, not holds),)
            again: dict[str, int | None] = {}
            if _extend(fixed, escape) or _extend(again, escape + wanted):
                fixed, wanted = again or fixed, escape + wanted
                break
    return {**defaults, **fixed}


def _extend(fixed: dict[str, int | None], goal: Constraints) -> bool:
    """Gives values to the goal's free macros so that it holds, if a short search finds some."""
    candidates: dict[str, dict[int | None, None]] = {}
    for condition, _ in goal:
        numbers = [leaf.number for leaf in condition.leaves() if not leaf.name]
        for leaf in condition.leaves():
            if leaf.name and leaf.name not in fixed:
                values = candidates.setdefault(leaf.name, dict.fromkeys((None, 1)))
                if leaf.operator == "value":
                    near = (value + step for step in (0, 1, -1) for value in numbers)
                    values.update(dict.fromkeys((*near, 0, 2, 16)))
    budget, names = _TRIES, [condition.names() for condition, _ in goal]

    def search(done: int) -> bool:
        nonlocal budget
        if done == len(goal):
            return True
        free = [name for name in names[done] if name not in fixed]
        all_set = [(1,) * len(free)] if len(free) > 3 else []
        for values in chain(all_set, product(*(candidates[name] for name in free))):
            budget -= 1
            if budget < 0:
                break
            fixed.update(zip(free, values, strict=True))
            if bool(goal[done][0].value(fixed)) == goal[done][1] and search(done + 1):
                return True
        for name in free:
            fixed.pop(name, None)
        return False

    return search(0)
