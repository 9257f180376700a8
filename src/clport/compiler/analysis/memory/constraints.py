"""Systems of linear constraints over the integers, after Pugh's Omega test (1991).

Equalities are solved exactly. Inequalities go through Fourier-Motzkin elimination, rounded to integers at
each step. Without Omega's dark shadow, "no solution" is a proof, and "perhaps a solution" is not.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import gcd, inf

Form = dict[int, int]
"""The coefficient of each variable, none of them zero. Variable 0 stands for the number one."""
_Row = tuple[tuple[int, int], ...]
_MOST_ROWS = 200


class System:
    """Its caller numbers the variables from one. Negative numbers are its own."""

    def __init__(self) -> None:
        self.is_contradictory = False
        self._solved: dict[int, Form] = {}
        self._inequalities: list[Form] = []

    def copy(self) -> System:
        other = System()
        other.is_contradictory = self.is_contradictory
        other._solved, other._inequalities = dict(self._solved), list(self._inequalities)
        return other

    def reduced(self, form: Form) -> Form:
        """Returns `form` in the variables that the equalities leave free."""
        for variable in [each for each in form if each in self._solved]:
            form = _substituted(form, variable, self._solved[variable])
        return form

    def require_zero(self, form: Form) -> None:
        while form := self.reduced(form):
            unit = gcd(*(c for variable, c in form.items() if variable))
            if not unit or form.get(0, 0) % unit:
                self.is_contradictory = True
                return
            pivot = min(filter(None, form), key=lambda variable: abs(form[variable]))
            # Unless the pivot divides the others, a new variable takes their remainders, as Euclid would.
            solution = {
                v: -quotient for v, c in form.items() if v != pivot and (quotient := c // form[pivot])
            }
            if abs(form[pivot]) != unit:
                solution[-1 - len(self._solved)] = 1
            for variable, known in self._solved.items():
                if pivot in known:
                    self._solved[variable] = _substituted(known, pivot, solution)
            self._solved[pivot] = solution

    def require_natural(self, form: Form) -> None:
        """Requires that `form` is not negative."""
        form = self.reduced(form)
        self.is_contradictory |= len(form) == 1 and form.get(0, 0) < 0
        self._inequalities.append(form)

    def is_infeasible(self) -> bool:
        """Whether it is proved to have no solution."""
        if self.is_contradictory:
            return True
        return _is_infeasible(tuple([tuple(self.reduced(each).items()) for each in self._inequalities]))


@lru_cache(maxsize=1024)
def _is_infeasible(inequalities: tuple[_Row, ...]) -> bool:
    """Accesses of one form give the same system again and again."""
    rows: dict[_Row, int] = {}
    fresh: Iterable[Form] = map(dict, inequalities)
    while all(_add_row(rows, form) for form in fresh) and _prune(rows):
        if not rows or len(rows) > _MOST_ROWS:
            return False
        fresh = _eliminated(rows)
    return True


def combined(first: Form, second: Form, factor: int = -1) -> Form:
    """Returns `first` plus a multiple of `second`."""
    total = dict(first)
    for variable, coefficient in second.items():
        if value := total.get(variable, 0) + factor * coefficient:
            total[variable] = value
        else:
            total.pop(variable, None)
    return total


def _substituted(form: Form, variable: int, solution: Form) -> Form:
    total = combined(form, solution, form[variable])
    del total[variable]
    return total


def _add_row(rows: dict[_Row, int], form: Form) -> bool:
    """Adds an inequality in lowest terms, with its constant rounded down. False if it cannot hold."""
    constant, terms = form.get(0, 0), sorted(form.items())
    if constant:
        terms.remove((0, constant))
    if not terms:
        return constant >= 0
    unit = gcd(*[c for _, c in terms])
    row, constant = tuple([(v, c // unit) for v, c in terms] if unit > 1 else terms), constant // unit
    rows[row] = min(constant, rows.get(row, constant))
    return constant + rows.get(tuple([(v, -c) for v, c in row]), inf) >= 0


def _prune(rows: dict[_Row, int]) -> bool:
    """Drops the rows that the variables' own bounds imply. Returns False if those rule one out."""
    for row, constant in list(rows.items()):
        least: float = constant
        most: float = constant
        for variable, coefficient in row:
            sign = 1 if coefficient > 0 else -1
            least -= abs(coefficient) * rows.get(((variable, sign),), inf)
            most += abs(coefficient) * rows.get(((variable, -sign),), inf)
        if most < 0:
            return False
        if least >= 0 and len(row) > 1:
            del rows[row]
    return True


def _eliminated(rows: dict[_Row, int]) -> list[Form]:
    """Takes out of `rows` those of the cheapest variable, and returns what follows from them without it."""
    sides: dict[int, tuple[list[_Row], list[_Row]]] = {}
    weights: dict[int, int] = {}
    for row in rows:
        for variable, coefficient in row:
            sides.setdefault(variable, ([], []))[coefficient < 0].append(row)
            weights[variable] = max(abs(coefficient), weights.get(variable, 0))
    if unbounded := [
        row for lower, upper in sides.values() if not (lower and upper) for row in lower + upper
    ]:
        for row in unbounded:
            rows.pop(row, None)
        return []
    # Large coefficients stay to the end, where rounding gains most from them.
    variable = min(sides, key=lambda each: (weights[each], len(sides[each][0]) * len(sides[each][1])))
    lowers, uppers = ([{**dict(row), 0: rows.pop(row)} for row in side] for side in sides[variable])
    return [
        combined({v: -upper[variable] * c for v, c in lower.items() if c}, upper, lower[variable])
        for lower in lowers
        for upper in uppers
    ]
