// Each sub-group takes jobs with an atomic until none is left.
// launch: global=64 local=32 n=3
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0), lid = get_local_id(0);
    const uint lane = get_sub_group_local_id();
    uint v = in[g];
    __local uint next;
    if (lid == 0) next = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (true) {
        uint job = 0;
        if (lane == 0) job = atomic_inc(&next);
        job = sub_group_broadcast(job, 0);
        if (job >= 5) break;
        const uint total = sub_group_reduce_add(in[job * 16 + lane]);
        if (lane == 0) out[100 + get_group_id(0) * 8 + job] = total;
    }
    out[g] = v;
}
