// Lanes that skip the branch still supply an element of their array, through a helper.
// launch: global=64 local=32 n=3
inline uint fetch(uint x, uint from) { return intel_sub_group_shuffle(x, from); }
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    const uint lane = get_sub_group_local_id();
    uint v = in[g];
    uint w[3] = {v, v * 3, v * 5};
    for (int j = 0; j < n; ++j)
        if (lane > 3) v += fetch(w[j], j);
    out[g] = v;
}
