// The classic volatile tail of a reduction, with no size and no sub-group built-in.
// launch: global=64 local=32 n=3
// reference: volatile_tail.twin
__kernel void k(__global const uint* in, __global uint* out, int n) {
    volatile __local uint t[32];
    const uint l = get_local_id(0);
    t[l] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint s = 16; s > 4; s >>= 1) { if (l < s) t[l] += t[l + s]; barrier(CLK_LOCAL_MEM_FENCE); }
    if (l < 4) { t[l] += t[l + 4]; t[l] += t[l + 2]; t[l] += t[l + 1]; }
    if (l == 0) out[get_group_id(0)] = t[0];
}
