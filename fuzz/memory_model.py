"""The model's pointers and shared memory. A pointer is a word: a storage's number, and an offset in it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import memory_tree as m
from . import tree as t
from .errors import require
from .payloads import COMBINE, INPUT, OPERATORS, U32
from .races import Clock, Mask, SharedWords

if TYPE_CHECKING:
    from .model import Machine, Variable

OFFSET_BITS = 17


class Memory:
    def __init__(self, machine: Machine):
        self.machine = machine
        self.clock = Clock(machine.first_lane, machine.group)
        self.pointees: list[Variable] = []  # the storages of private pointers; other spaces have one each
        tiles = np.zeros((machine.group.max() + 1) * m.LOCAL_WORDS, U32)
        rows = machine.out[m.GLOBAL_ROWS.start : m.GLOBAL_ROWS.stop]
        self.shared = {
            "local": SharedWords(tiles, self.clock, is_local=True),
            "global": SharedWords(rows, self.clock, is_local=False),
        }
        self.held = {
            space: SharedWords(np.zeros(machine.items, U32), self.clock, is_local=True)
            for space in ("local", "global", "input")
        }

    def address(self, node: m.Pointer, mask: Mask) -> np.ndarray:
        machine = self.machine
        match node:
            case m.Start():
                return machine.filled(0)
            case m.AddressOf(variable):
                _, (_, element) = machine.place(variable.name, getattr(variable, "index", None), mask)
                self.pointees.append(machine.frame.variables[variable.name])
                return machine.filled(element) + U32(len(self.pointees) - 1 << OFFSET_BITS)
            case m.Named(_, name, _, index):
                values, at = machine.place(name, index, mask)
                return values[at]
            case m.Held(space):
                return self.spread(self.held[space].load(machine.first_lane[mask], mask), mask)
            case m.Offset(pointer, words):
                return self.moved(pointer, words, mask)
            case m.Either(condition, then, otherwise):
                taken = machine.chosen(condition, mask)
                return np.where(taken, self.address(then, taken), self.address(otherwise, mask & ~taken))
            case m.ThroughInteger(pointer):
                return self.address(pointer, mask)
        raise TypeError(node)

    def moved(self, pointer: m.Pointer, words: t.Expression | None, mask: Mask) -> np.ndarray:
        start, distance = self.address(pointer, mask), self.machine.value(words or t.Const(0), mask)
        require(distance[mask] < t.WORDS, "pointer outside its object")
        return start + distance

    def spread(self, values: np.ndarray, mask: Mask) -> np.ndarray:
        result = self.machine.filled(0)
        result[mask] = values
        return result

    def cells(self, space: str, address: np.ndarray, mask: Mask) -> np.ndarray:
        """Where the active work-items' addresses lie in the shared words of `space`."""
        at = address[mask].astype(np.int64)
        if space == "local":
            require(at < m.LOCAL_WORDS, "access outside the tile")
            return self.machine.group[mask] * m.LOCAL_WORDS + at
        require((at >= m.GLOBAL_ROWS.start) & (at < m.GLOBAL_ROWS.stop), "access outside the shared rows")
        return at - m.GLOBAL_ROWS.start

    def private_places(self, address: np.ndarray, mask: Mask) -> list[tuple[np.ndarray, tuple]]:
        """For each variable that is pointed to, its values, and the work-items and elements reached."""
        storages, elements = np.divmod(address, 1 << OFFSET_BITS)
        places = []
        for storage in np.unique(storages[mask]):
            values, items = self.pointees[storage].values, np.flatnonzero(mask & (storages == storage))
            require(elements[items] < values.shape[1], "pointer outside its object")
            places.append((values, (items, elements[items])))
        return places

    def load(self, space: str, address: np.ndarray, mask: Mask) -> np.ndarray:
        if space == "input":
            require(address[mask] < t.WORDS, "load outside the buffer")
            return self.spread(INPUT[address[mask]], mask)
        if space != "private":
            return self.spread(self.shared[space].load(self.cells(space, address, mask), mask), mask)
        result = self.machine.filled(0)
        for values, (items, elements) in self.private_places(address, mask):
            result[items] = values[items, elements]
        return result

    def store(self, space: str, address: np.ndarray, new: np.ndarray, mask: Mask) -> None:
        if space != "private":
            self.shared[space].store(self.cells(space, address, mask), new[mask], mask)
            return
        for values, (items, elements) in self.private_places(address, mask):
            values[items, elements] = new[items]

    def read(self, node: m.Read, mask: Mask) -> np.ndarray:
        return self.load(node.pointer.space, self.moved(node.pointer, node.index, mask), mask)

    def perform(self, node: t.Statement, mask: Mask) -> None:
        machine = self.machine
        match node:
            case m.Write(pointer, index, op, value):
                address, new = self.moved(pointer, index, mask), machine.value(value, mask)
                old = self.load(pointer.space, address, mask) if op else None
                self.store(pointer.space, address, OPERATORS[op](old, new), mask)
            case m.Update():
                self.update(node, mask)
            case m.DeclarePointer(name, _, targets):
                machine.define(name, [self.address(target, mask) for target in targets], mask)
            case m.Repoint(m.Named(_, name, _, index), target):
                machine.assign(name, "", self.address(target, mask), index, mask)
            case m.Repoint(m.Held(space), target):
                self.held[space].store(machine.first_lane[mask], self.address(target, mask)[mask], mask)
            case m.CopyOut(slot):
                machine.meet(mask, whole_group=True)
                require(machine.me == machine.lane, "a copy of what other sub-groups may still store")
                machine.out[slot * t.SLOT_WORDS + machine.g[mask]] = self.load("local", machine.me, mask)[
                    mask
                ]
            case _:
                raise TypeError(node)

    def update(self, node: m.Update, mask: Mask) -> None:
        space, address = node.pointer.space, self.moved(node.pointer, node.index, mask)
        operand = self.machine.value(node.value, mask)
        if not node.result and node.op in COMBINE:
            self.shared[space].combine(
                self.cells(space, address, mask), COMBINE[node.op], operand[mask], mask
            )
            return
        old = self.load(space, address, mask)
        self.store(space, address, operand if node.op == "xchg" else COMBINE[node.op](old, operand), mask)
        if node.result:
            self.machine.assign(node.result, "+", old, None, mask)
