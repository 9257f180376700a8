// Constants at program scope have no __constant, as OpenCL C 2.0 allows.
// launch: global=128 local=64 n=3
// standard: CL2.0
const uint salt = 0x9e3779b9u;
static const uint turns[4] = {3, 11, 17, 29};
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    out[g] = rotate(in[g] ^ salt, turns[g & 3]);
}
