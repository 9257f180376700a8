// The last steps of a sum have no barrier: it needs 64 lanes in lockstep, and names no sub-group built-in.
// launch: global=256 local=128 n=0
// reference: wave64_tail.twin
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local volatile uint part[128];
    const uint t = get_local_id(0);
    part[t] = in[get_global_id(0)] >> 8;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < 64)
        for (uint step = 64; step > 0; step >>= 1)
            if (t < step) part[t] += part[t + step];
    if (t == 0) out[get_group_id(0)] = part[0];
}
