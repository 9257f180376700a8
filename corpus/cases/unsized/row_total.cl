// No stated size: the host launches 32 work-items a row, and the kernel takes its sub-group's sum for the row's.
// launch: global=128 local=32 n=100
// width: 32
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __global const uint* row = in + get_group_id(0) * n;
    uint part = 0;
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) part += row[i] >> 8;
    const uint total = sub_group_reduce_add(part);
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) out[get_group_id(0) * n + i] = total - row[i];
}
