// A port of llama.cpp's kernel_rms_norm, with its arguments and launch: two sub-groups of 32 pass over a row twice.
// Every work-item finishes the sum itself, so one barrier is enough. Build with one of
//   -DPUBLISH          all the work-items' sums go through local memory, and come back as vectors
//   -DBUTTERFLY -DPTX  NVIDIA's shuffle, and local memory only between the sub-groups
#define WIDTH 32
#define ITEMS 64
#include "lanes.h"

// The input's pitches are in bytes. The output is dense.
__attribute__((reqd_work_group_size(ITEMS, 1, 1)))
__kernel void rms_norm(__global const char* input, ulong input_start, __global char* output, ulong output_start,
                       int length, int rows, int heads, int batches, ulong in_row, ulong in_head, ulong in_batch,
                       float epsilon, __local float* partial) {
    const int item = get_local_id(0), row = get_group_id(0), head = get_group_id(1), batch = get_group_id(2);
    __global const float* in = (__global const float*)(input + input_start + row * in_row + head * in_head + batch * in_batch);
    __global float* out = (__global float*)(output + output_start) + ((batch * heads + head) * rows + row) * length;
    const int quads = length / 4, last = quads * 4 + item;

    float4 squares = 0.0f;
    for (int i = item; i < quads; i += ITEMS) {
        const float4 x = ((__global const float4*)in)[i];
        squares += x * x;
    }
    const float odd = last < length ? in[last] : 0.0f;
    const float mine = sum_of(squares) + odd * odd;

#if defined PUBLISH
    __local float4 published[ITEMS / 4];
    ((__local float*)published)[item] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    const float total = published_sum(published) + published_sum(published + WIDTH / 4);
#elif defined BUTTERFLY
    const float ours = butterfly_sum(mine);
    if (item % WIDTH == 0) partial[item / WIDTH] = ours;
    barrier(CLK_LOCAL_MEM_FENCE);
    const float total = partial[0] + partial[1];
#endif

    const float factor = 1.0f / sqrt(total / length + epsilon);
    for (int i = item; i < quads; i += ITEMS) ((__global float4*)out)[i] = ((__global const float4*)in)[i] * factor;
    if (last < length) out[last] = odd * factor;
}
