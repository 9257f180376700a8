// Exchanges, comparisons and flags, with results, in a struct and through a helper. Arguments have side effects.
// launch: global=64 local=32 n=3
typedef atomic_uint counter;
typedef struct { uint pad; counter total; atomic_float value; atomic_flag taken; } cell;
uint bump(volatile __global counter* p, uint by, memory_order order, memory_scope scope) {
    uint seen = atomic_load_explicit(p, memory_order_relaxed, scope);
    while (!atomic_compare_exchange_weak_explicit(p, &seen, seen + by, order, memory_order_relaxed, scope)) {}
    return by;
}
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local atomic_flag first;
    __local atomic_int winners, slots[32];
    __local int hoped[32];
    const uint g = get_global_id(0), t = get_local_id(0);
    __global cell* own = (__global cell*)(out + 1024) + g;
    __global counter* sum = (__global counter*)out + get_group_id(0);
    if (!t) { atomic_flag_clear(&first); atomic_init(&winners, 0); atomic_init(sum, 0); }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!atomic_flag_test_and_set_explicit(&first, memory_order_acquire, memory_scope_work_group)) atomic_fetch_add(&winners, 1);
    uint v = bump(sum, in[g], memory_order_acq_rel, memory_scope_device), i = 0;
    atomic_store(&own[i++].total, v++);
    const uint before = atomic_exchange(&own[--i].total, ++v);
    v += before;
    atomic_store(&own->value, -0.0f);
    float zero = 0.0f;
    v += 2 * atomic_compare_exchange_strong(&own->value, &zero, 1.0f);
    v += 4 * atomic_compare_exchange_strong_explicit(&own->value, &zero, 2.5f, memory_order_seq_cst, memory_order_acquire);
    v += as_uint(zero) + as_uint(atomic_exchange_explicit(&own->value, 7, memory_order_relaxed));
    atomic_flag_clear_explicit(&own->taken, memory_order_release);
    v += 8 * atomic_flag_test_and_set(&own->taken);
    v += 16 * atomic_flag_test_and_set(&own->taken);
    atomic_store(slots + t, -5);
    hoped[t] = t % 2 ? -5 : 6;
    v += 32 * atomic_compare_exchange_strong(slots + t, hoped + t, 9);
    out[512 + g] = g % 2 ? atomic_load(&own->total) : 0;
    v += 64 * atomic_compare_exchange_strong(&own->total, out + 512 + g, 9);
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
    work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    out[64 + g] = v + i + 1000 * atomic_load(&winners) + hoped[t] + atomic_load(slots + t) + sizeof(cell);
}
