"""Builds the text of a rewritten expression from the parts that it keeps."""

from clport.compiler.edits import Copy, Layout, Piece, after, before, copy
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.terminals import ANNOTATIONS
from clport.syntax.tokens import Token, closing
from clport.syntax.tree import Node

Pieces = list[Piece]


def as_argument(node: Node, pieces: Pieces) -> Pieces:
    """Returns the pieces, in parentheses where a comma would otherwise split a macro's argument."""
    pending = [node]
    while pending:
        part = pending.pop()
        if (isinstance(part, tree.Binary) and part.operator == ",") or (
            isinstance(part, tree.Elements) and part.first.text == "{"
        ):
            return ["(", *pieces, ")"]
        if not isinstance(part, tree.Parenthesized | tree.Call | tree.Elements | tree.StatementExpression):
            pending += part.children()
    return pieces


def splice(node: Node, replacements: dict[Node, Pieces]) -> Pieces:
    """Returns the text of `node` with some of its parts replaced, in order."""
    pieces: Pieces = []
    start, at_start = before(node), True
    for part, new in replacements.items():
        if new == [copy(part)]:
            continue
        if not (at_start and part.first is node.first):
            pieces.append(Copy(start, before(part)))
        pieces += new
        start, at_start = after(part), False
    return pieces if start == after(node) else [*pieces, Copy(start, after(node))]


def end_of(declarator: tree.Declarator, body: Body) -> Token:
    """Returns a declarator's last token, counting the attributes that follow it."""
    item = next(item for item in body.function.items if declarator.last in item.tokens)
    end = item.tokens.index(declarator.last)
    while item.texts[end + 1] in ANNOTATIONS:
        end = closing(item.tokens, end + 2)
    return item.tokens[end]


def braced(steps: list[Pieces], start: str, end: str) -> Pieces:
    lines = [piece for step in steps for piece in (Layout.LINE, *step)]
    return [start, Layout.INDENT, *lines, Layout.DEDENT, Layout.LINE, end]
