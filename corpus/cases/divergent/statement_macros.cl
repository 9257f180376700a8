// Branches, loops and a return are all written inside macros.
// launch: global=64 local=32 n=3
#define WHEN(c, ...) if (c) { __VA_ARGS__ }
#define TIMES(i, count) for (uint i = 0; i < (count); ++i)
#define TWICE(s) s s
#define LEAVE_IF(c) do { if (c) return; } while (0)
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    const uint sg = get_sub_group_id();
    uint v = in[g];
    WHEN(sg == 1, uint a = 1, b = 2; v += sub_group_reduce_add(v + a) * b;)
    TIMES(i, sg + 1) { TWICE(if (v != i && sg) v ^= intel_sub_group_shuffle_xor(v, 1 + i) >> 1;) }
    LEAVE_IF(g / 16 == 2);
    TIMES(i, 2) v += sub_group_reduce_min(v);
    out[g] = v;
}
