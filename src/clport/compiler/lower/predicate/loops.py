"""Predicates loops: each iterates while any work-item is active, unless all can run its header."""

from __future__ import annotations

from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Copy, Edit, Layout, after, before, copy
from clport.compiler.lower.predicate.errors import UnsupportedFlowError
from clport.compiler.lower.predicate.expressions import Mask
from clport.compiler.lower.predicate.flow import Flow, Nested
from clport.compiler.lower.predicate.full_expressions import FullExpressions
from clport.compiler.lower.predicate.loop_heads import self_contained_head
from clport.compiler.lower.predicate.pieces import as_argument
from clport.syntax import tree
from clport.syntax.tree import options, walk


class Loops:
    def __init__(self, flow: Flow, expressions: FullExpressions, nested: Nested) -> None:
        self._flow = flow
        self._ops = flow.ops
        self._body = flow.ops.body
        self._expressions = expressions
        self._nested = nested

    def predicate(self, loop: tree.Loop, mask: Mask, later: bool) -> Mask:
        """Predicates a loop, and returns the mask that holds after it."""
        in_head = loop.condition in self._ops or loop.step in self._ops
        repeats_exchange = in_head or self._ops.is_structural(loop.body)
        if mask is None and not self._diverges(loop, repeats_exchange, later):
            self._start(loop, None)
            if loop.condition:
                self._expressions.value(loop.condition, None)
            if loop.step:
                self._expressions.effect(loop.step, None)
            self._nested(loop.body, None, later or repeats_exchange)
            return None
        if mask is not None and self._counted(loop, mask):
            return mask
        return self._voted(loop, mask)

    def _diverges(self, loop: tree.Loop, repeats_exchange: bool, later: bool) -> bool:
        """Whether some work-items could miss an exchange in `loop` or after it."""
        if self._flow.jumps_to_flag(loop, None, later or repeats_exchange):
            return True
        return repeats_exchange and any(
            map(self._ops.diverges, (loop.condition, *self._flow.own_jumps(loop)))
        )

    def _voted(self, loop: tree.Loop, mask: Mask) -> Mask:
        ops = self._ops
        for jump in self._flow.head_jumps(loop):
            if self._body.targets[jump] is loop:
                message = f"compilers disagree on which loop a `{jump.keyword.text}` in a loop's head is for"
                raise UnsupportedFlowError(message, jump)
        closing = self._open(loop)
        self._start(loop, mask)
        self._flow.predicated.add(loop)
        jumps = (*self._flow.exits.examples(loop.body), *self._flow.head_jumps(loop))
        inner = self._flow.enter(loop, mask, self._flow.level(loop.condition, *jumps))
        for part in (loop.condition, loop.step):
            self._flow.admit_jumps(part, inner, True)
        all_step = self._share_counter(loop)
        self._vote(loop, inner)
        if loop.step and all_step:
            ops.insert(before(loop.step), "CLPORT_REJOIN, ")
        elif loop.step:
            self._expressions.effect(loop.step, inner, "CLPORT_REJOIN, ")
        self._nested(loop.body, inner, True)
        ops.outcome.edits.append(closing)
        return self._flow.left_by(loop, mask, inner)

    def _open(self, loop: tree.Loop) -> Edit:
        """Declares the loop's flags, and returns the edit that ends their scope."""
        ops, start = self._ops, loop.start
        macro = "CLPORT_CASE_LOOP" if loop in self._flow.case_loops else "CLPORT_LOOP"
        if not start or start not in self._flow.exits:
            return ops.surround(loop, loop, [macro, Layout.LINE], [Layout.LINE, "CLPORT_END_LOOP"])
        # A `break` in the first clause is the outer loop's, so that runs before these flags hide those.
        closing = ops.surround(loop, loop, ["{", Layout.LINE], [Layout.LINE, "CLPORT_END_LOOP }"])
        keyword = Copy(before(loop), before(start))
        ops.replace(before(loop), after(start), copy(start), Layout.LINE, macro, Layout.LINE, keyword, ";")
        return closing

    def _share_counter(self, loop: tree.Loop) -> bool:
        """Lets inactive work-items run the loop's step too, and returns whether they may."""
        speculation = self._flow.speculation
        head = None if self._flow.gotos else self_contained_head(loop, self._body)
        if not head or loop.step in self._ops or not all(map(speculation.use, head.operands)):
            return False
        if all(map(speculation.is_current, (head.start, *head.operands))):
            speculation.shared.add(head.variable)
        if loop.step and all(map(speculation.is_current, head.operands)):
            self._ops.outcome.computed.update(walk(loop.step))
        return True

    def _start(self, loop: tree.Loop, mask: Mask) -> None:
        for start in options(loop.start) if loop.start else ():
            if isinstance(start, tree.Declaration):
                self._expressions.declaration(start, mask)
            for expression in start.children() if isinstance(start, tree.ExpressionStatement) else ():
                self._expressions.effect(expression, mask)

    def _vote(self, loop: tree.Loop, mask: Level) -> None:
        """Keeps the loop turning while any work-item is in it, or waits for a label inside."""
        flags = self._flow.gotos.entering(loop) if self._flow.gotos else []
        votes = [f"clport_to_{flag}" for flag in flags]
        votes += ["CLPORT_FIRST_TURN"] if loop in self._flow.case_loops else []
        # One vote decides last, since PoCL needs its barriers to stand right at the branch.
        opening, closing = ("CLPORT_ANY(", f" | {' | '.join(votes)})") if votes else ("", "")
        self._ops.outcome.votes[loop.first.place] = 0 if loop.runs_once and not votes else 1 + bool(votes)
        if loop.runs_once and loop.condition and not votes:
            self._expressions.replace(loop.condition, ["CLPORT_ONCE"])
        elif loop.condition:
            test = as_argument(loop.condition, self._expressions.lowered(loop.condition, mask))
            self._expressions.replace(loop.condition, [f"{opening}CLPORT_WHILE(", *test, f"){closing}"])
        elif loop.start:
            self._ops.insert(after(loop.start), f" {opening}CLPORT_WHILE(true){closing}")

    def _counted(self, loop: tree.Loop, mask: Level) -> bool:
        """Leaves the loop's head alone if inactive work-items can count along."""
        speculation = self._flow.speculation
        head = self_contained_head(loop, self._body)
        if not head or not loop.condition or loop.body in self._flow.exits or loop in self._flow.entered:
            return False
        speculation.shared.add(head.variable)
        parts = [head.start, loop.condition, *head.operands]
        if not all(map(speculation.is_steady, parts)):
            speculation.shared.discard(head.variable)
            return False
        speculation.counters[head.variable] = loop  # so that it passes for a constant
        if not all(map(speculation.is_constant, parts)):
            del speculation.counters[head.variable]
            # With nobody active, the guard that kept a bound sane is gone, and the loop might never end.
            self._ops.outcome.votes[loop.first.place] = 1
            self._ops.insert(before(loop), "if (CLPORT_ANY(clport_live))", Layout.LINE)
        self._nested(loop.body, mask, True)
        return True
