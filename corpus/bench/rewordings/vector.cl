// gemm_intel.cl with a vector in place of the array.
__attribute__((intel_reqd_sub_group_size(16)))
__attribute__((reqd_work_group_size(16, WY, 1)))
__kernel void gemm(__global const float* A, __global const float* B, __global float* C, int N) {
    const int col = get_group_id(0) * 64, row = get_global_id(1) * 8;
    float4 acc[8];
    #pragma unroll
    for (int i = 0; i < 8; ++i) acc[i] = 0;
    for (int k = 0; k < N; k += 16) {
        float8 a;
        #pragma unroll
        for (int i = 0; i < 8; ++i) ((float*)&a)[i] = as_float(intel_sub_group_block_read((__global const uint*)A + (row + i) * N + k));
        #pragma unroll
        for (int j = 0; j < 16; ++j) {
            const float4 b = as_float4(intel_sub_group_block_read4((__global const uint*)B + (k + j) * N + col));
            acc[0] = mad((float4)intel_sub_group_shuffle(a.s0, j), b, acc[0]);
            acc[1] = mad((float4)intel_sub_group_shuffle(a.s1, j), b, acc[1]);
            acc[2] = mad((float4)intel_sub_group_shuffle(a.s2, j), b, acc[2]);
            acc[3] = mad((float4)intel_sub_group_shuffle(a.s3, j), b, acc[3]);
            acc[4] = mad((float4)intel_sub_group_shuffle(a.s4, j), b, acc[4]);
            acc[5] = mad((float4)intel_sub_group_shuffle(a.s5, j), b, acc[5]);
            acc[6] = mad((float4)intel_sub_group_shuffle(a.s6, j), b, acc[6]);
            acc[7] = mad((float4)intel_sub_group_shuffle(a.s7, j), b, acc[7]);
        }
    }
    #pragma unroll
    for (int i = 0; i < 8; ++i) intel_sub_group_block_write4((__global uint*)C + (row + i) * N + col, as_uint4(acc[i]));
}
