"""Ports a unit: as one version, or where its builds need different edits, as several that are interleaved."""

from __future__ import annotations

import zlib
from collections.abc import Collection
from dataclasses import dataclass, field

from clport.base.diagnostics import Code, Report
from clport.base.source import File
from clport.catalog import extensions
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edits
from clport.compiler.emit.output import Output, interleave
from clport.compiler.emit.placement import Placement
from clport.compiler.emit.render import Renderer
from clport.compiler.lower import includes
from clport.compiler.lower.checks.assumptions import STOP
from clport.compiler.lower.passes import lower
from clport.compiler.needs import Needs
from clport.compiler.outlining.kernels import called_kernels, outline
from clport.compiler.outlining.replacements import OutliningError
from clport.compiler.plan import Mode, Optimization, Plan
from clport.compiler.planning import cliffs
from clport.compiler.planning.planner import make_plan
from clport.compiler.sema import overloads, unported
from clport.compiler.sema.unit import Function, Unit
from clport.compiler.variability.division import dividing_condition
from clport.compiler.variability.expansions import Expansions
from clport.compiler.variability.forecast import likely_division
from clport.compiler.variability.unfolding import Unfolding
from clport.compiler.variability.written import at_edges
from clport.options import Options
from clport.portfile.duties import Duty
from clport.syntax.conditions import Condition
from clport.syntax.preprocessor import Constraints, Program

_DIVISIONS = 3
"""How many conditions a template may be divided on, one inside another."""
_ARMS = 12
"""How many versions it may have where each is an arm of one chain, as with `#elif`."""
_WORK = 10_000_000
"""What all the versions of a template may cost together, in tokens. It may always be divided once."""
_FIXED_WORK = 200_000
"""What a version costs besides its tokens."""
_ANALYSED = 8
"""How many times dearer a token is to analyse than to preprocess."""


@dataclass
class Ported:
    """A source's new text, still without the shims."""

    plans: list[Plan]
    """One for each version."""
    files: dict[File, Output] = field(default_factory=dict)
    """The source, and each header unless they are written out in it."""
    needs: Needs = field(default_factory=Needs)
    duties: list[Duty] = field(default_factory=list)
    one_way: set[File] = field(default_factory=set)
    """The files whose port no longer holds all of the original's code."""
    head: str = ""
    """The lines of its own that go between the shims and the source."""
    conflicts: dict[str, Conflict] = field(default_factory=dict)
    """Those that leave a version with no port, by its condition. `head` stops its builds."""


Result = Ported | Unfolding | Conflict
"""A port, or else the text that has one, or else the conflict that no division resolves."""


class Analyses:
    """The source of a port's analyses. None depends on the target, so a subclass may keep them."""

    def unit(self, program: Program, given: Constraints, options: Options) -> Unit:
        unit = Unit(program, extensions.DEVICE_DEFAULTS, given, is_padded=options.non_uniform)
        return unported.set_aside(overloads.resolved(unit))

    def analysis(self, unit: Unit, options: Options) -> AnalysisResults:
        return AnalysisResults(unit, options)


class Versions:
    def __init__(
        self, whole: Unit, options: Options, report: Report, inline: bool, analyses: Analyses
    ) -> None:
        """With `inline`, the headers are written out in the source."""
        self._whole = whole
        self._options = options
        self._report = report
        self._inline = inline
        self._analyses = analyses
        self._work_left = _WORK
        self._covered = frozenset(line for build in whole.configurations for line in build.choices.values())

    def port(self) -> Result:
        condition = likely_division(self._whole)
        result = self._divided(condition, ()) if condition else self._version(self._whole, ())
        if isinstance(result, Ported) and not result.plans and not self._report.failed:
            # No division helped, so the errors of the whole are the ones to report.
            analysis = self._analyses.analysis(self._whole, self._options)
            whole = self._undivided(self._whole, analysis, may_divide=False)
            result = result if isinstance(whole, Condition) else whole
        if isinstance(result, Ported) and not self._report.failed:
            cliffs.report(result.plans, self._report)
            for builds, conflict in result.conflicts.items():
                message = f"{conflict.message}, so a build with `{builds}` stops with `#error`"
                advice = "port it with its -D options"
                self._report.warning(Code.UNEXPLORED_BRANCH, conflict.start, message, advice)
        return result

    def _version(self, unit: Unit, given: Constraints) -> Result:
        analysis = self._analyses.analysis(unit, self._options)
        if called := called_kernels(analysis):
            return self._outlined(called)
        is_last_arm = not any(holds for _, holds in given)
        most = _ARMS - 1 if is_last_arm else _DIVISIONS
        work = _work_of_dividing(unit)
        result = self._undivided(unit, analysis, not given or (len(given) < most and work <= self._work_left))
        if not isinstance(result, Condition):
            return result
        self._work_left -= work
        return self._divided(result, given)

    def _outlined(self, kernels: set[str]) -> Result:
        try:
            return outline(self._whole, kernels)
        except OutliningError as error:
            message = f"a kernel that is also called must become a function, and {error}"
            advice = "give the host's -D options, or move its body into a function that both kernels call"
            self._report.error(Code.CALLED_KERNEL, error.offset, message, advice)
            return Ported([])

    def _divided(self, condition: Condition, given: Constraints) -> Result:
        """The side without a feature comes first, so the rarer builds are those left undivided."""
        sides: list[Ported] = []
        for holds in (False, True):
            side = (*given, (condition, holds))
            result = self._version(self._analyses.unit(self._whole.program, side, self._options), side)
            if isinstance(result, Conflict):
                result = Ported([], head=_stop(side), conflicts={_spelled(side): result})
            if not isinstance(result, Ported) or self._report.failed:
                return result
            sides.insert(0, result)
        return _interleaved(condition, *sides)

    def _undivided(
        self, unit: Unit, analysis: AnalysisResults, may_divide: bool, unmarked: Collection[Function] = ()
    ) -> Result | Condition:
        context = PassContext(unit, analysis, self._options, Report(unit.sources), self._covered)
        plan = make_plan(context, may_divide=may_divide, unmarked=unmarked)
        if not isinstance(plan, Plan):
            return plan
        is_stopped = unit.given and _always_stops(plan)
        result = Ported([], head=_stop(unit.given)) if is_stopped else _emitted(context, plan, self._inline)
        if isinstance(result, Conflict):
            if optimized := _optimized_at(plan, result.start):
                return self._undivided(unit, analysis, may_divide, {*unmarked, *optimized})
            if may_divide and (
                condition := result.condition or dividing_condition(unit, result.start, result.end)
            ):
                return condition
            return result
        self._report.absorb(context.report)
        return result


def _emitted(context: PassContext, plan: Plan, inline: bool) -> Ported | Conflict:
    """Returns the text of a plan, or the first conflict if some of its edits suit only some builds."""
    edits = lower(context, plan)
    if inline:
        edits.extend(includes.write_out(context))
    if edits.conflicts:
        return edits.conflicts[0]
    if context.report.failed:
        return Ported([plan])
    program = context.unit.program
    placement = Placement(edits, program, context.expansions)
    while (sites := {each.start for each in placement.conflicts}) and (
        _gives_up_marks(edits, plan, sites) or _moves_marks(edits, sites, context.expansions)
    ):
        placement = Placement(edits, program, context.expansions)
    forks, one_way = [], set[File]()
    if "native" in context.target.lowerings or context.options.is_in_place:
        forks = placement.fork_ranges(edits.forks)
        if any(start <= token.site < end for token in edits.refused for start, end in forks):
            edits.needs.lacking.add("CLPORT_LENIENT_COMPILER")  # a macro that none defines
    else:
        rewritten = (*(first.site for first, _ in edits.forks), *placement.opened)
        one_way = set(map(program.sources.file_at, rewritten))
    if placement.conflicts:
        return placement.conflicts[0]
    renderer = Renderer(program, placement, context.expansions, forks)
    headers = [] if inline else [file for each in context.unit.configurations for file in each.inclusions]
    files = {file: renderer.render(file) for file in dict.fromkeys([program.sources.main, *headers])}
    if renderer.conflicts:
        return renderer.conflicts[0]
    return Ported([plan], files, edits.needs, edits.duties, one_way)


def _gives_up_marks(edits: Edits, plan: Plan, sites: set[int]) -> bool:
    """Drops the marks at `sites` that have a stand-in, or that only the vendor's compiler would meet."""
    withheld = (kernel for kernel, planned in plan.kernels.items() if planned.mode is Mode.WITHHELD)
    unbuilt = {token.site for kernel in withheld for item in kernel.items for token in item.tokens}
    dropped = {
        group: None
        for group in edits.marks
        if all(mark.token.site in sites for mark in group)
        if group in edits.stand_ins or group[0].token.site in unbuilt
    }
    edits.marks = [group for group in edits.marks if group not in dropped]
    texts = dict.fromkeys(edits.stand_ins[group] for group in dropped if group in edits.stand_ins)
    edits.text += (each for each in texts if each not in edits.text)
    return bool(dropped)


def _moves_marks(edits: Edits, sites: set[int], expansions: Expansions) -> bool:
    """Puts marks around the macro uses at `sites`, where they were at the ends of each build's expansion."""
    earlier = edits.marks
    for site in sorted(sites):
        edits.marks = at_edges(edits.marks, site, expansions) or edits.marks
    return edits.marks is not earlier


def _always_stops(plan: Plan) -> bool:
    """Whether every build of a version has a kernel that could not be ported."""
    withheld = (kernel for kernel, planned in plan.kernels.items() if planned.mode is Mode.WITHHELD)
    return {build for kernel in withheld for build, _ in kernel.variants} == set(plan.unit.configurations)


def _optimized_at(plan: Plan, offset: int) -> set[Function]:
    """Returns the staged or packed kernels that reach the function at `offset`."""
    return {
        kernel
        for kernel, planned in plan.kernels.items()
        if planned.applies(Optimization.STAGING) or planned.applies(Optimization.PACKING)
        for function in kernel.reach
        if any(item.tokens[0].site <= offset <= item.tokens[-1].site for item in function.items)
    }


def _work_of_dividing(unit: Unit) -> int:
    """Returns about what two versions cost, if the template is mostly headers. Others have no such limit."""
    distinct = sum(len(item.tokens) for item in unit.distinct_items)
    total = sum(len(build.tokens) for build in unit.configurations)
    return 2 * (_FIXED_WORK + total + _ANALYSED * distinct) if total > 2 * distinct else 0


def _stop(given: Constraints) -> str:
    """Returns all that a version with no port has. The vendor's compiler finds the original in any other."""
    return f"#if {_spelled(given)}\n{STOP}\n#endif\n"


def _spelled(given: Constraints) -> str:
    return " && ".join(f"{'' if holds else '!'}({condition})" for condition, holds in given)


def _interleaved(condition: Condition, first: Ported, second: Ported) -> Ported:
    macro = f"CLPORT_VERSION_{zlib.crc32(str(condition).encode()):08X}"
    files = {**second.files, **first.files}
    for file in first.files.keys() & second.files.keys():
        files[file] = interleave(macro, first.files[file], second.files[file])
    first.needs.add(second.needs)
    head = f"#undef {macro}\n#if {condition}\n#define {macro}\n#endif\n" + first.head + second.head
    duties, one_way = first.duties + second.duties, first.one_way | second.one_way
    return Ported(
        first.plans + second.plans,
        files,
        first.needs,
        duties,
        one_way,
        head,
        first.conflicts | second.conflicts,
    )
