"""Gives a statement one barrier for all builds, where its macros make several statements of it.

One text has to serve them all, and a barrier that a build does not need changes none of its results.
"""

from clport.compiler.analysis.memory.barriers import Hazards
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node


def share_barriers(body: Body, hazards: Hazards) -> None:
    before: dict[Node, Node] = {}
    for statement, earlier in hazards.before.items():
        choice = body.symbols.parent[statement]
        before.setdefault(choice if _is_one_text(body, choice) else statement, earlier)
    hazards.before = before


def _is_one_text(body: Body, choice: Node) -> bool:
    """Whether it is a choice among a block's expression statements that are written in one place."""
    if not isinstance(choice, tree.Choice) or not isinstance(body.symbols.parent[choice], tree.Block):
        return False
    whole = tree.ExpressionStatement, (choice.first.site, 0), (choice.last.start, 0)
    found = [(type(each), each.first.place, each.last.place) for each in choice.options]
    return len(found) > 1 and set(found) == {whole}
