"""Converts one function: its statements, then what they need at its start and its end."""

import contextlib

from clport.analysis.model import Body
from clport.analysis.uniformity import Level
from clport.edits.expansions import spell
from clport.edits.model import ConfigurationError, Layout, after, before
from clport.passes.control.enclosing import enclosing_choices
from clport.passes.control.expressions import Mask
from clport.passes.control.flow import Flow
from clport.passes.control.gotos import Gotos
from clport.passes.control.meetings import Meetings, Outcome, Setting, UnsupportedFlowError
from clport.passes.control.peeling import unmarkable
from clport.passes.control.statements import Statements
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.terminals import ANNOTATIONS, without_annotations
from clport.syntax.tokens import Token, closing
from clport.syntax.tree import Node, options

_NOT_OF_THE_TYPE = frozenset({"static", "extern", "inline", "__inline", "__inline__", "_Noreturn"})


def convert(body: Body, setting: Setting, mask: Mask) -> Outcome:
    """`mask` says whether idle work-items enter the function."""
    meetings = Meetings(body, setting)
    forced = unmarkable(meetings) if body.routine in setting.peeled else set()
    meetings = Meetings(body, setting, forced) if forced else meetings
    outcome = _convert_with_gotos(meetings, mask)
    if setting.tolerated is Level.GROUP and (enclosing := enclosing_choices(meetings)):
        outcome = _convert_with_gotos(Meetings(body, setting, enclosing | forced), mask)
    return outcome


def _convert_with_gotos(meetings: Meetings, mask: Mask) -> Outcome:
    gotos = Gotos(meetings)
    jumps = [jump for each in gotos.jumps.values() for jump in each]
    if not jumps or (mask is None and not any(map(meetings.diverges, jumps))):
        _convert(meetings, None, mask)
        if not jumps or not any(edit.changes_tokens for edit in meetings.outcome.edits):
            return meetings.outcome
    if "__label__" in meetings.body.routine.words:
        raise UnsupportedFlowError(
            "this `goto` is in a function that declares labels with `__label__`", jumps[0]
        )
    meetings.outcome = Outcome()
    _convert(meetings, gotos, mask)
    return meetings.outcome


def _convert(meetings: Meetings, gotos: Gotos | None, mask: Mask) -> None:
    body, edits = meetings.body, meetings.outcome.edits
    block = body.function.body
    flow = Flow(meetings, gotos)
    if mask is not None:
        flow.speculation.region = 0 if body.routine.is_kernel else -1  # padding has a kernel's arguments
    end = max(
        (index + 1 for index, item in enumerate(block.items) if flow.meetings.is_structural(item)), default=0
    )
    while 0 < end < len(block.items) and _continues_macro(block.items[end], flow):
        end += 1
    head, tail = block.items[:end], block.items[end:] if end else []
    with contextlib.closing(Statements(flow)) as statements:
        mask = statements.sequence(head, mask, False, is_scope=False)
    has_returned = bool(head) and isinstance(head[-1], tree.Jump) and not flow.returns_early
    keeps_result = body.returns_value and mask is not None and not has_returned
    if mask is not None and (tail or keeps_result):
        leave = "return clport_result;" if body.returns_value else "return;"
        _insert_between(meetings, head[-1], tail, f"if (!clport_live) {leave}" if tail else leave)
    prologue = [f"CLPORT_RESULT({_result_type(body, meetings.setting)});"] if keeps_result else []
    prologue += [f"CLPORT_DECLARE_LABEL({label.keyword.text});" for label in (gotos.jumps if gotos else ())]
    count = len(edits)
    for line in prologue:
        meetings.insert(after(block.first), Layout.LINE, line, aligned_with=block.items[0].first)
    edits[:] = edits[count:] + edits[:count]
    _initialize(flow)


def _continues_macro(item: Node, flow: Flow) -> bool:
    """Leaving before such a statement would mean expanding its macro."""
    return before(item).is_inside_macro and item not in flow.escapes


def _insert_between(meetings: Meetings, last: Node, tail: list[Node], text: str) -> None:
    """Puts a statement after the last exchange, where every build has it."""
    branches, block = meetings.setting.branches, meetings.body.function.body
    brace = before(block.last).offset
    if (
        branches.go_together(after(last).offset, brace)
        and len({after(each).key for each in options(last)}) == 1
    ):
        meetings.insert(after(last), Layout.LINE, text, aligned_with=last.first)
        return
    # The last exchange is inside an `#if`. So leave at the next statement of each branch that follows.
    for item in tail:
        meetings.insert(before(item), text, Layout.LINE)
        if branches.go_together(before(item).offset, brace):
            return
    meetings.insert(before(block.last), text, Layout.LINE)


def _result_type(body: Body, setting: Setting) -> str:
    spelled = {_head_type(item, setting) for item in body.routine.items}
    if len(spelled) > 1:
        raise ConfigurationError("the return type differs among builds", body.routine.offset)
    return spelled.pop()


def _head_type(item: Item, setting: Setting) -> str:
    head = item.tokens[: item.tokens.index(item.name_token)] if item.name_token else []
    words = without_annotations(head)[0]
    return spell([token for token in words if token.text not in _NOT_OF_THE_TYPE], setting.sources)


def _initialize(flow: Flow) -> None:
    """A compiler may assume that a path which reads an uninitialized variable is never taken."""
    meetings, done = flow.meetings, set()
    for variable in sorted(flow.speculation.read, key=lambda each: each.position):
        for declarator in variable.declarators:
            needs_value = variable.is_private and not variable.is_parameter and not declarator.initializer
            if needs_value and after(declarator).key not in done:
                done.add(after(declarator).key)
                end = _end_of(declarator, meetings.body)
                meetings.insert(
                    after(end), " = {}" if variable.type.rank else f" = CLPORT_ZERO({variable.name})"
                )


def _end_of(declarator: tree.Declarator, body: Body) -> Token:
    """Its last token, counting the attributes that follow it."""
    item = next(item for item in body.routine.items if declarator.last in item.tokens)
    end = item.tokens.index(declarator.last)
    while item.texts[end + 1] in ANNOTATIONS:
        end = closing(item.tokens, end + 2)
    return item.tokens[end]
