"""A function's control-flow graph, and what follows from it: dominance, reachability and loops.

Questions are asked about nodes of the tree. Each structure behind the answers is built on first use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import cast

from clport.base.caching import cached_property
from clport.compiler.analysis.graph.blocks import BasicBlock, Layout, Point
from clport.compiler.analysis.graph.dominance import DepthFirstTree, DominatorTree
from clport.compiler.analysis.graph.loops import Loop, innermost_loops
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node


def flow_of(body: Body) -> ControlFlowGraph:
    """Returns the function's graph, which is built once."""
    if ControlFlowGraph not in body.analyses:
        body.analyses[ControlFlowGraph] = ControlFlowGraph(body)
    return cast(ControlFlowGraph, body.analyses[ControlFlowGraph])


class ControlFlowGraph:
    def __init__(self, body: Body, has_returns: bool = True) -> None:
        """Without `has_returns`, a `return` goes on to the next statement."""
        self._layout = Layout(body, has_returns)
        self._parent, self._position = body.symbols.parent, body.symbols.position
        self.blocks = self._layout.blocks
        self.entry, self.exit = self.blocks[0], self.blocks[-1]

    def __del__(self) -> None:
        """Unlinks the blocks, whose cycles would leave the whole tree to the slow garbage collector."""
        for loop in set(vars(self).get("innermost", {}).values()):
            del loop.children
        for block in vars(self).get("blocks", ()):
            del block.successors, block.predecessors

    def span_of(self, node: Node) -> tuple[Point, Point]:
        """Returns the points before and after `node`, or those of the step that it is a part of."""
        if span := self._layout.spans.get(node := self._placed(node)):
            return span
        start = self._layout.steps[node]
        return start, Point(start.block, start.step + 1)

    def point_of(self, node: Node) -> Point:
        """Returns where a statement starts, or where an expression takes effect, after its operands."""
        node = self._placed(node)
        return self._layout.steps.get(node) or self._layout.spans[node][0]

    def block_of(self, node: Node) -> BasicBlock:
        return self.point_of(node).block

    def order(self, node: Node) -> tuple[int, int, int]:
        """Returns a key that sorts the nodes of a block as they take effect: operands before operators."""
        last = node
        while children := last.children():
            last = children[-1]
        return self.point_of(node).step, self._position[last], -self._position[node]

    def _placed(self, node: Node) -> Node:
        steps, spans = self._layout.steps, self._layout.spans
        while node not in steps and node not in spans:
            node = self._parent[node]
        return node

    @cached_property
    def _successors(self) -> list[list[int]]:
        return [[each.index for each in block.successors] for block in self.blocks]

    @cached_property
    def _predecessors(self) -> list[list[int]]:
        return [[each.index for each in block.predecessors] for block in self.blocks]

    @cached_property
    def _search(self) -> DepthFirstTree:
        return DepthFirstTree(self._successors, self.entry.index)

    def is_reachable(self, block: BasicBlock) -> bool:
        return block.index in self._search.number

    def reaching(self, targets: Iterable[Node]) -> Callable[[Node], bool]:
        """Returns a test of whether one of `targets` may run after a node has ended. It takes one search."""
        last: dict[BasicBlock, int] = {}
        for block, step in map(self.point_of, targets):
            last[block] = max(step, last.get(block, 0))
        leading: set[BasicBlock] = set()
        pending = list(last)
        while pending:
            fresh = set(pending.pop().predecessors) - leading
            leading |= fresh
            pending += fresh

        def reaches(node: Node) -> bool:
            start, end = self.span_of(node)
            if isinstance(node, tree.Jump):  # it ends where it leads
                return (self.span_of(node.value)[1] if node.value else start).block in leading
            return end.block in leading or last.get(end.block, -1) >= end.step

        return reaches

    def reaches(self, source: Node, target: Node) -> bool:
        """Whether `target` may run after `source` has ended."""
        return self.reaching([target])(source)

    @cached_property
    def _dominators(self) -> DominatorTree:
        return DominatorTree(self._search, self._predecessors)

    @cached_property
    def _post_dominators(self) -> DominatorTree:
        """An endless loop is given an edge from its header to the exit, so that each block has one."""
        end = self.exit.index
        search = DepthFirstTree(self._predecessors, end)
        endless = [loop.header.index for loop in self.loops if loop.header.index not in search.number]
        if not endless:
            return DominatorTree(search, self._successors)
        successors, predecessors = list(self._successors), list(self._predecessors)
        for header in endless:
            successors[header] = [*successors[header], end]
        predecessors[end] = predecessors[end] + endless
        return DominatorTree(DepthFirstTree(predecessors, end), successors)

    def immediate_dominator(self, block: BasicBlock) -> BasicBlock | None:
        index = self._dominators.parent.get(block.index)
        return None if index is None else self.blocks[index]

    def immediate_post_dominator(self, block: BasicBlock) -> BasicBlock:
        return self.blocks[self._post_dominators.parent.get(block.index, self.exit.index)]

    def block_dominates(self, upper: BasicBlock, lower: BasicBlock) -> bool:
        return self._dominators.dominates(upper.index, lower.index)

    def block_post_dominates(self, lower: BasicBlock, upper: BasicBlock) -> bool:
        return self._post_dominators.dominates(lower.index, upper.index)

    def joins_of(self, blocks: Iterable[BasicBlock]) -> set[BasicBlock]:
        """Returns the iterated dominance frontier: where ways from `blocks` meet ways from elsewhere."""
        frontiers = self._dominators.frontiers
        found: set[int] = set()
        pending = [block.index for block in blocks]
        while pending:
            fresh = [each for each in frontiers[pending.pop()] if each not in found]
            found.update(fresh)
            pending += fresh
        return {self.blocks[index] for index in found}

    def branches_before(self, join: BasicBlock) -> list[BasicBlock]:
        """Returns the branches on the ways from a block's immediate dominator to it."""
        top = self.immediate_dominator(join)
        region, seen = [join], {join}
        for block in region:
            fresh = [each for each in block.predecessors if each not in seen] if block is not top else []
            seen.update(fresh)
            region += fresh
        return [each for each in region[1:] if len(each.successors) > 1]

    def dominates(self, earlier: Node, later: Node) -> bool:
        """Whether every path to `later` passes `earlier`. The parts of one step dominate each other."""
        first, second = self.point_of(earlier), self.point_of(later)
        if first.block is second.block:
            return first.step <= second.step
        return self.block_dominates(first.block, second.block)

    def controlling(
        self, blocks: Iterable[BasicBlock], within: Callable[[BasicBlock], bool] | None = None
    ) -> list[BasicBlock]:
        """Returns the branches that decide whether, or how often, any of `blocks` runs.

        That is their iterated control dependence. The search stops at a branch that is not `within`.
        """
        frontiers = self._post_dominators.frontiers
        found: dict[BasicBlock, None] = {}
        pending = list(blocks)
        while pending:
            for branch in map(self.blocks.__getitem__, frontiers[pending.pop().index]):
                if branch not in found and self.is_reachable(branch) and (not within or within(branch)):
                    found[branch] = None
                    pending.append(branch)
        return list(found)

    @cached_property
    def innermost(self) -> dict[BasicBlock, Loop]:
        """The innermost loop of each block that is in one."""
        return innermost_loops(self._layout, self._search)

    @cached_property
    def loops(self) -> list[Loop]:
        """All loops, in the order of their headers."""
        return sorted(set(self.innermost.values()), key=lambda loop: loop.header.index)

    def holds(self, loop: Loop, block: BasicBlock) -> bool:
        around = self.innermost.get(block)
        while around and around is not loop:
            around = around.parent
        return around is loop

    def loop_of(self, statement: tree.Loop) -> Loop | None:
        """Returns the loop that a statement makes. None if it never repeats, as `do {} while (0)`."""
        loop = self.innermost.get(self._layout.headers[statement])
        return loop if loop and (loop.statement is statement or not loop.is_natural) else None

    def loops_around(self, node: Node) -> list[Loop]:
        """Returns the loops that may run `node` again, innermost first."""
        loop = self.innermost.get(self.block_of(node))
        return list(loop.outwards()) if loop else []

    def repeats(self, node: Node) -> bool:
        """Whether `node` may run twice in one call of the function."""
        return self.block_of(node) in self.innermost

    def is_backward(self, jump: tree.Jump) -> bool:
        """Whether `jump` is a `goto` to a label above it."""
        block = self.span_of(jump)[0].block
        return bool(jump.label) and any(target.index <= block.index for target in block.successors)
