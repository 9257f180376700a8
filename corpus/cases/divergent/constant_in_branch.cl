// Divisions under a branch size arrays, so they have to stay constant expressions.
// launch: global=64 local=32 n=3
// options: -DWIDTH=4
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    const uint sg = get_sub_group_id();
    uint v = in[g];
    if (sg == 1) {
        const int parts = 2, each = 8 / parts, rows = 16 / WIDTH, count = sizeof(uint4) / sizeof(uint);
        uint a[each], b[rows], c[count];
        a[1] = b[1] = c[1] = v;
        v = sub_group_reduce_add(a[1] + b[1] + c[1]);
    }
    out[g] = v;
}
