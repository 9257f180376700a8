"""Counts the barriers that a launch executes."""

from unittest import mock

import numpy as np

from clport.device import Launch, worker

_COUNTING = """
global uint barriers = 0;
void counted_barrier(cl_mem_fence_flags flags) {
    atomic_inc(&barriers);
    barrier(flags);
}
#define barrier counted_barrier
kernel void report(global uint* out) { *out = barriers; }
"""
_PRINTING = """
void counted_barrier(cl_mem_fence_flags flags) {
    if (!get_local_id(0) && !get_local_id(1) && !get_local_id(2)) printf("<barrier>");
    barrier(flags);
}
#define barrier counted_barrier
"""


def counted_by_group(oclgrind, text, options, launch):
    """The buffers, and the work-groups' barriers. Oclgrind cannot run the generic pointers of 2.0."""
    with mock.patch.object(worker, "parse_findings", wraps=worker.parse_findings) as parse:
        result = oclgrind.run(_PRINTING + text, options, [launch])
    assert not result.findings, result.findings[0]
    return result.buffers[0], parse.call_args.args[0].count("<barrier>")


def counted(oclgrind, text, options, launch):
    """The launch's buffers, and the sum of its work-items' barriers."""
    report = Launch("report", (1,), (1,), [np.zeros(1, np.uint32)])
    result = oclgrind.run(_COUNTING + text, ["-cl-std=CL2.0", *options], [launch, report])
    assert not result.findings, result.findings[0]
    return result.buffers[0], result.buffers[1][0][0]
