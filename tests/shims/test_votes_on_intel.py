"""Intel's CPU runtime crashes on building this `khr` port if the work-group's vote is a plain load."""

from support.cases import run_case
from support.porting import must_port

SOURCE = """// launch: global=16 local=16 n=36
static inline uint mixed(uint a, uint b) {
    a -= intel_sub_group_shuffle_xor((uint)get_global_id(0), 0u);
    const uint unread[3] = {0u, sub_group_broadcast(get_sub_group_local_id(), 0u), 0u};
    for (uint i = 0u; i < 8u; ++i) a += intel_sub_group_shuffle(b, i);
    return a;
}
__attribute__((intel_reqd_sub_group_size(16)))
__attribute__((reqd_work_group_size(16, 1, 1)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    int held = as_int(mixed(g, get_sub_group_id())) >> 8;
    uint acc = as_uint(sub_group_broadcast(held, 1u));
    intel_sub_group_shuffle(held, acc);
    acc ^= mixed(acc, intel_sub_group_shuffle(acc, in[get_sub_group_id()] % get_sub_group_size()));
    out[g] = acc;
}
"""


def test_khr_port_gives_the_originals_results(intel):
    port = must_port(SOURCE, target="khr")
    ported = run_case(intel(4), port.text, port.build_options)
    assert ported.tolist() == run_case(intel(), SOURCE).tolist()
