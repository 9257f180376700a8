"""Lets an inactive lane supply its own variable to a shuffle, as it does on Intel's devices."""

from collections.abc import Iterator
from functools import cached_property

from clport.catalog.builtins import Builtin, Kind
from clport.catalog.operations import Role
from clport.compiler.edits import copy
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.pieces import Pieces, splice
from clport.compiler.lower.predicate.speculation import Speculation
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import accessed_space, may_be_array
from clport.compiler.sema.types import Space, Vector
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk


class InactiveLanes:
    def __init__(self, ops: ConvergentOps, speculation: Speculation) -> None:
        self._ops = ops
        self._speculation = speculation
        self._body = ops.body
        self._symbols = ops.body.symbols

    def operands(self, call: Node) -> list[Node]:
        """Returns the arguments that another lane may read. A helper may shuffle any of its own."""
        callee = self._body.calls[call]
        reached = (
            builtin for function in callee.functions for each in function.reach for builtin in each.builtins
        )
        if callee.builtin:
            values = callee.builtin.positions(Role.VALUE) if _reads_one_lane(callee.builtin) else []
            return [argument for index, argument in enumerate(call.children()[1:]) if index in values]
        return call.children()[1:] if any(map(_reads_one_lane, reached)) else []

    @cached_property
    def variables(self) -> set[Variable]:
        """The variables whose values reach such an argument."""
        return self._symbols.needed_by(
            operand for call in self._body.calls for operand in self.operands(call)
        )

    def supplied(self, node: Node) -> Pieces | None:
        """Returns `node` with its indices kept in bounds, if inactive lanes may then evaluate it."""
        speculation = self._speculation
        if node in self._ops:
            return None
        if speculation.use(node):
            return [copy(node)]
        variable = self._symbols.root(node)
        if variable and (indices := speculation.private_indices(node)):
            if not all(speculation.use(subscript.index) for subscript, _ in indices):
                return None
            speculation.read.add(variable)
            clamped: dict[Node, Pieces] = {
                subscript.index: [
                    f"CLPORT_INDEX({variable.name}{'[0]' * depth}, ",
                    copy(subscript.index),
                    ")",
                ]
                for depth, (subscript, _) in enumerate(indices)
            }
            return splice(node, clamped)
        if speculation.is_off or isinstance(node, tree.Choice) or not speculation.is_harmless_operator(node):
            return None
        operands = node.arguments if isinstance(node, tree.Call) else node.children()
        parts = {operand: pieces for operand in operands if (pieces := self.supplied(operand))}
        return splice(node, parts) if len(parts) == len(operands) else None

    def note(self, call: Node, operand: Node) -> None:
        """Records whether an inactive lane is sure to supply the element that it would have read."""
        verdicts = list(self._verdicts(operand, set()))
        is_variable = self._body.builtin(call) and self._speculation.private_indices(operand) is not None
        if verdicts or is_variable:
            sources = self._ops.outcome.inactive_sources
            sources[call] = all(verdicts) and sources.get(call, True)

    def _verdicts(self, operand: Node, seen: set[Variable]) -> Iterator[bool]:
        speculation = self._speculation
        for node in walk(operand):
            variable = self._symbols.variables.get(node)
            if variable and variable.definition and variable.position > speculation.region:
                if variable not in seen:
                    seen.add(variable)
                    yield from self._verdicts(variable.definition, seen)
            elif isinstance(node, tree.Subscript) and speculation.private_indices(node):
                yield speculation.is_current(node.index) and not self._picks_component(node)
            elif self._is_indirect(node):
                yield False

    def _picks_component(self, node: tree.Subscript) -> bool:
        """Whether it is `vector[i]` with no constant `i`, which Intel evaluates only in active lanes."""
        return (
            isinstance(self._body.types.of(node.base), Vector) and self._symbols.constant(node.index) is None
        )

    def _is_indirect(self, node: Node) -> bool:
        """Whether it reads private memory whose bounds are not known, so that inactive lanes must skip it."""
        match node:
            case (
                tree.Subscript(base=base)
                | tree.Member(base=base, through_pointer=True)
                | tree.Unary(operator="*", operand=base)
            ):
                is_private = accessed_space(node, self._body.types) in (Space.PRIVATE, Space.GENERIC)
                return is_private and (
                    not self._symbols.root(node) or may_be_array(unwrapped(base), self._body.types)
                )
        return False


def _reads_one_lane(builtin: Builtin) -> bool:
    return builtin.kind is not Kind.WORK_GROUP and bool(builtin.positions(Role.LANE))
