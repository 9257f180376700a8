"""Marks the reads of staged variables. Predication places their stores, which are convergent operations."""

from collections.abc import Iterator

from clport.catalog import marks
from clport.catalog.marks import PortMark
from clport.compiler.analysis.gathers import Gather
from clport.compiler.analysis.staging import StagedValue
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, wrapping
from clport.compiler.lower.first_line import at_top
from clport.compiler.lower.launch.entry import slot_declarations
from clport.compiler.plan import Plan, StagingBuffer
from clport.compiler.sema.types import dimensions
from clport.compiler.sema.unit import Function
from clport.compiler.variability.expansions import spell
from clport.syntax.tree import Node


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for function, planned in plan.functions.items():
        if not (buffer := planned.staging):
            continue
        if not function.is_kernel:  # a kernel has them on its first line
            edits.marks.append((at_top(function.item, slot_declarations(buffer, edits)),))
        for value in buffer.values:
            edits.marks += _reads(value, edits)
        edits.marks += _gathers(context, function, [each.gather for each in buffer.values if each.gather])
    return edits


def stores(buffer: StagingBuffer) -> dict[Node, str]:
    """Returns the marks that go before each statement: its stores, between two barriers."""
    found: dict[Node, list[str]] = {}
    for value in buffer.values:
        names = (value.name, value.variable.name) if value.gather else (value.name,)
        found.setdefault(value.before, []).append(_store_and_load(value)[0].spelled(*names))
    return {node: " ".join([marks.MEET.macro, *each, marks.MEET.macro]) for node, each in found.items()}


def _store_and_load(value: StagedValue) -> tuple[PortMark, PortMark]:
    return marks.STAGED_GATHER if value.gather else marks.STAGED_BY_RANK[len(dimensions(value.variable.type))]


def _reads(value: StagedValue, edits: Edits) -> Iterator[tuple[Mark, ...]]:
    for read in value.reads:
        view = read.operand.view
        yield (
            *wrapping(read.call.callee, edits.use(marks.READ)),
            *(wrapping(view.type, edits.use(marks.ON_BOARD)) if view else ()),
            *wrapping(read.operand.name, edits.use(_store_and_load(value)[1])),
            Mark(read.call.last),  # it adds nothing, and keeps the call in one piece
        )


def _gathers(context: PassContext, function: Function, gathers: list[Gather]) -> Iterator[tuple[Mark, ...]]:
    """Yields the marks that note which element each component of a gathered vector holds."""
    tokens = function.item.tokens

    def text(node: Node) -> str:
        return (
            f"({spell(tokens[tokens.index(node.first) : tokens.index(node.last) + 1], context.unit.sources)})"
        )

    for declaration in dict.fromkeys(each.declaration for each in gathers):
        names = (each.vector.name for each in gathers if each.declaration is declaration)
        yield (Mark(declaration.last, after="".join(f" {marks.GATHER.spelled(name)}" for name in names)),)
    for gather in gathers:
        for copy in gather.copies:
            note = marks.GATHERS.spelled(gather.vector.name, text(copy.component), text(copy.element))
            yield (Mark(copy.assignment.first, before=f"{note} "),)
