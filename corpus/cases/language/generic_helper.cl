// One helper with an unqualified pointer is called with global and private memory (OpenCL C 2.0).
// launch: global=128 local=64 n=3
// standard: CL2.0
uint sum3(const uint* p) { return p[0] + p[1] * 3 + p[2] * 5; }
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    const uint mine[3] = {g, n, 9};
    out[g] = sum3(in + g) ^ sum3(mine);
}
