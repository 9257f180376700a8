// A histogram with C11 atomics, for a device that has only OpenCL C 1.2.
// launch: global=64 local=64 n=0
// standard: CL2.0
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __global atomic_uint* bins = (__global atomic_uint*)out;
    const uint t = get_local_id(0);
    if (t < 8) atomic_store(bins + t, 0u);
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_fetch_add_explicit(bins + in[t] % 8, 1u, memory_order_relaxed, memory_scope_device);
}
