// Atomics on neighbours in one word.
// launch: global=64 local=32 n=3
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local atomic_half near[5];
    const uint g = get_global_id(0), t = get_local_id(0);
    __global atomic_half* far = (__global atomic_half*)out + 16 * get_group_id(0) + 1;
    const half v = (int)(in[g] % 32) - 12;
    if (t < 5) { atomic_store(near + t, (half)1); atomic_store(far + t, (half)2); }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    atomic_fetch_add(near, v); atomic_fetch_sub(near + 1, v); atomic_fetch_min(near + 2, v); atomic_fetch_max(near + 3, v);
    atomic_fetch_add(far, v); atomic_fetch_sub(far + 1, v); atomic_fetch_min(far + 2, v); atomic_fetch_max(far + 3, v);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (t < 5) atomic_store(far + 5 + t, atomic_exchange(near + t, (half)0) + atomic_load(far + t));
}
