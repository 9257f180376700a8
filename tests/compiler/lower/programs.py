"""Many small kernels in one program, so that each runtime builds once."""

from typing import NamedTuple

import numpy as np

from clport.device import Launch
from support.cases import INPUT, UNWRITTEN

WORDS = 4096


class Piece(NamedTuple):
    """`@` stands for its name. `v` is stored at the end, and `x` differs by lane."""

    body: str
    above: str = ""
    size: int = 8
    shape: tuple[int, int, int] = (16, 1, 1)

    def source(self, name="k"):
        text = f"""{self.above}
__attribute__((intel_reqd_sub_group_size({self.size})))
__attribute__((reqd_work_group_size{self.shape}))
__kernel void @(__global const uint* in, __global uint* out, int n) {{
    const uint lane = get_sub_group_local_id(), sg = get_sub_group_id();
    const uint row = get_global_id(1) - get_global_offset(1)
        + get_global_size(1) * (get_global_id(2) - get_global_offset(2));
    const uint g = get_global_id(0) - get_global_offset(0) + get_global_size(0) * row;
    uint v = 1, x = in[g];
    {self.body}
    out[g] = v;
}}
"""
        return text.replace("@", name).replace("SH(", "intel_sub_group_shuffle(")


def launch(name, global_size, local_size, **more):
    arguments = [INPUT[:WORDS], np.full(WORDS, UNWRITTEN, np.uint32), np.int32(3)]
    return Launch(name, global_size, local_size, arguments, **more)


def outputs(worker, text, launches, options=()):
    """By the kernel's name. A finding of Oclgrind fails the test."""
    result = worker.run(text, options, launches)
    assert not result.findings, result.findings[0]
    return {each.kernel: buffers[1].tolist() for each, buffers in zip(launches, result.buffers, strict=True)}
