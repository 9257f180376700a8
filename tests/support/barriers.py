"""Counts the barriers that a launch executes."""

import numpy as np

from clport.device import Launch

_COUNTING = """
global uint barriers = 0;
void counted_barrier(cl_mem_fence_flags flags) {
    atomic_inc(&barriers);
    barrier(flags);
}
#define barrier counted_barrier
kernel void report(global uint* out) { *out = barriers; }
"""


def counted(oclgrind, text, options, launch):
    """The launch's buffers, and the sum of its work-items' barriers."""
    report = Launch("report", (1,), (1,), [np.zeros(1, np.uint32)])
    result = oclgrind.run(_COUNTING + text, ["-cl-std=CL2.0", *options], [launch, report])
    assert not result.findings, result.findings[0]
    return result.buffers[0], result.buffers[1][0][0]
