"""Refuses the shuffles for which an inactive lane cannot supply what it would on Intel's devices."""

from collections.abc import Collection

from clport.base.diagnostics import Code, Report
from clport.compiler.context import PassContext
from clport.compiler.lower.predicate.convergent_ops import Outcome
from clport.compiler.sema.unit import Function, reachable
from clport.syntax.tree import Node


def check_idle_reads(
    context: PassContext, report: Report, outcomes: Collection[Outcome], withheld: Collection[Function]
) -> None:
    """Reports each read of an inactive lane, but for those in code that only `withheld` kernels reach."""
    reads, analysis = context.idle_reads, context.analysis
    kept = set(reachable(each for each in analysis.kernels if each not in withheld)) if withheld else set()
    unbuilt = [analysis.bodies[each] for each in reachable(withheld) if each in analysis.bodies.keys() - kept]

    def is_built(node: Node) -> bool:
        return not any(node in body.symbols.position for body in unbuilt)

    computed = set().union(*(each.computed for each in outcomes))
    needed = (*reads.writes.items(), *reads.values.items())
    missing = [*reads.unknown.items(), *(each for each in needed if each[0] not in computed)]
    lost = {shuffle: node for node, shuffle in reversed(missing) if is_built(node)}
    for shuffle in filter(is_built, reads.shuffles | reads.undefined | lost):
        if shuffle in reads.undefined:
            _refuse_undefined(report, shuffle)
        elif shuffle in lost:
            _refuse_lost(report, shuffle, lost[shuffle])
        else:
            message = (
                "some lanes may skip this exchange; they still supply their value, as on Intel's devices"
            )
            report.note(Code.INACTIVE_LANE, shuffle.first.shown_at, message, "nothing to do")
    for block in filter(is_built, reads.blocks):
        message = (
            "this address differs by lane and the first lane may skip it, so devices take different ones"
        )
        report.error(Code.FIRST_LANE, block.first.shown_at, message, "give all lanes the same address")


def _refuse_undefined(report: Report, shuffle: Node) -> None:
    message = "this reads a lane that skipped it, and also skipped the load or built-in that gives the value"
    report.error(Code.INACTIVE_LANE, shuffle.first.shown_at, message, "let all lanes get that value")


def _refuse_lost(report: Report, shuffle: Node, node: Node) -> None:
    line = report.line_of(node.first.shown_at)
    message = f"this may read a lane that skipped it, and the port cannot run line {line} in that lane"
    advice = "compute the operand into a variable before the lanes diverge, or let all lanes shuffle"
    report.error(Code.INACTIVE_LANE, shuffle.first.shown_at, message, advice)
