// launch: global=32,1,1 local=32,1,1 n=29
static void helper0(uint a, uint b, uint* p, __local uint* shared, __global uint* out) {
    const uint g = get_global_id(0);
    out[1024 + g] += a;
    intel_sub_group_shuffle(a, 0u);
}
__attribute__((intel_reqd_sub_group_size(32)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local uint tile[816];
    __global const uint* __local held_input[1];
    const uint lane = get_sub_group_local_id(), me = get_local_id(0), g = get_global_id(0);
    uint acc = g;
    if (lane == 13u) held_input[get_sub_group_id()] = in + (uint)get_local_id(2);
    uint i0 = 0u;
    over2:;
    if (1u) return helper0(held_input[get_sub_group_id()][13u], (uint)n, &acc, tile + me, out);
    goto over3;
    ({ return helper0(lane, i0, &acc, tile + 272u, out); acc; });
    over3:;
    if (lane) goto over2;
}
