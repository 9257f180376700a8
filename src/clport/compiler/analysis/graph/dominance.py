"""Depth-first orders and dominator trees of a graph whose vertices are numbered from zero."""

from collections.abc import Sequence

from clport.base.caching import cached_property

Edges = Sequence[Sequence[int]]
"""For each vertex, its neighbours."""


class DepthFirstTree:
    """The vertices that `root` reaches, numbered in preorder."""

    def __init__(self, edges: Edges, root: int) -> None:
        self.preorder = [root]
        self.number = {root: 0}
        self.parent: dict[int, int] = {}
        self._end: dict[int, int] = {}
        stack = [(root, iter(edges[root]))]
        while stack:
            vertex, neighbours = stack[-1]
            for child in neighbours:
                if child not in self.number:
                    self.number[child], self.parent[child] = len(self.preorder), vertex
                    self.preorder.append(child)
                    stack.append((child, iter(edges[child])))
                    break
            else:
                self._end[vertex] = len(self.preorder)
                stack.pop()

    def is_ancestor(self, upper: int, lower: int) -> bool:
        """Whether `lower` is `upper` or lies below it."""
        return upper in self.number and self.number[upper] <= self.number.get(lower, -1) < self._end[upper]


class DominatorTree:
    """Dominators by the algorithm of Lengauer and Tarjan. With the edges reversed, post-dominators."""

    def __init__(self, search: DepthFirstTree, predecessors: Edges) -> None:
        self._predecessors = predecessors
        self._root = search.preorder[0]
        self.parent = _immediate_dominators(search, predecessors)
        """The immediate dominator of each vertex that the root reaches."""

    @cached_property
    def _tree(self) -> DepthFirstTree:
        children: list[list[int]] = [[] for _ in self._predecessors]
        for vertex, parent in self.parent.items():
            children[parent].append(vertex)
        return DepthFirstTree(children, self._root)

    def dominates(self, upper: int, lower: int) -> bool:
        """Whether every path from the root to `lower` holds `upper`. False if there is no such path."""
        return self._tree.is_ancestor(upper, lower)

    @cached_property
    def frontiers(self) -> list[list[int]]:
        """For each vertex, the joins at which its dominance ends."""
        frontiers: list[list[int]] = [[] for _ in self._predecessors]
        for join, dominator in self.parent.items():
            for vertex in self._predecessors[join]:
                while vertex in self.parent and vertex != dominator and frontiers[vertex][-1:] != [join]:
                    frontiers[vertex].append(join)
                    vertex = self.parent[vertex]
        return frontiers


def _immediate_dominators(search: DepthFirstTree, predecessors: Edges) -> dict[int, int]:
    semi = dict(search.number)
    forest = _Forest(semi)
    waiting: dict[int, list[int]] = {}
    dominator: dict[int, int] = {}
    for vertex in reversed(search.preorder[1:]):
        for source in filter(semi.__contains__, predecessors[vertex]):
            lowest = forest.lowest(source) if source in forest.ancestor else source
            if semi[lowest] < semi[vertex]:
                semi[vertex] = semi[lowest]
        parent = forest.ancestor[vertex] = search.parent[vertex]
        if (semidominator := search.preorder[semi[vertex]]) == parent:
            dominator[vertex] = parent
        else:
            waiting.setdefault(semidominator, []).append(vertex)
        for each in waiting.pop(parent, ()):
            lowest = forest.lowest(each)
            dominator[each] = lowest if semi[lowest] < semi[each] else parent
    for vertex in search.preorder[1:]:
        if dominator[vertex] != search.preorder[semi[vertex]]:
            dominator[vertex] = dominator[dominator[vertex]]
    return dominator


class _Forest:
    """The part of the depth-first tree that has been processed, with path compression."""

    def __init__(self, semi: dict[int, int]) -> None:
        self.ancestor: dict[int, int] = {}
        self._semi = semi
        self._label = {vertex: vertex for vertex in semi}

    def lowest(self, vertex: int) -> int:
        """Returns the vertex with the least semidominator on the way up from `vertex`, less the root."""
        ancestor, label = self.ancestor, self._label
        path, top = [], vertex
        while ancestor.get(top) in ancestor:
            path.append(top)
            top = ancestor[top]
        for each in reversed(path):
            above = ancestor[each]
            if self._semi[label[above]] < self._semi[label[each]]:
                label[each] = label[above]
            ancestor[each] = ancestor[above]
        return label[vertex]
