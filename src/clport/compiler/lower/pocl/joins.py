"""The workaround for `MERGES_JOINS`: marks where diverged work-items reconverge.

PoCL copies the rest of the kernel once for each way out of the code that follows a conditional barrier,
and all work-items take the first one's copy. So the ways out must not differ by work-item. They come to
differ when LLVM merges the end of a divergent branch with the end of that code, or moves a later branch
into it. A call that becomes no instruction, and that LLVM neither copies nor merges, stops both.
"""

from collections.abc import Iterator

from clport.base.caching import cached_property
from clport.catalog import marks
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier, after, before
from clport.compiler.lower.pocl.choices import affected, chooses, kept_tests, skips_exchange
from clport.compiler.lower.pocl.divergence import Divergence
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.plan import Plan, Predication
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Node, options
from clport.targets.quirks import Quirk


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for ops, predication in affected(context, plan, Quirk.MERGES_JOINS):
        _Joins(ops).mark(predication, edits)
    return edits


def can_be_marked(ops: ConvergentOps) -> bool:
    """Whether every join has a place for its mark. If not, the branches have to be predicated."""
    return _Joins(ops).can_be_marked()


class _Joins:
    def __init__(self, ops: ConvergentOps) -> None:
        self._ops = ops
        self._body = ops.body
        self._divergence = Divergence(ops.setting.uniformity)
        self._choices = [node for node in ops.nodes if chooses(ops, node)]
        self._ifs = [node for node in self._choices if isinstance(node, tree.If) and self._arms(node)]
        self._skips = {
            jump: target
            for jump, target in self._body.targets.items()
            if isinstance(jump, tree.Jump) and skips_exchange(ops, jump, target)
        }

    def can_be_marked(self) -> bool:
        others = (node for node in self._choices if not isinstance(node, tree.If))
        gotos = (jump for jump in self._skips if jump.label)
        if any(map(self._diverges_from, (*others, *gotos))):
            return False
        if self._body.definition in self._skips.values() and not self._body.function.is_kernel:
            return False  # a helper's ways out meet in its caller
        return all(map(self._can_close, self._stretches())) and all(map(self._is_whole, self._skippers()))

    def mark(self, predication: Predication, edits: Edits) -> None:
        """Marks the joins of the branches that are not predicated."""
        is_predicated = predication.is_restructured
        loops = (node for node in self._ops.nodes if isinstance(node, tree.Loop))
        tests = kept_tests(self._ops, predication, (loop for loop in loops if self._may_pass_by(loop)))
        found = [
            Mark(test.first, before=f"{edits.use(marks.JOIN_THEN)} ")
            for test in tests
            if is_predicated or self._diverges_from(test)
        ]
        if not is_predicated:
            ends = (end for stretch in self._stretches() for end in self._ends(stretch))
            found += (Mark(end, before=f"{edits.use(marks.JOIN)} ") for end in ends)
            found += (Mark(each.last, after=f" {edits.use(marks.JOINED)}") for each in self._skippers())
        edits.marks += [(mark._replace(tier=Tier.FLOW),) for mark in dict.fromkeys(found)]

    @property
    def _divergent(self) -> set[Node]:
        return self._divergence.within(self._body)

    @cached_property
    def _last_divergent(self) -> int:
        return max(map(self._ops.position.__getitem__, self._divergent), default=-1)

    def _arms(self, branch: tree.If) -> list[Node]:
        return [arm for arm in branch.children()[1:] if self._ops.is_structural(arm)]

    def _may_pass_by(self, loop: tree.Loop) -> bool:
        has_exchange = self._ops.is_structural(loop.body) or loop.step in self._ops
        return has_exchange and loop.keyword.text != "do"

    def _diverges_from(self, node: Node) -> bool:
        """Whether work-items may diverge once they have come to `node`. In a helper, they always may."""
        loops = flow_of(self._body).loops_around(node)
        first = (loops[-1].statement or self._body.definition.body) if loops else node
        start = min(self._ops.position[first], self._ops.position[node])
        return not self._body.function.is_kernel or self._last_divergent >= start

    def _stretches(self) -> Iterator[Node]:
        """Yields the statements that run from a conditional barrier to their end, and hold divergence."""
        pending = [arm for branch in self._ifs for arm in self._arms(branch)]
        pending += (
            each.children()[-1] for each in self._skips.values() if isinstance(each, tree.FunctionDefinition)
        )
        pending += (each.body for each in self._skips.values() if isinstance(each, tree.Loop))
        seen: set[Node] = set()
        while pending:
            if (stretch := pending.pop()) in seen:
                continue
            seen.add(stretch)
            match stretch:
                case tree.Choice():
                    pending += filter(self._ops.is_structural, stretch.options)
                case tree.If() if stretch.condition not in self._ops:
                    pending += self._arms(stretch)
                case _ if not self._divergent.isdisjoint(self._tail(stretch)):
                    yield stretch

    def _tail(self, stretch: Node) -> list[Node]:
        """Returns a stretch's statements from the first exchange on."""
        items = stretch.items if isinstance(stretch, tree.Block) else [stretch]
        return items[next((i for i, item in enumerate(items) if self._ops.is_structural(item)), 0) :]

    def _jumps_out(self, stretch: Node) -> Iterator[tree.Jump]:
        exits, tail = self._ops.exits, self._tail(stretch)
        leaving = set(exits.of(stretch))
        return (jump for statement in tail for jump in exits.of(statement) if jump in leaving)

    def _can_close(self, stretch: Node) -> bool:
        """Whether a stretch has a brace to put a mark before, and no divergent jump out of it."""
        uniformity = self._ops.setting.uniformity
        return isinstance(stretch, tree.Block) and not any(
            uniformity.level(jump) or jump in self._divergent for jump in self._jumps_out(stretch)
        )

    def _ends(self, stretch: Node) -> Iterator[Token]:
        """Yields the tokens at which work-items leave a stretch."""
        for jump in self._jumps_out(stretch):
            block = self._body.symbols.parent[jump]
            if isinstance(block, tree.Block) and block in self._divergent:
                yield jump.first
        if not isinstance(stretch.children()[-1], tree.Jump):
            yield stretch.last

    def _skippers(self) -> Iterator[Node]:
        """Yields the statements that may skip an exchange, and into which a divergent branch could move."""
        parent, seen = self._body.symbols.parent, set[Node]()
        for node in (*self._ifs, *(each for each in self._skips.values() if isinstance(each, tree.Loop))):
            while node not in seen and not isinstance(parent[node], tree.Block):
                seen.add(node)
                node = parent[node]
            if node not in seen and self._precedes_divergence(node):
                yield node
            seen.add(node)

    def _precedes_divergence(self, statement: Node) -> bool:
        block = self._body.symbols.parent[statement]
        items = block.children()
        if not self._divergent.isdisjoint(items[items.index(statement) + 1 :]):
            return True
        is_last = block is self._body.definition.body and self._body.function.is_kernel
        return not is_last and self._diverges_from(statement)

    def _is_whole(self, statement: Node) -> bool:
        """Whether it ends at one token in every build."""
        ends = {after(each).key for each in options(statement)}
        start, end = before(statement).offset, after(statement).offset
        return len(ends) == 1 and self._ops.setting.branches.go_together(start, end)
