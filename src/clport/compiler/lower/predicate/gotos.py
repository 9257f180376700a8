"""Plans the `goto`s of a function that has to be predicated.

A work-item that jumps becomes inactive and waits for its label, which wakes it when the others get there.
For a jump backwards, the statements from the label to its last `goto` run again while anyone waits,
so that work-items reconverge as early as they would after a loop. That happens in the innermost block
with both, since a work-item that left it would lose the block's variables.
"""

from dataclasses import dataclass
from itertools import count

from clport.base.caching import cached_property
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.errors import differing
from clport.compiler.sema.jumps import labels
from clport.syntax import tree
from clport.syntax.tree import Node


@dataclass
class Repeat:
    flag: str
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
        self._copies = {each[-1]: each for each in labels(body).values()} if jumps else {}
        """Each label as all builds have it."""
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
        ends = {label: [*self._copies[label], *own] for label, own in jumps.items()}
        return [
            label
            for label, nodes in ends.items()
            if self._common(nodes)[0] in self._ops and min(map(self._top, nodes)) <= last
        ]

    @cached_property
    def _indices(self) -> dict[Node, int]:
        return {item: index for index, item in enumerate(self._body.definition.body.items)}

    def _top(self, node: Node) -> int:
        """Returns the index of the top-level statement that holds `node`."""
        while node not in self._indices:
            node = self._body.symbols.parent[node]
        return self._indices[node]

    def _path(self, node: Node) -> list[Node]:
        return [node, *self._body.ancestors(node)]

    def _common(self, nodes: list[Node]) -> list[Node]:
        """Returns the statements that hold all of `nodes`, innermost first."""
        around = [set(self._path(node)) for node in nodes[1:]]
        return [node for node in self._path(nodes[0]) if all(node in each for each in around)]

    def _backward(self, label: tree.Label) -> list[tree.Jump]:
        return [jump for jump in self.jumps[label] if self._ops.position[jump] > self._ops.position[label]]

    def _holder(self, label: tree.Label, jump: tree.Jump) -> Node:
        """Returns the innermost block or body of a loop that has both."""
        return next(filter(self._can_repeat, self._common([label, jump])))

    def _can_repeat(self, node: Node) -> bool:
        parent = self._body.symbols.parent[node]
        return isinstance(node, tree.Block) or (isinstance(parent, tree.Loop) and parent.body is node)

    @cached_property
    def flag_of(self) -> dict[tree.Jump, str]:
        """The flag that each jump sets. A label has one for each block that repeats for it."""
        found: dict[tree.Jump, str] = {}
        taken: set[str] = set()
        for label, jumps in self.jumps.items():
            if len(copies := self._copies[label]) > 1:
                raise differing("a label", copies[0], copies[-1])
            holders = {jump: self._holder(label, jump) for jump in self._backward(label)}
            names = {holder: _fresh(label.keyword.text, taken) for holder in dict.fromkeys(holders.values())}
            forward = next(iter(names.values()), "") or _fresh(label.keyword.text, taken)
            found |= {jump: names[holders[jump]] if jump in holders else forward for jump in jumps}
        return found

    def flags(self, label: tree.Label) -> list[str]:
        return list(dict.fromkeys(self.flag_of[jump] for jump in self.jumps[label]))

    @cached_property
    def first_item(self) -> Node:
        """The top-level statement from which a work-item may be waiting for a label."""
        start = min(self._top(node) for label, jumps in self.jumps.items() for node in (label, *jumps))
        return self._body.definition.body.items[start]

    def entering(self, loop: tree.Loop) -> list[str]:
        """Returns the flags of the jumps into the body of `loop` from outside that."""
        inside = (jumps for label, jumps in self.jumps.items() if loop.body in self._path(label))
        outside = (jump for jumps in inside for jump in jumps if loop.body not in self._path(jump))
        return list(dict.fromkeys(self.flag_of[jump] for jump in outside))

    def repeats(self) -> list[Repeat]:
        """Returns the ranges that backward jumps repeat, outermost first, widened until they nest."""
        spans: list[tuple[Node, int, int, str]] = []
        for label in sorted(self.jumps, key=self._ops.position.__getitem__, reverse=True):
            last_jumps = {self._holder(label, jump): jump for jump in self._backward(label)}
            for holder, jump in last_jumps.items():
                start, end = (self._index(holder, node) for node in (label, jump))
                for other, inner_start, inner_end, _ in spans:
                    if other is holder and inner_start <= end:
                        end = max(end, inner_end)
                spans.insert(0, (holder, start, end, self.flag_of[jump]))
        return [
            Repeat(flag, _items(holder)[start], _items(holder)[end]) for holder, start, end, flag in spans
        ]

    def _index(self, holder: Node, node: Node) -> int:
        path = set(self._path(node))
        return next(index for index, item in enumerate(_items(holder)) if item in path)


def _items(holder: Node) -> list[Node]:
    return holder.items if isinstance(holder, tree.Block) else [holder]


def _fresh(name: str, taken: set[str]) -> str:
    """Returns `name`, with a number if it is taken, and takes it."""
    numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
    found = next(each for each in numbered if each not in taken)
    taken.add(found)
    return found
