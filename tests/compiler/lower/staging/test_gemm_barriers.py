"""The matrix product's port executes no more barriers than the hand port that stages once."""

import numpy as np
import pytest

from clport.device import Launch
from support.barriers import counted
from support.environment import ROOT
from support.porting import must_port

BENCH = ROOT / "corpus" / "bench"
N = 64


@pytest.fixture(scope="module")
def barriers_in(oclgrind):
    """For each work-item of one work-group."""
    a, b = np.random.default_rng(0).integers(-4, 5, (2, N, N)).astype(np.float32)

    def count(text, rows, *options):
        launch = Launch("gemm", (N // 4, rows), (16, rows), [a, b, np.zeros((N, N), np.float32), np.int32(N)])
        buffers, barriers = counted(oclgrind, text, [f"-DWY={rows}", *options], launch)
        assert np.array_equal(buffers[2][: 8 * rows], (a @ b)[: 8 * rows])
        return barriers / (16 * rows)

    return count


@pytest.mark.parametrize("rows", [1, 8])
def test_no_more_than_by_hand(barriers_in, rows):
    by_hand = barriers_in((BENCH / "gemm_by_hand.cl").read_text(), rows, "-DPUBLISH_ONCE")
    assert by_hand == 2 * N // 16
    for defines in (None, {"WY": rows}):
        port = must_port((BENCH / "gemm_intel.cl").read_text(), target="local", defines=defines)
        assert 0 < barriers_in(port.text, rows) <= by_hand, defines
