// Sums that are exact in any order, extremes beside a NaN, and subnormal sums.
// launch: global=64 local=32 n=3
#pragma OPENCL EXTENSION cl_ext_float_atomics : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define UPDATE(p, v) \
    atomic_fetch_add(p, v); \
    atomic_fetch_sub_explicit(p + 1, v, memory_order_relaxed); \
    atomic_fetch_min_explicit(p + 2, v, memory_order_relaxed, memory_scope_device); \
    atomic_fetch_max(p + 3, v);
#define TEST(T, at) { \
    __global atomic_##T* far = (__global atomic_##T*)(out + at + 64 * get_group_id(0)); \
    const T v = (int)(in[g] % 4096) - 2000.5f; \
    if (t < 4) { atomic_init(near_##T + t, 1); atomic_store(far + t, 2); } \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
    UPDATE(near_##T, v) UPDATE(far, v) \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
    if (t < 4) atomic_store(far + 4 + t, atomic_load(near_##T + t)); \
}
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local atomic_float near_float[4];
    __local atomic_double near_double[4];
    const uint g = get_global_id(0), t = get_local_id(0);
    TEST(float, 0) TEST(double, 16)
    __global atomic_float* own = (__global atomic_float*)out + 256 + g;
    atomic_store(own, as_float(in[g] >> 10));
    out[512 + g] = as_uint(atomic_fetch_add(own, as_float(in[g + 64] >> (2 + t % 8))));
    atomic_store(own + 64, 3.0f);
    out[576 + g] = as_uint(atomic_fetch_max(own + 64, g % 2 ? as_float(0x7fc00000u + n - 3) : 4.0f));
}
