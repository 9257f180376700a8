"""A sub-group may skip a barrier that the rest of its warp comes to.

Set `CLPORT_TEST_NVIDIA=1` on an NVIDIA GPU to run the ports, with the `local` one as the reference.
The driver's own barrier hangs only in some code, such as that of the campaign's seed 950427.
"""

import os

import numpy as np
import pytest

from clport import device
from compiler.lower.sketches import kernel
from support.porting import must_port

WAIT = "barrier(CLK_LOCAL_MEM_FENCE)"
SHARED = "local uint t[64]; t[lid] = v;"
PARTIAL = {
    "idle for a later exchange": kernel(
        f"{SHARED} if (g % 64 >= 40) return; {WAIT}; v += t[lid ^ 1]; v = sub_group_reduce_add(v);"
    ),
    "in a branch": kernel(
        f"{SHARED} if (sg & 1) {{ {WAIT}; v += t[lid ^ 1]; }} v = sub_group_reduce_add(v);"
    ),
    "in a helper": kernel(
        "if (sg == 1) wait(); v += sub_group_broadcast(v, 3);",
        "void wait(void) { work_group_barrier(CLK_LOCAL_MEM_FENCE); }",
    ),
    "with no exchange": kernel(f"{SHARED} if (sg != 2) {WAIT}; v += t[lid];"),
}


@pytest.mark.parametrize("name", PARTIAL)
def test_such_a_kernel_gets_the_unaligned_barrier_and_masks_of_its_own(name):
    text = must_port(PARTIAL[name], target="nvidia").text
    assert "barrier.sync 0;" in text and "CLPORT_IN_STEP" not in text


@pytest.mark.parametrize(
    "source",
    [
        kernel(f"{SHARED} {WAIT}; v = sub_group_reduce_add(t[lid ^ 16]);"),
        PARTIAL["in a branch"].replace("size(16)", "size(32)"),
    ],
)
def test_whole_warps_keep_the_drivers_barrier(source):
    assert "barrier.sync 0;" not in must_port(source, target="nvidia").text


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("CLPORT_TEST_NVIDIA"), reason="CLPORT_TEST_NVIDIA is not set")
@pytest.mark.parametrize("name", PARTIAL)
def test_it_ends_with_the_right_numbers(name):
    numbers = np.random.default_rng(15).integers(0, 1000, 128, np.uint32)
    launches = [device.Launch("k", (128,), (64,), [numbers, np.zeros(128, np.uint32), np.int32(3)])]
    ports = (must_port(PARTIAL[name], target=each) for each in ("local", "nvidia", "auto"))
    wanted, *others = (device.run(each.text, each.build_options, launches).buffers[0][1] for each in ports)
    assert wanted.any()
    np.testing.assert_array_equal(others, [wanted] * 2)
