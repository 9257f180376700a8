"""Publishes a variable once for all the shuffles that read it, where that pays and there is room.

`plan` comes before control flow is converted. A publication is then the exchange that all work-items must
reach, and its shuffles are plain loads. Where only the device's compiler can tell whether there is room,
the publication is tentative: its shuffles stay exchanges, and go back to that if there is none.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.analysis.gathers import Gather
from clport.analysis.model import Body
from clport.analysis.publications import Publication, find_publications, in_fewest_places
from clport.analysis.study import Kernel
from clport.analysis.uniformity import Level
from clport.analysis.unit import Routine
from clport.edits.expansions import spell
from clport.edits.model import ConfigurationError, Edits, Mark, wrapping
from clport.passes import scratch
from clport.passes.boards import Board
from clport.passes.entry import opening
from clport.passes.job import Job
from clport.syntax.macros import SPECIAL_MACROS
from clport.syntax.tokens import Invocation
from clport.syntax.tree import Node, walk
from clport.targets import WARP

_LARGEST = 256
"""Bytes for each work-item. More would leave a GPU room for too few work-groups."""
_LEAST_READS = 4
"""On a warp, for each word that is stored. Four words of one lane load as fast as two shuffles."""
_MOST_KEPT = 192
"""Values of a gather. Compilers keep each in a register from the first window that has it to the last."""


def plan(job: Job) -> Edits:
    study = job.study
    if not job.options.optimize or job.options.non_uniform:
        return Edits()
    for routine, body in study.bodies.items():
        kernels = [kernel for kernel in study.kernels.values() if routine in kernel.routine.reach]
        if routine.exchanges and kernels and all(_has_board(job, kernel) for kernel in kernels):
            is_known = all(each.geometry.items and each.geometry.size for each in kernels)
            is_tentative = job.target.name == "auto" or not is_known
            is_in_main = job.unit.sources.file_at(routine.item.tokens[0].site) is job.unit.sources.main
            if is_in_main and (routine.is_kernel or not is_tentative):
                _plan_board(job, body, kernels, is_tentative)
    return Edits()


def _has_board(job: Job, kernel: Kernel) -> bool:
    """Its size has to be a constant."""
    is_constant = kernel.geometry.items or all(each.shape for each in kernel.stated)
    return bool(is_constant) and _uses_local_memory(job, kernel)


def _uses_local_memory(job: Job, kernel: Kernel) -> bool:
    """Khronos's own shuffles, where they may run, are left to do the work."""
    size, widest = kernel.geometry.size, job.options.fit and job.options.fit.widest
    return job.target.name != "khr" or bool(size and widest and size > widest)


def _plan_board(job: Job, body: Body, kernels: list[Kernel], is_tentative: bool) -> None:
    routine = body.routine
    body.needs_all_statements |= body.omits_exchanges  # whether it pays depends on their number
    found = _paying(job, body)
    board = Board(
        max((job.boards[each].end for each in _rivals(job, routine, kernels)), default=0), is_tentative
    )
    by_gain = sorted(
        in_fewest_places(body, found), key=lambda each: (not each.gather, -_reads(each) / each.size)
    )
    for publication in by_gain:
        larger = board.with_added(publication, body)
        if larger and larger.end <= _LARGEST and _can_mark(job, publication):
            job.boards[routine] = larger
            if all(scratch.board_fits(job, kernel) for kernel in kernels):
                board = larger
    job.boards[routine] = board
    if not board.publications:
        del job.boards[routine]


def waits_for_shape(job: Job, kernel: Kernel) -> bool:
    """Whether it would publish something, if its work-group were known."""
    if kernel.geometry.items or not job.options.optimize or not _uses_local_memory(job, kernel):
        return False
    bodies = (job.study.bodies.get(each) for each in kernel.routine.reach if each.exchanges)
    return any(_paying(job, body) for body in bodies if body)


def _paying(job: Job, body: Body) -> list[Publication]:
    return [each for each in find_publications(body, job.study.uniformity) if _pays(job, body, each)]


def _rivals(job: Job, routine: Routine, kernels: list[Kernel]) -> Iterator[Routine]:
    """Whose boards may be in use while this one is. In hardware, each sub-group may be in another helper."""
    if job.target.hardware:
        return (each for each in job.boards if any(each in kernel.routine.reach for kernel in kernels))
    return (each for each in job.boards if routine in each.reach)


def _reads(publication: Publication) -> int:
    return sum(read.times for read in publication.reads)


def _pays(job: Job, body: Body, publication: Publication) -> bool:
    reads, elements = _reads(publication), publication.size // publication.element
    if publication.gather:
        values = elements * (body.geometry.size or WARP)
        if values > _MOST_KEPT or reads * publication.gather.width < 2 * values:
            return False
    if "nvidia" not in job.target.lowerings or (body.geometry.size or 0) > WARP:
        return reads >= 2 and reads * 4 >= elements
    indices = (read.call.arguments[1] for read in publication.reads)
    is_broadcast = all(job.study.uniformity.level(index) <= Level.SUB_GROUP for index in indices)
    return is_broadcast and (bool(publication.gather) or reads >= _LEAST_READS * elements)


def _can_mark(job: Job, publication: Publication) -> bool:
    """The marks of a read must stay together, so a macro that holds only one of them is written out."""
    gather, tokens = publication.gather, [publication.before.first]
    for call, (name, view), _ in publication.reads:
        tokens += call.first, name.first, call.last, *((view.type.first, view.type.last) if view else ())
    is_renamed = any(read.operand.name.first.alias for read in publication.reads)
    if is_renamed or (gather and not _can_note(job, gather)):
        return False
    return all(_can_open(job, use) for use in {token.invocation for token in tokens} if use)


def _can_note(job: Job, gather: Gather) -> bool:
    """A note spells the indices of its copy again, and they must mean the same there."""
    indices = (index for copy in gather.copies for index in (copy.component, copy.element))
    tokens = [node.first for index in indices for node in walk(index)]
    return (
        not gather.declaration.last.invocation
        and not any(job.unit.sources.text(token.start, token.end) in SPECIAL_MACROS for token in tokens)
        and all(_can_open(job, token.invocation) for token in tokens if token.invocation)
    )


def _can_open(job: Job, use: Invocation) -> bool:
    try:
        job.expansions.check_openable(use)
    except ConfigurationError:
        return False
    # Written out, a name would no longer follow the host's macro that was pasted to it.
    pasted = (token.text.removeprefix(token.stem) for token in use.tokens if token.stem)
    return not any(each.isupper() and job.unit.program.is_open(each) for each in pasted)


def run(job: Job) -> Edits:
    edits = Edits()
    for routine, board in job.boards.items():
        edits.marks += _marks(routine, board)
        edits.marks += _gather_marks(
            job, routine, [each.gather for each in board.publications if each.gather]
        )
    return edits


def _marks(routine: Routine, board: Board) -> Iterator[tuple[Mark, ...]]:
    if not routine.is_kernel:  # a kernel has them on its first line
        yield (Mark(opening(routine.item), after=board.declarations),)
    for publication in board.publications:
        macro = f"CLPORT_PUBLISHED{board.suffix(publication)}"
        for call, (name, view), _ in publication.reads:
            pointer = wrapping(view.type, "CLPORT_ON_BOARD") if view else ()
            end = Mark(call.last)  # it adds nothing, and keeps the call in one piece
            yield (*wrapping(call.callee, "CLPORT_READ"), *pointer, *wrapping(name, macro), end)


def _gather_marks(job: Job, routine: Routine, gathers: list[Gather]) -> Iterator[tuple[Mark, ...]]:
    """They note which element each component holds."""
    tokens = routine.item.tokens

    def text(node: Node) -> str:
        return spell(tokens[tokens.index(node.first) : tokens.index(node.last) + 1], job.unit.sources)

    for declaration in dict.fromkeys(each.declaration for each in gathers):
        names = (each.vector.name for each in gathers if each.declaration is declaration)
        yield (Mark(declaration.last, after="".join(f" CLPORT_GATHER({name})" for name in names)),)
    for gather in gathers:
        for copy in gather.copies:
            note = f"CLPORT_GATHERS({gather.vector.name}, ({text(copy.component)}), ({text(copy.element)})) "
            yield (Mark(copy.assignment.first, before=note),)
