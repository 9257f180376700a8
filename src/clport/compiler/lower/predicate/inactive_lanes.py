"""Lets an inactive lane supply its value to a shuffle, as it does on Intel's devices.

`analysis/idle/idle_reads.py` says what such a lane must compute. This records what it does compute, and
`planning/idle_lanes.py` refuses the kernel if anything is missing.
"""

from collections.abc import Callable
from itertools import pairwise

from clport.base.caching import cached_property
from clport.catalog.operations import Role
from clport.compiler.analysis.extents import address_operands
from clport.compiler.analysis.idle.source_lanes import reads_one_lane
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import copy
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.pieces import Pieces, as_argument, splice
from clport.compiler.lower.predicate.speculation import Speculation
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import whole_of
from clport.compiler.sema.types import Array, Scalar, Vector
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
        if self._is_kept(node):
            return [copy(node)]
        if node in self._needs.uniform:
            return self._with_vote("CLPORT_FROM_ACTIVE", node, self._lowered(node, lower)) if lower else None
        if node in self._ops.setting.wrapped or self._ops.is_exchange(node):
            return self._lowered(node, lower) if lower else None
        if node in self._needs.pointed:
            operands = address_operands(node, self._body.types)
            place = self._with_operands(node, operands, lower) if lower else None
            return self._with_vote("CLPORT_WITH_ACTIVE", node, place) if place else None
        if isinstance(node, tree.Subscript | tree.Member) and self._symbols.root(node):
            return self._part(node, lower)
        if whole_of(node, self._body.types) in self._needs.pointed and not self._is_component(node):
            place = self._pointed(node, lower) if lower else None
            return self._with_vote("CLPORT_WITH_ACTIVE", node, place) if place else None
        speculation = self._speculation
        if isinstance(node, tree.Binary) and node in self._needs.values and speculation.may_trap(node):
            return self._division(node, lower)
        if speculation.is_off or isinstance(node, tree.Choice) or not speculation.is_harmless_operator(node):
            return None
        operands = node.arguments if isinstance(node, tree.Call) else node.children()
        return self._with_operands(node, operands, None if _is_ordered(node) else lower)

    def _division(self, node: tree.Binary, lower: Lower | None) -> Pieces | None:
        """Returns a division of integers in which an inactive lane divides by one, if it would trap."""
        if self._speculation.is_off or not isinstance(self._body.types.of(node), Scalar):
            return None
        left, right = self.supplied(node.left, lower), self.supplied(node.right, lower)
        if not left or not right:
            return None
        divisor: Pieces = ["CLPORT_DIVISOR(", *as_argument(node.right, right), ")"]
        return splice(node, {node.left: left, node.right: divisor})

    def _is_kept(self, name: Node) -> bool:
        """Whether it is a variable that keeps its value when a `goto` goes back over its declaration.

        A lane that never ran the declaration has no value in it, so it must not decide an index or a branch.
        """
        variable = self._symbols.variables.get(name)
        if not variable or not variable.is_private or variable not in self._speculation.forbidden:
            return False
        if name not in self._needs.values or not self._needs.declarators.isdisjoint(variable.declarators):
            return False
        for inner, outer in pairwise([name, *self._body.ancestors(name)]):
            if outer in self._needs.shuffles:
                return True
            if _is_ordered(outer) or (isinstance(outer, tree.Subscript) and inner is outer.index):
                break
        return False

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
        self._ops.outcome.voted.add(node)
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
        is_readable = self._speculation.private_indices(name) is not None or self._is_kept(name)
        if not is_readable or not self.supplied(name):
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
        """Returns a place behind a pointer. An index that differs by lane is kept within its array."""
        types = self._body.types
        whole = whole_of(place, types)
        steps = [each for each in _path(place, whole)[1:] if isinstance(each, tree.Subscript)]
        varying = [each for each in steps if self._ops.setting.uniformity.level(each.index) is Level.LANE]
        if any(each.base in self._ops or not isinstance(types.of(each.base), Array) for each in varying):
            return None
        operands = [*whole.children(), *(each.index for each in steps)]
        parts = {operand: pieces for operand in operands if (pieces := self.supplied(operand, lower))}
        if len(parts) < len(operands):
            return None
        for step in varying:
            array, index = (
                as_argument(step.base, [copy(step.base)]),
                as_argument(step.index, parts[step.index]),
            )
            parts[step.index] = ["CLPORT_INDEX(", *array, ", ", *index, ")"]
        self._ops.outcome.computed.update(_with_parentheses(place, whole))
        return splice(place, parts)


def _is_ordered(node: Node) -> bool:
    return isinstance(node, tree.Conditional) or getattr(node, "operator", "") in ("&&", "||")


def _with_parentheses(place: Node, whole: Node) -> list[Node]:
    """Returns the nodes from `whole` out to `place`, which is a part of it."""
    nodes = [place]
    while nodes[-1] is not whole:
        nodes.append(nodes[-1].children()[0])
    return nodes[::-1]


def _path(place: Node, whole: Node) -> list[Node]:
    return [each for each in _with_parentheses(place, whole) if not isinstance(each, tree.Parenthesized)]
