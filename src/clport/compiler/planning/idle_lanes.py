"""Refuses the shuffles for which an inactive lane cannot supply what it would on Intel's devices.

Where only an unusual launch could make that lane inactive, the kernel checks its launch instead.
"""

from collections.abc import Collection

from clport.base.diagnostics import Code, Report
from clport.compiler.analysis.idle.idle_reads import IdleReads, entries_of, find_idle_reads
from clport.compiler.analysis.launch_conditions import ALONG_X, ANY_LAUNCH, LaunchCondition, launch_conditions
from clport.compiler.context import PassContext
from clport.compiler.lower.predicate.convergent_ops import Outcome
from clport.compiler.sema.unit import Function, reachable
from clport.syntax.tree import Node


def check_idle_reads(
    context: PassContext, report: Report, outcomes: Collection[Outcome], withheld: Collection[Function]
) -> dict[Function, LaunchCondition]:
    """Reports each read of an inactive lane, but for those in code that only `withheld` kernels reach.

    Returns what kernels must check of their launches.
    """
    checker = _Checker(context, report, outcomes, withheld)
    if not checker.faults(context.idle_reads):
        checker.report([context.idle_reads])
        return {}
    chosen = {each: checker.choose(each) for each in entries_of(context.analysis)}
    checker.report([reads for _, reads in chosen.values()])
    conditions = {kernel: each for kernel, (each, _) in chosen.items() if each != ANY_LAUNCH}
    for kernel, condition in conditions.items():
        message = f"`{kernel.name}` stops at run time unless {condition}, since its shuffles rely on that"
        advice = "nothing to do, if all its launches are so"
        report.bind_host(Code.INACTIVE_LANE, kernel.offset, message, advice)
    return conditions


class _Checker:
    def __init__(
        self,
        context: PassContext,
        report: Report,
        outcomes: Collection[Outcome],
        withheld: Collection[Function],
    ) -> None:
        self._analysis, self._report = context.analysis, report
        bodies, kernels = self._analysis.bodies, self._analysis.kernels
        kept = set(reachable(each for each in kernels if each not in withheld)) if withheld else set()
        self._unbuilt = [bodies[each] for each in reachable(withheld) if each in bodies.keys() - kept]
        self._computed: set[Node] = set().union(*(each.computed for each in outcomes))

    def faults(self, reads: IdleReads) -> list[Node]:
        """Returns the shuffles, block reads and block writes that cannot be ported."""
        return [*self._lost(reads), *filter(self._is_built, reads.undefined | reads.blocks)]

    def choose(self, entry: Function) -> tuple[LaunchCondition, IdleReads]:
        """Returns the weakest condition under which a kernel has no fault, if there is one, and its reads."""
        reads = find_idle_reads(self._analysis, [entry])
        faults, kernel = self.faults(reads), self._analysis.kernels.get(entry)
        if not faults or not kernel or self._has_wild_pointer(reads):
            return ANY_LAUNCH, reads
        tested = {axis for each in faults for axis in reads.tested_axes.get(each, ())}
        for chain in launch_conditions(self._analysis.bodies[entry].geometry, tested):
            weakest = None
            for condition in reversed(chain):
                if not (narrowed := self._cured(entry, condition, faults)):
                    break
                weakest = condition, narrowed
            if weakest:
                condition, narrowed = weakest
                or_along_x = 0 not in condition.axes and bool(self._cured(entry, ALONG_X, faults))
                return condition._replace(or_along_x=or_along_x), narrowed
        return ANY_LAUNCH, reads

    def _cured(self, entry: Function, condition: LaunchCondition, faults: list[Node]) -> IdleReads | None:
        """Returns a kernel's reads under a condition, if that leaves it no fault."""
        reads = find_idle_reads(self._analysis, [entry], condition)
        return reads if not self.faults(reads) and _is_plausible(condition, reads, faults) else None

    def report(self, found: list[IdleReads]) -> None:
        report = self._report
        lost = {shuffle: node for reads in found for shuffle, node in self._lost(reads).items()}
        undefined = {each: None for reads in found for each in reads.undefined}
        shuffles = {each: None for reads in found for each in reads.shuffles}
        for shuffle in filter(self._is_built, shuffles | undefined | lost):
            if shuffle in undefined:
                _refuse_undefined(report, shuffle)
            elif shuffle in lost:
                _refuse_lost(report, shuffle, lost[shuffle])
            else:
                _note_supplied(report, shuffle)
        for block in filter(self._is_built, {each: None for reads in found for each in reads.blocks}):
            _refuse_block(report, block)

    def _is_built(self, node: Node) -> bool:
        return not any(node in body.symbols.position for body in self._unbuilt)

    def _missing(self, reads: IdleReads) -> list[tuple[Node, Node]]:
        """Returns what inactive lanes need and do not compute, each with its shuffle."""
        needed = (*reads.writes.items(), *reads.values.items())
        return [*reads.unknown.items(), *(each for each in needed if each[0] not in self._computed)]

    def _lost(self, reads: IdleReads) -> dict[Node, Node]:
        return {shuffle: node for node, shuffle in reversed(self._missing(reads)) if self._is_built(node)}

    def _has_wild_pointer(self, reads: IdleReads) -> bool:
        """Whether inactive lanes follow a pointer that they do not compute in full."""
        missing = {node for node, _ in self._missing(reads)}
        return any(each in self._computed and parts & missing for each, parts in reads.pointed.items())


def _is_plausible(condition: LaunchCondition, reads: IdleReads, faults: list[Node]) -> bool:
    """Whether the axes, which are guessed from a kernel's tests, keep the sources of its faults active."""
    return condition.axes == ANY_LAUNCH.axes or reads.shuffles.keys().isdisjoint(faults)


def _note_supplied(report: Report, shuffle: Node) -> None:
    message = "some lanes may skip this exchange; they still supply their value, as on Intel's devices"
    report.note(Code.INACTIVE_LANE, shuffle.first.shown_at, message, "nothing to do")


def _refuse_block(report: Report, block: Node) -> None:
    message = "this address differs by lane and the first lane may skip it, so devices take different ones"
    report.error(Code.FIRST_LANE, block.first.shown_at, message, "give all lanes the same address")


def _refuse_undefined(report: Report, shuffle: Node) -> None:
    message = "this reads a lane that skipped it, and the load, built-in or division that gives the value"
    report.error(Code.INACTIVE_LANE, shuffle.first.shown_at, message, "let all lanes get that value")


def _refuse_lost(report: Report, shuffle: Node, node: Node) -> None:
    line = report.line_of(node.first.shown_at)
    message = f"this may read a lane that skipped it, and the port cannot run line {line} in that lane"
    advice = "compute the operand into a variable before the lanes diverge, or let all lanes shuffle"
    report.error(Code.INACTIVE_LANE, shuffle.first.shown_at, message, advice)
