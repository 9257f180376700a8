"""However the matrix product is worded, its port is right and has about the hand port's barriers."""

import numpy as np
import pytest

from benchmarks.kernels.cases import CORPUS, REWORDINGS
from clport.device import Launch
from clport.portfile.unport import unport
from support.barriers import counted_by_group
from support.porting import must_port

N = 128
A, B = np.random.default_rng(0).integers(-4, 5, (2, N, N)).astype(np.float32)


def multiply(oclgrind, text, height, *options, start=0):
    """Runs one work-group from a row. Returns the 64 columns that it owns, and its barriers."""
    arguments = [A, B, np.zeros((N, N), np.float32), np.int32(N)]
    launch = Launch("gemm", (16, height), (16, height), arguments, offset=(0, start // 8))
    buffers, barriers = counted_by_group(oclgrind, text, [f"-DWY={height}", *options], launch)
    return buffers[2].reshape(N, N)[start : start + 8 * height, :64], barriers


@pytest.fixture(scope="module")
def by_hand(oclgrind):
    return multiply(oclgrind, (CORPUS / "gemm_by_hand.cl").read_text(), 1, "-DPUBLISH_ONCE")[1]


def check(oclgrind, name, height, by_hand):
    text = must_port(REWORDINGS[name].read_text(), target="local").text
    product, barriers = multiply(oclgrind, text, height)
    assert np.array_equal(product, (A @ B)[: 8 * height, :64])
    assert 0 < barriers <= 1.25 * by_hand


@pytest.mark.parametrize("name", REWORDINGS)
def test_one_sub_group(oclgrind, name, by_hand):
    check(oclgrind, name, 1, by_hand)


@pytest.mark.parametrize(
    "name",
    [pytest.param(each, marks=() if each == "early_return" else pytest.mark.slow) for each in REWORDINGS],
)
def test_eight_sub_groups(oclgrind, name, by_hand):
    """They fill the least local memory."""
    check(oclgrind, name, 8, by_hand)


def test_a_sub_group_that_is_out_of_bounds_touches_nothing(oclgrind):
    text = must_port(REWORDINGS["helper_and_return"].read_text(), target="local").text
    assert np.array_equal(multiply(oclgrind, text, 2, start=N - 8)[0], (A @ B)[-8:, :64])


@pytest.mark.parametrize("name", ["struct_wrapper_and_if", "helper_and_no_work_group", "temporary"])
def test_the_original_comes_back(name):
    source = REWORDINGS[name].read_text()
    assert unport(must_port(source).text) == source
