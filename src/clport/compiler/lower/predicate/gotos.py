"""Plans the `goto`s of a function that has to be predicated.

A work-item that jumps becomes inactive and waits for its label, which wakes it when the others get there.
For a jump backwards, the statements from the label to its last `goto` run again while anyone waits,
so that work-items reconverge as early as they would after a loop.
"""

from dataclasses import dataclass

from clport.base.caching import cached_property
from clport.compiler.analysis.flow import flow_of
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.errors import UnsupportedFlowError
from clport.syntax import tree
from clport.syntax.tree import Node


@dataclass
class Repeat:
    label: str
    first: Node
    last: Node


class Gotos:
    def __init__(self, ops: ConvergentOps) -> None:
        self._ops = ops
        self._body = body = ops.body
        jumps: dict[tree.Label, list[tree.Jump]] = {}
        for jump, target in body.targets.items():
            if isinstance(jump, tree.Jump) and isinstance(target, tree.Label):
                jumps.setdefault(target, []).append(jump)
        self.jumps: dict[tree.Label, list[tree.Jump]] = {}
        """The labels that have something to do with an exchange, with the jumps to each."""
        while fresh := self._mattering(
            {label: each for label, each in jumps.items() if label not in self.jumps}
        ):
            for label in fresh:
                self.jumps[label] = jumps[label]
                for node in (label, *self._backward(label)):
                    ops.add(node)

    def _mattering(self, jumps: dict[tree.Label, list[tree.Jump]]) -> list[tree.Label]:
        """Returns the labels that share a statement with a convergent operation, before the last one."""
        items = self._body.definition.body.items if jumps else []
        last = max((index for index, item in enumerate(items) if self._ops.is_structural(item)), default=-1)
        return [
            label
            for label, own in jumps.items()
            if self._common(label, own)[0] in self._ops and min(map(self._top, (label, *own))) <= last
        ]

    @cached_property
    def _indices(self) -> dict[Node, int]:
        return {item: index for index, item in enumerate(self._body.definition.body.items)}

    def _top(self, node: Node) -> int:
        """Returns the index of the top-level statement that holds `node`."""
        while node not in self._indices:
            node = self._body.symbols.parent[node]
        return self._indices[node]

    def _common(self, label: tree.Label, jumps: list[tree.Jump]) -> list[Node]:
        """Returns the statements that hold the label and all the jumps, innermost first."""
        around = [set(self._body.ancestors(jump)) for jump in jumps]
        return [node for node in self._body.ancestors(label) if all(node in each for each in around)]

    def _backward(self, label: tree.Label) -> list[tree.Jump]:
        return list(filter(flow_of(self._body).is_backward, self.jumps[label]))

    @cached_property
    def first_item(self) -> Node:
        """The top-level statement from which a work-item may be waiting for a label."""
        start = min(self._top(node) for label, jumps in self.jumps.items() for node in (label, *jumps))
        return self._body.definition.body.items[start]

    def entering(self, loop: tree.Loop) -> list[str]:
        """Returns the labels inside `loop` that are jumped to from outside it."""
        return [
            label.keyword.text
            for label, jumps in self.jumps.items()
            if loop in self._body.ancestors(label)
            and any(loop not in self._body.ancestors(jump) for jump in jumps)
        ]

    def repeats(self) -> list[Repeat]:
        """Returns the ranges that backward jumps repeat, outermost first, widened until they nest."""
        spans: list[tuple[tree.Block, int, int, str]] = []
        for label in sorted(self.jumps, key=self._ops.position.__getitem__, reverse=True):
            if not (jumps := self._backward(label)):
                continue
            block = next(
                node for node in self._common(label, jumps) if isinstance(node, tree.Block | tree.Loop)
            )
            if not isinstance(block, tree.Block):
                raise UnsupportedFlowError(
                    "a `goto` jumps backwards in a loop whose body has no braces", jumps[0]
                )
            start, end = (self._index(block, node) for node in (label, jumps[-1]))
            for other, inner_start, inner_end, _ in spans:
                if other is block and inner_start <= end:
                    end = max(end, inner_end)
            spans.insert(0, (block, start, end, label.keyword.text))
        return [Repeat(name, block.items[start], block.items[end]) for block, start, end, name in spans]

    def _index(self, block: tree.Block, node: Node) -> int:
        chain = [node, *self._body.ancestors(node)]
        return block.items.index(chain[chain.index(block) - 1])
