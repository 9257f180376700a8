// Some lanes of a sub-group return before the kernel's own barrier, and the rest then exchange.
// launch: global=64 local=32 n=59
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    if (g >= n) return;
    const uint v = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = intel_sub_group_shuffle(v, get_sub_group_local_id() / 2);
}
