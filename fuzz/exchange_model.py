"""The model's shuffles, collectives and block accesses."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import tree as t
from .errors import require
from .payloads import BLOCKS, COMBINE, ELEMENT_DTYPES, PAYLOADS, component_type
from .races import Mask

if TYPE_CHECKING:
    from .model import Machine


def _identity(op: str, dtype: np.dtype) -> float:
    if op == "add":
        return 0
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return high if op == "min" else low


class Exchanges:
    def __init__(self, machine: Machine):
        self.machine = machine

    def exchange(self, node: t.Exchange, mask: Mask) -> np.ndarray:
        payload = PAYLOADS[node.type]
        data = [payload.pack(self.machine.value(operand, mask)) for operand in node.data]
        self.machine.count_exchange(mask)
        if not node.kind.startswith("shuffle"):
            self.machine.meet(mask)
        if node.index is not None:
            index = self.machine.value(node.index, mask).astype(np.int64)
            return payload.unpack(self.shuffle(node.kind, data, index, mask))
        sub_groups = np.split(data[0], np.flatnonzero(self.machine.lane == 0)[1:])
        return payload.unpack(np.concatenate([self.collective(node.kind, part) for part in sub_groups]))

    def group_collective(self, node: t.Exchange, mask: Mask) -> np.ndarray:
        payload = PAYLOADS[node.type]
        data = payload.pack(self.machine.value(node.data[0], mask))
        self.machine.meet(mask, whole_group=True)
        self.machine.exchanges += 1
        if node.index is None:
            groups = np.split(data, self.machine.items // self.machine.launch.group_items)
            return payload.unpack(np.concatenate([self.collective(node.kind, part) for part in groups]))
        index, first = (
            np.where(mask, self.machine.value(node.index, mask), 0),
            self.machine.g - self.machine.me,
        )
        require(
            (index == index[first]) & (index < self.machine.launch.group_items),
            "a broadcast's index is wrong",
        )
        return payload.unpack(data[first + index])

    def idle_shuffle(self, node: t.IdleShuffle, mask: Mask) -> np.ndarray:
        with_idle = np.isin(self.machine.first_lane, self.machine.first_lane[mask])
        self.machine.count_exchange(mask)
        index = np.where(mask, self.machine.value(node.index, mask), 0).astype(np.int64)
        return self.shuffle("shuffle", [self.machine.value(node.operand, with_idle)], index, with_idle)

    def fetch(self, node: t.Fetch, mask: Mask) -> np.ndarray:
        values, at = self.machine.typed_place(node, mask)
        data, type_name = PAYLOADS[node.type].pack(values[at]), node.type
        if node.component is not None:
            data, type_name = data[:, node.component], component_type(node.type)
        self.machine.count_exchange(mask)
        if node.kind == "broadcast":
            self.machine.meet(mask)
        index = self.machine.value(node.index, mask).astype(np.int64)
        return PAYLOADS[type_name].unpack(self.shuffle(node.kind, [data], index, mask))

    def fetch_window(self, node: t.FetchWindow, mask: Mask) -> np.ndarray:
        window = self.machine.frame.variables[node.name]
        require(window.initialised[mask] & ~window.unset[mask].any(axis=1), "a window is not filled")
        self.machine.count_exchange(mask)
        found = self.shuffle(
            "shuffle", [window.values], self.machine.value(node.index, mask).astype(np.int64), mask
        )
        return (
            PAYLOADS[f"uint{node.width}"].unpack(found)
            if node.component is None
            else found[:, node.component]
        )

    def shuffle(self, kind: str, data: list[np.ndarray], index: np.ndarray, mask: Mask) -> np.ndarray:
        width = self.machine.launch.sub_group_size
        if kind == "broadcast":
            require((index == index[self.machine.first_lane])[mask], "a broadcast's index differs by lane")
        relative = {
            "shuffle_down": self.machine.lane + index,
            "shuffle_up": self.machine.lane - index + width,
        }
        relative["shuffle_xor"] = self.machine.lane ^ index
        operand, lane = np.divmod(np.where(mask, relative.get(kind, index), 0), width)
        require(
            (operand >= 0) & (operand < len(data)) & (lane < self.machine.lanes), "shuffle index out of range"
        )
        require(mask[self.machine.first_lane + lane][mask], "shuffle from an inactive lane")
        return np.stack(data)[operand, self.machine.first_lane + lane]

    @staticmethod
    def collective(kind: str, values: np.ndarray) -> np.ndarray:
        if kind in ("any", "all"):
            return np.full_like(values, values.any() if kind == "any" else values.all())
        form, op = kind.rsplit("_", 1)
        inclusive = COMBINE[op].accumulate(values, dtype=values.dtype)
        if form == "scan_exclusive":
            return np.insert(inclusive[:-1], 0, _identity(op, values.dtype))
        return inclusive if form == "scan_inclusive" else np.full_like(values, inclusive[-1])

    def block_places(self, buffer: np.ndarray, type_name: str, start: np.ndarray, mask: Mask) -> tuple:
        """`buffer` as the block's elements, and the indices of those that belong to each work-item."""
        width, components = self.machine.launch.sub_group_size, PAYLOADS[type_name].width
        self.machine.meet(mask)
        require(self.machine.lanes[mask] == width, "block access in a partial sub-group")
        require(start == start[self.machine.first_lane], "a block's pointer differs by lane")
        require(start <= t.WORDS - width * components, "block access outside the buffer")
        elements = buffer.view(ELEMENT_DTYPES[BLOCKS[type_name][1]])
        first = start.astype(np.int64) * (4 // elements.itemsize) + self.machine.lane
        return elements, first if components == 1 else first[:, None] + width * np.arange(components)
