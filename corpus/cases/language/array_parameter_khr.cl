// Valid OpenCL C 1.2 with an array parameter; the -cl-std=CL2.0 that a khr port needs makes clang refuse the call.
// launch: global=128 local=64 n=3
// standard: CL1.2
void stir(uint v[2]) { v[0] += intel_sub_group_shuffle_xor(v[1], 1); }
void twice(uint* v) { stir(v); stir(v); }
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    uint v[2] = {in[get_global_id(0)], in[get_global_id(0) + 128]};
    twice(v);
    out[get_global_id(0)] = v[0];
}
