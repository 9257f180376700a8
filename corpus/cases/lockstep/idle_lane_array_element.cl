// Lanes that skip the branch still supply an element of their array, inside `as_uint`.
// launch: global=64 local=32 n=3
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    const uint lane = get_sub_group_local_id();
    uint v = in[g];
    float w[3] = {v & 255, v & 63, v & 15};
    for (int j = 0; j < n; ++j)
        if (lane > 3) v += (uint)as_float(intel_sub_group_shuffle(as_uint(w[j]), j));
    out[g] = v;
}
