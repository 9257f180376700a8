"""Runs a tree for all work-items in lockstep, and rejects whatever the specifications leave undefined.

It shares nothing with clport, so it is a second opinion on Intel's runtime as well as on the ports.
"""

import itertools
import math
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from . import memory_tree as m
from . import tree as t
from .errors import TooLong, require
from .exchange_model import Exchanges
from .memory_model import Memory
from .payloads import (
    COMBINE,
    ELEMENT_DTYPES,
    INPUT,
    OPERANDS,
    OPERATORS,
    PAYLOADS,
    U32,
)
from .scalars import DTYPES, common_type, narrowed, type_of

UNWRITTEN = 0xDEADBEEF
MAX_STATEMENTS = 1500

Mask = np.ndarray  # for each work-item, whether it takes part


@dataclass(frozen=True)
class Trace:
    out: np.ndarray
    exchanges: int  # how many ran
    inactive_sub_groups: int  # how many of them some sub-group of the work-group stayed out of
    inactive_lanes: int  # how many of them some lane of the sub-group stayed out of
    arrivals: list[Mask]  # who came to each exchange or sub-group barrier, in order


def run(kernel: t.Kernel) -> Trace:
    machine = Machine(kernel)
    machine.call(kernel.body, {}, np.ones(machine.items, bool))
    return Trace(
        machine.out, machine.exchanges, machine.inactive_sub_groups, machine.inactive_lanes, machine.arrivals
    )


def row_width(launch: t.Launch) -> int | None:
    """The sub-group size of a kernel that states none."""
    return next((width for width in (32, 16, 8) if launch.local_size[0] % width == 0), None)


def _declared(statements: Sequence[t.Statement]) -> set[str]:
    return {
        declarator.name
        for each in statements
        if isinstance(each, t.Declare)
        for declarator in each.declarators
    }


def _mixed(node: t.Mixed, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The payloads are small enough that no signed result overflows, and no `float` is rounded."""
    common = common_type(*node.types)
    pairs = zip(node.types, (left, right), strict=True)
    result = OPERATORS[node.op](*(OPERANDS[name].pack(words).astype(DTYPES[common]) for name, words in pairs))
    return result.astype(U32) if result.dtype == bool else OPERANDS[common].unpack(result)


@dataclass
class Variable:
    values: np.ndarray  # by work-item and element
    initialised: Mask
    shape: tuple[int, ...] = ()
    width: int = 0
    unset: np.ndarray | None = None  # like `values`, if it was declared without any


@dataclass
class _Frame:
    variables: ChainMap
    result: np.ndarray
    waiting: dict[str, Mask] = field(default_factory=dict)  # by label, or "break" or "continue"


class Machine:
    def __init__(self, kernel: t.Kernel):
        launch = self.launch = kernel.launch
        self.helpers = {helper.name: helper for helper in kernel.helpers}
        self.items = math.prod(launch.global_size)
        self.nobody = np.zeros(self.items, bool)
        self.out = np.full(t.WORDS, UNWRITTEN, U32)
        self.statements = self.exchanges = self.inactive_sub_groups = self.inactive_lanes = 0
        self.frames: list[_Frame] = []
        self.arrivals: list[Mask] = []
        width, (x, y, _) = launch.sub_group_size, launch.local_size
        self.g = np.arange(self.items)
        self.me = self.g % launch.group_items
        self.lane = self.me % width
        self.first_lane = self.g - self.lane
        self.lanes = np.minimum(width, launch.group_items - (self.me - self.lane))
        self.group = self.g // launch.group_items
        require(launch.width_from != "row" or row_width(launch) == width, "the row implies another size")
        self.members = kernel.members
        self.among_lanes = Exchanges(self)
        self.memory = (
            Memory(self) if any(isinstance(node, m.Pointer | m.CopyOut) for node in kernel.walk()) else None
        )
        self.exited = self.nobody  # from the kernel
        self.jumped = self.nobody  # out of the statement expression that has just ended
        self.yielded = self.filled(0)
        self.queries = {
            "g": self.g,
            "me": self.me,
            "lane": self.lane,
            "n": launch.n,
            "STEP": launch.step,
            "get_sub_group_local_id()": self.lane,
            "get_sub_group_id()": self.me // width,
            "get_sub_group_size()": self.lanes,
            "get_max_sub_group_size()": width,
            "get_num_sub_groups()": -(-launch.group_items // width),
            "get_local_id(0)": self.me % x,
            "get_local_id(1)": self.me // x % y,
            "get_local_id(2)": self.me // (x * y),
        }
        for axis, place in enumerate(np.unravel_index(self.group, launch.groups, order="F")):
            size = launch.local_size[axis]
            self.queries |= {
                f"get_group_id({axis})": place,
                f"get_num_groups({axis})": launch.groups[axis],
                f"get_local_size({axis})": size,
                f"get_global_size({axis})": launch.global_size[axis],
                f"get_global_id({axis})": place * size + self.queries[f"get_local_id({axis})"],
            }

    @property
    def frame(self) -> _Frame:
        return self.frames[-1]

    def filled(self, value: np.ndarray | int) -> np.ndarray:
        return np.full(self.items, value, U32)

    def call(self, body: t.Block, variables: dict[str, Variable], mask: Mask) -> np.ndarray:
        self.frames.append(_Frame(ChainMap(variables), self.filled(0)))
        self.block(body, mask)
        return self.frames.pop().result

    def arrive_together(self, mask: Mask, whole_group: bool) -> bool:
        return bool((mask == mask[self.g - self.me if whole_group else self.first_lane]).all())

    def meet(self, mask: Mask, whole_group: bool = False) -> None:
        require(self.arrive_together(mask, whole_group), "not all work-items reach a collective")

    def count_exchange(self, mask: Mask) -> None:
        self.exchanges += 1
        self.arrivals.append(np.isin(self.first_lane, self.first_lane[mask]))  # idle lanes come along
        self.inactive_lanes += not self.arrive_together(mask, whole_group=False)
        self.inactive_sub_groups += not self.arrive_together(mask[self.first_lane], whole_group=True)

    def place(self, name: str, index: t.Expression | None, mask: Mask) -> tuple[np.ndarray, tuple]:
        variable = self.frame.variables[name]
        require(variable.initialised[mask], "a jump passed a declaration")
        element = 0 if index is None else np.where(mask, self.value(index, mask), 0)
        require(element < variable.values.shape[1], "index outside an array")
        return variable.values, (self.g, element)

    def typed_place(self, node: t.Fetch | t.Refill, mask: Mask) -> tuple[np.ndarray, tuple]:
        variable, element = self.frame.variables[node.name], 0
        require(variable.initialised[mask], "a jump passed a declaration")
        for subscript, extent in zip(node.subscripts, variable.shape, strict=True):
            at = np.where(mask, self.value(subscript, mask), 0)
            require(at < extent, "index outside an array")
            element = element * extent + at
        return variable.values, (self.g, element)

    def part(self, node: t.Part | t.SetPart, mask: Mask) -> tuple[np.ndarray, tuple]:
        variable = self.frame.variables[node.name]
        require(variable.initialised[mask], "a jump passed a declaration")
        parts = variable.values.view(ELEMENT_DTYPES[node.type])
        row = self.value(node.row or t.Const(0), mask).astype(np.int64)
        at = np.where(mask, row * variable.width * 4 // parts.itemsize + self.value(node.index, mask), 0)
        require(at < parts.shape[1], "index outside an array")
        return parts, (self.g, at)

    def value(self, node: t.Expression, mask: Mask) -> np.ndarray:
        """The value for each work-item; it means nothing outside `mask`."""
        if not mask.any():
            return self.filled(0)
        match node:
            case t.Const(value):
                return self.filled(value)
            case t.Query(text):
                return self.filled(self.queries[text])
            case t.Var(name) | t.Element(name):
                values, at = self.place(name, getattr(node, "index", None), mask)
                return values[at]
            case t.Load(index):
                at = np.where(mask, self.value(index, mask), 0)
                require(at < t.WORDS, "load outside the buffer")
                return INPUT[at]
            case t.Not(operand):
                return self.filled(self.value(operand, mask) == 0)
            case t.Narrowed(type_name, operand):
                return narrowed(type_name, self.value(operand, mask))
            case t.Mixed(left=left, right=right):
                return _mixed(node, self.value(left, mask), self.value(right, mask))
            case m.Read():
                return self.memory.read(node, mask)
            case t.StatementExpression(body):
                self.jumped = mask & ~self.block(body, mask)
                return self.yielded
            case t.Binary(op, left, right):
                first, second = self.value(left, mask), self.value(right, mask)
                if op in ("/", "%"):
                    second = np.where(mask, second, 1)
                    require(second != 0, "division by zero")
                return self.filled(OPERATORS[op](first, second))
            case t.Sequenced(",", left, right):
                self.value(left, mask)
                return self.value(right, mask)
            case t.Sequenced(op, left, right):
                first = self.value(left, mask) != 0
                undecided = mask & (first if op == "&&" else ~first)
                return self.filled(np.where(undecided, self.value(right, undecided) != 0, first))
            case t.Conditional(condition, then, otherwise):
                taken = self.chosen(condition, mask)
                return np.where(taken, self.value(then, taken), self.value(otherwise, mask & ~taken))
            case t.ByMode(then, otherwise):
                return self.value(then if self.launch.mode else otherwise, mask)
            case t.Assign(name, op, value, index):
                new = self.value(value, mask)
                return self.assign(name, op, new, index, mask & ~self.jumped)
            case t.Increment(name, prefix):
                old, new = self.value(t.Var(name), mask), self.assign(name, "+", self.filled(1), None, mask)
                return new if prefix else old
            case t.Exchange(whole_group=True):
                return self.among_lanes.group_collective(node, mask)
            case t.IdleShuffle():
                return self.among_lanes.idle_shuffle(node, mask)
            case t.Exchange():
                return self.among_lanes.exchange(node, mask)
            case t.Fetch():
                return self.among_lanes.fetch(node, mask)
            case t.FetchWindow():
                return self.among_lanes.fetch_window(node, mask)
            case t.Routed(access=access):
                return self.value(access, mask)
            case t.Part():
                parts, at = self.part(node, mask)
                return parts[at].astype(U32)
            case t.BlockRead(type_name, offset):
                start = np.where(mask, self.value(offset, mask), 0)
                words, at = self.among_lanes.block_places(INPUT, type_name, start, mask)
                return PAYLOADS[type_name].unpack(words[at])
            case t.Call(name):
                return self.call(self.helpers[name].body, self.parameters(node, mask), mask)
            case t.MacroExpression(body) | t.MacroArgument(body) | t.HostMacro(body):
                return self.value(body, mask)
        raise TypeError(node)

    def parameters(self, node: t.Call, mask: Mask) -> dict[str, Variable]:
        helper = self.helpers[node.name]
        values = {
            name: self.value(argument, mask)[:, None].copy()
            for name, argument in zip(helper.parameters, node.arguments, strict=True)
        }
        if node.pointer:
            values["shared"] = self.memory.address(node.pointer, mask)[:, None].copy()
        if helper.record == "r.":
            values |= {f"r.{name}": words for name, words in self.record(node.record, mask).items()}
        variables = {name: Variable(words, mask) for name, words in values.items()}
        if helper.record == "r->":
            (prefix,) = node.record.prefixes
            variables |= {
                f"r->{each.name}": self.frame.variables[prefix + each.name] for each in self.members
            }
        if node.pointee:
            variables["*p"] = self.frame.variables[node.pointee]
        return variables

    def record(self, node: t.RecordValue, mask: Mask) -> dict[str, np.ndarray]:
        """A copy of each member."""
        is_first, copies = self.chosen(node.condition, mask), {}
        for member in self.members:
            first, last = (self.place(node.prefixes[i] + member.name, None, mask)[0] for i in (0, -1))
            copies[member.name] = np.where(is_first[:, None], first, last)
        return copies

    def converge(self, mask: Mask) -> None:
        if self.memory:
            self.memory.clock.meet(mask)

    def chosen(self, condition: t.Expression | None, mask: Mask) -> Mask:
        self.converge(mask)
        return mask if condition is None else mask & (self.value(condition, mask) != 0)

    def assign(
        self, name: str, op: str, new: np.ndarray, index: t.Expression | None, mask: Mask
    ) -> np.ndarray:
        values, at = self.place(name, index, mask)
        values[at] = np.where(mask, narrowed(type_of(name), OPERATORS[op](values[at], new)), values[at])
        if (unset := self.frame.variables[name].unset) is not None:
            unset[at] &= ~mask
        return values[at]

    def resume(self, label: str) -> Mask:
        return self.frame.waiting.pop(label, self.nobody)

    def block(self, node: t.Block, mask: Mask) -> Mask:
        """Always runs the earliest statement that anyone waits at, so work-items rejoin after a `goto`."""
        frame = self.frame
        frame.variables = frame.variables.new_child()
        labels = [(i, s.name) for i, s in enumerate(node.statements) if isinstance(s, t.Label)]
        ahead: dict[int, Mask] = {}
        own, hidden = frame.variables.maps[0], {}  # a jump back leaves the scope of later declarations
        position = 0
        while position < len(node.statements):
            own |= {each: hidden.pop(each) for each in _declared([node.statements[position]]) & hidden.keys()}
            mask = self.execute(node.statements[position], mask | ahead.pop(position, self.nobody))
            position += 1
            behind = [i for i, name in labels if i < position and name in frame.waiting]
            if behind:
                ahead[position] = mask | ahead.get(position, self.nobody)
                position, mask = behind[0], self.nobody
                hidden |= {each: own.pop(each) for each in _declared(node.statements[position:]) & own.keys()}
        frame.variables = frame.variables.parents
        return mask | ahead.get(position, self.nobody)

    def execute(self, node: t.Statement, mask: Mask) -> Mask:
        """Runs `node`, and returns the work-items that go on to the next statement."""
        if not mask.any() and not isinstance(node, t.Declaration | t.Label | t.Block | t.If):
            return mask
        self.statements += 1
        if self.statements >= MAX_STATEMENTS:
            raise TooLong("runs too long")
        self.converge(mask)
        match node:
            case t.Block():
                return self.block(node, mask)
            case t.MacroStatement(body) | t.StatementArgument(body):
                return self.block(body, mask)
            case t.IfMode(then, otherwise):
                return self.block(then if self.launch.mode else otherwise, mask)
            case t.If(condition, then, otherwise):
                taken = self.chosen(condition, mask)
                return self.block(then, taken) | self.block(otherwise or t.Block(), mask & ~taken)
            case t.Loop():
                return self.loop(node, mask)
            case t.Switch():
                return self.switch(node, mask)
            case t.Label(name):
                return mask | self.resume(name)
            case t.Jump(keyword, label):
                self.frame.waiting[label or keyword] = mask | self.resume(label or keyword)
                return self.nobody
            case t.Return(value):
                if value is not None:
                    self.frame.result[mask] = self.value(value, mask)[mask]
                if len(self.frames) == 1:
                    self.exited = self.exited | mask
                return self.nobody
        self.perform(node, mask)
        jumped, self.jumped = self.jumped, self.nobody
        return mask & ~jumped

    def perform(self, node: t.Statement, mask: Mask) -> None:
        match node:
            case t.Declare(declarators):
                for declarator in declarators:
                    self.declare(declarator, mask)
            case t.DeclareRecord(values=values):
                remaining = iter(values)
                for prefix, member in itertools.product(node.prefixes, self.members):
                    words = itertools.islice(remaining, member.length or 1)
                    self.define(prefix + member.name, [self.value(word, mask) for word in words], mask)
            case t.CopyRecord(name, source):
                for member, words in self.record(source, mask).items():
                    self.define(f"{name}.{member}", list(words.T), mask)
            case t.Yield(value):
                self.yielded = self.value(value, mask)
            case t.Evaluate(expression):
                self.value(expression, mask)
            case t.Refill(value=value):
                values, at = self.typed_place(node, mask)
                values[at] = np.where(mask, self.value(value, mask), values[at])
            case t.SetPart(value=value):
                parts, at = self.part(node, mask)
                parts[at] = np.where(mask, self.value(value, mask).astype(parts.dtype), parts[at])
            case t.Store(slot, op, value):
                new, at = self.value(value, mask)[mask], slot * t.SLOT_WORDS + self.g[mask]
                self.out[at] = OPERATORS[op](self.out[at], new)
            case t.BlockWrite(slot, type_name, value):
                data = PAYLOADS[type_name].pack(self.value(value, mask))
                start = slot * t.SLOT_WORDS + 4 * self.first_lane
                elements, at = self.among_lanes.block_places(self.out, type_name, start, mask)
                elements[at[mask]] = data[mask]
            case t.Atomic(op, cell, value):
                values = self.value(value, mask)[mask]
                COMBINE[op].at(self.out, np.full(len(values), t.ATOMIC_CELLS[op] + cell), values)
            case t.Barrier(whole_group, after_exit):
                self.arrivals += [] if whole_group else [mask]
                self.meet(mask | self.exited if after_exit else mask, whole_group)
                if whole_group and self.memory:
                    self.memory.clock.barrier(mask)
            case t.PassRound(whole_group, name, value, distance):
                self.arrivals += [] if whole_group else [mask]
                self.meet(mask, whole_group)
                position, size = (
                    (self.me, self.launch.group_items) if whole_group else (self.lane, self.lanes)
                )
                source = self.g - position + (position + distance) % size
                self.assign(name, "+", self.value(value, mask)[source], None, mask)
            case _:
                self.memory.perform(node, mask)

    def define(self, name: str, elements: list[np.ndarray], mask: Mask) -> None:
        fresh = Variable(np.zeros((self.items, len(elements)), U32), self.nobody)
        variable = self.frame.variables.maps[0].setdefault(name, fresh)
        variable.values[mask] = narrowed(type_of(name), np.stack(elements, axis=1))[mask]
        variable.initialised = variable.initialised | mask

    def declare(self, node: t.Declarator, mask: Mask) -> None:
        fresh = Variable(np.zeros((self.items, node.length or 1), U32), self.nobody, node.shape, node.width)
        fresh.unset = None if node.values else np.ones_like(fresh.values, bool)
        variable = self.frame.variables.maps[0].setdefault(node.name, fresh)
        variable.initialised = variable.initialised & ~mask  # its own initialiser may not read it
        if not node.values:
            variable.unset[mask] = True
        for element, value in enumerate(node.values):
            variable.values[mask, element] = narrowed(type_of(node.name), self.value(value, mask))[mask]
        variable.initialised = variable.initialised | mask

    def loop(self, node: t.Loop, mask: Mask) -> Mask:
        frame = self.frame
        frame.variables = frame.variables.new_child()
        outer = {keyword: self.resume(keyword) for keyword in ("break", "continue")}
        if node.start is not None:
            self.execute(node.start, mask)
        turning = mask if node.keyword == "do" else self.chosen(node.condition, mask)
        done = mask & ~turning
        while turning.any():
            mask = self.execute(node.body, turning) | self.resume("continue")
            if node.step is not None:
                self.value(node.step, mask)
            turning = self.chosen(node.condition, mask)
            done |= mask & ~turning
        done |= self.resume("break")
        frame.waiting.update(outer)
        frame.variables = frame.variables.parents
        return done

    def switch(self, node: t.Switch, mask: Mask) -> Mask:
        outer = self.resume("break")
        selector = self.value(node.selector, mask)
        values = [case.value for case in node.cases]
        unmatched = mask & ~np.isin(selector, [value for value in values if value is not None])
        running = self.nobody
        for case in node.cases:
            entering = unmatched if case.value is None else mask & (selector == case.value)
            running = self.block(case.body, running | entering)
        done = running | self.resume("break") | (self.nobody if None in values else unmatched)
        self.frame.waiting["break"] = outer
        return done
