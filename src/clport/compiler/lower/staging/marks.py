"""Publishes a variable once for all the shuffles that read it, where that pays and there is room.

`plan` comes before control flow is converted. A publication is then the exchange that all work-items must
reach, and its shuffles are plain loads. Where only the device's compiler can tell whether there is room,
the publication is tentative: its shuffles stay exchanges, and go back to that if there is none.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.compiler.analysis.gathers import Gather
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.staging import StagedValue, find_staged_values, in_fewest_places
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import ConfigurationError, Edits, Mark, wrapping
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.launch import scratch
from clport.compiler.lower.launch.entry import opening
from clport.compiler.lower.staging.buffers import StagingBuffer
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.compiler.variability.expansions import spell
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


def plan(context: PassContext) -> Edits:
    analysis = context.analysis
    if not context.options.optimize or context.options.non_uniform:
        return Edits()
    for function, body in analysis.bodies.items():
        kernels = [kernel for kernel in analysis.kernels.values() if function in kernel.function.reach]
        if function.exchanges and kernels and all(_has_buffer(context, kernel) for kernel in kernels):
            is_known = all(each.geometry.items and each.geometry.size for each in kernels)
            is_tentative = context.target.name == "auto" or not is_known
            is_in_main = (
                context.unit.sources.file_at(function.item.tokens[0].site) is context.unit.sources.main
            )
            if is_in_main and (function.is_kernel or not is_tentative):
                _plan_buffer(context, body, kernels, is_tentative)
    return Edits()


def _has_buffer(context: PassContext, kernel: Kernel) -> bool:
    """Its size has to be a constant."""
    is_constant = kernel.geometry.items or all(each.shape for each in kernel.stated)
    return bool(is_constant) and _uses_local_memory(context, kernel)


def _uses_local_memory(context: PassContext, kernel: Kernel) -> bool:
    """Khronos's own shuffles, where they may run, are left to do the work."""
    size, widest = kernel.geometry.size, context.options.features and context.options.features.widest
    return context.target.name != "khr" or bool(size and widest and size > widest)


def _plan_buffer(context: PassContext, body: Body, kernels: list[Kernel], is_tentative: bool) -> None:
    function = body.function
    found = _paying(context, body)
    buffer = StagingBuffer(
        max((context.buffers[each].end for each in _rivals(context, function, kernels)), default=0),
        is_tentative,
    )
    by_gain = sorted(
        in_fewest_places(body, found), key=lambda each: (not each.gather, -_reads(each) / each.size)
    )
    for staged_value in by_gain:
        larger = buffer.with_added(staged_value, body)
        if larger and larger.end <= _LARGEST and _can_mark(context, staged_value):
            context.buffers[function] = larger
            if all(scratch.buffer_fits(context, kernel) for kernel in kernels):
                buffer = larger
    context.buffers[function] = buffer
    if not buffer.staged_values:
        del context.buffers[function]


def waits_for_shape(context: PassContext, kernel: Kernel) -> bool:
    """Whether it would publish something, if its work-group were known."""
    if kernel.geometry.items or not context.options.optimize or not _uses_local_memory(context, kernel):
        return False
    bodies = (context.analysis.bodies.get(each) for each in kernel.function.reach if each.exchanges)
    return any(_paying(context, body) for body in bodies if body)


def _paying(context: PassContext, body: Body) -> list[StagedValue]:
    return [
        each for each in find_staged_values(body, context.analysis.uniformity) if _pays(context, body, each)
    ]


def _rivals(context: PassContext, function: Function, kernels: list[Kernel]) -> Iterator[Function]:
    """Whose boards may be in use while this one is. In hardware, each sub-group may be in another helper."""
    if context.target.hardware:
        return (each for each in context.buffers if any(each in kernel.function.reach for kernel in kernels))
    return (each for each in context.buffers if function in each.reach)


def _reads(staged_value: StagedValue) -> int:
    return sum(read.times for read in staged_value.reads)


def _pays(context: PassContext, body: Body, staged_value: StagedValue) -> bool:
    reads, elements = _reads(staged_value), staged_value.size // staged_value.element
    if staged_value.gather:
        values = elements * (body.geometry.size or WARP)
        if values > _MOST_KEPT or reads * staged_value.gather.width < 2 * values:
            return False
    if "nvidia" not in context.target.lowerings or (body.geometry.size or 0) > WARP:
        return reads >= 2 and reads * 4 >= elements
    indices = (read.call.arguments[1] for read in staged_value.reads)
    is_broadcast = all(context.analysis.uniformity.level(index) <= Level.SUB_GROUP for index in indices)
    return is_broadcast and (bool(staged_value.gather) or reads >= _LEAST_READS * elements)


def _can_mark(context: PassContext, staged_value: StagedValue) -> bool:
    """The marks of a read must stay together, so a macro that holds only one of them is written out."""
    gather, tokens = staged_value.gather, [staged_value.before.first]
    for call, (name, view), _ in staged_value.reads:
        tokens += (
            call.first,
            name.first,
            call.last,
            *((view.type.first, view.type.last) if view else ()),
        )
    is_renamed = any(read.operand.name.first.alias for read in staged_value.reads)
    if is_renamed or (gather and not _can_note(context, gather)):
        return False
    return all(_can_open(context, use) for use in {token.invocation for token in tokens} if use)


def _can_note(context: PassContext, gather: Gather) -> bool:
    """A note spells the indices of its copy again, and they must mean the same there."""
    indices = (index for copy in gather.copies for index in (copy.component, copy.element))
    tokens = [node.first for index in indices for node in walk(index)]
    return (
        not gather.declaration.last.invocation
        and not any(context.unit.sources.text(token.start, token.end) in SPECIAL_MACROS for token in tokens)
        and all(_can_open(context, token.invocation) for token in tokens if token.invocation)
    )


def _can_open(context: PassContext, use: Invocation) -> bool:
    try:
        context.expansions.check_openable(use)
    except ConfigurationError:
        return False
    # Written out, a name would no longer follow the host's macro that was pasted to it.
    pasted = (token.text.removeprefix(token.stem) for token in use.tokens if token.stem)
    return not any(each.isupper() and context.unit.program.is_open(each) for each in pasted)


def run(context: PassContext) -> Edits:
    edits = Edits()
    for function, buffer in context.buffers.items():
        edits.marks += _marks(function, buffer)
        edits.marks += _gather_marks(
            context, function, [each.gather for each in buffer.staged_values if each.gather]
        )
    return edits


def _marks(function: Function, buffer: StagingBuffer) -> Iterator[tuple[Mark, ...]]:
    if not function.is_kernel:  # a kernel has them on its first line
        yield (Mark(opening(function.item), after=buffer.declarations),)
    for staged_value in buffer.staged_values:
        macro = f"CLPORT_PUBLISHED{buffer.suffix(staged_value)}"
        for call, (name, view), _ in staged_value.reads:
            pointer = wrapping(view.type, "CLPORT_ON_BOARD") if view else ()
            end = Mark(call.last)  # it adds nothing, and keeps the call in one piece
            yield (*wrapping(call.callee, "CLPORT_READ"), *pointer, *wrapping(name, macro), end)


def _gather_marks(
    context: PassContext, function: Function, gathers: list[Gather]
) -> Iterator[tuple[Mark, ...]]:
    """They note which element each component holds."""
    tokens = function.item.tokens

    def text(node: Node) -> str:
        return spell(tokens[tokens.index(node.first) : tokens.index(node.last) + 1], context.unit.sources)

    for declaration in dict.fromkeys(each.declaration for each in gathers):
        names = (each.vector.name for each in gathers if each.declaration is declaration)
        yield (Mark(declaration.last, after="".join(f" CLPORT_GATHER({name})" for name in names)),)
    for gather in gathers:
        for copy in gather.copies:
            note = f"CLPORT_GATHERS({gather.vector.name}, ({text(copy.component)}), ({text(copy.element)})) "
            yield (Mark(copy.assignment.first, before=note),)
