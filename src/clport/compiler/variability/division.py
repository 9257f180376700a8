"""Finds the condition on the host's macros that makes one piece of a template differ among builds."""

from collections.abc import Collection, Iterator
from functools import reduce

from clport.compiler.sema.geometry import attributes
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.branches import Branches
from clport.syntax.conditions import Condition, number
from clport.syntax.lines import Line
from clport.syntax.preprocessor import Configuration, Constraints
from clport.syntax.solver import may_be_met


def dividing_condition(unit: Unit, start: int, end: int) -> Condition | None:
    """Returns the likeliest cause of a range's differences, among the conditions that builds disagree on."""
    for constraints in _suspects(unit, start, end):
        for condition, _ in reversed(constraints):
            if _divides(unit, condition):
                return condition
    return None


def sparing_condition(unit: Unit, function: Function, site: int, opaque: set[str]) -> Condition | None:
    """Returns a condition that parts the builds with some macros of the host's, as at `site`, from others."""
    having = {build for build, item in function.variants if not opaque.isdisjoint(item.words)}
    others = [build for build, _ in function.variants if build not in having]
    names = {use.name for build in having for use in build.invocations if use.start == site}
    others += (build for build in unit.configurations if _defines_as_nothing(build, names))
    defining = (way for build in having for macro, way in build.definitions.items() if macro.name in names)
    around = (
        each.constraints for build in having for each in build.taken if each.line.start < site < each.end
    )
    tests = dict.fromkeys(test for way in (*defining, *around) for test, _ in way) if others else {}
    for test in tests:
        outcomes = {bool(test.value(each.assumed)) for each in having}
        if len(outcomes) == 1 and any(bool(test.value(each.assumed)) not in outcomes for each in others):
            return test
    return None


def enclosing_condition(unit: Unit, builds: list[Configuration], sites: Collection[int]) -> Condition | None:
    """Returns a condition under which some builds have code at one of `sites`, and which others miss."""
    around = (
        branch
        for build in builds
        for branch in build.taken
        if any(branch.line.start < site < branch.end for site in sites)
    )
    return next((test for each in around for test, _ in each.constraints if _divides(unit, test)), None)


def sizing_condition(unit: Unit, kernel: Function) -> Condition | None:
    """Returns the condition under which a kernel states a sub-group size, if other builds state none."""
    sized = {each.configuration: at.site for each in attributes(unit, kernel) if (at := each.size_attribute)}
    causes = dict.fromkeys(cause for pair in sized.items() for cause in _causes(kernel, *pair))
    if not causes:
        return None
    condition = reduce(lambda *pair: Condition("||", pair), causes)
    is_cause = all(condition.value(build.assumed) for build in sized)
    is_open = all(may_be_met((*unit.given, (condition, holds))) for holds in (True, False))
    return condition if is_cause and is_open else None


def _causes(kernel: Function, build: Configuration, attribute: int) -> Iterator[Condition]:
    """Yields the condition of a branch that has only an attribute, or that of a flag pasted for it."""
    end = kernel.item.tokens[-1].site
    for branch in build.taken:
        if branch.line.start < attribute < branch.end < end:
            test, holds = branch.constraints[-1]
            yield test if holds else Condition("!", (test,))
    flags = (each for each in build.guesses if each.offset == attribute and each.numbers == (1, 0))
    yield from (Condition("!", (_is_zero(each.name),)) for each in flags)


def _is_zero(name: str) -> Condition:
    is_equal = Condition("==", (Condition("value", name=name), number(0)))
    return Condition("&&", (Condition("defined", name=name), is_equal))


def _divides(unit: Unit, condition: Condition) -> bool:
    return len({bool(condition.value(each.assumed)) for each in unit.configurations}) > 1


def _defines_as_nothing(build: Configuration, names: set[str]) -> bool:
    return any(macro.name in names and not macro.body for macro in build.definitions)


def _suspects(unit: Unit, start: int, end: int) -> Iterator[Constraints]:
    """Yields constraints, likeliest first: of groups that cut the range, its macros, then groups inside."""
    builds, branches = unit.configurations, Branches(unit.program)
    defined_under = {macro: way for build in builds for macro, way in build.definitions.items() if way}
    groups = dict.fromkeys(group for build in builds for group, _ in build.decisions)
    tested = {branch.line: branch.constraints[-1:] for group in groups for branch in group.branches}

    def deciding(lines: list[Line]) -> Iterator[Constraints]:
        yield from (tested[line] for line in lines if line in tested)
        words = {token.text for line in lines for token in line.tokens}
        yield from (way for macro, way in defined_under.items() if macro.name in words)

    cutting = sorted(
        set(branches.around(start)) ^ set(branches.around(end)), key=lambda each: each.opener.start
    )
    yield from deciding([line for each in cutting for line in (each.branch, each.opener)])
    used = [
        {at for use in build.invocations if start <= use.start <= end for at in use.macros}
        for build in builds
    ]
    varying = [
        macro for macro in defined_under if len({macro.line.start in each for each in used if each}) > 1
    ]
    yield from (
        defined_under[macro] for macro in varying if len(macro.body) != 1 or macro.parameters is not None
    )
    yield from deciding(branches.between(start, end))
    yield from (defined_under[macro] for macro in varying)
    if not all(each for each, build in zip(used, builds, strict=True) if build.has_code_at(start)):
        # Some build leaves all of the range's macros to the host.
        yield from (way for macro, way in defined_under.items() if any(macro.line.start in e for e in used))
