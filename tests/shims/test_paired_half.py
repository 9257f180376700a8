"""`fma` and `mad` of `half` on an NVIDIA GPU that has the instructions. Set `CLPORT_TEST_NVIDIA=1` there."""

import os

import numpy as np
import pytest

from clport import device
from clport.targets.profile import Profile
from support.porting import must_port

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("CLPORT_TEST_NVIDIA"), reason="CLPORT_TEST_NVIDIA is not set"),
]
CARD = Profile("card", platform="NVIDIA CUDA", compute_capability=(6, 1))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 8, 16])
@pytest.mark.parametrize("name", ["fma", "mad"])
def test_every_half_is_rounded_once(name, width):
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    a, b, c = (np.random.default_rng(seed).permutation(every) for seed in range(3))
    type_, stored = f"half{width if width > 1 else ''}", 4 if width == 3 else width
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global {type_} *a, global {type_} *b, global {type_} *c) {{
            const int i = get_global_id(0);
            a[i] = {name}(a[i], b[i], c[i]);
        }}"""
    port = must_port(source, target=CARD)
    assert "fma.rn.f16x2" in port.text
    launch = device.Launch("k", (len(a) // stored,), (64,), [a, b, c])
    got = device.run(port.text, port.build_options, [launch]).buffers[0][0]
    with np.errstate(all="ignore"):
        expected = (a.astype(np.float64) * b + c).astype(np.float16)
    np.testing.assert_array_equal(*(each.reshape(-1, stored)[:, :width] for each in (got, expected)))
