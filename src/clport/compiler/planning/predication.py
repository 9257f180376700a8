"""Decides how each function brings all work-items to its convergent operations, or that it cannot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from clport.base.diagnostics import Code, Report, quoted
from clport.catalog import marks
from clport.compiler.analysis.hosts.host_macros import (
    decides_a_branch,
    host_macros,
    opaque_statement,
    statement_macros,
)
from clport.compiler.analysis.launch_conditions import LaunchCondition
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, after
from clport.compiler.lower.pocl import workarounds
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps, Outcome
from clport.compiler.lower.predicate.errors import ConflictError, UnsupportedFlowError
from clport.compiler.lower.predicate.expressions import Mask, narrowed
from clport.compiler.lower.predicate.functions import predicate, recorded
from clport.compiler.lower.predicate.setting import Setting, setting_for
from clport.compiler.plan import Predication, StagingBuffer
from clport.compiler.planning import findings
from clport.compiler.planning.idle_lanes import check_idle_reads
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function, reachable
from clport.compiler.variability import declarations
from clport.compiler.variability.division import dividing_condition, sizing_condition, sparing_condition
from clport.compiler.variability.unfolding import Unfolding, unfold
from clport.syntax.conditions import Condition
from clport.syntax.language import LANE_STEMS
from clport.syntax.tree import walk
from clport.targets.quirks import Quirk

Remedy = Unfolding | Condition
"""What gives a template a plan: unfolding some macros, or porting each side of a condition apart."""
_GIVE_DEFINES = "give the host's -D options"
_NEEDS_PROMISE = "a build stops unless `-DCLPORT_WHOLE_SUB_GROUPS` says that the hardware will do"


@dataclass
class ControlFlow:
    """Holds the decisions on control flow for one choice of staging buffers."""

    report: Report
    buffers: dict[Function, StagingBuffer]
    """The buffers that it keeps."""
    quirks: Mapping[Function, frozenset[Quirk]]
    predications: dict[Function, Predication] = field(default_factory=dict)
    unstaged: dict[Function, str] = field(default_factory=dict)
    """The functions that lost their buffers, and why."""
    failed: set[Function] = field(default_factory=set)
    """The functions that cannot be predicated."""
    unpredicated: set[Function] = field(default_factory=set)
    """The kernels that are left to the hardware."""
    withheld: set[Function] = field(default_factory=set)
    barred: frozenset[str] = frozenset()
    launches: dict[Function, LaunchCondition] = field(default_factory=dict)
    """What kernels must check of their launches."""

    def restructures(self, kernel: Function) -> bool:
        return any(
            self.predications[each].is_restructured for each in kernel.reach if each in self.predications
        )


def choose(
    context: PassContext, buffers: Mapping[Function, StagingBuffer], *, may_divide: bool
) -> ControlFlow | Remedy:
    conflicts = _conflicting_declarations(context)  # first, since a division discards all other work
    for conflict in conflicts.values() if may_divide else ():
        if condition := dividing_condition(context.unit, conflict.start, conflict.end):
            return condition
    return _Chooser(context, buffers, may_divide).choose(conflicts)


def _conflicting_declarations(context: PassContext) -> dict[Function, Conflict]:
    """Returns the functions with a variable that is another kind of variable in some builds."""
    found, bodies = {}, context.analysis.bodies
    is_template = bodies and len(context.unit.configurations) > 1
    typedefs = declarations.in_typedefs(context.unit) if is_template else {}
    for function, body in bodies.items():
        if conflict := declarations.in_body(body, typedefs):
            message = f"`{conflict.name}` is another kind of variable in some builds"
            found[function] = Conflict(message, conflict.start, conflict.end)
    return found


class _Chooser:
    def __init__(self, context: PassContext, buffers: Mapping[Function, StagingBuffer], may_divide: bool):
        self._context, self._unit, self._analysis = context, context.unit, context.analysis
        self._may_divide = may_divide
        self._report = Report(context.unit.sources)
        self._flow = ControlFlow(self._report, dict(buffers), workarounds.quirks_by_function(context))
        self._setting = setting_for(context, buffers, context.tolerated)
        self._outcomes: dict[Function, Outcome] = {}
        self._masks: dict[Function, Mask] = {}
        """For each function that inactive work-items enter, how finely they can be inactive."""
        if context.options.non_uniform:
            self._masks = dict.fromkeys(context.analysis.kernels, Level.LANE)

    def choose(self, conflicts: Mapping[Function, Conflict]) -> ControlFlow | Remedy:
        for function in self._analysis.unparsed:
            self._reject_unparsed(function)
        for function, body in self._analysis.bodies.items():  # callers first, since they decide the masks
            if function in self._analysis.convergent:
                conflict_left = conflicts.get(function) or self._try(body)
                if conflict_left and (remedy := self._resolve(function, conflict_left)):
                    return remedy
            elif function in conflicts:
                self._reject_unordered(function, conflicts[function])
        if not self._report.failed:
            self._leave_to_hardware(self._flow.failed - self._flow.withheld)
            self._record()
        return self._flow

    def _try(self, body: Body) -> Conflict | None:
        """Predicates one function. Returns the conflict, if its builds would need different edits."""
        function, flow = body.function, self._flow
        try:
            outcome = self._predicate(body)
            if (outcome.is_restructured or outcome.guarded_reads) and self._splits_a_read(body):
                flow.unstaged[function] = "its shuffles are predicated, and there may be no room"
        except UnsupportedFlowError as error:
            advice = "write this part with structured control flow, or move the exchange out of it"
            self._report.error(
                Code.CONTROL_FLOW, error.offset, f"{error.message}; clport cannot port that", advice
            )
            flow.failed.add(function)
            return None
        except ConflictError as error:
            return error.conflict
        self._outcomes[function] = outcome
        for callee, level in outcome.predicated.items():
            self._masks[callee] = narrowed(self._masks.get(callee), level)
        return None

    def _splits_a_read(self, body: Body) -> bool:
        """Whether predication may take apart a tentative read, which has to stay whole."""
        buffer, setting = self._flow.buffers.get(body.function), self._setting
        for read in buffer.reads if buffer and buffer.is_tentative else ():
            if read in setting.idle.shuffles or any(map(setting.is_implicit, walk(read))):
                return True
        return False

    def _predicate(self, body: Body) -> Outcome:
        setting, mask = self._setting, self._masks.get(body.function)
        if statement := opaque_statement(body, setting.branches, setting.is_implicit, setting.convergent):
            message = f"`{statement.first.text}` may hold any statements, and an exchange follows it"
            raise ConflictError(
                Conflict(message, statement.first.site, after(statement).offset, is_hosts=True)
            )
        outcome = self._with_workarounds(body, setting, mask)
        cuts = (cut for edit in outcome.edits for cut in edit.cuts if cut.is_inside_macro)
        for use in filter(None, dict.fromkeys(cut.token.invocation for cut in cuts)):
            if conflict := self._context.expansions.conflict_in(use):
                raise ConflictError(conflict)
        return outcome

    def _with_workarounds(self, body: Body, setting: Setting, mask: Mask) -> Outcome:
        """Predicates what diverges, and the uniform branches that the target's quirks call for."""
        quirks, ops = self._flow.quirks[body.function], ConvergentOps(body, setting)
        if forced := workarounds.always_predicated(ops, quirks):
            ops = ConvergentOps(body, setting, forced)
        outcome = predicate(ops, mask)
        if more := workarounds.also_predicated(ops, quirks):
            outcome = predicate(ConvergentOps(body, setting, forced | more), mask)
        return outcome

    def _resolve(self, function: Function, conflict: Conflict) -> Remedy | None:
        """Returns the remedy for a conflict among builds, or records that the function has failed."""
        if unfolding := unfold(self._unit, self._context.expansions, conflict.start):
            return unfolding
        kernels = (each for each in self._analysis.kernels if function in each.reach)
        may_be_stagings = any(not self._flow.buffers.keys().isdisjoint(each.reach) for each in kernels)
        if self._may_divide and not may_be_stagings and (condition := self._division(function, conflict)):
            return condition
        self._reject(function, conflict)
        return None

    def _division(self, function: Function, conflict: Conflict) -> Condition | None:
        code = function.item.tokens[function.item.body :]
        is_only_sized = function.is_kernel and not function.uses_sub_groups and not function.uses_work_group
        if is_only_sized and (sizing := sizing_condition(self._unit, function)):
            return sizing
        if conflict.is_hosts:
            opaque = {each.first.text for each in statement_macros(self._analysis.bodies[function])}
            return sparing_condition(self._unit, function, conflict.start, opaque)
        if any(
            each.invocation and each.invocation.is_guessed for each in code if LANE_STEMS.search(each.text)
        ):
            return None
        return dividing_condition(self._unit, conflict.start, conflict.end)

    def _reject_unparsed(self, function: Function) -> None:
        error = self._analysis.unparsed[function]
        if self._context.options.defines is not None or not host_macros(self._unit, function):
            advice = "correct the source, or give the -D options that define its macros"
            message = f"cannot parse `{function.name}`: {error.message}"
            self._report.error(Code.SYNTAX, error.offset, message, advice)
        elif function in self._analysis.convergent or any(row.kind.is_transfer for row in function.builtins):
            self._reject(function, Conflict.at(error.message, error.offset))
        elif function.is_kernel or not function.words.isdisjoint(("local", "__local")):
            self._reject_unordered(function, Conflict.at(error.message, error.offset))

    def _reject_unordered(self, function: Function, conflict: Conflict) -> None:
        """Reports a function with no exchange, whose accesses to memory cannot be analysed."""
        message = f"cannot check `{function.name}` for lanes that rely on lockstep: {conflict.message}"
        self._report.error(Code.NEEDS_DEFINES, conflict.start, message, _GIVE_DEFINES)

    def _reject(self, function: Function, conflict: Conflict) -> None:
        """Reports a function that cannot be predicated, as an error unless the port can do without."""
        self._flow.failed.add(function)
        unit, report, at = self._unit, self._report, conflict.start
        names = host_macros(unit, function, at, conflict.end) or host_macros(unit, function)
        cause = f"cannot bring all work-items to the exchanges of `{function.name}`: {conflict.message}"
        advice = (
            f"give the host's values of {quoted(names)} with -D, or -U for those that it leaves undefined"
        )
        if not names:
            report.error(Code.CONTROL_FLOW, at, cause, "write this construct out in one piece")
        elif self._context.runs_on_hardware_sub_groups:
            message = f"{cause}; {_NEEDS_PROMISE}"
            report.warning(Code.NATIVE_ONLY, at, message, advice)
        elif kernels := self._optional_kernels(function):
            self._flow.withheld.update([function], kernels)
            which = "this kernel" if function.is_kernel else "a kernel which calls it"
            message = f"{cause}; a build that has {which} stops with `#error`"
            report.warning(Code.UNEXPLORED_BRANCH, at, message, advice)
        else:
            report.error(Code.NEEDS_DEFINES, at, f"{cause}; it depends on {quoted(names)}", advice)

    def _optional_kernels(self, function: Function) -> list[Function]:
        """Returns the kernels that reach it, if some builds do without them or have another version."""
        if self._unit.given:
            return [each for each in self._analysis.kernels if function in each.reach]
        others = {build for k in self._analysis.kernels if k is not function for build, _ in k.variants}
        return [function] * (function.is_kernel and not others <= {build for build, _ in function.variants})

    def _leave_to_hardware(self, failed: set[Function]) -> None:
        """Leaves unpredicated the kernels that reach `failed`, and those that share a helper with them.

        A predicated caller would send inactive work-items into a helper that does not expect them.
        """
        kernels, left = self._flow.unpredicated, set(failed)
        while fresh := [
            k for k in self._analysis.kernels if k not in kernels and not left.isdisjoint(k.reach)
        ]:
            for kernel in fresh:
                kernels.add(kernel)
                left.update(self._analysis.convergent.intersection(kernel.reach))
                if failed.isdisjoint(kernel.reach):
                    cause = f"`{kernel.name}` shares a helper with a kernel whose control flow is not known"
                    message = f"{cause}; {_NEEDS_PROMISE}"
                    self._report.warning(Code.NATIVE_ONLY, kernel.offset, message, _GIVE_DEFINES)
        if left:
            setting = setting_for(self._context, self._flow.buffers, Level.LANE)
            for function, body in self._analysis.bodies.items():
                if function in left:
                    self._outcomes[function] = self._with_barriers_only(body, setting)
            self._flow.barred = self._barred_builtins()

    def _with_barriers_only(self, body: Body, setting: Setting) -> Outcome:
        """Places the barriers of a function whose exchanges, implicit ones too, are left to the hardware."""
        exchanges = marks.FIRST_LANE, marks.WITH_NEIGHBORS
        wrapped = {value: mark for value, mark in setting.wrapped.items() if mark not in exchanges}
        try:
            return self._with_workarounds(
                body, replace(setting, wrapped=wrapped, exempt=set(body.calls)), None
            )
        except ConflictError as error:
            message = f"cannot order the accesses to memory of `{body.function.name}`: {error}"
            self._report.error(Code.NEEDS_DEFINES, error.conflict.start, message, _GIVE_DEFINES)
            return Outcome()

    def _barred_builtins(self) -> frozenset[str]:
        """Returns the built-ins of unpredicated kernels that need known flow, and reports their calls."""
        barred = set()
        for function in reachable(each for each in self._analysis.kernels if each in self._flow.unpredicated):
            for builtin, use in function.builtins.items():
                if not builtin.needs_known_flow:
                    continue
                barred.add(builtin.name)
                if all(each.needs_known_flow for each in self._unit.builtins_named(use)):
                    message = f"`{use.text}` needs the control flow of its kernel to be known"
                    self._report.error(Code.NEEDS_DEFINES, use.shown_at, message, _GIVE_DEFINES)
        return frozenset(barred)

    def _record(self) -> None:
        for function, outcome in self._outcomes.items():
            body = self._analysis.bodies[function]
            speculated = frozenset(each.first.text for each in outcome.inactive_macros)
            for name in filter(partial(decides_a_branch, body), outcome.inactive_macros):
                self._analysis.uniformity.level(name)  # to speculation it is a constant
            predication = recorded(body, self._setting, outcome)
            self._flow.predications[function] = replace(predication, speculated=speculated)
        outcomes, flow = self._outcomes.values(), self._flow
        flow.launches = check_idle_reads(self._context, self._report, outcomes, flow.withheld)
        findings.report_assumptions(self._context, self._report, outcomes)
