"""PoCL must not move the stores to a small private aggregate past a load from it."""

import pytest

from compiler.lower.sketches import reference
from support.cases import run_case
from support.porting import must_port

SOURCE = """// launch: global=4,4,1 local=4,4,1 n=5
#define SG get_sub_group_id()
typedef __global const uint* Row;
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    Row __local held[1];
    const uint me = get_local_id(0) + get_local_size(0) * get_local_id(1);
    const uint g = get_group_id(0) * 16 + me;
    if (get_sub_group_local_id() == 7u) held[SG] = in; /*sync*/
    %s
    out[g] = v;
}
"""
ROWS = "{in + held[SG][get_sub_group_size()] % 4093u, in + 4093u}"
SPELLINGS = {
    "array": f"Row rows[2] = {ROWS}; uint v = rows[SG][15];",
    "structure": f"struct {{ Row at[2]; }} rows = {{{ROWS}}}; uint v = rows.at[SG][15];",
    "pointer": f"Row rows[2] = {ROWS}, *row = rows + SG; uint v = (*row)[15];",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_load_sees_the_stores_before_it(name, pocl, intel):
    source = SOURCE % SPELLINGS[name]
    port = must_port(source, target="local")
    assert run_case(pocl, port.text, port.build_options).tolist() == reference(intel(), source)
