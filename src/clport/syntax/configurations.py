"""Chooses the configurations that stand for all the ways a template can be built.

There are too many to try each, so the aim is coverage: every branch is taken, and every conditional
definition of a macro meets every branch that uses the macro. Each configuration is a real assignment
of values to the open macros, so none is impossible. The trees of all of them are merged afterwards,
which is how a fact from one branch reaches code in another.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, product

from clport.syntax import limits
from clport.syntax.conditions import Assumptions
from clport.syntax.language import PRIMITIVES, TYPE_NAMES
from clport.syntax.macros import Macro
from clport.syntax.preprocessor import Branch, Configuration, Constraints, Program
from clport.syntax.source import LimitError, SourceError
from clport.syntax.tokens import NAME

_TRIES = 2000
_ALL = 1 << 30


@dataclass
class Exploration:
    configurations: list[Configuration]
    unexplored: list[Branch]
    """Branches with code that a build may reach, and that no configuration took."""


def explore(program: Program, defaults: Assumptions, check: Callable[[Configuration], object]) -> Exploration:
    """`check` raises `SourceError` for a configuration that no compiler would accept.

    Real templates have branches that were never built. They must not cost the branches that happened
    to be tried with them, so the goals of a failed configuration are tried again in smaller groups.
    """
    seen: list[Configuration] = []
    valid: list[Configuration] = []
    failures: list[SourceError] = []
    attempted: set[Constraints] = set()
    assumed: Assumptions | None = defaults
    packed: list[Constraints] = []
    most = _ALL
    while assumed is not None and len(valid) + len(failures) < limits.CONFIGURATIONS:
        try:
            seen.append(program.preprocess(assumed))
            check(seen[-1])
        except SourceError as error:
            if not seen or isinstance(error, LimitError):
                raise
            failures.append(error)
            most = len(packed) // 2 or _ALL
            attempted.update(packed if len(packed) == 1 else ())
        else:
            valid.append(seen[-1])
            attempted.update(packed)
            most = _ALL
        goals = [goal for goal in _goals(seen, valid) if goal not in attempted]
        assumed, packed = _pack(goals, most, seen, defaults)
    if not valid:
        raise failures[0]
    # A branch is out of reach if it stayed untaken in a build that met every condition on its way.
    unexplored = {b.line.start: b for b in _untaken(seen, valid) if not _met_by(b.constraints, valid)}
    return Exploration(valid, list(unexplored.values()))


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
    return list(dict.fromkeys(goals + [pair for pair in pairs if not _met_by(pair, valid)]))


def _mentions_code(macro: Macro) -> bool:
    """A macro that is only a number or a type is the same kind of value in any branch."""
    words = (token.text for token in macro.line.tokens[1:] if token.kind == NAME)
    return any(word not in TYPE_NAMES and word not in PRIMITIVES for word in words)


def _met_by(goal: Constraints, found: list[Configuration]) -> bool:
    return any(_holds(goal, each.assumed) for each in found)


def _holds(goal: Constraints, assumed: Assumptions) -> bool:
    return all(bool(condition.value(assumed)) == wanted for condition, wanted in goal)


def _pack(
    goals: list[Constraints], most: int, seen: list[Configuration], defaults: Assumptions
) -> tuple[Assumptions | None, list[Constraints]]:
    """One assignment that meets up to `most` goals, and keeps clear of the known `#error`s."""
    fixed: dict[str, int | None] = {}
    packed = list(islice((goal for goal in goals if _extend(fixed, goal)), most))
    if not packed:
        return None, []
    for constraints in dict.fromkeys(constraints for each in seen for _, constraints in each.errors):
        any(_extend(fixed, ((condition, not wanted),)) for condition, wanted in reversed(constraints))
    return {**defaults, **fixed}, packed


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
    budget = _TRIES

    def search(remaining: Constraints, trial: dict[str, int | None]) -> dict[str, int | None] | None:
        nonlocal budget
        if not remaining:
            return trial
        free = [name for name in remaining[0][0].names() if name not in trial]
        all_set = [(1,) * len(free)] if len(free) > 3 else []
        for values in (*all_set, *islice(product(*(candidates[name] for name in free)), max(budget, 0))):
            budget -= 1
            wider = {**trial, **dict(zip(free, values, strict=True))}
            if _holds(remaining[:1], wider) and (solved := search(remaining[1:], wider)) is not None:
                return solved
        return None

    solution = search(goal, dict(fixed))
    fixed.update(solution or {})
    return solution is not None
