"""Plans the `goto`s of a function that has to be predicated.

A work-item that jumps goes idle and waits for its label, which wakes it when the others get there.
For a jump backwards, the statements from the label to its last `goto` run again while anyone waits,
so that work-items meet again as early as they would after a loop.
"""

from dataclasses import dataclass

from clport.compiler.lower.predicate.convergent_ops import ConvergentOps, UnsupportedFlowError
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
        jumps: dict[tree.Label, list[Node]] = {}
        for jump, target in body.targets.items():
            if isinstance(jump, tree.Jump) and isinstance(target, tree.Label):
                jumps.setdefault(target, []).append(jump)
        self.jumps: dict[tree.Label, list[Node]] = {}
        """The labels that have something to do with an exchange, with the jumps to each."""
        while fresh := [
            label for label in jumps if label not in self.jumps and self._matters(label, jumps[label])
        ]:
            for label in fresh:
                self.jumps[label] = jumps[label]
                for node in (label, *self._backward(label)):
                    ops.add(node)

    def _matters(self, label: tree.Label, jumps: list[Node]) -> bool:
        if self._common(label, jumps)[0] not in self._ops:
            return False
        start = min(self._top(node) for node in (label, *jumps))
        items, synced = self._body.definition.body.items[start:], self._ops.setting.synced
        return any(item in self._ops or item in synced for item in items)

    def _top(self, node: Node) -> int:
        return self._body.definition.body.items.index([node, *self._body.ancestors(node)][-2])

    def _common(self, label: tree.Label, jumps: list[Node]) -> list[Node]:
        """What holds the label and all the jumps, innermost first."""
        around = [set(self._body.ancestors(jump)) for jump in jumps]
        return [node for node in self._body.ancestors(label) if all(node in each for each in around)]

    def _backward(self, label: tree.Label) -> list[Node]:
        position = self._ops.position
        return [jump for jump in self.jumps[label] if position[jump] > position[label]]

    @property
    def first_item(self) -> Node:
        """The top-level statement from which a work-item may be waiting for a label."""
        start = min(self._top(node) for label, jumps in self.jumps.items() for node in (label, *jumps))
        return self._body.definition.body.items[start]

    def entering(self, loop: tree.Loop) -> list[str]:
        """The labels inside `loop` that are jumped to from outside it."""
        return [
            label.keyword.text
            for label, jumps in self.jumps.items()
            if loop in self._body.ancestors(label)
            and any(loop not in self._body.ancestors(jump) for jump in jumps)
        ]

    def repeats(self) -> list[Repeat]:
        """Outermost first. Ranges that overlap are widened until they nest."""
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
