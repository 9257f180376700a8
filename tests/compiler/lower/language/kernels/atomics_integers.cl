// Each operation on each integer type, in both memories and in all three forms.
// launch: global=64 local=32 n=3
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define JOIN(a, b) a##b
#define UPDATE(p, v) \
    atomic_fetch_add(p, v); \
    atomic_fetch_sub_explicit(p + 1, v, memory_order_release); \
    atomic_fetch_or_explicit(p + 2, v & (v >> 1) & (v >> 2) & (v >> 3), order, scope); \
    JOIN(atomic_fetch_, xor)(p + 3, v); \
    (atomic_fetch_and)(p + 4, v | (v >> 1) | (v >> 2) | (v >> 3)); \
    atomic_fetch_min_explicit(p + 5, v, memory_order_relaxed, memory_scope_device); \
    atomic_fetch_max_explicit(p + 6, v, memory_order_acq_rel); \
    atomic_fetch_add(p + 7, (__typeof__(v))1);
#define TEST(A, T, at) { \
    __global A* far = (__global A*)(out + at + 256 * get_group_id(0)); \
    const T v = (T)((ulong)in[g] << 32 | in[g + 64]); \
    if (t < 8) { atomic_init(near_##T + t, t == 4 ? -1 : 5); atomic_store(far + t, t == 4 ? -1 : 5); } \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
    UPDATE(near_##T, v) UPDATE(far, v) \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
    if (t < 8) atomic_store_explicit(far + 8 + t, atomic_load(near_##T + t) + atomic_load_explicit(far + t, memory_order_acquire), memory_order_relaxed); \
}
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local atomic_int near_int[8];
    __local atomic_uint near_uint[8];
    __local atomic_long near_long[8];
    __local atomic_ulong near_ulong[8];
    __local atomic_size_t near_size_t[8];
    __local atomic_intptr_t near_intptr_t[8];
    const uint g = get_global_id(0), t = get_local_id(0);
    const memory_order order = n > 2 ? memory_order_seq_cst : memory_order_relaxed;
    memory_scope scope = n > 2 ? memory_scope_device : memory_scope_work_group;
    TEST(atomic_int, int, 0) TEST(atomic_uint, uint, 32) TEST(atomic_long, long, 64) TEST(atomic_ulong, ulong, 96)
    TEST(atomic_size_t, size_t, 128) TEST(atomic_intptr_t, intptr_t, 160)
}
