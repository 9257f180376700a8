"""Marks the reads of staged variables. Predication places their stores, which are convergent operations."""

from collections.abc import Iterator, Sequence

from clport.catalog import marks
from clport.catalog.marks import PortMark
from clport.compiler.analysis.gathers import Gather
from clport.compiler.analysis.operands import Operand
from clport.compiler.analysis.parts import Part, Place
from clport.compiler.analysis.staging import StagedValue
from clport.compiler.analysis.tracing import Link, heads_of, tokens_of
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier, wrapping
from clport.compiler.lower.first_line import at_top
from clport.compiler.lower.launch.entry import slot_declarations
from clport.compiler.plan import Plan, Predication, StagingBuffer
from clport.compiler.sema.types import dimensions
from clport.compiler.sema.unit import Function
from clport.compiler.variability.expansions import spell
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Node


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    buffers = {function: each.staging for function, each in plan.functions.items() if each.staging}
    handles = {link.handle for buffer in buffers.values() for link in buffer.links}
    for function, buffer in buffers.items():
        asks = buffer.is_tentative and (
            not function.is_kernel or bool(plan.kernels[function].scratch.versions)
        )
        if buffer.values and not function.is_kernel:  # a kernel has them on its first line
            line = (f" {edits.use(marks.MAY_STAGE)}" if asks else "") + slot_declarations(buffer, edits)
            edits.marks.append((at_top(function.item, line),))
        marker = _Marker(context, function, handles, edits)
        edits.marks += marker.reads(buffer, plan.functions[function].predication, asks)
        edits.marks += marker.origins(buffer, buffers)
        edits.marks += _gathers(context, function, [each.gather for each in buffer.values if each.gather])
    return edits


def stores(buffer: StagingBuffer) -> dict[Node, str]:
    """Returns the marks that go before each statement: its stores, between two barriers."""
    found: dict[Node, list[str]] = {}
    for value in buffer.values:
        found.setdefault(value.before, []).extend(_stores(value))
    return {node: " ".join([marks.MEET.macro, *each, marks.MEET.macro]) for node, each in found.items()}


def _stores(value: StagedValue) -> list[str]:
    if leaves := value.leaves:
        return [
            marks.PUBLISH_PART[len(dimensions(e.type))].spelled(value.name, e.offset, e.type.size, e.spelled)
            for e in leaves
        ]
    names = (value.name, value.variable.name) if value.gather else (value.name,)
    return [_store_and_load(value)[0].spelled(*names)]


def _store_and_load(value: StagedValue) -> tuple[PortMark, PortMark]:
    return marks.STAGED_GATHER if value.gather else marks.STAGED_BY_RANK[len(dimensions(value.variable.type))]


class _Marker:
    """Makes the marks of one function. Each handle has an origin: where what it stands for is staged."""

    def __init__(self, context: PassContext, function: Function, handles: set[Part], edits: Edits) -> None:
        self._context = context
        self._function = function
        self._handles = handles
        self._edits = edits

    def reads(
        self, buffer: StagingBuffer, predication: Predication, asks: bool
    ) -> Iterator[tuple[Mark, ...]]:
        use, operands = self._edits.use, dict[tree.Call, tuple[Mark, ...]]()
        for value in buffer.values:
            for call, operand, _ in value.reads:
                if isinstance(operand, Operand):
                    view = wrapping(operand.view.type, use(marks.ON_BOARD)) if operand.view else ()
                    operands[call] = (*view, *wrapping(operand.name, use(_store_and_load(value)[1])))
        for trace in (each for each in buffer.traces if each.function is self._function):
            opening = f"{use(marks.FROM, *self._located(trace.place))} {use(marks.PUBLISHED_PART)}"
            operands[trace.shuffle] = wrapping(trace.operand, opening)
        for call, inner in operands.items():
            mark = (
                marks.LIVE_READ
                if call in predication.guarded_reads
                else marks.TRY_READ
                if asks
                else marks.READ
            )
            yield *wrapping(call.callee, use(mark)), *inner, Mark(call.last)  # the last keeps it in one piece

    def origins(
        self, buffer: StagingBuffer, buffers: dict[Function, StagingBuffer]
    ) -> Iterator[tuple[Mark, ...]]:
        body, use = self._context.analysis.bodies[self._function], self._edits.use
        sites: dict[Node, dict[Part, Link]] = {}
        for link in sorted(buffer.links, key=lambda each: each.handle.variable.position):
            sites.setdefault(link.site, {})[link.handle] = link
        for site, links in sites.items():
            if isinstance(site, tree.Call):
                received = buffers[body.calls[site].functions[0]].received
                texts = [use(marks.ORIGIN_ARG, *self._located(links[each].source)) for each in received]
                yield self._first_in_list(site.delimiters[0], texts)
            else:
                texts = [use(marks.ORIGIN, self._name(k), *self._located(e.source)) for k, e in links.items()]
                yield (Mark(site.last, after="".join(f" {each}" for each in texts)),)
        for head in heads_of(body) if buffer.received else ():
            yield self._first_in_list(head, [use(marks.ORIGIN_PARAM, self._name(e)) for e in buffer.received])

    def _first_in_list(self, parenthesis: Token, texts: Sequence[str]) -> tuple[Mark, ...]:
        """They follow the context's mark, which has no blank at the end of a line."""
        ends_line = self._context.unit.sources.text(parenthesis.end, parenthesis.end + 1) in ("\r", "\n")
        text = " ".join(texts)
        return (Mark(parenthesis, after=f" {text}" if ends_line else f"{text} ", tier=Tier.MACRO),)

    def _name(self, part: Part) -> str:
        ending = ["0", ""] if part.is_stepped else [""] if part in self._handles else []
        return "__".join([part.variable.name, *part.path, *ending])

    def _located(self, place: Place) -> tuple[str, str]:
        """Returns the name of a staged value or of a handle, and the offset from it in bytes."""
        terms = []
        for subscript, stride in place.terms:
            tokens = tokens_of(subscript, self._function)
            self._edits.respelled += tokens
            terms.append(f"{stride} * (int)({spell(tokens, self._context.unit.sources)})")
        return self._name(place.part), " + ".join(
            [*terms, str(place.constant)] if place.constant else terms
        ) or "0"


def _gathers(context: PassContext, function: Function, gathers: list[Gather]) -> Iterator[tuple[Mark, ...]]:
    """Yields the marks that note which element each component of a gathered vector holds."""

    def text(node: Node) -> str:
        return f"({spell(tokens_of(node, function), context.unit.sources)})"

    for declaration in dict.fromkeys(each.declaration for each in gathers):
        names = (each.vector.name for each in gathers if each.declaration is declaration)
        yield (Mark(declaration.last, after="".join(f" {marks.GATHER.spelled(name)}" for name in names)),)
    for gather in gathers:
        for copy in gather.copies:
            note = marks.GATHERS.spelled(gather.vector.name, text(copy.component), text(copy.element))
            yield (Mark(copy.assignment.first, before=f"{note} "),)
