"""Predicates one function: its statements, then what they need at its start and its end."""

import contextlib

from clport.compiler.edits import Conflict, Layout, after, before
from clport.compiler.lower.first_line import opening
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps, Outcome
from clport.compiler.lower.predicate.errors import ConflictError
from clport.compiler.lower.predicate.expressions import Mask
from clport.compiler.lower.predicate.flow import Flow
from clport.compiler.lower.predicate.gotos import Gotos
from clport.compiler.lower.predicate.pieces import end_of
from clport.compiler.lower.predicate.setting import Setting
from clport.compiler.lower.predicate.statements import Statements
from clport.compiler.plan import Predication
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import NAMED, Signature
from clport.compiler.variability.expansions import spell
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.terminals import without_annotations
from clport.syntax.tree import Node, options

_NOT_OF_THE_TYPE = frozenset({"static", "extern", "inline", "__inline", "__inline__", "_Noreturn"})


def predicate(ops: ConvergentOps, mask: Mask) -> Outcome:
    """Predicates one function. `mask` says whether inactive work-items enter it."""
    gotos = Gotos(ops)
    jumps = [jump for each in gotos.jumps.values() for jump in each]
    if not jumps or (mask is None and not any(map(ops.diverges, jumps))):
        _predicate(ops, None, mask)
        if not jumps or not ops.outcome.is_restructured:
            return ops.outcome
    ops.outcome = Outcome()
    _predicate(ops, gotos, mask)
    return ops.outcome


def recorded(body: Body, setting: Setting, outcome: Outcome) -> Predication:
    """Returns the plan's record of an outcome."""
    exchanged = {value: mark for value, mark in setting.wrapped.items() if value in body.symbols.position}
    is_predicated = any(edit.changes_tokens and edit not in outcome.braces for edit in outcome.edits)
    return Predication(
        tuple(outcome.edits),
        tuple(outcome.marks),
        is_predicated or bool(outcome.marks or outcome.guarded_reads),
        sum(outcome.votes.values()),
        tuple(outcome.barriers.values()),
        exchanged | outcome.unwrapped,
        frozenset(outcome.unwrapped),
        frozenset(outcome.voted),
        vote_sites=tuple(site for (site, _), count in outcome.votes.items() if count),
        guarded_reads=frozenset(outcome.guarded_reads),
    )


def _predicate(ops: ConvergentOps, gotos: Gotos | None, mask: Mask) -> None:
    body = ops.body
    block = body.definition.body
    flow = Flow(ops, gotos)
    if mask is not None:
        flow.speculation.region = 0 if body.function.is_kernel else -1  # padding has a kernel's arguments
    end = max(
        (index + 1 for index, item in enumerate(block.items) if flow.ops.is_structural(item)),
        default=0,
    )
    while 0 < end < len(block.items) and _continues_macro(block.items[end], flow):
        end += 1
    head, tail = block.items[:end], block.items[end:] if end else []
    with contextlib.closing(Statements(flow)) as statements:
        mask = statements.sequence(head, mask, False, is_scope=False)
    has_returned = bool(head) and isinstance(head[-1], tree.Jump) and not flow.returns_early
    keeps_result = body.returns_value and mask is not None and not has_returned
    leave = "return clport_result;" if body.returns_value else "return;"
    prologue = [f"CLPORT_RESULT({_result_type(body, ops.setting)});"] if keeps_result else []
    if mask is not None and not head and body.function in ops.setting.buffers:
        prologue.append(f"if (!clport_live) {leave}")  # its shuffles are all loads of what a caller staged
    elif mask is not None and (tail or keeps_result):
        _insert_between(ops, head[-1], tail, f"if (!clport_live) {leave}" if tail else leave)
    flags = dict.fromkeys(gotos.flag_of.values()) if gotos else ()
    _insert_at_top(ops, prologue + [f"CLPORT_DECLARE_LABEL({flag});" for flag in flags])
    _initialize(flow)
    flow.labels.fit_arguments(flow.predicated)


def _insert_at_top(ops: ConvergentOps, lines: list[str]) -> None:
    block, edits = ops.body.definition.body, ops.outcome.edits
    count = len(edits)
    for line in lines:
        top = after(opening(ops.body.function.item))
        ops.insert(top, Layout.LINE, line, aligned_with=block.items[0].first)
    edits[:] = edits[count:] + edits[:count]


def _continues_macro(item: Node, flow: Flow) -> bool:
    """Whether a statement continues a macro, which would have to be expanded to return before it."""
    return before(item).is_inside_macro and item not in flow.exits


def _insert_between(ops: ConvergentOps, last: Node, tail: list[Node], text: str) -> None:
    """Puts a statement after the last exchange, where every build has it."""
    branches, block = ops.setting.branches, ops.body.definition.body
    brace = before(block.last).offset
    if (
        branches.go_together(after(last).offset, brace)
        and len({after(each).key for each in options(last)}) == 1
    ):
        ops.insert(after(last), Layout.LINE, text, aligned_with=last.first)
        return
    # The last exchange is inside an `#if`. So leave at the next statement of each branch that follows.
    for item in tail:
        ops.insert(before(item), text, Layout.LINE)
        if branches.go_together(before(item).offset, brace):
            return
    ops.insert(before(block.last), text, Layout.LINE)


def _result_type(body: Body, setting: Setting) -> str:
    """Returns the words before its name, or the type of a call where those would not do."""
    spelled = {_head_type(item, setting) for item in body.function.items}
    names = [each.name for each in body.symbols.parameters]
    specifiers = body.definition.specifiers
    is_hidden = any(each.text in names for each in specifiers.tokens)
    may_be_storage = any(each.text.isupper() for each in specifiers.tokens[:-1])  # as in `INLINE T`
    if (
        is_hidden
        or may_be_storage
        or any(each.kind == "array" for each in body.definition.declarator.derivations)
    ):
        buffer = setting.buffers.get(body.function)
        origins = ["0, 0, 0" for _ in buffer.received] if buffer else []
        return f"__typeof__({body.function.name}({', '.join(['clport_sg', *origins, *names])}))"
    if len(spelled) > 1:
        raise ConflictError(Conflict.at("the return type differs among builds", body.function.offset))
    return spelled.pop()


def _head_type(item: Item, setting: Setting) -> str:
    head = item.tokens[: item.tokens.index(item.name_token)] if item.name_token else []
    words = without_annotations(head)[0]
    return spell([token for token in words if token.text not in _NOT_OF_THE_TYPE], setting.sources)


def _initialize(flow: Flow) -> None:
    """Initializes what inactive work-items read, since a compiler may drop a path that reads no value."""
    ops, done = flow.ops, set()
    for variable in sorted(flow.speculation.read, key=lambda each: each.position):
        for declarator in variable.declarators:
            needs_value = variable.is_private and not variable.is_parameter and not declarator.initializer
            if needs_value and after(declarator).key not in done and not isinstance(variable.type, Signature):
                done.add(after(declarator).key)
                ops.insert(after(end_of(declarator, ops.body)), f" = {_zero(variable)}")


def _zero(variable: Variable) -> str:
    if variable.is_array:
        return "{}"
    return "0" if variable.type == NAMED["event_t"] else f"CLPORT_ZERO({variable.name})"
