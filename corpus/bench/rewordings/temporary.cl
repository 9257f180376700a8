// gemm_intel.cl with a copy of each operand before its shuffle.
__attribute__((intel_reqd_sub_group_size(16)))
__attribute__((reqd_work_group_size(16, WY, 1)))
__kernel void gemm(__global const float* A, __global const float* B, __global float* C, int N) {
    const int col = get_group_id(0) * 64, row = get_global_id(1) * 8;
    float4 acc[8];
    #pragma unroll
    for (int i = 0; i < 8; ++i) acc[i] = 0;
    for (int k = 0; k < N; k += 16) {
        float a[8];
        #pragma unroll
        for (int i = 0; i < 8; ++i) a[i] = as_float(intel_sub_group_block_read((__global const uint*)A + (row + i) * N + k));
        #pragma unroll
        for (int j = 0; j < 16; ++j) {
            const float4 b = as_float4(intel_sub_group_block_read4((__global const uint*)B + (k + j) * N + col));
            #pragma unroll
            for (int i = 0; i < 8; ++i) {
                const float mine = a[i];
                acc[i] = mad((float4)intel_sub_group_shuffle(mine, j), b, acc[i]);
            }
        }
    }
    #pragma unroll
    for (int i = 0; i < 8; ++i) intel_sub_group_block_write4((__global uint*)C + (row + i) * N + col, as_uint4(acc[i]));
}
