"""Estimates how often code runs, from the trip counts of the loops around it."""

from clport.base.caching import cached_property
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.graph.loops import Loop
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
        self._trips: dict[Loop, int] = {}

    @cached_property
    def _values(self) -> Frame:
        return values_of(self._body)

    def of(self, node: Node, before: Node | None = None) -> int:
        """Returns about how often `node` runs for each start of the function, or of `before`."""
        position, times = self._body.symbols.position, 1
        statement = self._body.enclosing(node, tree.Loop)
        while isinstance(statement, tree.Loop) and (not before or position[statement] >= position[before]):
            if not statement.runs_once and (loop := flow_of(self._body).loop_of(statement)):
                times *= self._trip_count(loop)
            statement = self._body.enclosing(statement, tree.Loop)
        return times

    def _trip_count(self, loop: Loop) -> int:
        if loop not in self._trips:
            count = trip_count(self._values, loop)
            self._trips[loop] = _USUAL_TRIPS if count is None else max(count, 1)
        return self._trips[loop]
