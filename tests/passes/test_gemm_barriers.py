"""The matrix product's port executes no more barriers than the hand port that publishes once."""

import numpy as np
import pytest

from clport.device import Launch
from support.environment import ROOT
from support.porting import must_port

BENCH = ROOT / "corpus" / "bench"
N = 64
COUNTING = """
global uint barriers = 0;
void counted_barrier(cl_mem_fence_flags flags) {
    atomic_inc(&barriers);
    barrier(flags);
}
#define barrier counted_barrier
kernel void report(global uint* out) { *out = barriers; }
"""


@pytest.fixture(scope="module")
def barriers_in(oclgrind):
    """For each work-item of one work-group."""
    a, b = np.random.default_rng(0).integers(-4, 5, (2, N, N)).astype(np.float32)

    def count(text, rows, *options):
        launch = Launch("gemm", (N // 4, rows), (16, rows), [a, b, np.zeros((N, N), np.float32), np.int32(N)])
        report = Launch("report", (1,), (1,), [np.zeros(1, np.uint32)])
        result = oclgrind.run(COUNTING + text, ["-cl-std=CL2.0", f"-DWY={rows}", *options], [launch, report])
        assert not result.findings, result.findings[0]
        assert np.array_equal(result.buffers[0][2][: 8 * rows], (a @ b)[: 8 * rows])
        return result.buffers[1][0][0] / (16 * rows)

    return count


@pytest.mark.parametrize("rows", [1, 8])
def test_no_more_than_by_hand(barriers_in, rows):
    by_hand = barriers_in((BENCH / "gemm_by_hand.cl").read_text(), rows, "-DPUBLISH_ONCE")
    assert by_hand == 2 * N // 16
    for defines in (None, {"WY": rows}):
        port = must_port((BENCH / "gemm_intel.cl").read_text(), target="local", defines=defines)
        assert 0 < barriers_in(port.text, rows) <= by_hand, defines
