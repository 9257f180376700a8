"""Emits the predication and the implicit operations that the plan holds."""

from clport.catalog.marks import PortMark
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, after, before, parentheses, wrapping
from clport.compiler.plan import Plan, Predication
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tokens import Token, tokenize
from clport.syntax.tree import Node


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for function, planned in plan.functions.items():
        _emit(context.analysis.bodies[function], planned.predication, edits)
    for start, end, _ in context.unit.sources.main.unfolded:
        tokens = tokenize(context.unit.sources.text(start, end), start)
        edits.forks.append((tokens[0], tokens[-1]))
    return edits


def _emit(body: Body, predication: Predication, edits: Edits) -> None:
    edits.tokens += predication.edits
    edits.marks += predication.guards
    if predication.uses_active_flag:
        edits.needs.parts.add("control")
    for mark in (*predication.barriers, *(mark for _, mark in predication.implied)):
        edits.use(mark)
    for value, mark in predication.exchanged.items():
        if value not in predication.rewritten:
            edits.marks.append(_wrap(value, mark, body.symbols.parent[value]))
    tokens = [cut.token for edit in predication.edits if edit.changes_tokens for cut in edit.cuts]
    tokens += (mark.token for guard in predication.guards for mark in guard)
    if offsets := [cut.offset for token in tokens for cut in (before(token), after(token))]:
        edits.forks.append(_extent(body.definition.body, min(offsets), max(offsets)))


def _wrap(value: Node, mark: PortMark, user: Node) -> tuple[Mark, ...]:
    if isinstance(user, tree.Call) and (value.first.invocation or value.last.invocation):
        # The delimiters are spelled with the call, wherever the argument's own tokens come from.
        index = user.arguments.index(value)
        opening, closing = user.delimiters[index : index + 2]
        start, end, needs = parentheses(value, mark.macro)
        return Mark(opening, after=start, needs=needs), Mark(closing, before=end)
    return wrapping(value, mark.macro)


def _extent(block: tree.Block, start: int, end: int) -> tuple[Token, Token]:
    """Returns the ends of the whole top-level statements that hold a range of the function."""
    items, own = block.items, range(before(block).offset, after(block).offset + 1)
    if start in own and end in own:  # the statements of a file that it includes have offsets elsewhere
        items = [item for item in items if before(item).offset in own]
    first = next((item.first for item in reversed(items) if before(item).offset <= start), block.first)
    last = next((item for item in items if after(_last_token(item)).offset >= end), block)
    return first, _last_token(last)


def _last_token(statement: Node) -> Token:
    """Returns the token that ends a statement in the build where it ends last."""
    return max((each.last for each in tree.options(statement)), key=lambda token: after(token).offset)
