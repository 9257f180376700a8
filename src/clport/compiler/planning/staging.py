"""Decides which variables are staged: stored once in local memory for all the shuffles that read them.

The store is then the convergent operation, and the shuffles are plain loads.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from clport.compiler.analysis.gathers import Gather
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.staging import StagedValue, find_staged_values, in_fewest_places
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.plan import Slot, StagingBuffer
from clport.compiler.planning.scratch import MemoryBudget
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.syntax.macros import SPECIAL_MACROS
from clport.syntax.tokens import Invocation
from clport.syntax.tree import walk
from clport.targets import WARP

_LARGEST = 256
"""Bytes for each work-item. More would leave a GPU room for too few work-groups."""
_LEAST_READS = 4
"""On a warp, for each word that is stored. Four words of one lane load as fast as two shuffles."""
_MOST_KEPT = 192
"""Values of a gather. Compilers keep each in a register from the first window that has it to the last."""
NO_ROOM = "local memory has no room"


def choose(
    context: PassContext, budgets: Mapping[Function, MemoryBudget]
) -> tuple[dict[Function, StagingBuffer], dict[Function, str]]:
    """Returns each function's buffer, and why the others that exchange have none.

    `budgets` has the kernels that may be optimised.
    """
    buffers: dict[Function, StagingBuffer] = {}
    obstacles: dict[Function, str] = {}
    for function, body in context.analysis.bodies.items():
        kernels = [each for each in context.analysis.kernels.values() if function in each.function.reach]
        if function.exchanges and kernels:
            outcome = _buffer_of(context, body, kernels, budgets, buffers)
            if isinstance(outcome, str):
                obstacles[function] = outcome
            else:
                buffers[function] = outcome
    return buffers, obstacles


def awaits_shape(context: PassContext, kernel: Kernel) -> bool:
    """Whether the kernel would stage something, if its work-group were known."""
    if kernel.geometry.items or not _uses_local_memory(context, kernel):
        return False
    bodies = (context.analysis.bodies.get(each) for each in kernel.function.reach if each.exchanges)
    return any(_profitable(context, body) for body in bodies if body)


def _buffer_of(
    context: PassContext,
    body: Body,
    kernels: list[Kernel],
    budgets: Mapping[Function, MemoryBudget],
    earlier: Mapping[Function, StagingBuffer],
) -> StagingBuffer | str:
    function = body.function
    if any(each.function not in budgets for each in kernels):
        return "it is shared with a kernel that is not optimised"
    is_known = all(each.geometry.items and each.geometry.size for each in kernels)
    is_tentative = context.target.name == "auto" or not is_known
    if obstacle := _obstacle(context, function, kernels, is_tentative):
        return obstacle
    start = max((earlier[each].end for each in _rivals(context, function, kernels, earlier)), default=0)
    buffer = StagingBuffer(start, is_tentative)
    obstacle = "no variable is shuffled often enough"
    candidates = in_fewest_places(body, _profitable(context, body))
    for value in sorted(candidates, key=lambda each: (not each.gather, -_reads(each) / each.size)):
        if not (larger := _with_value(buffer, value, body)):
            continue
        buffers = {**earlier, function: larger}
        if not _can_mark(context, value):
            obstacle = "a macro that holds a shuffle cannot be expanded"
        elif larger.end > _LARGEST or not all(budgets[each.function].fits(buffers) for each in kernels):
            obstacle = NO_ROOM
        else:
            buffer = larger
    return buffer if buffer.values else obstacle


def _obstacle(
    context: PassContext, function: Function, kernels: list[Kernel], is_tentative: bool
) -> str | None:
    sources = context.unit.sources
    if not all(_uses_local_memory(context, each) for each in kernels):
        return "the device's own shuffles do the work"
    if not all(each.geometry.items or all(build.shape for build in each.stated) for each in kernels):
        return "the size of the work-group is not a constant"
    if sources.file_at(function.item.tokens[0].site) is not sources.main:
        return "the shuffles are in a header"
    if is_tentative and not function.is_kernel:
        return "the shuffles are in a helper, and only the device's compiler can tell whether there is room"
    return None


def _uses_local_memory(context: PassContext, kernel: Kernel) -> bool:
    """Whether exchanges go through local memory or warps, and not through Khronos's own shuffles."""
    size, widest = kernel.geometry.size, context.options.features and context.options.features.widest
    return context.target.name != "khr" or bool(size and widest and size > widest)


def _rivals(
    context: PassContext, function: Function, kernels: list[Kernel], staged: Mapping[Function, StagingBuffer]
) -> Iterator[Function]:
    """Yields the functions whose buffers may be in use while this one's is."""
    if context.target.hardware:  # each sub-group may be in another helper
        return (each for each in staged if any(each in kernel.function.reach for kernel in kernels))
    return (each for each in staged if function in each.reach)


def _with_value(buffer: StagingBuffer, value: StagedValue, body: Body) -> StagingBuffer | None:
    """Returns the buffer with one more value, unless its reads are served already or its slot is taken."""
    if not buffer.reads.isdisjoint(read.call for read in value.reads):
        return None
    added = replace(buffer, values=(*buffer.values, value))
    if value.name not in buffer.slots:
        end = -(-(buffer.end + value.size) // value.element) * value.element
        slots = {**buffer.slots, value.name: Slot(end, value.size)}
        return replace(added, end=end, slots=slots, alignment=max(buffer.alignment, value.element))
    namesakes = [each for each in buffer.values if each.name == value.name]
    is_alike = (namesakes[0].element, namesakes[0].size) == (value.element, value.size)
    return added if is_alike and not any(_overlap(body, each, value) for each in namesakes) else None


def _overlap(body: Body, *values: StagedValue) -> bool:
    earlier, later = sorted(_lifetime(body, each) for each in values)
    return later[0] <= earlier[1]


def _lifetime(body: Body, value: StagedValue) -> tuple[int, int]:
    """Returns the positions from the store to the end of the statement that holds the last read."""
    position, parent = body.symbols.position, body.symbols.parent
    node = next(each for each in body.ancestors(value.reads[-1].call) if parent[each] is parent[value.before])
    while children := node.children():
        node = max(children, key=position.__getitem__)
    return position[value.before], position[node]


def _profitable(context: PassContext, body: Body) -> list[StagedValue]:
    return [e for e in find_staged_values(body, context.analysis.uniformity) if _pays(context, body, e)]


def _reads(value: StagedValue) -> int:
    return sum(read.times for read in value.reads)


def _pays(context: PassContext, body: Body, value: StagedValue) -> bool:
    reads, elements = _reads(value), value.size // value.element
    if value.gather:
        kept = elements * (body.geometry.size or WARP)
        if kept > _MOST_KEPT or reads * value.gather.width < 2 * kept:
            return False
    if "nvidia" not in context.target.lowerings or (body.geometry.size or 0) > WARP:
        return reads >= 2 and reads * 4 >= elements
    indices = (read.call.arguments[1] for read in value.reads)
    is_broadcast = all(context.analysis.uniformity.level(index) <= Level.SUB_GROUP for index in indices)
    return is_broadcast and (bool(value.gather) or reads >= _LEAST_READS * elements)


def _can_mark(context: PassContext, value: StagedValue) -> bool:
    """Whether every macro that holds only some of a read's marks can be expanded."""
    tokens = [value.before.first]
    for read in value.reads:
        name, view = read.operand.name, read.operand.view
        if name.first.alias:
            return False
        tokens += read.call.first, name.first, read.call.last
        tokens += (view.type.first, view.type.last) if view else ()
    if value.gather and not _can_repeat_indices(context, value.gather):
        return False
    return all(_can_expand(context, use) for use in {token.invocation for token in tokens} if use)


def _can_repeat_indices(context: PassContext, gather: Gather) -> bool:
    """Whether the indices of a gather's copies mean the same when a mark spells them again."""
    indices = (index for copy in gather.copies for index in (copy.component, copy.element))
    tokens = [node.first for index in indices for node in walk(index)]
    return (
        not gather.declaration.last.invocation
        and not any(context.unit.sources.text(token.start, token.end) in SPECIAL_MACROS for token in tokens)
        and all(_can_expand(context, token.invocation) for token in tokens if token.invocation)
    )


def _can_expand(context: PassContext, use: Invocation) -> bool:
    if context.expansions.conflict_in(use) or any(token.inert for token in use.tokens):
        return False
    # Written out, a name would no longer follow the host's macro that was pasted to it.
    pasted = (token.text.removeprefix(token.stem) for token in use.tokens if token.stem)
    return not any(each.isupper() and context.unit.program.is_open(each) for each in pasted)
