"""Lifts shuffles out of a macro's arguments, so that one guard can cover the macro unexpanded.

`STORE(out, shuffle(x, i));` becomes a `CLPORT_LET` of the shuffle and a guarded `STORE`. A shuffle of
variables that the statement leaves alone gives the same wherever in the statement it stands.
"""

from __future__ import annotations

from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Copy, Layout, Piece, after, before, copy_tokens
from clport.compiler.lower.predicate.flow import Flow
from clport.compiler.lower.predicate.inactive_lanes import InactiveLanes
from clport.compiler.lower.predicate.speculated_runs import Footprint, RunChecker
from clport.compiler.sema.effects import Effect
from clport.syntax import tree
from clport.syntax.tokens import Invocation, Token, closing, tokenize
from clport.syntax.tree import Node, options, walk

Span = tuple[int, int]
"""The first and the last of a macro use's tokens, as written."""


class Lifting:
    def __init__(self, flow: Flow, inactive: InactiveLanes) -> None:
        self._flow = flow
        self._inactive = inactive
        self._ops = flow.ops
        self._body = flow.ops.body

    def lift(self, statement: Node, mask: Level) -> bool:
        """Lifts the shuffles out of a statement that is one macro use, and returns whether it could."""
        use = statement.first.invocation
        if not use or not self._is_plain(statement) or not all(_is_one_use(e) for e in options(statement)):
            return False
        written = tokenize(self._ops.setting.sources.text(use.start, use.end), use.start)
        calls = [node for node in walk(statement) if self._ops.is_exchange(node)]
        if not calls or any(call.last.site != use.start for call in calls):
            return False
        spans = {self._span(call, written) for call in calls}
        if None in spans or any(token.text == "#" for token in written):
            return False
        checker = RunChecker(self._flow, self._inactive, mask)
        lifted = _outermost(sorted(filter(None, spans)))
        for span in lifted:
            for option in options(statement):
                copies = [node for node in walk(option) if self._is_copy(node, span, written)]
                if not copies or not all(map(checker.value, copies)):
                    return False
        if not set(calls) <= set(checker.footprint.exchanges) or not self._is_pure(
            checker.footprint, statement
        ):
            return False
        self._rewrite(statement, [(written[first], written[last]) for first, last in lifted])
        checker.admit(checker.footprint)
        return True

    def _is_plain(self, statement: Node) -> bool:
        """Whether nothing in the statement but its shuffles needs an edit."""
        setting = self._ops.setting
        if self._flow.gotos or self._flow.speculation.is_off or statement in self._flow.exits:
            return False
        return not any(
            node in setting.wrapped
            or node in setting.synced
            or node in setting.tentative
            or self._ops.is_barrier(node)
            or isinstance(node, tree.Label)
            or (node in self._body.calls and self._body.calls[node].functions)
            for node in walk(statement)
        )

    def _span(self, call: Node, written: list[Token]) -> Span | None:
        """Returns where the arguments spell `call`, or the one use of the macro whose body does."""
        index = {token.start: at for at, token in enumerate(written)}
        if call.first.start in index and call.last.start in index and not call.first.stem:
            first = index[call.first.start]
            is_whole = (
                written[first + 1].text == "(" and closing(written, first + 1) == index[call.last.start]
            )
            return (first, index[call.last.start]) if is_whole else None
        expansions = self._ops.setting.expansions
        macro = expansions.macro_at(call.last.start)
        uses = [at for at, token in enumerate(written) if at and macro and token.text == macro.name]
        if not macro or len(uses) != 1 or written[uses[0] + 1].text != "(":
            return None
        around: list[Invocation] = expansions.uses[written[0].start]
        others = (expansions.macro_at(at) for use in around for at in use.macros)
        is_sole = not any(other and macro.name in other.words for other in others)
        return (uses[0], closing(written, uses[0] + 1)) if is_sole else None

    def _is_copy(self, node: Node, span: Span, written: list[Token]) -> bool:
        """Whether `node` is all that the written tokens expand to, and binds as tightly as a name."""
        if not isinstance(node, tree.Call | tree.Parenthesized):
            return False
        first, last = (written[at] for at in span)
        if node.last.start == last.start:
            return isinstance(node, tree.Call)
        macro = self._ops.setting.expansions.macro_at(node.last.start)
        if not macro or macro.name != first.text:
            return False
        body = macro.body
        opening = int(isinstance(node, tree.Call))
        is_opened = len(body) > 1 and body[opening].text == "("
        is_one_operand = is_opened and closing(body, opening) == len(body) - 1
        starts_alike = (node.first.alias or node.first.text) == body[0].text
        return is_one_operand and starts_alike and node.last.start == body[-1].start

    def _is_pure(self, footprint: Footprint, statement: Node) -> bool:
        """Whether the lifted code only shuffles variables that hold one value all through `statement`."""
        if footprint.written or footprint.loads or not all(map(self._inactive.operands, footprint.exchanges)):
            return False
        inside = set(walk(statement))
        stores_privately = self._body.effects.of(statement, constant_macros=True) & Effect.WRITE_PRIVATE
        return not any(
            not inside.isdisjoint([*each.declarators, *(write for _, write in each.writes)])
            or (each.escapes and stores_privately)
            for each in footprint.read
        )

    def _rewrite(self, statement: Node, spans: list[tuple[Token, Token]]) -> None:
        lets: list[Piece] = []
        rest: list[Piece] = []
        done = before(statement)
        for number, (first, last) in enumerate(spans, 1):
            shuffle = copy_tokens(first, last)
            lets += f"CLPORT_LET(clport_{number}, ", shuffle, ");", Layout.LINE
            rest += Copy(done, shuffle.start), f"clport_{number}"
            done = shuffle.end
        pieces = [*lets, "if (clport_live) ", *rest, Copy(done, after(statement))]
        braced = ["{", Layout.INDENT, Layout.LINE, *pieces, Layout.DEDENT, Layout.LINE, "}"]
        self._ops.replace(before(statement), after(statement), *braced)


def _outermost(spans: list[Span]) -> list[Span]:
    return [(first, last) for first, last in spans if not any(a < first and last <= b for a, b in spans)]


def _is_one_use(statement: Node) -> bool:
    use, last = statement.first.invocation, statement.last
    if not use or use.is_guessed or before(statement).is_inside_macro or after(statement).is_inside_macro:
        return False
    is_whole = last.invocation is use or (last.text == ";" and not last.invocation)
    return is_whole and not isinstance(statement, tree.Declaration | tree.Jump)
