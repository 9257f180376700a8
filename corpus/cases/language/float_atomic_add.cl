// cl_ext_float_atomics adds small whole numbers in global memory, so the order does not matter.
// launch: global=64 local=64 n=0
// standard: CL2.0
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint t = get_local_id(0);
    if (t < 4) out[t] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_fetch_add_explicit((__global atomic_float*)out + t % 4, (float)(in[t] & 255), memory_order_relaxed);
}
