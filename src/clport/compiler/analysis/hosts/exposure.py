"""The names through which a host's macro could do something that the analyses have to know of.

They take a macro to act only on what it is handed. The port checks that it names none of these.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from clport.base.caching import cached_property
from clport.catalog.builtins import Kind
from clport.catalog.operations import Role
from clport.compiler.analysis.memory.footprints import Footprints
from clport.compiler.analysis.memory.origins import Origin, points_to
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import accessed_space
from clport.compiler.sema.types import Pointer, Qualified, Qualifier, Record, Space, innermost, pointer_spaces
from clport.syntax import tree
from clport.syntax.tree import Node

_TRANSPARENT = (tree.Parenthesized, tree.Cast, tree.Elements, tree.Choice)
_STORING_WORDS = ("write_only", "__write_only", "read_write", "__read_write")


class Exposure:
    def __init__(self, body: Body, footprints: Footprints) -> None:
        self._footprints = footprints
        self._body = body
        self._symbols = body.symbols

    def stores(self) -> set[Variable]:
        """Returns the variables that are, or lead to, memory that can change."""
        found = {each for each in self._symbols.declared if any(map(_is_store, each.variants))}
        found.update(filter(self._is_written_image, self._symbols.declared))
        pointers = (each for each in self._symbols.declared if isinstance(each.type, Pointer))
        return found.union(filter(self._may_alias_a_store, pointers))

    def may_hide_local_variable(self) -> bool:
        """Whether a host's macro among its specifiers may make a variable local, which counts as private."""
        return any(each.space is Space.UNKNOWN for each in self._symbols.declared)

    def _may_alias_a_store(self, pointer: Variable) -> bool:
        """Whether it may point into global memory other than a kernel's `const` buffers."""
        if Space.GLOBAL not in pointer_spaces(pointer.type):
            return False
        if pointer.is_parameter and not pointer.writes:
            return not self._body.function.is_kernel
        values = [each.initializer for each in pointer.declarators if each.initializer]
        values += [write.value for _, write in pointer.writes if isinstance(write, tree.Assignment)]
        origins = (origin for value in values for origin in points_to(self._body).of(value, False))
        are_inputs = all(isinstance(each, Variable) and not _is_store(each.qualified) for each in origins)
        return not (self._body.function.is_kernel and are_inputs) or pointer.escapes

    def _is_uncontended(self, pointer: Node) -> bool:
        """Whether it points only into buffers whose accesses need no order, whatever their addresses."""
        origins = points_to(self._body).of(pointer) if self._body.function.is_kernel else frozenset()
        is_shared = self._body.types.pointer(pointer).space in (Space.GLOBAL, Space.LOCAL)
        return is_shared and bool(origins) and origins.isdisjoint(self._contended)

    @cached_property
    def _contended(self) -> set[Origin]:
        spaces = Space.LOCAL, Space.GLOBAL
        return {each for space in spaces for each in self._footprints.contended(self._body, space)}

    def unsafe_to_speculate(self) -> set[Variable]:
        """Returns the variables through which a macro could load anything, or have any effect."""
        return {
            each
            for each in self._symbols.declared
            if each.is_array or each.may_change or _holds_pointer(each.qualified)
        }

    def steering_after(self, macros: Collection[Node]) -> set[Variable]:
        """Returns the variables whose change by a macro could decide a branch, an address or a shuffle."""
        start = min(map(self._earliest_after, macros), default=0)
        position = self._symbols.position
        later = {
            variable for name, variable in self._symbols.variables.items() if position.get(name, 0) >= start
        }
        return {each for each in later & self._steering if each.may_change}

    def decides_an_order(self, value: Node) -> bool:
        """Whether a value may go into a branch or an address, beside memory that lanes may contend for."""
        if not self._contended:
            return False
        targets = self._targets(value)
        return targets is None or not self._steering.isdisjoint(targets)

    def _earliest_after(self, node: Node) -> int:
        """Returns the first position that may run after a node."""
        if "goto" in self._body.function.words:
            return 0
        around = self._body.ancestors(node)
        statements = [each for each in around if not isinstance(each, tree.Block)]
        loops = [each for each in around if isinstance(each, tree.Loop)]
        statement = next((each for each in statements if isinstance(each, tree.ExpressionStatement)), None)
        return self._symbols.position[loops[-1] if loops else statement or (statements or [node])[-1]]

    def _is_written_image(self, variable: Variable) -> bool:
        holders = (
            each for each in self._body.definition.parameters if each.declarators[0] in variable.declarators
        )
        return any(word in _STORING_WORDS for each in holders for word in each.specifiers.words)

    @cached_property
    def _steering(self) -> set[Variable]:
        """The backward slice of all that is more than data."""
        found: set[Variable] = set()
        sources: defaultdict[Variable, set[Variable]] = defaultdict(set)
        for name, variable in self._symbols.variables.items():
            targets = self._targets(name) if type(name) is tree.Name else []
            if targets is None:
                found.add(variable)
            for target in targets or ():
                sources[target].add(variable)
        pending = list(found)
        while pending:
            fresh = sources[pending.pop()] - found
            found |= fresh
            pending += fresh
        return found

    def _targets(self, node: Node) -> list[Variable] | None:
        """Returns the variables that a value flows into, or None if it is more than data."""
        symbols, found = self._symbols, list[Variable]()
        while True:
            user = symbols.parent[node]
            if isinstance(user, tree.ExpressionStatement):
                is_result = isinstance(symbols.parent.get(symbols.parent[user]), tree.StatementExpression)
                return None if is_result else found
            if isinstance(user, tree.Declarator):
                return [*found, symbols.variables[user]] if user in symbols.variables else None
            if isinstance(user, tree.Assignment):
                if target := symbols.root(user.target):
                    found.append(target)
                elif (accessed_space(user.target, symbols.types) or Space.UNKNOWN).may_be(Space.PRIVATE):
                    return None
            elif not self._passes_on(user, node):
                return None
            node = user

    def _passes_on(self, user: Node, operand: Node) -> bool:
        """Whether an operand only goes into the value of its user."""
        match user:
            case tree.Unary():
                return self._is_uncontended(operand) if user.operator == "*" else user.operator != "&"
            case tree.Binary():
                return user.operator not in ("&&", "||")
            case tree.Member():
                return not user.through_pointer
            case tree.Subscript() if self._body.types.is_followed(user.base):
                return self._is_uncontended(user.base)
            case tree.Subscript():
                return user.base is operand
            case tree.Conditional():
                return user.condition is not operand
            case tree.Call():
                return self._is_data_argument(user, operand)
        return isinstance(user, _TRANSPARENT)

    def _is_data_argument(self, call: tree.Call, operand: Node) -> bool:
        callee = self._body.calls[call]
        if (
            callee.functions
            or operand not in call.arguments
            or any(each.kind is Kind.SHUFFLE for each in callee.builtins)
        ):
            return False
        index = call.arguments.index(operand)
        roles = [each[index].role for each in callee.operands(len(call.arguments)) if index < len(each)]
        return all(role is Role.VALUE for role in roles)


def _holds_pointer(qualified: Qualified) -> bool:
    return isinstance(innermost(qualified.type), Pointer | Record)


def _is_store(qualified: Qualified) -> bool:
    element = innermost(qualified.type)
    if isinstance(element, Pointer):
        is_constant = element.space is Space.CONSTANT
        is_input = element.space is Space.GLOBAL and bool(element.qualifiers & Qualifier.CONST)
        return not (is_constant or is_input)
    if isinstance(element, Record):
        return (
            any(_is_store(Qualified(each.type, Space.PRIVATE)) for each in element.fields.values())
            or qualified.space is Space.LOCAL
        )
    return qualified.space in (Space.LOCAL, Space.GLOBAL)
