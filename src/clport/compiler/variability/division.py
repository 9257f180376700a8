"""Finds the condition on the host's macros that makes one piece of a template differ among builds."""

from collections.abc import Iterator

from clport.compiler.sema.unit import Unit
from clport.syntax.branches import Branches
from clport.syntax.conditions import Condition
from clport.syntax.lines import Line
from clport.syntax.preprocessor import Constraints


def dividing_condition(unit: Unit, start: int, end: int) -> Condition | None:
    for constraints in _suspects(unit, start, end):
        for condition, _ in reversed(constraints):
            if len({bool(condition.value(each.assumed)) for each in unit.configurations}) > 1:
                return condition
    return None


def _suspects(unit: Unit, start: int, end: int) -> Iterator[Constraints]:
    """Likeliest first: groups that cut the range, macros that it uses, then groups inside it."""
    builds, branches = unit.configurations, Branches(unit.program)
    ways = {macro: way for build in builds for macro, way in build.definitions.items() if way}
    tested = {
        branch.line: branch.constraints[-1:] for build in builds for branch in build.taken + build.skipped
    }

    def deciding(lines: list[Line]) -> Iterator[Constraints]:
        yield from (tested[line] for line in lines if line in tested)
        words = {token.text for line in lines for token in line.tokens}
        yield from (way for macro, way in ways.items() if macro.name in words)

    cutting = sorted(
        set(branches.around(start)) ^ set(branches.around(end)), key=lambda each: each.opener.start
    )
    yield from deciding([line for each in cutting for line in (each.branch, each.opener)])
    used = [
        {at for use in build.invocations if start <= use.start <= end for at in use.macros}
        for build in builds
    ]
    varying = [macro for macro in ways if len({macro.line.start in each for each in used if each}) > 1]
    yield from (ways[macro] for macro in varying if len(macro.body) != 1 or macro.parameters is not None)
    yield from deciding(branches.between(start, end))
    yield from (ways[macro] for macro in varying)
