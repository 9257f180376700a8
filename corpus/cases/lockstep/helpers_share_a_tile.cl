// Lanes pass data through helpers that take a `__local` pointer, with no barrier.
// launch: global=64 local=32 n=3
void put(__local uint* t, uint i, uint x) { t[i] = x; }
uint get(const __local uint* t, uint i) { return t[i]; }
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0), lid = get_local_id(0);
    uint v = in[g];
    __local uint t[32];
    for (int i = 0; i < n; ++i) {
        put(t, lid, v);
        v += get(t, lid ^ (i + 1));
    }
    put(t, lid, get(t, lid ^ 1));
    v += get(t, lid ^ 2);
    out[g] = v;
}
