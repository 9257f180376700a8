// A work-group of 1x1x8 is one sub-group on Intel's devices, so it transposes with no barrier, no size and no sub-group built-in.
// launch: global=1,1,16 local=1,1,8 n=0
// reference: transpose_in_one_sub_group.twin
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local uint tile[8][9];
    const int me = get_local_id(2), row = get_global_id(2);
    for (int i = 0; i < 8; ++i) tile[i][me] = in[row * 8 + i];
    for (int i = 0; i < 2; ++i) vstore4(vload4(0, &tile[me][4 * i]), 0, out + row * 8 + 4 * i);
}
