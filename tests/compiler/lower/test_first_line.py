"""What a port adds at the top of a function stands after the pragmas that must open it."""

from clport.portfile.unport import unport
from compiler.lower.sketches import reference
from support.cases import run_case
from support.porting import must_port

TEMPLATE = """// launch: global=64 local=32 n=3
// options: -DSCALE(x)=((x)*2)
uint total(uint v) {
#pragma OPENCL FP_CONTRACT OFF
    return sub_group_reduce_add(SCALE(v));
}
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
#pragma OPENCL FP_CONTRACT OFF
    out[get_global_id(0)] = total(SCALE(in[get_global_id(0)]));
}
"""


def test_marks_after_a_pragma_get_their_own_line_and_come_out_again(intel, oclgrind):
    port = must_port(TEMPLATE).text
    assert unport(port) == TEMPLATE
    assert run_case(oclgrind, port).tolist() == reference(intel(), TEMPLATE)
