// launch: global=32 local=8 n=3
// With AVX-512, PoCL 3 keeps the flags of these eight work-items in one mask register.
// Each must see its own bit alone.
__attribute__((intel_reqd_sub_group_size(8)))
__attribute__((reqd_work_group_size(8, 1, 1)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint lane = get_sub_group_local_id(), g = get_global_id(0);
    uint acc = in[g], i = 0;
    do {
        if (intel_sub_group_shuffle(acc, lane - lane % 2u + i % 2u) % 3u) continue;
        acc -= intel_sub_group_shuffle(acc, lane | 1);
    } while (++i < g / 2u % 4u);
    out[g] = acc;
}
