"""Builds the text of a rewritten expression from the parts that it keeps."""

from clport.compiler.edits import Copy, Layout, Piece, copy, has_bare_comma
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.terminals import ANNOTATIONS
from clport.syntax.tokens import Token, closing
from clport.syntax.tree import Node

Pieces = list[Piece]


def as_argument(node: Node, pieces: Pieces) -> Pieces:
    """Returns the pieces, in parentheses where a comma would otherwise split a macro's argument."""
    return ["(", *pieces, ")"] if has_bare_comma(node) else pieces


def splice(node: Node, replacements: dict[Node, Pieces]) -> Pieces:
    """Returns the text of `node` with some of its parts replaced, in order.

    A copy between two ends that coincide has no tokens, but holds the marks that wrap more than the part.
    """
    pieces: Pieces = []
    start, end = copy(node)
    for part, new in replacements.items():
        if new != [hole := copy(part)]:
            pieces += Copy(start, hole.start), *new
            start = hole.end
    return [*pieces, Copy(start, end)]


def in_marks_of(node: tree.Binary, pieces: Pieces) -> Pieces:
    """Returns the pieces that stand for a whole operation, inside the marks that wrap it."""
    whole = copy(node)
    return [Copy(whole.start, copy(node.left).start), *pieces, Copy(copy(node.right).end, whole.end)]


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
