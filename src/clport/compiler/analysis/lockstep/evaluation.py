"""Works out value numbers for each work-item of one trial launch."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from itertools import islice, product
from typing import NamedTuple

from clport.compiler.analysis.lockstep.aggregates import is_integer_at
from clport.compiler.analysis.lockstep.functions import ELEMENT, function_of
from clport.compiler.analysis.lockstep.id_dependence import choosers, follows_id
from clport.compiler.analysis.lockstep.numbering import (
    GROUP_ID,
    GROUPS,
    LOCAL_ID,
    LOCAL_SIZE,
    GroupNumbering,
    is_id,
)
from clport.compiler.analysis.numbering.algebra import OBJECT, SIZE_OF
from clport.compiler.analysis.numbering.locations import Part, Storage
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.sema.types import Array, Pointer, Space, Type
from clport.syntax import tree

Numbers = int | list[int]
"""One for all work-items, or one for each."""
Given = Symbol | Value
"""A number that all work-items share and the source does not show: its symbol, or its place in memory."""
OBJECT_BITS = 58
"""An address is its object's number, and then so many bits of offset."""
HOST_TYPE_SIZE = 4
_HOST_ROW = 1 << 12
"""The length of an array that the host sizes."""
_BUFFER_START = 1 << OBJECT_BITS - 2
"""An offset that a trial makes up may lead to before a buffer's start."""
_GENERATOR, _MODULUS = 40_503, 65_521
_LARGE = 1021
"""It is prime, and so moves an index under any mask or remainder."""
GROUP_COUNT = _LARGE
WAVE = 64
"""Work-items that rely on lockstep lie within so many."""


class Launch(NamedTuple):
    """One work-group of a launch. In local memory, each host's macro is its first extent."""

    shape: tuple[int, int, int]
    arguments: int | None
    """The value of every integer argument. None for values that are large and far apart."""
    items: int = WAVE
    """How many of its work-items run."""
    first: int = 0
    """The linear id of the first that runs."""
    numbers: Mapping[Given, int] = {}
    """Those that have values of their own."""
    pinned: Mapping[Given, int] = {}
    """The same, and branches go by them even if they are data."""
    leaps: bool = False
    """Whether long loops leap to their later rounds, or are only cut short."""
    counts_flags: bool = False
    """Whether the pinned numbers are flags that loops count. Every branch is then tried both ways."""

    @property
    def width(self) -> int:
        return next((each for each in self.shape if each > 1), 1)


class Evaluation:
    def __init__(self, numbering: GroupNumbering, space: Space, launch: Launch) -> None:
        self._space = space
        self._numbering = numbering
        self._launch = launch
        group = product(*map(range, reversed(launch.shape)))
        places = list(islice(group, launch.first, launch.first + launch.items))
        self.count = len(places)
        self.ids = [list(each) for each in zip(*places, strict=True)][::-1]
        """Each work-item's local id, by dimension."""
        self.joins: dict[Symbol, Numbers | None] = {}
        self.objects: dict[int, Type] = {}
        """The types of the objects in the memory, by their numbers."""
        self._arguments = 0
        self._fixed: dict[Symbol, Numbers | None] = {}
        self._current: dict[Symbol, Numbers | None] = {}
        """Those that were made from joins, since the last of those changed."""

    def assign(self, joins: dict[Symbol, Numbers | None]) -> None:
        self.joins |= joins
        self._current.clear()

    def of(self, value: Value) -> Numbers | None:
        """Returns None for what is not known, or is not an integer or an address in the memory."""
        common, own = 0, None
        for monomial, factor in value.terms.items():
            varying = None
            for symbol in monomial:
                if (numbers := self._of_symbol(symbol)) is None:
                    return None
                if isinstance(numbers, int):
                    factor *= numbers
                else:
                    varying = list(map(operator.mul, varying, numbers)) if varying else numbers
            if not varying:
                common += factor
            elif own:
                own = [total + each * factor for total, each in zip(own, varying, strict=True)]
            else:
                own = [each * factor for each in varying]
        return common if not own else [each + common for each in own] if common else own

    def is_guessed(self, value: Value) -> bool:
        """Whether a value hangs on what the trial has made up for the host's macros and arguments."""
        inputs = [each for each in self._numbering.inputs([value]) if self._own_number(each) is None]
        is_hosts = any(each.operator == "host" or is_tried(self._numbering, each) for each in inputs)
        return is_hosts or self.scatters(value)

    def awaits_number(self, value: Value) -> bool:
        """Whether a value hangs on an element of local memory that only later launches give a number."""
        has_none = self._space is Space.LOCAL and self._launch.arguments is None
        return has_none and self._numbering.has_input(value, shared_place)

    def scatters(self, value: Value) -> bool:
        """Whether a value hangs on a work-item's own data, for which the trial gives all of them one."""
        return self._numbering.has_input(value, _is_own_data)

    def follows_data(self, value: Value) -> bool:
        """Whether it scatters, or a branch on such data picks it, as in `if (t[i] < x) rank++`."""
        return self.scatters(value) or any(map(self.scatters, choosers_below(self._numbering, value)))

    def is_count(self, join: Symbol) -> bool:
        """Whether a loop's variable sums up the flags that the launch pins."""
        if not self._launch.counts_flags:
            return False
        tests = choosers_below(self._numbering, Value.of(join))
        inputs = self._numbering.inputs([Value.of(join), *tests])
        return any(each.loops and self.pinned(each) is not None for each in inputs)

    def pinned(self, symbol: Symbol) -> int | None:
        key = made_up(self._numbering, symbol) if self._launch.pinned else None
        return self._launch.pinned.get(key) if key else None

    def spread(self, numbers: Numbers) -> list[int]:
        return [numbers] * self.count if isinstance(numbers, int) else numbers

    def _of_symbol(self, symbol: Symbol) -> Numbers | None:
        if symbol in self._fixed:
            return self._fixed[symbol]
        if symbol in self._numbering.joins:
            return self.joins.get(symbol)
        if symbol not in self._current:
            found = self._operation(symbol) if symbol.operands else self._input(symbol)
            if all(each in self._fixed for operand in symbol.operands for each in operand.symbols):
                self._fixed[symbol] = found
                return found
            self._current[symbol] = found
        return self._current[symbol]

    def _operation(self, symbol: Symbol) -> Numbers | None:
        if not (function := function_of(symbol)):
            return self._input(symbol)
        if symbol.operator == ELEMENT and isinstance(index := self.of(symbol.operands[0]), int):
            items = symbol.operands[1:]  # the others may not have been set yet
            return self.of(items[index % len(items)])
        operands = [each for each in map(self.of, symbol.operands) if each is not None]
        if len(operands) < len(symbol.operands):
            return None
        try:
            if all(isinstance(each, int) for each in operands):
                return int(function(*operands))
            return list(map(function, *map(self.spread, operands)))
        except (ArithmeticError, TypeError):  # a divisor of zero, or too few arguments
            return None

    def _input(self, symbol: Symbol) -> Numbers | None:
        name, subject, launch = symbol.operator, symbol.subject, self._launch
        if (pinned := self.pinned(symbol)) is not None:
            return pinned
        if isinstance(subject, int) and name in (LOCAL_ID, LOCAL_SIZE, GROUP_ID, GROUPS):
            id_ = self.ids[subject] if launch.shape[subject] > 1 else 0
            return {LOCAL_ID: id_, LOCAL_SIZE: launch.shape[subject], GROUP_ID: 0, GROUPS: GROUP_COUNT}[name]
        if name == OBJECT and isinstance(subject, Storage):
            return self._address(subject)
        if name == SIZE_OF and isinstance(subject, tuple):
            return _HOST_ROW if isinstance(subject[0], Array) else HOST_TYPE_SIZE
        if name == "host" and isinstance(subject, tree.SizeOf):
            return HOST_TYPE_SIZE
        if (number := self._own_number(symbol)) is not None:
            return number
        if name == "host" and self._space is Space.LOCAL:
            return launch.width
        if self._space is Space.LOCAL and shared_place(self._numbering, symbol):
            return launch.arguments
        if kept := _kept_pointer(self._numbering, symbol):
            return self._start(*kept) if kept[1].space is self._space else None
        if is_argument(self._numbering, symbol) or self._may_be_pitch(symbol):
            self._arguments += 1
            return launch.arguments or _LARGE + 4096 * self._spacing(self._arguments - 1)
        if name == "any":  # an asynchronous copy takes at least its first element
            return 0
        return 1 if is_data(self._numbering, symbol) else None

    def _own_number(self, symbol: Symbol) -> int | None:
        key = given(self._numbering, symbol) if self._launch.numbers else None
        return self._launch.numbers.get(key) if key else None

    def _spacing(self, index: int) -> int:
        """In a buffer, pitches in even steps would add up to one another, so that rows would meet."""
        return index if self._space is Space.LOCAL else pow(_GENERATOR, index, _MODULUS) - 1

    def _may_be_pitch(self, symbol: Symbol) -> bool:
        """Whether the host may lay out global memory by it, as it may by an argument."""
        if self._space is Space.LOCAL or _is_own_data(self._numbering, symbol):
            return False
        return symbol.operator == "host" or _is_from_buffer(self._numbering, symbol)

    def _address(self, storage: Storage) -> int | None:
        variable = storage.variable
        is_buffer = not storage.frame and variable.is_parameter and isinstance(variable.type, Pointer)
        space = variable.type.space if is_buffer and isinstance(variable.type, Pointer) else variable.space
        return self._start(storage, variable.type) if space is self._space else None

    def _start(self, subject: Storage | Value, type_: Type) -> int:
        number = self._numbering.objects.setdefault(subject, len(self._numbering.objects) + 1)
        self.objects[number] = type_
        return (number << OBJECT_BITS) + (_BUFFER_START if self._space is Space.GLOBAL else 0)


class FirstRounds(Evaluation):
    """Gives each join the first value that it can have, with no trial."""

    def _of_symbol(self, symbol: Symbol) -> Numbers | None:
        if (join := self._numbering.joins.get(symbol)) and symbol not in self.joins:
            self.joins[symbol] = None  # in case it leads back to itself
            self.joins[symbol] = next(map(self.of, join.on_entry), None)
        return super()._of_symbol(symbol)


def made_up(numbering: GroupNumbering, symbol: Symbol) -> Given | None:
    """Returns one key for all uses of a number that a trial chooses: a given one, data, or a group's id."""
    is_chosen = symbol.operator == GROUP_ID or is_data(numbering, symbol)
    return given(numbering, symbol) or (symbol if is_chosen else None)


def has_number(numbering: GroupNumbering, value: Value) -> bool:
    """Whether it hangs on a number from the host, or on data."""
    return numbering.has_input(value, given) or numbering.has_input(value, is_data)


def is_of_ids(numbering: GroupNumbering, value: Value) -> bool:
    """Whether it hangs on the local id, and on no such number."""
    return numbering.has_input(value, is_id) and not has_number(numbering, value)


def is_argument(numbering: GroupNumbering, symbol: Symbol) -> bool:
    """Whether it is one, or like one, a number that all work-items load from a variable in local memory."""
    if symbol not in numbering.unfollowed:
        return symbol.operator == "argument"
    _, node = numbering.unfollowed[symbol]
    return isinstance(node, tree.Name) and not _part_of(symbol) and _loads(numbering, symbol, Space.LOCAL)


def given(numbering: GroupNumbering, symbol: Symbol) -> Given | None:
    """Returns one key for all uses of an argument, a host's macro or an integer that all load."""
    if symbol.operator == "host":
        return None if isinstance(symbol.subject, tree.SizeOf) else symbol
    if not (is_tried(numbering, symbol) or _is_from_buffer(numbering, symbol)):
        return None
    if _is_own_data(numbering, symbol):
        return None
    if symbol not in numbering.unfollowed:
        return symbol
    place = _place_of(numbering, symbol)
    indices = {each: given(numbering, each) for each in place.symbols if each in numbering.unfollowed}
    return place.substituted({each: key for each, key in indices.items() if isinstance(key, Value)})


def is_tried(numbering: GroupNumbering, symbol: Symbol) -> bool:
    """Whether launches give it several numbers in turn."""
    return is_argument(numbering, symbol) or shared_place(numbering, symbol) is not None


def shared_place(numbering: GroupNumbering, symbol: Symbol) -> Value | None:
    """Returns the address of an integer that all work-items load from one element in local memory."""
    if symbol not in numbering.unfollowed:
        return None
    _, node = numbering.unfollowed[symbol]
    is_element = isinstance(node, tree.Subscript | tree.Member | tree.Unary) or _part_of(symbol)
    if not is_element or not _loads(numbering, symbol, Space.LOCAL):
        return None
    return None if _is_own_data(numbering, symbol) else _place_of(numbering, symbol)


def _place_of(numbering: GroupNumbering, load: Symbol) -> Value:
    frame, node = numbering.unfollowed[load]
    part = _part_of(load)
    return frame.locations.of(node).address + Value.of(part.offset if part else 0)


def _part_of(load: Symbol) -> Part | None:
    """Returns which bytes it is, of a structure or a vector that is loaded whole."""
    match load.subject:
        case (_, (_, Part() as part)):
            return part
    return None


def _kept_pointer(numbering: GroupNumbering, symbol: Symbol) -> tuple[Value, Pointer] | None:
    """Returns the one place in local memory from which all load a pointer. It gets an object of its own."""
    if symbol not in numbering.unfollowed:
        return None
    frame, node = numbering.unfollowed[symbol]
    if not isinstance(node, tree.Name | tree.Subscript | tree.Member | tree.Unary):
        return None
    type_ = frame.body.types.of(node)
    if not isinstance(type_, Pointer) or frame.body.types.space_of(node) is not Space.LOCAL:
        return None
    place = frame.locations.of(node).address
    return None if any(each.loops or each.axes for each in place.symbols) else (place, type_)


def _loads(numbering: GroupNumbering, symbol: Symbol, space: Space) -> bool:
    """Whether a symbol that is not followed is an integer from that memory."""
    frame, node = numbering.unfollowed[symbol]
    types = frame.body.types
    return types.space_of(node) is space and is_integer_at(types.of(node), _part_of(symbol))


def is_data(numbering: GroupNumbering, symbol: Symbol) -> bool:
    """Whether it may be any number, so that a trial makes one up."""
    return _is_from_buffer(numbering, symbol) or _is_own_data(numbering, symbol)


def _is_own_data(numbering: GroupNumbering, symbol: Symbol) -> bool:
    """Whether it differs by work-item and cannot be worked out: a load, an atomic's result, a `float`."""
    if symbol not in numbering.scattered:
        is_opaque = symbol in numbering.unfollowed or (bool(symbol.operands) and not function_of(symbol))
        numbering.scattered[symbol] = is_opaque and follows_id(numbering, symbol)
    return numbering.scattered[symbol]


def choosers_below(numbering: GroupNumbering, value: Value) -> list[Value]:
    """Returns the conditions that choose among the operands of the joins that a value is made of."""
    joins = filter(None, map(numbering.joins.get, numbering.inputs([value])))
    return [condition for each in joins for condition in choosers(numbering, each)]


def _is_from_buffer(numbering: GroupNumbering, symbol: Symbol) -> bool:
    """Whether it is an integer from one of the host's buffers, which may hold anything."""
    if symbol.operator == "load" and isinstance(symbol.subject, tuple):
        base, type_, _, part = symbol.subject
        storage = base and base.subject
        return isinstance(storage, Storage) and storage.variable.is_parameter and is_integer_at(type_, part)
    return symbol in numbering.unfollowed and _loads(numbering, symbol, Space.GLOBAL)
