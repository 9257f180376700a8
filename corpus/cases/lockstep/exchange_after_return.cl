// The implied barriers stand in a loop that sub-groups leave at different times, or never enter.
// launch: global=64 local=32 n=3
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0), lid = get_local_id(0);
    const uint sg = get_sub_group_id();
    uint v = in[g];
    __local uint t[32];
    if (g >= 48) return;
    for (uint i = 1;; ++i) {
        t[lid] = v;
        if (i > sg + 2) break;
        v += t[lid ^ i];
    }
    out[g] = v;
}
