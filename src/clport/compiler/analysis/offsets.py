"""Offsets into global buffers as sums of terms, in the terms of the kernel that calls the function.

Kernels move their buffer pointers and reuse their indices, so a variable is read as of the place of its use.
A pointer's value is its offset in bytes.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clport.catalog import arithmetic
from clport.compiler.analysis.addresses import LANE, ONE, Addresses, Sum, Term, added
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.legacy import LegacyType
from clport.compiler.sema.names import Variable
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

Frozen = frozenset[tuple[Term, int]]
X_ID = Term("x", by_lane=True)
_MOST_TERMS = 24
"""A larger product is not multiplied out."""
_UNKNOWN_TYPE = LegacyType((), ())
_COORDINATES = {f"{sign}int{width}" for sign in ("", "u") for width in (2, 3, 4)}


@dataclass(frozen=True, eq=False)
class Value:
    """A term's key. There is one for each distinct operation, so that comparing two costs nothing."""

    operator: str
    factors: tuple[Term, ...] = ()


def operator_of(term: Term) -> str:
    return term.key.operator if isinstance(term.key, Value) else ""


class Values:
    def __init__(self) -> None:
        self._known: dict[tuple[str, Hashable], Value] = {}

    def term(self, operator: str, operands: Hashable, by_lane: bool = False, changes: bool = False) -> Term:
        return Term(self._known.setdefault((operator, operands), Value(operator)), by_lane, changes)

    def product(self, left: Sum, right: Sum) -> Sum:
        total: Sum = {}
        for a, first in left.items():
            for b, second in right.items():
                total = added(total, {self._times(a, b): first * second})
        return total

    def _times(self, a: Term, b: Term) -> Term:
        if ONE in (a, b):
            return b if a == ONE else a
        value = self._known.setdefault(("*", frozenset((a, b))), Value("*", (a, b)))
        return Term(value, a.by_lane or b.by_lane, a.changes or b.changes)


class Context(NamedTuple):
    """What a call gives its helper."""

    arguments: tuple[Frozen, ...] = ()
    loops: int = 0
    """How many stand around the call."""


def frozen(total: Sum) -> Frozen:
    return frozenset(total.items())


class Offsets:
    def __init__(self, body: Body, uniformity: Uniformity, values: Values, context: Context) -> None:
        self._body = body
        self._symbols = body.symbols
        self._uniformity = uniformity
        self._values = values
        self._loops = context.loops
        self._arguments = dict(zip(body.symbols.parameters, map(dict, context.arguments), strict=False))
        self._size_of = Addresses(body, uniformity).size_of
        self._sums: dict[Node, Sum | None] = {}
        """None while it is worked out, which only a cycle of definitions sees."""
        self._components: dict[tuple[Node, str], Sum] = {}
        self._writes: dict[tuple[Variable, str], list[Node]] = {}
        self._around: dict[Node, list[Node]] = {}

    def loops_around(self, node: Node) -> int:
        return self._loops + sum(isinstance(each, tree.Loop) for each in self._ancestors(node))

    def _ancestors(self, node: Node) -> list[Node]:
        if node not in self._around:
            self._around[node] = self._body.ancestors(node)
        return self._around[node]

    def type_of(self, node: Node) -> LegacyType:
        """As far as it decides how a pointer moves."""
        match node := unwrapped(node):
            case tree.Name() if variable := self._symbols.variables.get(node):
                return variable.legacy_type
            case tree.Cast() if node.type.declarators:
                return self._symbols.types.of(node.type, node.type.declarators[0])
            case tree.Unary(operator="&"):
                inner = self.type_of(node.operand)
                return LegacyType(
                    inner.words, (tree.Derivation("pointer"), *inner.derivations), inner.members
                )
            case tree.Subscript(base=base) | tree.Unary(operator="*", operand=base):
                outer = self.type_of(base)
                return LegacyType(outer.words, outer.derivations[1:], outer.members)
            case tree.Member():
                members = self.type_of(node.base).members
                declared = ((member, each) for member in members for each in member.declarators)
                found = (pair for pair in declared if pair[1].name and pair[1].name.text == node.name)
                return next((self._symbols.types.of(*pair) for pair in found), _UNKNOWN_TYPE)
            case tree.Binary(operator="+" | "-") | tree.Unary() | tree.Conditional() | tree.Choice():
                return next((t for t in map(self.type_of, node.children()) if t.derivations), _UNKNOWN_TYPE)
        return _UNKNOWN_TYPE

    def step_of(self, pointer: Node) -> int:
        """The bytes that adding one moves it by: one, for a number."""
        type_ = self.type_of(pointer)
        if not type_.derivations:
            return 1
        return self._size_of(LegacyType(type_.words, type_.derivations[1:], type_.members))

    def place(self, node: Node) -> tuple[Sum, int]:
        """The offset and the size of an lvalue. A member counts as its whole structure."""
        match node := unwrapped(node):
            case tree.Subscript() if self.type_of(node.base).derivations or not _is_part(node.base):
                step = self.step_of(node.base)
                return added(self.sum(node.base), self.sum(node.index), step), step
            case tree.Unary(operator="*", operand=base) | tree.Member(through_pointer=True, base=base):
                return self.sum(base), self.step_of(base)
            case tree.Member() | tree.Subscript():
                return self.place(node.base)
        return self._opaque(node), 1

    def sum(self, node: Node) -> Sum:
        node = unwrapped(node)
        if node not in self._sums:
            self._sums[node] = None
            self._sums[node] = self._evaluate(node)
        total = self._sums[node]
        return self._unknown(node, node) if total is None else total

    def _evaluate(self, node: Node) -> Sum:
        if (value := self._symbols.constant(node)) is not None:
            return added({}, {ONE: value})
        match node:
            case tree.Name() if variable := self._symbols.variables.get(node):
                return self._variable(variable, node)
            case tree.Cast() if not {"char", "uchar"} & set(node.type.specifiers.words):
                return self.sum(node.operand)
            case tree.Cast() if self.type_of(node).derivations:
                return self.sum(node.operand)
            case tree.Choice():
                return self._agreed(node.options, node, node)
            case tree.Unary(operator="&"):
                return self.place(node.operand)[0]
            case tree.Unary(operator="-"):
                return added({}, self.sum(node.operand), -1)
            case tree.Unary(operator="++" | "--"):
                is_prefix = node.first is not node.operand.first
                return added(self.sum(node.operand), self._step(node) or {}, is_prefix)
            case tree.Subscript() | tree.Member() if self.type_of(node).rank:
                return self.place(node)[0]
            case tree.Member() if (axis := _axis(node)) and (vector := self._coordinate(node.base)):
                return self._variable(vector, node, axis)
            case tree.Binary(operator="+" | "-"):
                left, right = self.step_of(node.left), self.step_of(node.right)
                moved = added({}, self.sum(node.left), right)
                return added(moved, self.sum(node.right), left if node.operator == "+" else -left)
            case tree.Binary(operator="*"):
                return self._product(node, node.left, node.right)
            case tree.Binary(operator="<<") if (shift := self._symbols.constant(node.right)) is not None:
                return added({}, self.sum(node.left), 1 << shift % 32)
            case tree.Call() if (found := self._call(node)) is not None:
                return found
        return self._opaque(node)

    def _product(self, node: Node, left: Node, right: Node) -> Sum:
        a, b = self.sum(left), self.sum(right)
        return self._values.product(a, b) if len(a) * len(b) <= _MOST_TERMS else self._opaque(node)

    def _call(self, call: tree.Call) -> Sum | None:
        name, geometry, term = self._body.name_called(call), self._body.geometry, self._values.term
        if name in ("get_sub_group_local_id", "get_local_linear_id", "get_global_linear_id"):
            return {LANE: 1} if "sub" in name else {LANE: 1, term(name, ()): 1}
        if name in ("get_max_sub_group_size", "get_sub_group_size"):
            return {ONE: geometry.size} if geometry.size else {term("size", name): 1}
        if name in ("mul24", "mad24") and len(call.arguments) > 1:
            rest = self.sum(call.arguments[2]) if call.arguments[2:] else {}
            return added(self._product(call, *call.arguments[:2]), rest)
        if not call.arguments or self._symbols.constant(call.arguments[0]) != 0:
            return None
        if name in ("get_local_id", "get_global_id") and not geometry.fixes(0):
            return {X_ID: 1} if name == "get_local_id" else {X_ID: 1, term(name, ()): 1}
        return {term("size", name): 1} if name in ("get_local_size", "get_global_size") else None

    def _opaque(self, node: Node) -> Sum:
        """The same operation on the same values gives the same term, wherever it is written."""
        if isinstance(node, tree.StatementExpression):
            return self._unknown(node, node)
        parts = [self.sum(child) for child in node.children()]
        terms = [term for part in parts for term in part]
        operator = getattr(node, "operator", type(node).__name__)
        spelling = getattr(node, "name", "") if parts else (node.first.text, node.last.text)
        is_pure = not isinstance(node, tree.Call | tree.Name) or (
            "_id" not in (name := self._body.name_called(node)) and arithmetic.is_pure(name)
        )
        differs = self._differs(node) and (not is_pure or any(term.by_lane for term in terms))
        key = (spelling, *map(frozen, parts))
        return {self._values.term(operator, key, differs, any(term.changes for term in terms)): 1}

    def _unknown(self, key: Hashable, node: Node, changes: bool = False) -> Sum:
        return {self._values.term("unknown", key, self._differs(node), changes): 1}

    def _differs(self, node: Node) -> bool:
        return self._uniformity.level(node) is Level.LANE

    def _coordinate(self, node: Node) -> Variable | None:
        """A vector whose components are followed one by one, like variables."""
        variable = self._symbols.variables.get(unwrapped(node))
        if not variable or variable.escapes or variable.is_parameter or variable.legacy_type.derivations:
            return None
        return None if _COORDINATES.isdisjoint(variable.legacy_type.words) else variable

    def _along(self, node: Node, axis: str) -> Sum:
        """One component of a value, or with no `axis` all of it."""
        if not axis:
            return self.sum(node)
        if (node, axis) not in self._components:
            whole = self.sum(node)
            differs, changes = any(term.by_lane for term in whole), any(term.changes for term in whole)
            term = self._values.term("Member", (axis, frozen(whole)), differs, changes)
            self._components[node, axis] = {term: 1}
            if vector := self._coordinate(node):
                self._components[node, axis] = self._variable(vector, unwrapped(node), axis)
        return self._components[node, axis]

    def _variable(self, variable: Variable, use: Node, axis: str = "") -> Sum:
        """The last value that it is surely given before `use`, and the steps that it may take since."""
        position = self._symbols.position
        if variable.escapes or variable.legacy_type.rank:
            return self._unknown(variable, use)
        around = set(self._ancestors(use))
        if (variable, axis) not in self._writes:
            found = [each for _, each in variable.writes if not axis or _axis(_target(each)) in ("", axis)]
            self._writes[variable, axis] = found
        writes = self._writes[variable, axis]
        earlier = [each for each in writes if position[each] < position[use] and each not in around]
        branches = (each for each in around if isinstance(each, tree.If))
        if earlier and (passed_over := {each.then for each in branches if each.otherwise in around}):
            earlier = [each for each in earlier if passed_over.isdisjoint(self._ancestors(each))]
        sure = {each: None for each in earlier if self._surely_precedes(each, around)}
        start = next((each for each in reversed(sure) if self._assigned(each, variable)), None)
        if start and (value := self._assigned(start, variable)):
            total = self._along(value, axis)
        elif variable.is_parameter:
            total = self._argument(variable, use)
        else:
            declared = [each for each in variable.declarators if position[each] < position[use]]
            total = self._agreed([each.initializer for each in declared], (variable, axis), use, axis)
            start = declared[-1] if declared else None
        since = [each for each in earlier if start is None or position[each] > position[start]]
        outside = set(self._ancestors(start)) - {self._owner(start)} if start else set()
        loops = {each for each in around - outside if isinstance(each, tree.Loop)}
        carried = {e: None for e in writes if e is not start and not loops.isdisjoint(self._ancestors(e))}
        for write in dict.fromkeys((*since, *carried)):
            if (step := self._step(write, axis)) is None:
                return self._unknown((variable, axis, start, *since, *carried), use, bool(carried))
            if write in sure:
                total = added(total, step)
            if write in carried or write not in sure:
                total = added(total, self._values.product({self._rounds(write, loops): 1}, step))
        return total

    def _argument(self, parameter: Variable, use: Node) -> Sum:
        if not self._body.function.is_kernel:
            return (
                self._arguments[parameter] if parameter in self._arguments else self._unknown(parameter, use)
            )
        return {} if parameter.legacy_type.is_pointer else {self._values.term("unknown", parameter): 1}

    def _agreed(self, options: Sequence[Node | None], key: Hashable, use: Node, axis: str = "") -> Sum:
        """What the builds have in common, and one term for the rest."""
        sums = [frozen(self._along(each, axis)) for each in options if each]
        if not sums or len(sums) < len(options):
            return self._unknown(key, use)
        common = frozenset.intersection(*sums)
        rest = [term for each in sums for term, _ in each - common]
        differs, changes = any(term.by_lane for term in rest), any(term.changes for term in rest)
        return dict(common) | ({self._values.term("unknown", key, differs, changes): 1} if rest else {})

    def _rounds(self, write: Node, loops: Iterable[Node]) -> Term:
        """How often `write` has run. Loops at one depth count alike, so that two can be compared."""
        owner = self._owner(write)
        loop = self._symbols.parent[owner] if isinstance(owner, tree.Block) else owner
        key = self.loops_around(write) if loop in loops else write
        return self._values.term("rounds", key, changes=True)

    def _owner(self, write: Node) -> Node:
        """The nearest construct that may run without `write`, or holds statements."""
        node = write
        while isinstance(user := self._symbols.parent[node], _UNCONDITIONAL):
            if isinstance(user, tree.Binary) and user.operator in ("&&", "||"):
                break
            node = user
        return user

    def _surely_precedes(self, write: Node, around: set[Node]) -> bool:
        owner = self._owner(write)
        while isinstance(owner, tree.Block) and owner not in around:  # a bare block, as macros have
            owner = self._symbols.parent[owner]
            if not isinstance(owner, tree.Block):
                return False
        if isinstance(owner, tree.Loop):
            return owner in around and owner.start in (write, *self._ancestors(write))
        return isinstance(owner, tree.Block) and not isinstance(self._symbols.parent[owner], tree.Switch)

    def _assigned(self, write: Node, variable: Variable) -> Node | None:
        if isinstance(write, tree.Assignment) and write.operator == "=" and self._step(write) is None:
            return write.value if self._symbols.variables.get(unwrapped(write.target)) is variable else None
        return None

    def _step(self, write: Node, axis: str = "") -> Sum | None:
        if _axis(_target(write)) != axis or (not axis and _is_part(_target(write))):
            return None
        match write:
            case tree.Unary(operand=target):
                return {ONE: self.step_of(target) * (1 if write.operator == "++" else -1)}
            case tree.Assignment(operator="+=" | "-=", target=target):
                return added({}, self.sum(write.value), self.step_of(target) * int(f"{write.operator[0]}1"))
            case tree.Assignment(operator="=", target=tree.Name() as target, value=tree.Binary() as value):
                is_itself = isinstance(value.left, tree.Name) and value.left.text == target.text
                if is_itself and value.operator == "+":
                    return added({}, self.sum(value.right), self.step_of(target))
        return None


_UNCONDITIONAL = (
    tree.ExpressionStatement,
    tree.Declaration,
    tree.Declarator,
    tree.Assignment,
    tree.Binary,
    tree.Unary,
    tree.Subscript,
    tree.Parenthesized,
    tree.Cast,
    tree.Call,
)


def _target(write: Node) -> Node:
    return write.children()[0]


def _axis(node: Node) -> str:
    """`y`, of `name.y`."""
    match unwrapped(node):
        case tree.Member(name="x" | "y" | "z" | "w" as axis, base=tree.Name(), through_pointer=False):
            return axis
    return ""


def _is_part(node: Node) -> bool:
    return isinstance(unwrapped(node), tree.Member | tree.Subscript)
