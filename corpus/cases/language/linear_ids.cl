// OpenCL C 2.0's linear ids, for a 1.2 device.
// launch: global=16,8 local=8,4 n=0
// standard: CL2.0
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const size_t g = get_global_linear_id();
    out[g] = in[g] + get_local_linear_id() * get_enqueued_local_size(0);
}
