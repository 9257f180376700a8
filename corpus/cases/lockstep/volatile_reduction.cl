// The last steps of a tree reduction drop their barriers, and rely on lockstep and `volatile`.
// launch: global=64 local=32 n=3
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0), lid = get_local_id(0);
    uint v = in[g];
    __local uint t[64];
    t[lid] = v; t[lid + 32] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < 16) {
        volatile __local uint* p = t;
        p[lid] += p[lid + 16];
        p[lid] += p[lid + 8];
        p[lid] += p[lid + 4];
        p[lid] = v = p[lid] + p[lid + 2];
        p[lid] += p[lid + 1];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    v ^= t[0];
    out[g] = v;
}
