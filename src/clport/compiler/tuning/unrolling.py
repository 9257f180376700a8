"""Finds the short loops that keep a private array or vector in memory unless they are unrolled."""

from collections.abc import Iterator

from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.numbering.induction import trip_count
from clport.compiler.analysis.numbering.values import values_of
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node, walk

_MOST_NODES = 3000
"""In a loop's unrolled form."""


def loops_to_unroll(body: Body) -> Iterator[tree.Loop]:
    """Yields only loops that have no hint of their own."""
    values = values_of(body)
    for statement in body.nodes_of(tree.Loop):
        nodes, loop = list(walk(statement.body)), flow_of(body).loop_of(statement)
        is_innermost = not any(isinstance(each, tree.Loop) and not each.runs_once for each in nodes)
        if (
            loop
            and is_innermost
            and statement.first is statement.keyword
            and _indexes(body, statement, nodes)
        ):
            trips = trip_count(values, loop)
            if trips and trips * len(nodes) <= _MOST_NODES:
                yield statement


def _indexes(body: Body, loop: tree.Loop, nodes: list[Node]) -> bool:
    """Whether a variable that the loop's first clause declares picks a part of a private variable."""
    variables = body.symbols.variables
    counters = set(filter(None, map(variables.get, loop.start.children() if loop.start else ())))
    picks = (each for each in nodes if isinstance(each, tree.Subscript))
    indices = (each.index for each in picks if (root := body.symbols.root(each)) and root.is_private)
    return any(variables.get(node) in counters for index in indices for node in walk(index))
