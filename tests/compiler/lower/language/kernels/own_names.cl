// A source of OpenCL C 1.2 has functions, types, constants and macros under later names.
// launch: global=64 local=32 n=3
typedef enum { memory_order_relaxed = 7, memory_order_acquire } memory_order;
typedef struct { uint atomic_int, pipe; } atomic_flag;
__constant uint memory_scope_device = 11, to_local[2] = {3, 4};
#ifndef atomic_store
#define atomic_store(p, v) (*(p) = (v) + 1)
#endif
uint popcount(uint v) { return v % 5; }
uint to_global(uint v);
uint atomic_load(const __global uint* p, memory_order order) { return *p + order; }
uint get_local_linear_id(void) { return 31 - get_local_id(0); }
__attribute__((overloadable)) uint ctz(uint v) { return v % 3; }
__attribute__((overloadable)) uint ctz(ulong v) { return v % 7; }
uint work_group_reduce_add(uint v) { return v + 9; }
uint work_group_barrier(uint v) { return v * 3; }
uint to_global(uint v) { return v ^ 1; }
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    atomic_flag flag = {popcount(n), ctz(in[g]) + ctz((ulong)in[g])};
    uint atomic_uint = to_global(g) + to_local[g % 2] + work_group_barrier(get_local_linear_id());
    atomic_uint += atomic_load(in + g, memory_order_acquire) + memory_scope_device + work_group_reduce_add(n);
    atomic_store(out + g, flag.atomic_int + flag.pipe + atomic_uint);
}
