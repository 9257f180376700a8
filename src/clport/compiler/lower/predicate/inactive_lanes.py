"""Lets an inactive lane supply its value to a shuffle, as it does on Intel's devices.

`analysis/idle_reads.py` says what such a lane must compute. This records what it does compute, and
`planning/idle_lanes.py` refuses the kernel if anything is missing.
"""

from collections.abc import Callable
from functools import cached_property

from clport.catalog import marks
from clport.catalog.operations import Role
from clport.compiler.analysis.source_lanes import reads_one_lane
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import copy
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.pieces import Pieces, as_argument, splice
from clport.compiler.lower.predicate.speculation import Speculation
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import whole_of
from clport.compiler.sema.types import Array, Vector
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

Lower = Callable[[Node], Pieces]
"""Rewrites an expression so that all work-items may evaluate it, and the active ones get its value."""


class InactiveLanes:
    def __init__(self, ops: ConvergentOps, speculation: Speculation) -> None:
        self._ops = ops
        self._speculation = speculation
        self._body = ops.body
        self._symbols = ops.body.symbols
        self._needs = ops.setting.idle
        self._lowering: set[Node] = set()
        self.held: set[Node] = set()
        """The assignments that inactive lanes may make too, since `held_writes.py` undoes them in time."""
        for call in ops.setting.exempt.intersection(self._needs.shuffles):
            self.record(call)  # the reader evaluates the operand, on a copy that every lane has staged

    def operands(self, call: Node) -> list[Node]:
        """Returns the arguments that another lane may read. A helper may shuffle any of its own."""
        callee = self._body.calls[call]
        reached = (
            builtin for function in callee.functions for each in function.reach for builtin in each.builtins
        )
        if callee.builtin:
            values = callee.builtin.positions(Role.VALUE) if reads_one_lane(callee.builtin) else []
            return [argument for index, argument in enumerate(call.children()[1:]) if index in values]
        return call.children()[1:] if any(map(reads_one_lane, reached)) else []

    @cached_property
    def variables(self) -> set[Variable]:
        """The variables whose values reach such an argument."""
        return self._symbols.needed_by(
            operand for call in self._body.calls for operand in self.operands(call)
        )

    def is_needed(self, node: Node) -> bool:
        """Whether inactive lanes must compute an expression, and it is not being rewritten already."""
        return node in self._needs.values and node not in self._lowering

    def record(self, node: Node) -> None:
        """Records that inactive lanes evaluate all of `node`."""
        if self._needs.values:
            self._ops.outcome.computed.update(filter(self._needs.values.__contains__, walk(node)))

    def can_stay(self, node: Node) -> bool:
        """Whether inactive lanes supply all that they can of `node` if they evaluate it as it is."""
        if node in self._needs.values:
            return self._is_plain(node)
        return self._speculation.allows(node) or not self.supplied(node)

    def supplied(self, node: Node, lower: Lower | None = None) -> Pieces | None:
        """Returns `node` as inactive lanes can evaluate it. That may add exchanges only with `lower`."""
        pieces = self._supplied(node, lower)
        if not pieces:
            self._ops.outcome.computed.discard(node)
        elif node in self._needs.values:
            self._ops.outcome.computed.add(node)
        return pieces

    def assignment(self, write: Node, lower: Lower) -> Pieces | None:
        """Returns one of `held` as all lanes can make it."""
        if write not in self.held or self._speculation.may_trap(write):
            return None
        pieces = self._with_operands(write, write.children(), lower)
        if pieces:
            self._ops.outcome.computed.add(write)
        return pieces

    def _is_plain(self, node: Node) -> bool:
        """Whether it is harmless, and inactive lanes have kept up with all that is uniform in it."""
        uniform = self._needs.uniform.intersection(walk(node)) if node in self._needs.values else ()
        is_allowed = node not in self._ops and self._speculation.allows(node)
        return is_allowed and all(map(self._speculation.is_current, uniform))

    def _supplied(self, node: Node, lower: Lower | None) -> Pieces | None:
        if self._is_plain(node) and self._speculation.use(node):
            self.record(node)
            return [copy(node)]
        if node in self._needs.uniform:
            return self._with_vote("CLPORT_FROM_ACTIVE", node, self._lowered(node, lower)) if lower else None
        if node in self._ops.setting.wrapped or self._ops.is_exchange(node):
            return self._lowered(node, lower) if lower else None
        if isinstance(node, tree.Subscript | tree.Member) and self._symbols.root(node):
            return self._part(node, lower)
        if whole_of(node, self._body.types) in self._needs.pointed and not self._is_component(node):
            place = self._pointed(node, lower) if lower else None
            return self._with_vote("CLPORT_WITH_ACTIVE", node, place) if place else None
        speculation = self._speculation
        if speculation.is_off or isinstance(node, tree.Choice) or not speculation.is_harmless_operator(node):
            return None
        is_ordered = isinstance(node, tree.Conditional) or getattr(node, "operator", "") in ("&&", "||")
        operands = node.arguments if isinstance(node, tree.Call) else node.children()
        return self._with_operands(node, operands, None if is_ordered else lower)

    def _with_operands(self, node: Node, operands: list[Node], lower: Lower | None) -> Pieces | None:
        parts = {operand: pieces for operand in operands if (pieces := self.supplied(operand, lower))}
        return splice(node, parts) if len(parts) == len(operands) else None

    def _lowered(self, node: Node, lower: Lower) -> Pieces:
        self._lowering.add(node)
        pieces = lower(node)
        self._lowering.remove(node)
        return pieces

    def _with_vote(self, macro: str, node: Node, argument: Pieces) -> Pieces:
        """Wraps an argument in a macro that looks for the first active lane."""
        self._ops.outcome.unwrapped.setdefault(node, marks.FIRST_LIVE_LANE)
        return [f"{macro}(", *as_argument(node, argument), ")"]

    def _is_component(self, node: Node) -> bool:
        """Whether it is a part of a vector, which has no address."""
        node = unwrapped(node)
        is_part = isinstance(node, tree.Subscript | tree.Member)
        return is_part and isinstance(self._body.types.of(node.children()[0]), Vector)

    def _part(self, place: Node, lower: Lower | None) -> Pieces | None:
        """Returns a part of a private variable, with its indices kept in bounds."""
        name, *steps = _path(place, whole_of(place, self._body.types))
        parts: dict[Node, Pieces] = {}
        whole = name.first.text
        if self._speculation.private_indices(name) is None or not self.supplied(name):
            return None
        for step in steps:
            if isinstance(step, tree.Subscript):
                index = self.supplied(step.index, lower)
                if not index or not isinstance(self._body.types.of(step.base), Array | Vector):
                    return None
                parts[step.index] = [f"CLPORT_INDEX({whole}, ", *as_argument(step.index, index), ")"]
            whole += f".{step.name}" if isinstance(step, tree.Member) else "[0]"
        self._ops.outcome.computed.update(_with_parentheses(place, name))
        return splice(place, parts)

    def _pointed(self, place: Node, lower: Lower) -> Pieces | None:
        """Returns a place behind a pointer, if every lane that evaluates it comes to the same one."""
        whole = whole_of(place, self._body.types)
        indices = [each.index for each in _path(place, whole)[1:] if isinstance(each, tree.Subscript)]
        if any(self._ops.setting.uniformity.level(each) is Level.LANE for each in indices):
            return None
        self._ops.outcome.computed.update(_with_parentheses(place, whole))
        return self._with_operands(place, [*whole.children(), *indices], lower)


def _with_parentheses(place: Node, whole: Node) -> list[Node]:
    """Returns the nodes from `whole` out to `place`, which is a part of it."""
    nodes = [place]
    while nodes[-1] is not whole:
        nodes.append(nodes[-1].children()[0])
    return nodes[::-1]


def _path(place: Node, whole: Node) -> list[Node]:
    return [each for each in _with_parentheses(place, whole) if not isinstance(each, tree.Parenthesized)]
