// Work-items past the end return before a barrier; GPUs that count only live lanes run it.
// launch: global=128 local=64 n=96
// reference: return_before_barrier.twin
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local uint box[64];
    const uint g = get_global_id(0), t = get_local_id(0);
    if (g >= n) return;
    box[t] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = box[t ^ 17] + 1;
}
