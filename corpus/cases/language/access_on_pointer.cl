// Buffer pointers carry __read_only and __write_only, which older compilers ignore.
// launch: global=128 local=64 n=3
// standard: none
__kernel void k(__global __read_only const uint* in, __global __write_only uint* out, int n) {
    out[get_global_id(0)] = in[get_global_id(0)] * n;
}
