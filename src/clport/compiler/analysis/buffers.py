"""Follows each pointer parameter to its loads and stores, without working out any address.

Few kernels both read and write one buffer, and only those need the search for lockstep in global memory.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from clport.catalog.builtins import Kind
from clport.compiler.sema.body import Body
from clport.compiler.sema.legacy import ATOMIC_FUNCTION, READING_FUNCTION, STORING_FUNCTION, LegacyType
from clport.compiler.sema.names import Variable
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

_SECOND_RESULT_FUNCTIONS = ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos")


class Use(NamedTuple):
    """An lvalue, or a call that takes the pointer as one of its arguments."""

    node: Node
    reads: bool
    writes: bool
    argument: int | None = None


class Buffers:
    def __init__(self, body_of: Callable[[Function], Body | None]) -> None:
        self._body_of = body_of
        self._uses: dict[Variable, list[Use]] = {}
        self._names: dict[Body, dict[Variable, list[Node]]] = {}

    def read_and_written(self, body: Body) -> list[Variable]:
        writable = (each for each in body.symbols.parameters if _is_writable_buffer(each.legacy_type))
        return [each for each in writable if all(_roles(self.uses(body, each)))]

    def uses(self, body: Body, parameter: Variable) -> list[Use]:
        """Through `parameter`, and through every variable that gets a pointer from it."""
        if parameter not in self._uses:
            uses = self._uses[parameter] = []
            holders = [parameter]
            for holder in holders:
                for name in self._names_in(body).get(holder, ()):
                    for found in self._follow(body, name, holder.legacy_type):
                        if isinstance(found, Use):
                            uses.append(found)
                        elif found not in holders:
                            holders.append(found)
        return self._uses[parameter]

    def _names_in(self, body: Body) -> dict[Variable, list[Node]]:
        if body not in self._names:
            names = self._names[body] = defaultdict(list)
            for node, variable in body.symbols.variables.items():
                if type(node) is tree.Name:
                    names[variable].append(node)
        return self._names[body]

    def _follow(self, body: Body, node: Node, type_: LegacyType) -> Iterator[Use | Variable]:
        """Where the pointer goes that the variable `node` is, or has as an element or a member."""
        symbols, rank, members = body.symbols, type_.rank, pointer_members(type_)
        while True:
            user = symbols.parent[node]
            if isinstance(user, tree.Subscript) and user.base is node and rank:
                rank -= 1
            elif isinstance(user, tree.Member) and members:
                if user.name not in members:
                    return
                members = set()
            elif _dereferences(user, node):
                place, user = _whole_place(body, user)
                if symbols.types.is_member_array(place):
                    user = place
                elif not (isinstance(user, tree.Unary) and user.operator == "&"):
                    yield _access(place, user)
                    return
            elif isinstance(user, tree.Declarator | tree.Assignment):
                holder = symbols.variables.get(user) or symbols.root(getattr(user, "target", user))
                if holder and _may_hold_pointer(holder.legacy_type):
                    yield holder
                if isinstance(user, tree.Declarator):
                    return
            elif isinstance(user, tree.Call) and node is not user.callee:
                yield from self._passed(body, user, user.arguments.index(node))
                if not _returns_pointer(body, user):
                    return
            elif not _passes_on(user, node):
                return
            node = user

    def _passed(self, body: Body, call: tree.Call, index: int) -> Iterator[Use | Variable]:
        callee = body.calls[call]
        for function in callee.functions:
            helper = self._body_of(function)
            parameters = receivers(helper, call, index) if helper else []
            uses = [use for each in parameters if helper for use in self.uses(helper, each)]
            yield Use(call, *(_roles(uses) if helper else (True, True)), index)
        if callee.functions:
            for argument in map(unwrapped, call.arguments):  # `locate(&p, buffer)`
                if isinstance(argument, tree.Unary) and argument.operator == "&":
                    holder = body.symbols.root(argument.operand)
                    if holder and _may_hold_pointer(holder.legacy_type):
                        yield holder
        elif callee.builtin and callee.builtin.kind.is_block:
            writes = callee.builtin.kind is Kind.BLOCK_WRITE
            yield Use(call, not writes, writes, index)
        elif callee.name.startswith("vload") and READING_FUNCTION.fullmatch(callee.name):
            yield Use(call, True, False, index)
        elif STORING_FUNCTION.fullmatch(callee.name) or callee.name in _SECOND_RESULT_FUNCTIONS:
            yield Use(call, False, True, index)
        elif ATOMIC_FUNCTION.fullmatch(callee.name):
            yield Use(call, True, "load" not in callee.name, index)
        elif callee.is_unknown:  # a host's macro: one that gives no value is there to store
            is_statement = isinstance(body.user(call), tree.ExpressionStatement)
            yield Use(call, not is_statement, is_statement, index)


def receivers(helper: Body, call: tree.Call, index: int) -> list[Variable]:
    """The parameters that an argument may go to. `#if` may give the lists other lengths."""
    parameters = helper.symbols.parameters
    if len(parameters) == len(call.arguments):
        return [parameters[index]]
    return [each for each in parameters if each.legacy_type.is_pointer and each.legacy_type.space != "local"]


def _roles(uses: list[Use]) -> tuple[bool, bool]:
    return any(use.reads for use in uses), any(use.writes for use in uses)


def _is_writable_buffer(type_: LegacyType) -> bool:
    return type_.is_pointer and type_.space in ("global", "private") and "const" not in type_.words


def pointer_members(type_: LegacyType) -> set[str]:
    """Those that point to global memory."""
    members = (each for each in type_.members if {"global", "__global"} & set(each.specifiers.words))
    return {each.name.text for member in members for each in member.declarators if each.name}


def _may_hold_pointer(type_: LegacyType) -> bool:
    return type_.is_pointer or bool(pointer_members(type_))


def _returns_pointer(body: Body, call: tree.Call) -> bool:
    callee = body.calls[call]
    heads = (function.item.texts[: function.item.parameters] for function in callee.functions)
    return callee.name == "to_global" or any("*" in head for head in heads)


def _dereferences(user: Node, pointer: Node) -> bool:
    if isinstance(user, tree.Subscript | tree.Member):
        return user.base is pointer
    return isinstance(user, tree.Unary) and user.operator == "*"


def _whole_place(body: Body, place: Node) -> tuple[Node, Node]:
    """`p[i].a[j]` from `p[i]`, with its user."""
    while isinstance(user := body.user(place), tree.Subscript | tree.Member | tree.Choice):
        if not isinstance(user, tree.Choice) and unwrapped(user.base) is not place:
            break
        place = user
    return place, user


def _access(place: Node, user: Node) -> Use:
    if isinstance(user, tree.Assignment) and unwrapped(user.target) is place:
        return Use(place, user.operator != "=", True)
    return Use(place, True, isinstance(user, tree.Unary) and user.operator in ("++", "--"))


def _passes_on(user: Node, pointer: Node) -> bool:
    match user:
        case tree.Binary():
            return user.operator == "+" or (user.operator, pointer) in (("-", user.left), (",", user.right))
        case tree.Unary():
            return user.operator in ("++", "--", "&")
        case tree.Conditional():
            return user.condition is not pointer
    return isinstance(user, tree.Parenthesized | tree.Cast | tree.Choice | tree.Elements)
