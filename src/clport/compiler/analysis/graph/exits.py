"""The jumps that leave each statement of a function."""

from collections.abc import Collection

from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node, walk

_Kind = tuple[Node, str, Level]
"""A jump's target and keyword, and how much the conditions on its way diverge."""


class Exits:
    """A long `else if` chain has many jumps inside many statements, so each keeps one jump of each kind."""

    def __init__(self, body: Body, uniformity: Uniformity) -> None:
        self._body = body
        self._kinds: dict[Node, _Kind] = {}
        self._examples: dict[Node, dict[_Kind, tree.Jump]] = {}
        for jump, target in body.targets.items():
            if isinstance(jump, tree.Jump):
                self._kinds[jump] = target, jump.keyword.text, uniformity.level(jump)
                self._add(jump, target)

    def _add(self, jump: tree.Jump, target: Node) -> None:
        kind = self._kinds[jump]
        inside = {target, *self._body.ancestors(target)} if isinstance(target, tree.Label) else {target}
        node: Node = jump
        while node not in inside and node is not self._body.definition:
            examples = self._examples.setdefault(node, {})
            if kind in examples:
                break
            examples[kind] = jump
            node = self._body.symbols.parent[node]

    def __contains__(self, node: Node) -> bool:
        """Whether some jump leaves `node`."""
        return node in self._examples

    def of(self, node: Node) -> list[tree.Jump]:
        """Returns all the jumps that leave `node`, in order."""
        kinds = self._examples.get(node)
        jumps = (each for each in walk(node) if isinstance(each, tree.Jump)) if kinds else ()
        return [jump for jump in jumps if self._kinds[jump] in (kinds or ())]

    def examples(self, node: Node) -> Collection[tree.Jump]:
        """Returns one of those jumps for each target, keyword and level of divergence."""
        return self._examples.get(node, {}).values()
