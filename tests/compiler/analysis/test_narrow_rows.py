"""An index that takes the x id apart must not pass for `tile[y][x]`, whose rows keep lanes apart."""

import numpy as np
import pytest

from clport.device import Launch
from support.porting import must_port

BODY = """kernel void k(global uint* out) {
    local uint tile[64];
    const uint x = get_local_id(0), lane = x % 32, y = get_local_id(1);
    tile[x - lane + (31 - lane)] = x;
    out[x + 64 * y] = tile[x - lane + (lane + 11) % 32];
}"""


@pytest.mark.parametrize("attribute", ["", "__attribute__((intel_reqd_sub_group_size(32)))"])
def test_lanes_meet_in_a_reversed_tile(attribute, oclgrind):
    port = must_port(attribute + BODY, target="local")
    result = oclgrind.run(port.text, [], [Launch("k", (64,), (64,), [np.zeros(64, np.uint32)])])
    x = np.arange(64)
    assert not result.findings
    assert result.buffers[0][0].tolist() == (x - x % 32 + 31 - (x + 11) % 32).tolist()


def test_a_later_round_overwrites_an_earlier_one(pocl):
    source = """__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global uint* out, int n) {
        local uint tile[64];
        const uint x = get_local_id(0), y = get_local_id(1);
        for (int i = 0; i < n; i++) tile[x + 4 * i] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[x + 16 * y] = tile[x];
    }"""
    launch = Launch("k", (16,), (16,), [np.zeros(16, np.uint32), np.int32(3)])
    result = pocl.run(must_port(source, target="local").text, [], [launch])
    assert result.buffers[0][0].tolist() == [*range(4), *range(4), *range(8)]


def test_lanes_of_one_row_meet_however_short_the_tiles_rows_are(oclgrind):
    source = """__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global uint* out) {
        local uint tile[64];
        const uint x = get_local_id(0), y = get_local_id(1);
        if (y == 0) tile[x + 4 * y] = x;
        if (y == 0 && x < 8) out[x] = tile[x + 4 * y + 8];
    }"""
    launch = Launch("k", (16,), (16,), [np.zeros(8, np.uint32)])
    result = oclgrind.run(must_port(source, target="local").text, [], [launch])
    assert not result.findings
    assert result.buffers[0][0].tolist() == [*range(8, 16)]
