// The source adds overloads to the built-ins, and wraps one in a macro of its name.
// launch: global=64 local=32 n=3
#define OVERLOAD __attribute__((overloadable))
#define atomic_fetch_max(p, v) atomic_fetch_max(p, (v) / 2)
OVERLOAD uint total(__global uint* p) { return *p + 1; }
OVERLOAD uint total(__global atomic_uint* p) { return atomic_load(p) + 2; }
OVERLOAD float atomic_fetch_add(volatile __global atomic_float* p, float by, int times) {
    float seen = atomic_load(p);
    while (!atomic_compare_exchange_weak(p, &seen, seen + by * times)) {}
    return seen;
}
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    __global atomic_uint* own = (__global atomic_uint*)out + g;
    atomic_store(own, 1);
    atomic_fetch_max(own, in[g]);
    atomic_store((__global atomic_float*)own + 64, 1);
    atomic_fetch_add((__global atomic_float*)own + 64, g, n);
    out[128 + g] = total(own) * total(out + g);
}
