"""Cuts a function into basic blocks.

A block is a list of steps, and a step is a node of the tree: an expression or a declarator. An expression
with no branch or comma is one step. In any other, the operands are steps of their own, and the operator
follows them as a step that stands only for itself.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.conditions import integer_value
from clport.syntax.tree import Node, unwrapped

_SEQUENCES = frozenset({tree.ExpressionStatement, tree.Declaration, tree.Block})
_STATEMENTS = _SEQUENCES | {tree.If, tree.Switch, tree.Loop, tree.Jump, tree.Label}


@dataclass(eq=False, slots=True, repr=False)
class BasicBlock:
    index: int = -1
    """Its place in the layout, which follows the source, but has a loop's step after its body."""
    steps: list[Node] = field(default_factory=list)
    successors: list[BasicBlock] = field(default_factory=list)
    predecessors: list[BasicBlock] = field(default_factory=list)
    terminator: Node | None = None
    """The jump that ends it, or the statement, operator or `Choice` that branches there."""
    condition: Node | None = None
    """What it branches on at run time. Except in a `switch`, the first successor is taken if that holds."""


class Point(NamedTuple):
    """The place before one step of a block, or after the last."""

    block: BasicBlock
    step: int


class Layout:
    """A function's blocks. The first is its entry, and the last, which is empty, its exit."""

    def __init__(self, body: Body, has_returns: bool) -> None:
        self.blocks = [BasicBlock(0)]
        self.spans: dict[Node, tuple[Point, Point]] = {}
        """Where each statement and each expression with steps inside it starts and ends."""
        self.steps: dict[Node, Point] = {}
        self.headers: dict[tree.Loop, BasicBlock] = {}
        """The block at which each round of a loop statement starts."""
        self._targets = body.targets
        self._has_returns = has_returns
        self._parent = body.symbols.parent
        self._split = body.symbols.around(body.symbols.branching)
        self._current = self.blocks[0]
        self._point = Point(self._current, 0)
        self._exit = BasicBlock()
        self._breaks: dict[Node, BasicBlock] = {}
        self._continues: dict[Node, BasicBlock] = {}
        self._switches: dict[Node, BasicBlock] = {}
        self._defaulted: set[Node] = set()
        self._labels: dict[str, list[BasicBlock]] = {}
        self._gotos: list[tuple[BasicBlock, str]] = []
        self._add(body.definition.body)
        self._continue_in(self._exit)
        for block, label in self._gotos:  # each option of a `Choice` may have the label
            for target in self._labels.get(label, [self._exit]):
                _link(block, target)

    def _here(self) -> Point:
        if self._point.block is not self._current or self._point.step != len(self._current.steps):
            self._point = Point(self._current, len(self._current.steps))
        return self._point

    def _start(self, block: BasicBlock) -> None:
        block.index = len(self.blocks)
        self.blocks.append(block)
        self._current = block

    def _continue_in(self, block: BasicBlock) -> None:
        _link(self._current, block)
        self._start(block)

    def _add(self, node: Node) -> None:
        start, kind = self._here(), type(node)
        if kind in _STATEMENTS:
            self._statement(node)
        elif isinstance(node, tree.Choice):
            self._choice(node)
        elif node in self._split:
            self._operands(node)
            self._step(node, self._here())
        else:
            self._step(node, start)
            return
        self.spans[node] = start, self._here()

    def _step(self, node: Node, point: Point) -> None:
        self.steps[node] = point
        self._current.steps.append(node)

    def _statement(self, node: Node) -> None:
        if type(node) in _SEQUENCES:
            for child in node.children():
                self._add(child)
        elif isinstance(node, tree.If):
            self._branch(node, node.condition, node.then, node.otherwise)
        elif isinstance(node, tree.Loop):
            self._loop(node)
        elif isinstance(node, tree.Switch):
            self._switch(node)
        elif isinstance(node, tree.Jump):
            self._jump(node)
        elif isinstance(node, tree.Label):
            self._label(node)

    def _operands(self, node: Node) -> None:
        match node:
            case tree.Conditional():
                self._branch(node, node.condition, node.then, node.otherwise)
            case tree.Binary(operator="&&"):
                self._branch(node, node.left, node.right, None)
            case tree.Binary(operator="||"):
                self._branch(node, node.left, None, node.right)
            case tree.StatementExpression() if node.first.text == "^":
                self._block_literal(node)
            case _:
                for child in node.children():
                    self._add(child)

    def _branch(self, owner: Node, condition: Node, then: Node | None, otherwise: Node | None) -> None:
        yes, no, join = BasicBlock(), BasicBlock(), BasicBlock()
        self._test(owner, condition, yes, no)
        for block, arm in ((yes, then), (no, otherwise)):
            self._start(block)
            if arm:
                self._add(arm)
            _link(self._current, join)
        self._start(join)

    def _test(self, owner: Node, condition: Node, yes: BasicBlock, no: BasicBlock) -> None:
        """Ends the current block. Each operand of `&&` and `||` branches straight to where it leads."""
        start, inner = self._here(), unwrapped(condition)
        if isinstance(inner, tree.Binary) and inner.operator in ("&&", "||"):
            right = BasicBlock()
            self._test(inner, inner.left, *((right, no) if inner.operator == "&&" else (yes, right)))
            self._start(right)
            self._test(owner, inner.right, yes, no)
        elif isinstance(inner, tree.Unary) and inner.operator == "!" and inner in self._split:
            self._test(owner, inner.operand, no, yes)
        else:
            self._add(condition)
            self._current.terminator, self._current.condition = owner, condition
            _link(self._current, yes)
            _link(self._current, no)
            return
        self.spans[condition] = start, self._here()

    def _loop(self, loop: tree.Loop) -> None:
        header, latch, after = BasicBlock(), BasicBlock(), BasicBlock()
        self.headers[loop], self._continues[loop], self._breaks[loop] = header, latch, after
        if loop.start:
            self._add(loop.start)
        self._continue_in(header)
        if loop.keyword.text == "do":
            self._add(loop.body)
            self._continue_in(latch)
            self._loop_test(loop, header, after)
        else:
            inside = BasicBlock()
            self._loop_test(loop, inside, after)
            self._start(inside)
            self._add(loop.body)
            self._continue_in(latch)
            if loop.step:
                self._add(loop.step)
            _link(self._current, header)
        self._start(after)

    def _loop_test(self, loop: tree.Loop, again: BasicBlock, after: BasicBlock) -> None:
        if loop.condition is None:
            _link(self._current, again)
        elif (holds := _written_truth(loop.condition)) is None:
            self._test(loop, loop.condition, again, after)
        else:
            self._add(loop.condition)
            _link(self._current, again if holds else after)

    def _switch(self, switch: tree.Switch) -> None:
        self._add(switch.condition)
        head = self._switches[switch] = self._current
        after = self._breaks[switch] = BasicBlock()
        head.terminator, head.condition = switch, switch.condition
        self._start(BasicBlock())
        self._add(switch.body)
        if switch not in self._defaulted:
            _link(head, after)
        self._continue_in(after)

    def _label(self, label: tree.Label) -> None:
        self._continue_in(BasicBlock())
        if not label.is_case:
            self._labels.setdefault(label.keyword.text, []).append(self._current)
        elif (switch := self._targets[label]) in self._switches:
            _link(self._switches[switch], self._current)
            if label.keyword.text == "default" and not isinstance(self._parent[label], tree.Choice):
                self._defaulted.add(switch)
        self._add(label.statement)

    def _jump(self, jump: tree.Jump) -> None:
        if jump.value:
            self._add(jump.value)
        if jump.keyword.text == "return" and not self._has_returns:
            return
        self._current.terminator = jump
        if jump.label:
            self._gotos.append((self._current, jump.label))
        else:
            ends = self._continues if jump.keyword.text == "continue" else self._breaks
            _link(self._current, ends.get(self._targets[jump], self._exit))
        self._start(BasicBlock())

    def _choice(self, choice: tree.Choice) -> None:
        """A build has one of the options. Among the statements of a block, it may have none."""
        head, join = self._current, BasicBlock()
        head.terminator = choice
        for option in choice.options:
            self._current = head
            self._continue_in(BasicBlock())
            self._add(option)
            _link(self._current, join)
        if isinstance(self._parent[choice], tree.Block):
            _link(head, join)
        self._start(join)

    def _block_literal(self, literal: tree.StatementExpression) -> None:
        """Its body stands where it is written, and may not run."""
        function_exit, self._exit = self._exit, BasicBlock()
        self._current.terminator = literal
        _link(self._current, self._exit)
        self._continue_in(BasicBlock())
        self._add(literal.body)
        self._continue_in(self._exit)
        self._exit = function_exit


def _link(source: BasicBlock, target: BasicBlock) -> None:
    source.successors.append(target)
    target.predecessors.append(source)


def _written_truth(condition: Node) -> bool | None:
    """Returns the truth of a literal, unless a macro gives it, which another build may define otherwise."""
    condition = unwrapped(condition)
    if isinstance(condition, tree.Choice):
        truths = set(map(_written_truth, condition.options))
        return truths.pop() if len(truths) == 1 else None
    if not isinstance(condition, tree.Literal | tree.Name) or condition.first.alias:
        return None
    text = condition.first.text
    number = {"false": 0, "true": 1}.get(text, integer_value(text))
    return None if number is None else number != 0
