"""Packs probes into one kernel, runs it, and compares each with the model."""

from itertools import accumulate

import numpy as np

from clport.device import Launch

from .data import DTYPES, inputs
from .model import GROUPS, Grid

_HEAD = """\
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#define SIZE {size}
__attribute__((intel_reqd_sub_group_size(SIZE)))
__kernel void k(__global uchar *out, uint rows, {parameters}) {{
    __local ulong8 tile[64];
    const uint row = get_local_id(1) + get_local_size(1) * get_local_id(2);
    const uint id = get_local_id(0) + get_local_size(0) * row;
    const uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    const uint lane = get_sub_group_local_id(), g = get_group_id(0) * items + id;
    const uint first = get_group_id(0) * items + get_sub_group_id() * SIZE;
"""
_ALIGNMENT = 128


class Kernel:
    def __init__(self, probes, size):
        self.probes, self.size = list(probes), size
        self._elements = sorted({"uint", *(probe.type.element for probe in self.probes)})
        self._offsets = [0, *accumulate(probe.type.bytes for probe in self.probes)]

    @property
    def source(self):
        parameters = ", ".join(f"__global const {each} *in_{each}" for each in self._elements)
        lines = (
            "    " + probe.code.replace("OUT", f"((__global {probe.type} *)(out + {offset} * rows))") + "\n"
            for probe, offset in zip(self.probes, self._offsets, strict=False)
        )
        return _HEAD.format(size=self.size, parameters=parameters) + "".join(lines) + "}\n"

    def launch(self, shape):
        rows = _rows(Grid(self.size, shape))
        out = np.full(self._offsets[-1] * rows, 0xA5, np.uint8)
        arguments = [out, np.uint32(rows), *map(inputs, self._elements)]
        return Launch("k", (GROUPS * shape[0], *shape[1:]), shape, arguments)

    def mismatches(self, shape, out):
        grid = Grid(self.size, shape)
        for probe, offset in zip(self.probes, self._offsets, strict=False):
            elements = out[offset * _rows(grid) :].view(DTYPES[probe.type.element])
            found, expected = probe.type.rows(elements, len(grid.item)), np.ma.array(probe.expected(grid))
            expected = expected.reshape(-1, probe.type.width)
            if wrong := np.flatnonzero((expected != found).filled(False).any(axis=1)).tolist():
                row = wrong[0]
                yield (
                    f"{probe.builtin} on {probe.type}, work-group {shape}: "
                    f"row {row} is {found[row]}, not {expected[row % len(expected)]}"
                )


def _rows(grid):
    """Rounded up, so that each probe's results are aligned for any type."""
    return -(-len(grid.item) // _ALIGNMENT) * _ALIGNMENT
