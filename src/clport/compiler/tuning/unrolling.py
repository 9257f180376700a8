"""Finds the short loops that are better unrolled, since what they index then has a fixed place."""

from collections.abc import Collection, Iterator

from clport.compiler.analysis.frequencies import Frequencies
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Node, walk

_MOST_NODES = 6000
"""In a loop's unrolled form. Those of inner loops count once."""


def unrolled(body: Body, padded: Collection[Node] = ()) -> dict[Token, str]:
    """Returns the edits for the loops that have no hint, and index a private variable or are in `padded`."""
    frequencies, edits = Frequencies(body), {}
    for loop in body.nodes_of(tree.Loop):
        nodes = list(walk(loop.body))
        if loop.first is loop.keyword and _counts_in(body, loop, _indices(body, nodes, padded)):
            trips = frequencies.trip_count(loop)
            if trips and trips * len(nodes) <= _MOST_NODES:
                edits[loop.keyword] = "\n#pragma unroll\nfor"
    return edits


def _indices(body: Body, nodes: list[Node], padded: Collection[Node]) -> Iterator[Node]:
    for node in nodes:
        root = isinstance(node, tree.Subscript) and body.symbols.root(node)
        if node in padded or (root and root.is_private):
            yield node.children()[1]


def _counts_in(body: Body, loop: tree.Loop, indices: Iterator[Node]) -> bool:
    """Whether an index has a variable that the loop's first clause declares."""
    variables = body.symbols.variables
    counters = set(filter(None, map(variables.get, loop.start.children() if loop.start else ())))
    return any(variables.get(node) in counters for index in indices for node in walk(index))
