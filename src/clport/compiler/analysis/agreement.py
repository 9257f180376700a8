"""Proves that given lanes take the same branches, where value numbers alone do not show it.

Two lanes that agree on every input of a backward slice run that slice alike (Weiser, 1984). The slice follows
data and control dependence, through struct members, private pointers and helpers. It stops at each value that
the lanes are seen to share, so a cycle through a loop or a `goto` needs no proof of its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from clport.catalog.builtins import Builtin
from clport.catalog.operations import Effect
from clport.compiler.analysis.extents import WHOLE, Bytes, address_operands, extent_of
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.numbering.expressions import members_of
from clport.compiler.analysis.numbering.lane_values import LaneValues
from clport.compiler.analysis.numbering.locations import Storage
from clport.compiler.analysis.numbering.ssa import Definition, Definitions, Phi, ssa_of
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.sema.places import accessed_space, is_update, whole_of
from clport.compiler.sema.types import Array, Pointer, Scalar, Space, Type, is_integer
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

ABSOLUTE = ("shuffle", "broadcast")
"""The exchanges whose last argument is the lane that they read."""
SHARED_SPACES = (Space.GLOBAL, Space.LOCAL, Space.CONSTANT)
_OPERATORS = (tree.Literal, tree.Unary, tree.Binary, tree.Conditional, tree.Cast, tree.Elements, tree.Choice)
_LARGEST_SLICE = 2000


class _Control(NamedTuple):
    """Whether a block runs, and how often."""

    frame: Frame
    block: BasicBlock


class _Result(NamedTuple):
    """Some bytes of an expression's value."""

    frame: Frame
    node: Node
    part: Bytes = WHOLE


class _Contents(NamedTuple):
    """Some bytes of a private variable, as a definition leaves them."""

    frame: Frame
    storage: Storage
    part: Bytes
    definition: Definition


_Goal = _Control | _Result | _Contents
_Inputs = Iterator[_Goal | None]
"""What lanes must agree on to agree on a goal. None stands for something that they may not agree on."""


class Agreement:
    """The proofs for some pairs of lanes. Those agree on a private pointer if each has its own copy's."""

    def __init__(self, values: LaneValues, pairs: Iterable[tuple[int, int]]) -> None:
        self._values = values
        self._pairs = list(pairs)
        self._proved: set[_Goal] = set()
        self._failed: set[_Goal | None] = {None}

    def on_arrival(self, frame: Frame, node: Node) -> bool:
        """Whether the lanes of each pair always come to `node` together."""
        return self._holds(_control(frame, node))

    def on_value(self, frame: Frame, node: Node) -> bool:
        """Whether they do, and get the same value there."""
        return self._holds(_Result(frame, node))

    def _holds(self, root: _Goal) -> bool:
        users: dict[_Goal, _Goal | None] = {root: None}
        goals = [root]
        for goal in goals:  # which grows
            for each in self._inputs(goal):
                if each is None or each in self._failed or len(goals) > _LARGEST_SLICE:
                    self._fail(goal, users)
                    return False
                if each not in users and each not in self._proved:
                    users[each] = goal
                    goals.append(each)
        self._proved.update(goals)
        return True

    def _fail(self, goal: _Goal | None, users: dict[_Goal, _Goal | None]) -> None:
        while goal:
            self._failed.add(goal)
            goal = users[goal]

    def _inputs(self, goal: _Goal) -> _Inputs:
        if goal.frame.body.symbols.host_names:
            yield None  # each macro that the slice met would have to be a constant, even if the proof failed
        elif isinstance(goal, _Control):
            yield from _deciding(*goal)
        elif isinstance(goal, _Contents):
            yield from _defining(goal)
        else:
            yield _control(goal.frame, goal.node)
            if not self._is_shared(goal.frame, goal.node):
                yield from _computing(goal.frame, unwrapped(goal.node), goal.part)

    def _is_shared(self, frame: Frame, node: Node) -> bool:
        """Whether the two lanes of each pair are seen to get one value, if they get it together."""
        if not frame.lanes.axes_of(node):
            return True
        type_ = frame.body.types.of_value(node)
        if not isinstance(type_, Pointer) and not (isinstance(type_, Scalar) and is_integer(type_)):
            return False
        value, at = frame.value(node), self._values.at
        return all(at(value, first) == at(value, second) for first, second in self._pairs)


def reads_given_lane(frame: Frame, call: tree.Call, builtin: Builtin) -> bool:
    """Whether a built-in's last argument selects its source, in every build."""
    return len(frame.body.calls[call].builtins) == 1 and len(call.arguments) == builtin.arguments


def _control(frame: Frame, node: Node) -> _Control:
    return _Control(frame, frame.flow.block_of(node))


def _deciding(frame: Frame, block: BasicBlock) -> _Inputs:
    yield from (_Result(frame, each.condition) for each in frame.flow.controlling([block]) if each.condition)
    if frame.caller:
        yield _control(*frame.caller)


def _computing(frame: Frame, node: Node, part: Bytes) -> _Inputs:
    """Yields the inputs of an expression."""
    if isinstance(node, tree.Call):
        yield from _calling(frame, node)
    elif is_update(node):
        yield from _stored(frame, node, WHOLE)
    elif isinstance(node, tree.Unary) and node.operator == "&":
        yield from _addressing(frame, node.operand)
    elif isinstance(node, tree.Name | tree.Subscript | tree.Member) or _is_indirection(node):
        yield from _addressing(frame, node)
        if not isinstance(frame.body.types.of(node), Array):
            yield from _loading(frame, node, part)
    elif isinstance(node, tree.StatementExpression):
        last = node.body.items[-1] if node.body.items and node.first.text == "(" else None
        value = last.expression if isinstance(last, tree.ExpressionStatement) else None
        yield _Result(frame, value) if value else None
    elif isinstance(node, tree.Binary) and node.operator == ",":
        yield _Result(frame, node.right)
    elif isinstance(node, _OPERATORS):
        yield from (_Result(frame, each) for each in node.children())
    else:
        yield None


def _is_indirection(node: Node) -> bool:
    return isinstance(node, tree.Unary) and node.operator == "*"


def _calling(frame: Frame, call: tree.Call) -> _Inputs:
    callee = frame.body.calls[call]
    row, builtin = callee.standard, callee.builtin
    if builtin and builtin.operation in ABSOLUTE and reads_given_lane(frame, call, builtin):
        yield _Result(frame, call.arguments[-1])
    elif callee.functions and (helper := frame.only_callee(call)):
        for jump, target in helper.body.targets.items():
            if target is helper.body.definition and isinstance(jump, tree.Jump) and jump.value:
                yield _Result(helper, jump.value)
    elif row and row.is_pure and not row.is_work_item_id and not callee.functions:
        yield from (_Result(frame, each) for each in call.arguments)
    else:
        yield None


def _addressing(frame: Frame, place: Node) -> _Inputs:
    """Yields what picks an lvalue, or a part of a value."""
    whole = whole_of(place, frame.body.types)
    yield from (_Result(frame, each) for each in address_operands(place, frame.body.types))
    if not isinstance(whole, tree.Name | tree.Subscript | tree.Member) and not _is_indirection(whole):
        yield _Result(frame, whole)


def _loading(frame: Frame, place: Node, part: Bytes) -> _Inputs:
    """Lanes that load from one place in shared memory together get one value."""
    space = accessed_space(place, frame.body.types)
    if space is None and not isinstance(place, tree.Name):
        return  # a part of a value
    if space in SHARED_SPACES:
        return
    location = frame.locations.of(place)
    storage, covered, offset = extent_of(location)
    if not storage:
        yield None
    elif storage.frame and storage.variable.is_private:
        if offset is not None and part != WHOLE:
            covered = part.moved(offset)
        yield _Contents(frame, storage, covered, _definitions(frame, storage).before(place))


def _definitions(frame: Frame, storage: Storage) -> Definitions:
    return ssa_of(frame.body).of(storage.variable if storage.frame is frame else None)


def _defining(goal: _Contents) -> _Inputs:
    frame, storage, part, definition = goal
    if isinstance(definition, Phi):
        yield from (goal._replace(definition=each) for each in definition.operands.values())
    elif definition is None:
        yield from _entering(frame, storage, part)
    elif isinstance(definition, tree.Declarator):
        yield _control(frame, definition)
        if definition.initializer:
            yield from _initializing(frame, definition.initializer, storage.variable.type, part)
    elif isinstance(definition, tree.Call):
        yield from _returning(goal, definition)
    elif is_update(definition):
        yield from _assigning(goal, definition)
    else:
        yield None


def _entering(frame: Frame, storage: Storage, part: Bytes) -> _Inputs:
    """Yields what gives a variable its value at the start of a call."""
    variable, parameters = storage.variable, frame.body.symbols.parameters
    if storage.frame is frame and not variable.is_parameter:
        return
    if not frame.caller:
        yield from () if storage.frame is frame and frame.body.function.is_kernel else [None]
        return
    caller, call = frame.caller
    if storage.frame is not frame:
        yield _Contents(caller, storage, part, _definitions(caller, storage).before(call))
    elif variable in parameters and len(parameters) == len(call.arguments):
        yield from _initializing(caller, call.arguments[parameters.index(variable)], variable.type, part)
    else:
        yield None


def _initializing(frame: Frame, value: Node, type_: Type, part: Bytes) -> _Inputs:
    """Yields the expressions that give some bytes of an object of `type_` their value."""
    types = frame.body.types
    if not isinstance(value, tree.Elements):
        yield _Result(frame, value, part if types.of(value) == type_ and type_.size else WHOLE)
        return
    members = [] if value.is_designated else members_of(type_)
    pairs = list(zip(members, value.items, strict=False))
    is_braced = (
        isinstance(member, Scalar | Pointer) or isinstance(item, tree.Elements) or types.of(item) == member
        for (_, member), item in pairs
    )
    if len(members) != len(value.items) or not all(is_braced):
        yield from (_Result(frame, each) for each in value.items)
        return
    for (offset, member), item in pairs:
        if part.meets(Bytes(offset, offset + (member.size or inf))):
            yield from _initializing(frame, item, member, part.moved(-offset))


def _returning(goal: _Contents, call: tree.Call) -> _Inputs:
    """Yields what a variable holds after a call that may store to it."""
    frame, storage = goal.frame, goal.storage
    if not frame.body.effects.own(call) & Effect.WRITE_PRIVATE:
        yield goal._replace(definition=_definitions(frame, storage).before(call))
    elif frame.body.calls[call].functions and (helper := frame.only_callee(call)):
        yield goal._replace(frame=helper, definition=_definitions(helper, storage).at_start(helper.flow.exit))
    else:
        yield None


def _assigning(goal: _Contents, write: Node) -> _Inputs:
    frame, storage, part, _ = goal
    target = write.children()[0]
    written, covered, offset = extent_of(frame.locations.of(target))
    earlier = goal._replace(definition=_definitions(frame, storage).before(write))
    if written and (written != storage or not covered.meets(part)):
        yield earlier
        return
    yield _control(frame, write)
    yield from _addressing(frame, target)
    yield from _stored(frame, write, WHOLE if offset is None else part.moved(-offset))
    if offset is None or covered.start > part.start or covered.end < part.end:
        yield earlier


def _stored(frame: Frame, write: Node, part: Bytes) -> _Inputs:
    """Yields the inputs of what an assignment, `++` or `--` stores."""
    if isinstance(write, tree.Assignment) and write.operator == "=":
        yield from _initializing(frame, write.value, frame.body.types.of(write.target), part)
    else:
        yield from (_Result(frame, each) for each in write.children())
