"""Finds the code in which the work-items of a work-group may take different branches."""

import re

from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body, Callee
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node

_BRANCH_FREE = re.compile(
    r"(get|as|native|atomic|atom)_\w+|convert_[a-z]+\d*|v(load|store)\d+"
    r"|f?(min|max|abs)|mad|fma|(mad|mul)24|dot|clamp|(bit)?select|(work_group_)?barrier|mem_fence"
)
"""Any other standard function may hold a branch once it is inlined."""


class Divergence:
    """Finds each function's divergent branches on demand."""

    def __init__(self, uniformity: Uniformity) -> None:
        self._uniformity = uniformity
        self._found: dict[Function, set[Node]] = {}

    def within(self, body: Body) -> set[Node]:
        """Returns the nodes that are or hold a divergent branch."""
        if body.function not in self._found:
            self._found[body.function] = set()  # against recursion
            branches = list(filter(self._is_divergent, body.symbols.statements + body.symbols.branching))
            branches += (call for call, callee in body.calls.items() if self._may_diverge(call, callee))
            self._found[body.function] = body.symbols.around(branches)
        return self._found[body.function]

    def _is_divergent(self, node: Node) -> bool:
        condition = _condition(node)
        return condition is not None and self._uniformity.level(condition) > Level.GROUP

    def _may_diverge(self, call: Node, callee: Callee) -> bool:
        if callee.builtin:  # an exchange's shim joins its own branches, and a buffer's block has none
            return isinstance(call, tree.Call) and callee.builtin.is_on_image(len(call.arguments))
        if not callee.functions:
            return not _BRANCH_FREE.fullmatch(callee.name)
        bodies = map(self._uniformity.bodies.get, callee.functions)
        return any(body is None or self.within(body) for body in bodies)


def _condition(node: Node) -> Node | None:
    if isinstance(node, tree.If | tree.Loop | tree.Switch | tree.Conditional):
        return node.condition
    return node.left if isinstance(node, tree.Binary) and node.operator in ("&&", "||") else None
