"""With double buffering, an exchange needs only one barrier."""

import numpy as np
import pytest

from clport.device import Launch
from clport.portfile.unport import unport
from compiler.lower.sketches import kernel, reference
from support.barriers import counted
from support.cases import run_case
from support.porting import must_port

CHAIN = """uint next(uint v) { return intel_sub_group_shuffle_xor(v, 1) + 1; }
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global uint* p, int n) {
    uint v = get_global_id(0);
    for (int i = 0; i < n; ++i) v = next(v);
    p[get_global_id(0)] = sub_group_reduce_max(v);
}
"""
MIXED = """for (uint i = 0; i < lid / 8 % 3; ++i) {
    v += intel_sub_group_shuffle((uint8)(v), lid % 8 + lid % 16 / 8 * 8).s7;
}
v ^= sub_group_scan_inclusive_add(v) + sub_group_any(v % 5 == 0);"""


@pytest.mark.parametrize(("optimize", "each"), [(True, 1), (False, 2)])
def test_barriers_of_an_exchange(oclgrind, optimize, each):
    text = must_port(CHAIN, target="local", optimize=optimize).text
    buffers, barriers = counted(
        oclgrind, text, [], Launch("k", (32,), (32,), [np.zeros(32, "u4"), np.int32(5)])
    )
    assert buffers[0].tolist() == [20] * 16 + [36] * 16
    assert barriers == 32 * each * (5 + 1)


@pytest.mark.parametrize("items", [32, 512])
def test_votes_wide_values_and_rounds_do_not_race(intel, oclgrind, items):
    source = f"// launch: global={items} local={items} n=0\n" + kernel(MIXED)
    text = must_port(source, target="local").text
    assert " CLPORT_IN_TURNS\n" in text.rpartition("CLPORT_EXCHANGES")[2]
    assert run_case(oclgrind, text).tolist() == reference(intel(), source)


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        (CHAIN, {"target": "nvidia"}),
        (CHAIN, {"target": "khr"}),
        (CHAIN, {"local_memory": 2047}),
        (CHAIN.replace("int n", "int n, local int* own"), {}),
        (CHAIN.replace("sub_group_reduce", "work_group_reduce"), {}),
    ],
)
def test_one_scratch_where_a_second_is_of_no_use_or_may_not_fit(source, settings):
    assert "CLPORT_IN_TURNS" not in must_port(source, **settings).text


def test_the_original_comes_back():
    assert unport(must_port(CHAIN).text) == CHAIN
