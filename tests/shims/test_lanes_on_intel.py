"""Without AVX-512, Intel's CPU runtime crashes at width 4 on a load at half of a masked linear id."""

import pytest

from support.cases import run_case
from support.porting import must_port

PAIRS = """// launch: global=32 local=32 n=0
__attribute__((intel_reqd_sub_group_size(32)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint lane = get_sub_group_local_id();
    out[lane] = in[lane / 2];
}
"""


@pytest.mark.parametrize("target", ["khr", "local"])
def test_pairs_of_lanes_load_one_word(target, intel):
    port = must_port(PAIRS, target=target)
    assert run_case(intel(4), port.text, port.build_options).tolist() == run_case(intel(), PAIRS).tolist()
