"""Foresees from tokens alone that a template will be divided, which saves analysing it whole first."""

from collections import defaultdict

from clport.analysis.unit import Unit
from clport.analysis.versions import dividing_condition
from clport.syntax.conditions import Condition
from clport.syntax.tokens import Invocation

_WORTH_IT = 5000
"""Tokens. Below this, an attempt that fails costs little."""


def likely_division(unit: Unit) -> Condition | None:
    """What decides large macros that expand to other statements, with exchanges, in other builds.

    A division is never wrong. If it was not needed, these macros' variants were parsed apart anyway.
    """
    by_site: defaultdict[int, list[Invocation]] = defaultdict(list)
    for build in unit.configurations:
        for use in build.invocations:
            by_site[use.start].append(use)
    differing = [uses for uses in by_site.values() if _differ(uses)]
    size = sum(max(len(use.tokens) for use in uses) for uses in differing)
    if not differing or size < max(_WORTH_IT, *(len(build.tokens) // 4 for build in unit.configurations)):
        return None
    return dividing_condition(unit, differing[0][0].start, differing[0][0].end)


def _differ(uses: list[Invocation]) -> bool:
    if len({len(use.tokens) for use in uses}) == 1 or any(use.is_guessed for use in uses):
        return False
    statements = {sum(token.text == ";" for token in use.tokens) for use in uses}
    return len(statements) > 1 and any("sub_group" in token.text for token in uses[0].tokens)
