"""Decides whether a kernel's scratch can lie on its staging buffers, which then have all the room.

It can if nothing uses the scratch between a store and its last read. Each exchange through local memory
starts with a barrier, as each store does, so neither overwrites what the other still needs.
"""

from collections.abc import Mapping

from clport.compiler.context import PassContext
from clport.compiler.edits import after
from clport.compiler.plan import Predication, StagingBuffer
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function, reachable
from clport.syntax.tree import Node, walk


def is_possible(
    context: PassContext,
    kernel: Function,
    buffers: Mapping[Function, StagingBuffer],
    predications: Mapping[Function, Predication],
) -> bool:
    if context.target.name in ("nvidia", "khr") or kernel.uses_work_group:
        return False  # sub-groups in hardware do not wait for each other
    users = _ScratchUsers(context, buffers, predications)
    for function in (each for each in kernel.reach if each in buffers):
        body = context.analysis.bodies[function]
        if any(users.are_in(body, each.lifetime(body)) for each in buffers[function].values):
            return False
    return True


class _ScratchUsers:
    def __init__(
        self,
        context: PassContext,
        buffers: Mapping[Function, StagingBuffer],
        predications: Mapping[Function, Predication],
    ) -> None:
        self._analysis = context.analysis
        self._reads = {read for each in buffers.values() for read in each.reads}
        self._predications = predications

    def are_in(self, body: Body, statements: list[Node]) -> bool:
        """Whether some statements in a row may use the scratch, or call a function that may."""
        calls = filter(None, (body.calls.get(node) for each in statements for node in walk(each)))
        for function in reachable(each for callee in calls for each in callee.functions):
            helper = self._analysis.bodies.get(function)
            if function in self._analysis.convergent and (
                not helper or self._own(helper, [helper.definition.body])
            ):
                return True
        return self._own(body, statements)

    def _own(self, body: Body, statements: list[Node]) -> bool:
        if not (predication := self._predications.get(body.function)) or len(body.function.items) > 1:
            return True
        nodes = {node for each in statements for node in walk(each)}
        rows = filter(None, map(body.builtin, nodes - self._reads))
        start, end = statements[0].first.site, after(statements[-1]).offset
        file_at = body.types.file.unit.sources.file_at
        return (
            any(each.kind.is_exchange for each in rows)
            or any(value in nodes for value, _ in predication.implied)
            or any(start <= at <= end or file_at(at) is not file_at(start) for at in predication.vote_sites)
        )
