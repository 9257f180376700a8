// launch: global=64 local=64 n=3
// Sub-groups call a helper different numbers of times. With two calls, Intel's compiler would leave
// the helper of a `khr` port out of line, and take each call for a barrier of the work-group.
uint mixed(uint a, uint b) { return sub_group_reduce_add(a * 31u + b); }

__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    uint acc = in[get_global_id(0)], i = 0;
again:
    do acc += mixed(acc, in[1]); while (n > 5);
    do acc += mixed(acc, in[1]); while (n > 5);
    if (++i < get_sub_group_id() % 3u + 2u) goto again;
    out[get_global_id(0)] = acc;
}
