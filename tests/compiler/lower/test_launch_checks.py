"""A kernel whose shuffles read active lanes only in some launches runs those, and stops the others."""

import numpy as np
import pytest

from clport.device import Launch
from clport.portfile.unport import unport
from support.cases import INPUT, UNWRITTEN
from support.porting import must_port

SOURCE = """__attribute__((intel_reqd_sub_group_size(8)))
__kernel void k(__global const uint* in, __global uint* out) {
    const uint at = get_global_id(1) * 64 + get_global_id(0);
    uint v = in[at];
    if (TEST) {
        if (v & 1) v += 7;
        v = intel_sub_group_shuffle_xor(v, 1);
    }
    out[at] = v;
}
"""
ALONG_X = SOURCE.replace("TEST", "get_global_id(0) / 2 % 2")
ALONG_Y = SOURCE.replace("TEST", "get_local_id(1) / 2 % 2")


def run(worker, source, global_size, local_size, offset=None):
    port = must_port(source, target="local")
    arguments = [INPUT, np.full(2048, UNWRITTEN, np.uint32)]
    result = worker.run(port.text, (), [Launch("k", global_size, local_size, arguments, offset)])
    return result.buffers[0][1].reshape(-1, 64)


def expected(ids, words):
    changed = words + 7 * (words & 1)
    return np.where(ids // 2 % 2, changed.reshape(-1, 2)[:, ::-1].ravel(), words).tolist()


@pytest.mark.parametrize(("local_size", "start"), [((8, 1), 0), ((12, 1), 2), ((8, 2), 6)])
def test_launch_along_x_runs(pocl, local_size, start):
    ids = np.arange(start, start + 24)
    out = run(pocl, ALONG_X, (24, 2), local_size, (start, 0))
    assert out[0, ids].tolist() == expected(ids, INPUT[ids])


def test_launch_along_y_runs(pocl):
    ids = np.arange(16)
    assert run(pocl, ALONG_Y, (1, 16), (1, 16))[ids, 0].tolist() == expected(ids, INPUT[ids * 64])


def test_a_kernel_that_tests_y_also_runs_in_rows_of_whole_sub_groups(pocl):
    rows = [expected(np.full(8, y), INPUT[64 * y : 64 * y + 8]) for y in range(4)]
    assert run(pocl, ALONG_Y, (8, 4), (8, 4))[:4, :8].tolist() == rows


@pytest.mark.parametrize(
    ("source", "local_size", "offset"),
    [(ALONG_X, (8, 1), (1, 0)), (ALONG_X, (3, 4), None), (ALONG_Y, (3, 4), None)],
    ids=["offset", "short rows", "two wide"],
)
def test_other_launch_writes_nothing(pocl, source, local_size, offset):
    assert (run(pocl, source, (24, 4), local_size, offset) == UNWRITTEN).all()


def test_check_is_taken_out_again():
    port = must_port(ALONG_X, target="auto").text
    assert "CLPORT_NEEDS_LAUNCH(2, 1)" in port
    assert unport(port).split() == ALONG_X.split()
