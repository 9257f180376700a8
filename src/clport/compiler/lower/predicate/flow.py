"""Tracks which jumps of a function become flags, and what each does to the mask."""

from __future__ import annotations

from typing import Protocol

from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import copy
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.expressions import Mask, narrowed
from clport.compiler.lower.predicate.gotos import Gotos
from clport.compiler.lower.predicate.labels import Labels
from clport.compiler.lower.predicate.pieces import Pieces, as_argument
from clport.compiler.lower.predicate.speculation import Speculation
from clport.compiler.sema.records import may_have_const_member
from clport.syntax import tree
from clport.syntax.tree import Node


class Nested(Protocol):
    """Predicates the body of a branch or loop, and returns the mask after it."""

    def __call__(self, body: Node, mask: Mask, later: bool, needs_braces: bool = True) -> Mask: ...


class Flow:
    def __init__(self, ops: ConvergentOps, gotos: Gotos | None) -> None:
        """With `gotos`, labels become flags too."""
        self.ops = ops
        self.gotos = gotos
        self.speculation = Speculation(ops)
        self.labels = Labels(ops)
        self.returns_early = False
        self._body = ops.body
        self.predicated: set[Node] = set(gotos.jumps) if gotos else set()
        """The loops, switches and labels whose jumps are flags."""
        self.entered: set[Node] = self._body.symbols.around(
            self._body.symbols.parent[label] for label in self.predicated
        )
        """Constructs with such a label inside, which all must therefore enter."""
        self.case_loops: set[Node] = set()
        """The loops that a `case` leads into."""
        self.exits = ops.exits

    def jumps_to_flag(self, item: Node, mask: Mask, later: bool) -> list[tree.Jump]:
        """Returns the jumps out of `item` that become flags. With no exchange `later`, returns stay."""
        jumps = self.exits.of(item)
        returns = [jump for jump in jumps if jump.keyword.text == "return"]
        flags_returns = later and (mask is not None or any(map(self.ops.diverges, returns)))
        return [jump for jump in jumps if self._is_flag(jump, flags_returns)]

    def _is_flag(self, jump: tree.Jump, flags_returns: bool) -> bool:
        return flags_returns if jump.keyword.text == "return" else self._body.targets[jump] in self.predicated

    def as_flag(self, jump: tree.Jump, value: Pieces | None = None) -> Pieces:
        """Returns the expression that stands for a jump. `value` replaces the one that it returns."""
        if jump.label and self.gotos:
            return [f"CLPORT_GOTO({self.gotos.flag_of[jump]})"]
        self.returns_early |= jump.keyword.text == "return"
        if not jump.value:
            return [f"CLPORT_{jump.keyword.text.upper()}"]
        value = value or [copy(jump.value)]
        if not self._body.returns_value:
            return [*value, ", CLPORT_RETURN"]
        file = self._body.types.file
        results = (each.result for each in file.signatures(self._body.function))
        form = "RECORD" if any(may_have_const_member(each, file) for each in results) else "VALUE"
        return [f"CLPORT_RETURN_{form}(", *as_argument(jump.value, value), ")"]

    def admit_jumps(self, node: Node | None, mask: Mask, later: bool) -> Mask:
        """Has the statement expressions in `node` predicated, if a jump out of them becomes a flag.

        Returns the mask for all of `node`, whose other parts may run after the jump.
        """
        if node is None or node not in self.exits:
            return mask
        jumps = self.jumps_to_flag(node, mask, later)
        for jump in jumps:
            path = [jump, *self._body.ancestors(jump)]
            inside = path[: path.index(node) + 1]
            outermost = next(each for each in reversed(inside) if isinstance(each, tree.StatementExpression))
            self.ops.add(outermost.body)
        return self.after(node, mask, jumps)

    def head_jumps(self, loop: tree.Loop) -> list[tree.Jump]:
        """Returns the jumps out of a loop's condition and step."""
        return [jump for part in (loop.condition, loop.step) if part for jump in self.exits.of(part)]

    def enter(self, node: Node, mask: Mask, level: Level) -> Level:
        if mask is None:
            self.speculation.region = self.ops.position[node]
        return narrowed(mask, level)

    def after(self, node: Node, mask: Mask, jumps: list[tree.Jump]) -> Mask:
        return self.enter(node, mask, self.level(*jumps)) if jumps else mask

    def level(self, *nodes: Node | None) -> Level:
        return max(self.ops.setting.uniformity.level(node) if node else Level.GROUP for node in nodes)

    def left_by(self, node: Node, mask: Mask, level: Level) -> Mask:
        """Returns the mask after a predicated construct, which lasts only if a jump out of it is a flag."""
        flags = [jump for jump in self.exits.examples(node) if self._is_flag(jump, self.returns_early)]
        return narrowed(mask, max(level, self.level(*flags))) if flags else mask

    def own_jumps(self, node: tree.Loop | tree.Switch) -> list[tree.Jump]:
        """Returns the jumps that decide whether work-items stay together in `node`."""
        jumps = self.exits.of(node.body)
        if isinstance(node, tree.Switch):
            return jumps
        jumps += self.head_jumps(node)
        if not isinstance(node.body, tree.Block):
            return jumps
        items = node.body.items
        tail = items[
            max((i + 1 for i, item in enumerate(items) if self.ops.is_structural(item)), default=0) :
        ]
        harmless = {j for item in tail for j in self.exits.of(item) if j.keyword.text == "continue"}
        return [jump for jump in jumps if jump not in harmless]
