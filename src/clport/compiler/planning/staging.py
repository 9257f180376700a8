"""Decides which variables are staged: stored once in local memory for all the shuffles that read them.

The store is then the convergent operation, and the shuffles are plain loads.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from clport.compiler.analysis.gathers import Gather
from clport.compiler.analysis.parts import Part
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.staging import Candidates, Read, StagedValue, in_fewest_places
from clport.compiler.analysis.tracing import Trace, Tracer
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.plan import KernelPlan, Slot, StagingBuffer
from clport.compiler.planning import versioning
from clport.compiler.planning.scratch import MemoryBudget
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.macros import SPECIAL_MACROS
from clport.syntax.tokens import Invocation, Token
from clport.syntax.tree import Node, walk
from clport.targets import WARP

_LARGEST = 256
"""Bytes for each work-item. More would leave a GPU room for too few work-groups."""
_LEAST_READS = 4
"""On a warp, for each word that is stored. Four words of one lane load as fast as two shuffles."""
_MOST_KEPT = 192
"""Values of a gather. Compilers keep each in a register from the first window that has it to the last."""
_LONG_RUN = 128
"""Reads for one store. So many make a block of arithmetic whose loads have to be issued well ahead."""
NO_ROOM = "local memory has no room"
_TOO_RARE = "no variable is shuffled often enough"


@dataclass
class Staging:
    buffers: dict[Function, StagingBuffer] = field(default_factory=dict)
    obstacles: dict[Function, str] = field(default_factory=dict)
    """Why the other functions that exchange have none."""
    unstaged: dict[Node, str] = field(default_factory=dict)
    """Why an exchange is not served, where that is more than its function's obstacle."""


def choose(context: PassContext, budgets: Mapping[Function, MemoryBudget]) -> Staging:
    """`budgets` has the kernels that may be optimised.

    Each operand is traced as far as it goes. Where the variable at that end is not staged, the trace is cut
    at its last handle, which may then be staged itself. So all calls of a helper stage for it, or none.
    """
    tracer, stops = Tracer(context.analysis.bodies, context.analysis.uniformity), set[Part]()
    earlier: dict[Node, str] = {}
    while True:
        candidates = Candidates(tracer, stops, context.idle_reads.shuffles if budgets else ())
        staging = _Chooser(context, budgets, candidates).staging
        values = (value for buffer in staging.buffers.values() for value in buffer.values)
        served = {read.trace for value in values for read in value.reads}
        missed = [each for each in candidates.traces if each.links and each not in served]
        if not missed:
            staging.unstaged |= earlier
            return _with_traces(context, staging)
        stops.update(each.links[-1].handle for each in missed)
        reasons = ((each.shuffle, staging.unstaged.get(each.shuffle)) for each in missed)
        earlier = {shuffle: why for shuffle, why in reasons if why} | earlier


def with_dependents(
    buffers: Mapping[Function, StagingBuffer], dropped: Collection[Function]
) -> set[Function]:
    """Returns the functions that lose their buffers along with `dropped`, since traces join them."""
    traces = (trace for buffer in buffers.values() for trace in buffer.traces)
    groups, found = {frozenset(_functions_on(each)) for each in traces}, set(dropped)
    while fresh := [each for each in groups if not each.isdisjoint(found) and not each <= found]:
        found = found.union(*fresh)
    return found


def needs_registers(context: PassContext, plan: KernelPlan) -> bool:
    """Whether a kernel has long runs of reads and also branches, whose tests take registers.

    NVIDIA's assembler then keeps to its budget by issuing each load just before its use. The layer is left
    to find its own versions.
    """
    if context.options.is_presented or context.target.name == "khr" or not plan.scratch.staging:
        return False
    values = (value for each in plan.functions.values() if each.staging for value in each.staging.values)
    bodies = filter(None, map(context.analysis.bodies.get, plan.kernel.function.reach))
    has_long_run = any(_reads(each) >= _LONG_RUN and not each.gather for each in values)
    return has_long_run and any(body.nodes_of(tree.If, tree.Conditional) for body in bodies)


def awaits_shape(context: PassContext, kernel: Kernel) -> bool:
    """Whether the kernel would stage something, if its work-group were known."""
    if kernel.geometry.items or not _uses_local_memory(context, kernel):
        return False
    tracer = Tracer(context.analysis.bodies, context.analysis.uniformity)
    bodies = list(filter(None, map(context.analysis.bodies.get, kernel.function.reach)))
    traced = Candidates(tracer)
    untraced = Candidates(tracer, {link.handle for each in traced.traces for link in each.links})
    return any(
        _pays(context, body, e) for each in (traced, untraced) for body in bodies for e in each.of(body)
    )


class _Chooser:
    def __init__(
        self, context: PassContext, budgets: Mapping[Function, MemoryBudget], candidates: Candidates
    ) -> None:
        self._context = context
        self._budgets = budgets
        self._candidates = candidates
        self.staging = Staging()
        for function, body in context.analysis.bodies.items():
            if any(each.exchanges for each in function.reach) and _kernels_of(context, function):
                outcome = self._obstacle(function) or self._buffer_of(body)
                if not isinstance(outcome, str):
                    self.staging.buffers[function] = outcome
                elif function.exchanges:
                    self.staging.obstacles[function] = outcome
        for shuffle, obstacle in candidates.obstacles.items():
            self.staging.unstaged.setdefault(shuffle, obstacle.value)

    def _obstacle(self, function: Function) -> str | None:
        context, kernels = self._context, _kernels_of(self._context, function)
        if any(each.function not in self._budgets for each in kernels):
            return "it is shared with a kernel that is not optimised"
        if not all(_uses_local_memory(context, each) for each in kernels):
            return "the device's own shuffles do the work"
        for kernel in filter(versioning.is_needed, kernels):
            if obstacle := versioning.obstacle(context, kernel):
                return f"the size of the work-group is not a constant, and {obstacle}"
        sources = context.unit.sources
        if sources.file_at(function.item.tokens[0].site) is not sources.main:
            return "the shuffles are in a header"
        return None

    def _buffer_of(self, body: Body) -> StagingBuffer | str:
        context, function, earlier = self._context, body.function, self.staging.buffers
        kernels = _kernels_of(context, function)
        start = max((earlier[each].end for each in _rivals(context, function, kernels, earlier)), default=0)
        buffer, obstacle = StagingBuffer(start, _is_tentative(context, function)), _TOO_RARE
        budgets, profitable = [self._budgets[each.function] for each in kernels], []
        for value in self._candidates.of(body):
            if _pays(context, body, value):
                profitable.append(value)
            else:
                self._note(value, _why_no_gain(context, body, value))
        if any(map(versioning.is_needed, kernels)) and not versioning.is_worth(profitable):
            return "it states no work-group, and has too few shuffles to be worth writing out their macro"
        values = in_fewest_places(body, profitable)
        for value in sorted(values, key=lambda each: (not each.gather, -_reads(each) / each.size)):
            if not (larger := _with_value(buffer, value, body)):
                self._note(value, "another variable of its name is staged there")
                continue
            buffers = {**earlier, function: larger}
            if why := self._obstacle_in_helpers(value):
                obstacle = why
            elif _names_a_macro(context, value):
                obstacle = "a macro has the name of its variable, or of a member"
            elif not _can_mark(context, value):
                obstacle = "a macro that holds a shuffle cannot be expanded"
            elif larger.end > _LARGEST or not all(each.fits(each.staging_room(buffers)) for each in budgets):
                obstacle = NO_ROOM
            else:
                buffer = larger
                continue
            self._note(value, obstacle)
        return buffer if buffer.values else obstacle

    def _obstacle_in_helpers(self, value: StagedValue) -> str | None:
        functions = {each: None for read in value.reads if read.trace for each in _functions_on(read.trace)}
        return next(filter(None, map(self._obstacle, functions)), None)

    def _note(self, value: StagedValue, obstacle: str) -> None:
        self.staging.unstaged.update((each.call, obstacle) for each in value.reads)


def _with_traces(context: PassContext, staging: Staging) -> Staging:
    """Tells each function on a trace its share of it. A helper that stores nothing gets an empty buffer."""
    reads: dict[Function, list[Read]] = {}
    for function, buffer in staging.buffers.items():
        for read in (read for value in buffer.values for read in value.reads):
            for each in _functions_on(read.trace) if read.trace else [function]:
                reads.setdefault(each, []).append(read)
    for function, own in reads.items():
        symbols = context.analysis.bodies[function].symbols
        traces = tuple(each.trace for each in own if each.trace)
        links = dict.fromkeys(link for each in traces for link in each.links)
        staging.obstacles.pop(function, None)
        staging.buffers[function] = replace(
            staging.buffers.get(function) or StagingBuffer(0, _is_tentative(context, function)),
            traces=traces,
            links=tuple(each for each in links if each.function is function),
            received=tuple(dict.fromkeys(e.handle for e in links if e.handle.variable in symbols.parameters)),
            reads=frozenset(each.call for each in own if each.call in symbols.position),
        )
    return staging


def _functions_on(trace: Trace) -> list[Function]:
    return list(dict.fromkeys([trace.function, *(each.function for each in trace.links)]))


def _kernels_of(context: PassContext, function: Function) -> list[Kernel]:
    return [each for each in context.analysis.kernels.values() if function in each.function.reach]


def _is_tentative(context: PassContext, function: Function) -> bool:
    is_known = all(each.geometry.items and each.geometry.size for each in _kernels_of(context, function))
    return context.target.name == "auto" or not is_known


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
    served = {read.operand for each in buffer.values for read in each.reads}
    if not served.isdisjoint(read.operand for read in value.reads):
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
    position, node = body.symbols.position, value.lifetime(body)[-1]
    while children := node.children():
        node = max(children, key=position.__getitem__)
    return position[value.before], position[node]


def _reads(value: StagedValue) -> int:
    return sum(read.times for read in value.reads)


def _pays(context: PassContext, body: Body, value: StagedValue) -> bool:
    reads, elements = _reads(value), value.size // value.element
    if value.gather:
        kept = elements * (body.geometry.size or WARP)
        if kept > _MOST_KEPT or reads * value.gather.width < 2 * kept:
            return False
    if not _is_on_warps(context, body):
        return reads >= 2 and reads * 4 >= elements
    return _is_broadcast(context, value) and (bool(value.gather) or reads >= _LEAST_READS * elements)


def _is_broadcast(context: PassContext, value: StagedValue) -> bool:
    indices = (read.call.arguments[1] for read in value.reads)
    return all(context.analysis.uniformity.level(index) <= Level.SUB_GROUP for index in indices)


def _is_on_warps(context: PassContext, body: Body) -> bool:
    return "nvidia" in context.target.lowerings and (body.geometry.size or 0) <= WARP


def _why_no_gain(context: PassContext, body: Body, value: StagedValue) -> str:
    if _is_on_warps(context, body) and not _is_broadcast(context, value):
        return "its lanes read different lanes, which a warp's own shuffle does faster"
    return f"`{value.part.spelled}` is shuffled too seldom between its changes"


def _names_a_macro(context: PassContext, value: StagedValue) -> bool:
    """Whether a name could mean something else where the marks spell it and the source does not."""
    traces = [read.trace for read in value.reads if read.trace]
    parts = [value.part, *(link.handle for each in traces for link in each.links)]
    spelled = " ".join(each.spelled for each in (*parts, *(value.leaves or ())))
    return bool(traces) and not context.unit.macro_names.isdisjoint(re.findall(r"\w+", spelled))


def _can_mark(context: PassContext, value: StagedValue) -> bool:
    """Whether every macro that holds only some of a read's marks can be expanded."""
    tokens = [value.before.first]
    for read in value.reads:
        tokens += read.call.first, read.call.last
        if isinstance(read.operand, Trace):
            if not _can_mark_trace(context, read.operand):
                return False
            tokens += read.operand.operand.first, read.operand.operand.last
            continue
        name, view = read.operand
        if name.first.alias:
            return False
        tokens += (name.first, view.type.first, view.type.last) if view else (name.first,)
    if value.gather and not _can_repeat_indices(context, value.gather):
        return False
    return all(_can_expand(context, use) for use in {token.invocation for token in tokens} if use)


def _can_mark_trace(context: PassContext, trace: Trace) -> bool:
    """The marks join names with `__`, spell subscripts again, and stand at each link."""
    places = [trace.place, *(each.source for each in trace.links)]
    for part in (each.part for each in places):
        names, declared = [part.variable.name, *part.path], part.variable.declarators[0].name
        if not declared or declared.alias:
            return False
        if any("__" in f"_{each}_" for each in names) or _is_taken(context, "__".join(names), part):
            return False
    ends = (each.site.last for each in trace.links)
    subscripts = (term.subscript for each in places for term in each.terms)
    return _can_repeat(context, [*ends, *(node.first for each in subscripts for node in walk(each))])


def _is_taken(context: PassContext, name: str, part: Part) -> bool:
    """Whether the source has a word that the marks would make of a part's name."""
    made = [f"{name}__", f"{name}__0__", *([name] if part.path else [])]
    return not context.unit.words.isdisjoint(made)


def _can_repeat_indices(context: PassContext, gather: Gather) -> bool:
    """Whether the indices of a gather's copies mean the same when a mark spells them again."""
    indices = (index for copy in gather.copies for index in (copy.component, copy.element))
    tokens = [node.first for index in indices for node in walk(index)]
    return not gather.declaration.last.invocation and _can_repeat(context, tokens)


def _can_repeat(context: PassContext, tokens: list[Token]) -> bool:
    if any(context.unit.sources.text(token.start, token.end) in SPECIAL_MACROS for token in tokens):
        return False
    return all(_can_expand(context, token.invocation) for token in tokens if token.invocation)


def _can_expand(context: PassContext, use: Invocation) -> bool:
    if context.expansions.conflict_in(use) or any(token.inert for token in use.tokens):
        return False
    # Written out, a name would no longer follow the host's macro that was pasted to it.
    pasted = (token.text.removeprefix(token.stem) for token in use.tokens if token.stem)
    return not any(each.isupper() and context.unit.program.is_open(each) for each in pasted)
