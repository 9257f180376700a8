"""Estimates how often code runs, from the trip counts of the loops around it."""

from clport.base.caching import cached_property
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.numbering.induction import trip_count
from clport.compiler.analysis.numbering.values import Frame, values_of
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node

_USUAL_TRIPS = 4
"""The trip count that is assumed for a loop whose own is not known."""


class Frequencies:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._trips: dict[tree.Loop, int | None] = {}

    @cached_property
    def _values(self) -> Frame:
        return values_of(self._body)

    def of(self, node: Node, before: Node | None = None) -> int:
        """Returns about how often `node` runs for each start of the function, or of `before`."""
        position, times = self._body.symbols.position, 1
        statement = self._body.enclosing(node, tree.Loop)
        while isinstance(statement, tree.Loop) and (not before or position[statement] >= position[before]):
            count = 1 if statement.runs_once else self.trip_count(statement)
            times *= _USUAL_TRIPS if count is None else max(count, 1)
            statement = self._body.enclosing(statement, tree.Loop)
        return times

    def trip_count(self, statement: tree.Loop) -> int | None:
        """Returns how often a loop's body runs at most, if that is known."""
        if statement not in self._trips:
            loop = flow_of(self._body).loop_of(statement)
            self._trips[statement] = trip_count(self._values, loop) if loop else 1
        return self._trips[statement]
