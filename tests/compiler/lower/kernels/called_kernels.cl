// case: declared first, with another size, under a branch
__kernel void body(__global const uint* in, __global uint* out, int n);
KERNEL
    if (sg) body(in, out + 64, n + 1);
    v = sub_group_reduce_max(v);
END
__attribute__((intel_reqd_sub_group_size(8)))
__kernel void body(__global const uint* in, __global uint* out, int n) {
    if (get_group_id(0)) return;
    out[get_global_id(0)] = sub_group_reduce_add(in[get_global_id(0)]) + n + get_sub_group_size();
}

// case: launched and called
#define RUN(offset) k(in, out + offset, n)
KERNEL
    if (sg) return;
    v = sub_group_reduce_add(v);
END
__attribute__((intel_reqd_sub_group_size(8)))
__kernel void twice(__global const uint* in, __global uint* out, int n) { RUN(0); RUN(64); }

// case: local and constant variables, through a helper and another kernel
#define OTHER tile[31 - get_local_id(0)]
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void inner(__global const uint* in, __global uint* out) {
#pragma OPENCL FP_CONTRACT OFF
    __constant uint table[] = {3, 5, 7};
    __local uint tile[32], total;
    __local uint2 pairs[2][16];
    const uint lane = get_sub_group_local_id(), sg = get_sub_group_id();
    tile[get_local_id(0)] = sub_group_scan_inclusive_add(in[get_global_id(0)]);
    if (get_local_id(0) == 0) total = sizeof tile + table[in[0] % 3];
    barrier(CLK_LOCAL_MEM_FENCE);
    pairs[sg][lane] = OTHER + total;
    /*sync*/
    out[get_global_id(0)] = pairs[sg][15 - lane].y;
    barrier(CLK_LOCAL_MEM_FENCE);
}
void through(__global const uint* in, __global uint* out) { inner(in + 1, out); }
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void middle(__global const uint* in, __global uint* out) { through(in, out); inner(in, out + 64); }
KERNEL
    __local uint own[32];
    own[lid] = v;
    middle(in, out + 64);
    v = own[31 - lid];
END

// case: a template
// options: -DT=uint -DSTEP=2
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void body(__global const T* in, __global T* out) {
#if STEP > 1
    out[get_global_id(0)] = sub_group_reduce_add(in[get_global_id(0)]);
#else
    out[get_global_id(0)] = sub_group_reduce_max(in[get_global_id(0)]);
#endif
}
KERNEL
    for (uint i = 0; i <= sg; ++i) body(in + i, out + 64 + 64 * i);
END

// case: a local array after a jump, and the callee's own name
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void inner(__global const uint* in, __global uint* out) {
    const uint lid = get_local_id(0);
    if (in[0] == 0) goto end;
    __local uint tile[32];
    tile[lid] = in[get_global_id(0)] + sizeof __func__;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sub_group_reduce_add(tile[31 - lid]) + sizeof tile;
end:;
}
KERNEL
    inner(in, out + 64);
END
