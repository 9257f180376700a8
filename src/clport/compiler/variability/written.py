"""Finds expressions as they are written, for marks that belong inside a macro which differs among builds.

Such a use cannot be written out. But its arguments are one text, and so is the use as a whole.
"""

from collections import defaultdict
from collections.abc import Callable

from clport.base.caching import Memo, cached_property
from clport.compiler.edits import Cut, Mark, after, before
from clport.compiler.sema.body import Body
from clport.compiler.variability.expansions import Expansions
from clport.syntax import tree
from clport.syntax.tokens import PUNCTUATOR, Invocation, Token, new_token
from clport.syntax.tree import Node

Group = tuple[Mark, ...]
_VALUES = (
    tree.Binary,
    tree.Call,
    tree.Cast,
    tree.Conditional,
    tree.Member,
    tree.Name,
    tree.Parenthesized,
    tree.Subscript,
    tree.Unary,
)


class WrittenExpressions:
    def __init__(self, body: Body, expansions: Expansions) -> None:
        self._body = body
        self._edges: dict[int, Token] = {}
        self._differing: Memo[Invocation, bool] = Memo(lambda use: bool(expansions.conflict_in(use)))

    def copies(self, node: Node) -> list[Node]:
        """Returns the nodes that the same text gives in all builds, if it is an argument of such a use."""
        use, ends = node.first.invocation, (node.first.start, node.last.start)
        if not use or not all(use.start < each < use.end for each in ends) or not self._differs(use):
            return []
        nodes = self._starting[use.start]
        return [each for each in nodes if type(each) is type(node) and _spelling(each) == ends]

    def around(self, node: Node, suits: Callable[[Node], bool]) -> Node | None:
        """Returns a stand-in for the nearest written text around a node that is one value in each build.

        None if the node has no end in such a use, or if the text's value in some build does not suit.
        """
        uses = [
            each for each in (node.first.invocation, node.last.invocation) if each and self._differs(each)
        ]
        if not uses or _is_written(node):
            return None
        start, end = before(node).offset, after(node).offset
        whole = self._holding(node, start, end)
        start, end = before(whole).offset, after(whole).offset
        ends = (whole.first.invocation, whole.last.invocation)
        uses += (each for each in ends if each and self._differs(each))
        values = {self._holding(each, start, end) for use in uses for each in self._starting[use.start]}
        for each in values:
            is_same = (before(each).offset, after(each).offset) == (start, end)
            if not (is_same and isinstance(each, _VALUES) and suits(each)):
                return None
        return tree.Literal(self._edge(whole.first, start), self._edge(whole.last, end - 1))

    def _edge(self, token: Token, offset: int) -> Token:
        """Returns the token, or if it comes from such a use, one for the use's character at `offset`."""
        if not token.invocation or not self._differs(token.invocation):
            return token
        return self._edges.setdefault(offset, new_token(PUNCTUATOR, "", offset, offset + 1, False))

    def _differs(self, use: Invocation) -> bool:
        return self._differing[use]

    def _holding(self, node: Node, start: int, end: int) -> Node:
        """Returns the nearest node that has all of a range, and ends in no macro's expansion."""
        for each in (node, *self._body.ancestors(node)):
            is_whole = not (before(each).is_inside_macro or after(each).is_inside_macro)
            if is_whole and before(each).offset <= start and end <= after(each).offset:
                return each
        return self._body.definition

    @cached_property
    def _starting(self) -> defaultdict[int, list[Node]]:
        """The nodes that start in each macro use."""
        found: defaultdict[int, list[Node]] = defaultdict(list)
        for node in self._body.nodes:
            if node.first.invocation:
                found[node.first.site].append(node)
        return found


def at_edges(groups: list[Group], site: int, expansions: Expansions) -> list[Group] | None:
    """Returns the groups with the marks at the ends of a use's expansions moved outside the use.

    None if it has no such marks, or unless every build needs the same.
    """
    uses, moved = expansions.uses.get(site, []), dict[tuple[Group, int], Mark]()
    served: defaultdict[object, set[tuple[str, ...]]] = defaultdict(set)
    edges = [new_token(PUNCTUATOR, "", at, at + 1, False) for use in uses[:1] for at in (site, use.end - 1)]
    for group in (each for each in groups if len(each) == 2):
        for index, mark in enumerate(group):
            use, far = mark.token.invocation, Cut(group[1 - index].token, not index)
            is_one_side = mark.replacement is None and not (mark.before if index else mark.after)
            if use and use.start == site and is_one_side and not Cut(mark.token, bool(index)).is_inside_macro:
                moved[group, index] = mark._replace(token=edges[index])
                served[mark[1:], far.key].add(_texts(use))
    is_agreed = all(each == set(map(_texts, uses)) for each in served.values())
    if not moved or not is_agreed or not expansions.is_one_use(site):
        return None
    return [tuple(moved.get((group, at), mark) for at, mark in enumerate(group)) for group in groups]


def _texts(use: Invocation) -> tuple[str, ...]:
    return tuple(token.text for token in use.tokens)


def _spelling(node: Node) -> tuple[int, int]:
    return node.first.start, node.last.start


def _is_written(node: Node) -> bool:
    """Whether both its ends are spelled in the file's own code, where marks can go as they are."""
    return all(each.shown_at == each.start and not each.stem for each in (node.first, node.last))
