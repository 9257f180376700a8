// A 1.2 source has its own function under the name of a later built-in.
// launch: global=128 local=64 n=3
// standard: CL1.2
uint ctz(uint v) { return 31 - clz(v & -v); }
uint work_group_reduce_max(__local uint* box, uint v) {
    box[get_local_id(0)] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 64; ++i) v = max(v, box[i]);
    return v;
}
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local uint box[64];
    out[get_global_id(0)] = work_group_reduce_max(box, ctz(in[get_global_id(0)] | 1u << 20));
}
