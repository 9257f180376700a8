"""Reports what a plan adds to the source, and what it has to assume."""

from collections.abc import Collection

from clport.base.diagnostics import Code, Report, quoted
from clport.catalog.extensions import unported_extension
from clport.compiler.analysis.barriers import Hazards
from clport.compiler.analysis.host_macros import unknown_calls
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.lower.predicate.convergent_ops import Outcome
from clport.compiler.sema import uses
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node

_CHECK_MACROS = "give the host's -D options to have them ported"


def note_implicit_operations(context: PassContext) -> None:
    """Notes each exchange and barrier that the port adds where the source relies on its vendor's device."""
    for _, call in context.analysis.lane_pointers:
        message = (
            "this pointer may differ by lane, so the port fetches the first lane's, as Intel's runtime does"
        )
        advice = (
            "if it never differs, `reqd_work_group_size` or --local-size may prove it and save the exchange"
        )
        context.report.note(Code.FIRST_LANE, call.first.shown_at, message, advice)
    for space, hazards in (("local", context.analysis.hazards), ("global", context.analysis.global_hazards)):
        for found in hazards.values():
            _note_hazards(context.report, found, space)


def _note_hazards(report: Report, found: Hazards, space: str) -> None:
    barrier = f"`sub_group_barrier(CLK_{space.upper()}_MEM_FENCE)`"
    advice = f"add {barrier} to the original to make it explicit"
    for statement, earlier in (found.before | found.operands).items():
        line = report.line_of(earlier.first.shown_at)
        message = f"lanes may alias here in {space} memory that line {line} uses, so the port adds a barrier"
        report.note(Code.LOCKSTEP, statement.first.shown_at, message, advice)
    for value in found.values:
        message = "a lane may store over what another reads here, so the port adds a barrier between the two"
        report.note(Code.LOCKSTEP, value.first.shown_at, message, advice)
    for node in found.unproved:
        message = f"lanes may pass data through {space} memory here, and clport cannot place a barrier for it"
        advice = f"give each access a statement of its own, with {barrier} between them"
        report.error(Code.UNPROVED_LOCKSTEP, node.first.shown_at, message, advice)
    for branch in found.arms:
        message = f"lanes in the two arms share {space} memory, and a compiler may run either arm first"
        advice = f"write the arms as two `if` statements, with {barrier} between them"
        report.error(Code.UNPROVED_LOCKSTEP, branch.first.shown_at, message, advice)


def warn_of_unchecked(report: Report, function: Function, offset: int, reason: str) -> None:
    message = f"cannot check `{function.name}` for lanes that rely on lockstep: {reason}"
    report.warning(Code.UNPROVED_LOCKSTEP, offset, message, "give the host's -D options")


def warn_of_lane_coordinates(context: PassContext) -> None:
    """Warns of each block on an image whose coordinate may differ by lane."""
    for body in context.analysis.bodies.values() if uses.uses_blocks(context.unit) else ():
        for call in (each for each in body.calls if isinstance(each, tree.Call)):
            builtin = body.builtin(call)
            is_on_image = builtin and builtin.is_on_image(len(call.arguments))
            if is_on_image and context.analysis.uniformity.exceeds(call.arguments[1], Level.SUB_GROUP):
                message = (
                    "this coordinate may differ by lane, which is undefined; the port uses each lane's own"
                )
                advice = "if it never differs, `reqd_work_group_size` or --local-size may prove it"
                context.report.warning(Code.LANE_COORDINATE, call.first.shown_at, message, advice)


def report_assumptions(context: PassContext, report: Report, outcomes: Collection[Outcome]) -> None:
    """Reports what predication assumes of inactive lanes and of the host's macros."""
    for outcome in outcomes:
        for call, is_proved in outcome.inactive_sources.items():
            _note_inactive_source(report, call, is_proved)
    calls = [call for body in context.analysis.bodies.values() for call in unknown_calls(body)]
    calls = [call for call in calls if not unported_extension(call.first.text)]  # guarded, or silenced
    if calls and context.analysis.convergent:
        names = quoted({call.first.text for call in calls})
        message = (
            f"nothing defines {names}; a build stops if one exchanges, jumps or reaches past its arguments"
        )
        report.warning(Code.HOST_MACROS, calls[0].first.shown_at, message, _CHECK_MACROS)
    speculated = [name for outcome in outcomes for name in outcome.inactive_macros]
    checked = context.analysis.uniformity.assumed_constants() if speculated else set()
    if speculated := [each for each in speculated if each.first.text not in checked]:
        names = quoted({each.first.text for each in speculated})
        message = f"inactive work-items evaluate {names} too; a build stops if one may load or have an effect"
        report.warning(Code.HOST_MACROS, min(e.first.shown_at for e in speculated), message, _CHECK_MACROS)


def _note_inactive_source(report: Report, call: Node, is_proved: bool) -> None:
    if is_proved:
        message = "some lanes may skip this exchange; they still supply their variable, as on Intel's devices"
        report.note(Code.INACTIVE_LANE, call.first.shown_at, message, "nothing to do")
    else:
        message = (
            "some lanes may skip this exchange, and one that did may supply another element of the array"
        )
        advice = "if such a lane is ever read, compute the element's index before the lanes diverge"
        report.warning(Code.UNPROVED_LOCKSTEP, call.first.shown_at, message, advice)
