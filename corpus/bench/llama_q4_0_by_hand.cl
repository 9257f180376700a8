// A port of llama.cpp's kernel_mul_mat_q4_0_f32, with its arguments and launch: 16 lanes take four rows, and each
// lane half a block at a time. Build with one of
//   -DPUBLISH          the lanes' sums go through local memory, and four lanes add up a row each
//   -DBUTTERFLY -DPTX  one reduction for each row: 16 shuffles
//   -DTRANSPOSE -DPTX  lanes trade rows as they reduce: 5 shuffles
#define WIDTH 16
#include "lanes.h"

// A block is a `half` scale, then 16 bytes with weights 0 to 15 in their low nibbles and 16 to 31 in their high ones.
#define BLOCK_WORDS 9

__attribute__((reqd_work_group_size(16, 1, 1)))
__kernel void mul_mv(__global const char* matrices, ulong matrices_start, __global const char* vectors, ulong vectors_start,
                     __global char* results, ulong results_start, int length, int rows, int matrix_heads, int vector_pitch,
                     int heads, int result_pitch, int columns, int heads_per_matrix, int batches_per_matrix) {
    const int lane = get_local_id(0), side = lane & 1;
    const int row = get_group_id(0) * 4, column = get_group_id(1), plane = get_group_id(2);
    const int blocks = length / 32;
    const int matrix = plane % heads / heads_per_matrix + plane / heads / batches_per_matrix * matrix_heads;
    __global const ushort* words = (__global const ushort*)(matrices + matrices_start) + ((ulong)matrix * rows + row) * blocks * BLOCK_WORDS;
    __global const float* vector = (__global const float*)(vectors + vectors_start) + column * vector_pitch + plane * length * columns;
    __global float* result = (__global float*)(results + results_start) + (plane * columns + column) * result_pitch + row;

    float sums[4] = {0, 0, 0, 0};
    words += lane / 2 * BLOCK_WORDS;
    vector += lane / 2 * 32 + side * 8;
    for (int block = lane / 2; block < blocks; block += 8, words += 8 * BLOCK_WORDS, vector += 8 * 32) {
        // The four inputs that meet each word, scaled so that its nibbles need no shift.
        float4 inputs[4];
        float total = 0;
        #pragma unroll
        for (int w = 0; w < 4; ++w) {
            const float4 x = (float4)(vector[2 * w], vector[2 * w + 16], vector[2 * w + 1], vector[2 * w + 17]);
            total += sum_of(x);
            inputs[w] = x * (float4)(1.0f, 0x1p-4f, 0x1p-8f, 0x1p-12f);
        }
        #pragma unroll
        for (int r = 0; r < 4; ++r) {
            __global const ushort* stored = words + (long)r * blocks * BLOCK_WORDS;
            float2 dot = (float2)(-8.0f * total, 0.0f);
            #pragma unroll
            for (int w = 0; w < 4; ++w) {
                const int word = stored[1 + side * 4 + w];
                dot += inputs[w].lo * (float2)(word & 0xf, word & 0xf0);
                dot += inputs[w].hi * (float2)(word & 0xf00, word & 0xf000);
            }
            sums[r] += vload_half(0, (__global const half*)stored) * (dot.x + dot.y);
        }
    }

#if defined PUBLISH
    __local float4 published[4][5];  // the fifth keeps the rows in different banks
    #pragma unroll
    for (int r = 0; r < 4; ++r) ((__local float*)published[r])[lane] = sums[r];
    SYNC_LANES();
    if (lane < 4 && row + lane < rows) result[lane] = published_sum(published[lane]);
#elif defined BUTTERFLY
    #pragma unroll
    for (int r = 0; r < 4; ++r) sums[r] = butterfly_sum(sums[r]);
    #pragma unroll
    for (int r = 0; r < 4; ++r)
        if (lane == 0 && row + r < rows) result[r] = sums[r];
#elif defined TRANSPOSE
    const float low = (side ? sums[1] : sums[0]) + from_partner(side ? sums[0] : sums[1], 1);
    const float high = (side ? sums[3] : sums[2]) + from_partner(side ? sums[2] : sums[3], 1);
    float sum = (lane & 2 ? high : low) + from_partner(lane & 2 ? low : high, 2);
    sum += from_partner(sum, 4);
    sum += from_partner(sum, 8);
    if (lane < 4 && row + lane < rows) result[lane] = sum;
#endif
}
