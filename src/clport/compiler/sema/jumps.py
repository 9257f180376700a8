"""Resolves each jump and each `case` to the statement that it belongs to, as clang does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clport.syntax import tree
from clport.syntax.tree import Node

if TYPE_CHECKING:
    from clport.compiler.sema.body import Body

LOCAL_LABELS = "__label__"
LabelKey = tuple[str, Node | None]
"""A label's name, and the block that declares it with `__label__`, if one does."""


def targets(body: Body) -> dict[Node, Node]:
    named = labels(body)
    found: dict[Node, Node] = {}
    for node in body.symbols.statements:
        if isinstance(node, tree.Label) and node.is_case:
            found[node] = body.enclosing(node, tree.Switch) or body.definition
        elif isinstance(node, tree.Jump) and node.label:
            candidates = named.get((node.label, declaring_block(body, node, node.label)))
            found[node] = candidates[-1] if candidates else body.definition
        elif isinstance(node, tree.Jump):
            found[node] = _left_by(body, node) or body.definition
    return found


def labels(body: Body) -> dict[LabelKey, list[tree.Label]]:
    """Returns the named labels. A key has several where the branches of an `#if` each have the label."""
    found: dict[LabelKey, list[tree.Label]] = {}
    for node in body.symbols.statements:
        if isinstance(node, tree.Label) and not node.is_case:
            name = node.keyword.text
            found.setdefault((name, declaring_block(body, node, name)), []).append(node)
    return found


def declaring_block(body: Body, node: Node, label: str) -> Node | None:
    """Returns the innermost block around `node` that declares the label with `__label__`."""
    for block in body.ancestors(node) if LOCAL_LABELS in body.function.words else ():
        for item in block.items if isinstance(block, tree.Block) else ():
            declares = isinstance(item, tree.Declaration) and item.first.text == LOCAL_LABELS
            if declares and any(each.first.text == label for each in item.children()):
                return block
    return None


def _left_by(body: Body, jump: tree.Jump) -> Node | None:
    """Returns the block literal that a `return` ends, or the statement of a `break` or a `continue`."""
    if jump.keyword.text == "return":
        around = body.enclosing(jump, tree.StatementExpression) if "^" in body.function.words else None
        while around and around.first.text != "^":
            around = body.enclosing(around, tree.StatementExpression)
        return around
    kinds = (tree.Loop, tree.Switch) if jump.keyword.text == "break" else (tree.Loop,)
    owner = body.enclosing(jump, *kinds)
    while owner and _is_before_scope(body, jump, owner):
        owner = body.enclosing(owner, *kinds)
    return owner


def _is_before_scope(body: Body, jump: tree.Jump, owner: Node) -> bool:
    """Whether the jump is in the first clause of a `for` or the selector of a `switch`."""
    head = owner.start if isinstance(owner, tree.Loop) else owner.children()[0]
    is_in_expression = head and body.enclosing(jump, tree.StatementExpression)
    return bool(is_in_expression) and head in body.ancestors(jump)
