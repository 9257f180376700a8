// No stated size: blocks in a work-group of 8 have a stride of 8.
// launch: global=64 local=8 n=3
// width: 8
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0), lane = get_sub_group_local_id();
    const uint2 v = intel_sub_group_block_read2(in + get_group_id(0) * 16);
    intel_sub_group_block_write2(out + get_group_id(0) * 16, v + 1);
}
