"""The solver's shortcuts, against trying every assignment."""

import random
from itertools import product

import pytest

from clport.syntax.conditions import Condition, number
from clport.syntax.solver import Solution, holds, may_be_met

NAMES = "ABCDE"


def condition(chance: random.Random, depth: int) -> Condition:
    if not depth:
        name = chance.choice(NAMES)
        value = Condition("value", name=name)
        return chance.choice([value, Condition("defined", name=name), Condition("==", (value, number(1)))])
    operator = chance.choice(["&&", "||", "&&", "||", "!"])
    return Condition(operator, tuple(condition(chance, depth - 1) for _ in operator))


@pytest.mark.parametrize("seed", range(60))
def test_no_goal_that_values_meet_is_given_up(seed: int) -> None:
    chance = random.Random(seed)
    goal = tuple((condition(chance, chance.randrange(4)), chance.random() < 0.5) for _ in range(4))
    assignments = (
        dict(zip(NAMES, each, strict=True)) for each in product((None, 0, 1, 2), repeat=len(NAMES))
    )
    is_possible = any(holds(goal, each) for each in assignments)
    solution = Solution()
    assert may_be_met(goal) or not is_possible
    assert holds(goal, solution.values) if solution.extend(goal) else not solution.values
