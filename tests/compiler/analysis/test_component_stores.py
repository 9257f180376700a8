"""Compilers store a component by writing the whole vector, so lanes that share a vector are ordered."""

import numpy as np
import pytest

import clport
from clport.device import Launch
from support.porting import must_port


def kernel(stores):
    return f"""__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global uint2* out) {{
    const uint g = get_global_id(0);
    local uint2 t[32];
    {stores}
}}
"""


@pytest.mark.parametrize(
    "stores",
    [
        "t[g].x = g; t[g ^ 1].y = g; out[g] = t[g];",
        "out[g].s0 = g; out[g ^ 1].s1 = g;",
        "(out + g)->x = g; (out + (g ^ 1))->y = g;",
    ],
)
def test_each_lanes_component_is_kept(oclgrind, stores):
    port = must_port(kernel(stores), target="local").text
    result = oclgrind.run(port, [], [Launch("k", (32,), (32,), [np.zeros(64, np.uint32)])])
    assert not result.findings
    assert result.buffers[0][0].tolist() == [each for g in range(32) for each in (g, g ^ 1)]
    assert "SYNC " in port.rsplit("= g;", 2)[1]


def test_the_components_of_a_lanes_own_vector_need_no_barrier():
    stores = "out[g].x = g; out[g].y = g;"
    assert stores in must_port(kernel(stores), target="local").text


def test_two_arms_that_store_to_one_vector_are_refused():
    arms = "uint l = get_local_id(0); if (l & 1) t[l / 2].y = g; else t[l / 2].x = g; out[g] = t[l / 2];"
    port = clport.rewrite(kernel(arms))
    assert [each.code for each in port.diagnostics if each.severity == "error"] == ["CP304"]
