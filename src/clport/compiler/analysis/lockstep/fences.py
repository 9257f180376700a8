"""Which memories a kernel's barriers leave out."""

from __future__ import annotations

from collections.abc import Iterator

from clport.compiler.analysis.memory.placement import GUARDABLE
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Space
from clport.syntax import tree
from clport.syntax.language import BARRIERS
from clport.syntax.outline import Item
from clport.syntax.tree import Node, unwrapped

_FLAGS = {"CLK_LOCAL_MEM_FENCE": 1, "CLK_GLOBAL_MEM_FENCE": 2, "CLK_IMAGE_MEM_FENCE": 4}
_BITS = {Space.LOCAL: 1, Space.GLOBAL: 2}


def leaves_out(body: Body, call: tree.Call, space: Space) -> bool:
    """Whether a call is a barrier whose flags are known, and do not name `space`."""
    if body.name_called(call) not in BARRIERS or not call.arguments:
        return False
    flags = _flags(body, call.arguments[0])
    return flags is not None and not flags & _BITS[space]


def missing_fences(body: Body, space: Space) -> Iterator[tuple[Node, tree.Call]]:
    """Yields each barrier that leaves `space` out, after the statement before which one for it belongs.

    That is the next where it can be, since barrier insertion may have chosen the same.
    """
    for call in (each for each in body.symbols.calls if leaves_out(body, each, space)):
        if isinstance(statement := body.user(call), tree.ExpressionStatement):
            block = body.symbols.parent[statement]
            siblings = list(block.children()) if isinstance(block, tree.Block) else [statement]
            following = siblings[siblings.index(statement) + 1 :][:1]
            yield next((each for each in following if isinstance(each, GUARDABLE)), statement), call


def _flags(body: Body, node: Node) -> int | None:
    match node := unwrapped(body.symbols.resolved(node)):
        case tree.Binary(operator="|" | "+"):
            left, right = _flags(body, node.left), _flags(body, node.right)
            return None if left is None or right is None else left | right
        case tree.Name() if node.text in _FLAGS:
            return _FLAGS[node.text]
    return body.types.value(node)


def may_leave_out_local(item: Item) -> bool:
    """Whether a function has a barrier that does not spell out the flag for local memory."""
    calls = (each for each in item.positions(BARRIERS) if item.texts[each + 1] == "(")
    return any("CLK_LOCAL_MEM_FENCE" not in item.inside(each + 1) for each in calls)
