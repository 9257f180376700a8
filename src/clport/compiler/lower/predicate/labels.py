"""Names the labels that predication adds, and makes statement expressions fit to be a macro's argument.

The shims write an argument twice, once for its type. So a label in it must be local to its statement
expression, and it cannot hold a `#pragma`.
"""

from __future__ import annotations

from clport.compiler.edits import Edit, Layout, after, before
from clport.compiler.lower.first_line import opening
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.sema import jumps
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.tokens import PRAGMA
from clport.syntax.tree import Node


class Labels:
    def __init__(self, ops: ConvergentOps) -> None:
        self._ops = ops
        self._body = ops.body
        self._names: dict[str, dict[tuple[int, int], str]] = {}
        self._local: dict[Node, dict[str, None]] = {}
        """The labels that each statement expression has to declare."""

    def new(self, stem: str, node: Node) -> str:
        """Returns the name of a label that follows `node`. It is the same in every build."""
        names = self._names.setdefault(stem, {})
        name = names.setdefault(node.first.place, f"clport_{stem}_{len(names) + 1}")
        self.add(name, node)
        return name

    def add(self, name: str, node: Node) -> None:
        """Notes a label that stands beside `node`."""
        if around := self._body.enclosing(node, tree.StatementExpression):
            self._local.setdefault(around, {})[name] = None

    def fit_arguments(self, removed: set[Node]) -> None:
        """Edits the statement expressions that may end up in a macro. The labels in `removed` are gone."""
        found = [each for each in self._body.symbols.branching if isinstance(each, tree.StatementExpression)]
        if found and not self._ops.outcome.is_restructured:
            found = [each for each in found if any(map(self._body.builtin, self._body.ancestors(each)))]
        for (name, block), labels in jumps.labels(self._body).items() if found else ():
            for label in () if block else set(labels) - removed:
                self.add(name, label)
        for expression in found:
            self._declare(expression)
            self._replace_pragmas(expression)

    def _declare(self, expression: tree.StatementExpression) -> None:
        if names := self._local.get(expression):
            item, brace = self._located(expression.body)
            token = opening(item, brace)
            pieces = Layout.LINE if token.kind == PRAGMA else " ", f"{jumps.LOCAL_LABELS} {', '.join(names)};"
            self._ops.outcome.edits.insert(0, Edit(after(token), None, pieces))

    def _replace_pragmas(self, expression: tree.StatementExpression) -> None:
        if expression.first.invocation:
            return  # a macro's body has no directives
        item, index = self._located(expression.body)
        for token in item.tokens[index:]:
            if token.place == expression.last.place:
                return
            if token.kind == PRAGMA:
                text = token.text.removeprefix("#pragma ").replace("\\", "\\\\").replace('"', '\\"')
                self._ops.replace(before(token), after(token), f'_Pragma("{text}")')

    def _located(self, block: tree.Block) -> tuple[Item, int]:
        """Returns a build that has the block, and the index of its brace there."""
        item = next(item for item in self._body.function.items if block.first in item.tokens)
        return item, item.tokens.index(block.first)
