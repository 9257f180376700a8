// Atomics among exchanges, in divergent control flow. One lane takes places for its whole sub-group.
// launch: global=64 local=32 n=3
__attribute__((intel_reqd_sub_group_size(8)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local atomic_uint next, slots[32];
    const uint g = get_global_linear_id(), t = get_local_linear_id(), lane = get_sub_group_local_id();
    __global atomic_uint* sums = (__global atomic_uint*)out + 4 * get_group_id(0);
    if (t < 4) atomic_store(sums + t, 0);
    if (!t) atomic_init(&next, 0);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_sub_group_id() == 3) return;
    uint v = in[g];
    for (uint i = 0; i <= get_sub_group_id(); ++i) {
        uint base = 0;
        if (!lane) base = atomic_fetch_add_explicit(&next, 8, memory_order_relaxed, memory_scope_work_group);
        base = sub_group_broadcast(base, 0);
        atomic_fetch_add(sums, base + lane);
        atomic_fetch_xor_explicit(sums + 1, sub_group_reduce_add(v), memory_order_acq_rel, memory_scope_device);
        atomic_store_explicit(slots + t, v, memory_order_release, memory_scope_sub_group);
        v += atomic_load_explicit(slots + (t ^ 1), memory_order_acquire, memory_scope_sub_group) + ctz(v);
        uint hoped = 0;
        while (!atomic_compare_exchange_weak(sums + 2, &hoped, hoped + v)) {}
        atomic_fetch_add((__global atomic_float*)sums + 3, intel_sub_group_shuffle_xor(v, 1) % 16);
    }
    out[64 + g] = v;
}
