int total(int x) { if (x > 100) return 0; return sub_group_reduce_add(x); }

__attribute__((intel_reqd_sub_group_size(8)))
__kernel void k(__global int *p) {
    size_t g = get_global_id(0);
    p[g] = total(p[g]);
}
