"""Lets inactive work-items skip statements whose only exchanges are reads of staged values.

Such statements are predicated like any others, since there may be no room to stage. Where there is, they
need no other work-item. Then one guard goes around them all, under which the compiler drops their own.
"""

from clport.compiler.edits import Edit, Layout, after, before
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.flow import Flow
from clport.compiler.lower.predicate.pieces import Pieces
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node


class StagedRuns:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._ops = flow.ops
        self._setting = setting = flow.ops.setting
        self._is_open = False
        # An inactive lane that a shuffle reads has work to do, and one that waits for a label may wake.
        is_possible = (
            flow.ops.body.function in setting.buffers and not setting.idle.shuffles and not flow.gotos
        )
        self._shared = self._around_others(flow.ops) if is_possible else None

    def open(self, items: list[Node], start: int, is_scope: bool) -> tuple[Node, Edit] | None:
        """Opens the guard of the longest run from `start`. Returns its end and the closing edit."""
        if self._shared is None or self._is_open or items[start] not in self._ops:
            return None
        run: list[Node] = []
        for item in items[start:]:
            is_apart = bool(run) and (
                item in self._setting.synced or not self._ops.are_adjacent(run[-1], item)
            )
            if is_apart or not self._stands_alone(item):
                break
            run.append(item)
        if not is_scope or start + len(run) < len(items):  # the guard would end a declaration's scope
            run = run[: next((i for i, e in enumerate(run) if isinstance(e, tree.Declaration)), len(run))]
            while run and run[-1] not in self._ops:
                run.pop()
        if not run or before(run[0]).is_inside_macro or after(run[-1]).is_inside_macro:
            return None
        self._is_open = True
        opening: Pieces = ["CLPORT_STAGED", Layout.LINE]
        return run[-1], self._ops.surround(run[0], run[-1], opening, [Layout.LINE, "CLPORT_END_STAGED"])

    def close(self, edit: Edit) -> None:
        self._is_open = False
        self._ops.outcome.edits.append(edit)

    def _stands_alone(self, item: Node) -> bool:
        if self._shared is None or item in self._shared or item in self._flow.exits:
            return False
        return not any(isinstance(each, tree.Label | tree.Choice) for each in tree.walk(item))

    def _around_others(self, ops: ConvergentOps) -> set[Node]:
        """Returns the nodes that hold a convergent operation other than a read. A store precedes its node."""
        symbols, setting = ops.body.symbols, self._setting
        calls = (each for each in ops.body.calls if ops.is_exchange(each) or ops.calls_barrier(each))
        others = [each for each in calls if not self._only_reads(each, ops)]
        others += (each for each in setting.wrapped if each in symbols.position)
        others += (symbols.parent[each] for each in setting.synced if each in symbols.position)
        return symbols.around(others)

    def _only_reads(self, call: Node, ops: ConvergentOps) -> bool:
        functions = ops.body.calls[call].functions
        return call in self._setting.tentative or (bool(functions) and all(map(self._is_reader, functions)))

    def _is_reader(self, function: Function) -> bool:
        body = self._setting.uniformity.bodies.get(function)
        if (
            not body
            or function not in self._setting.buffers
            or any(function in e.reach for e in function.callees)
        ):
            return False
        return not self._around_others(ConvergentOps(body, self._setting))
