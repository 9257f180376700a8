// A port of OpenCV's intelblas_gemm_buffer_NN_sp, with its arguments, launch and tiles. Build with one of
//   -DPUBLISH        each strip of A goes to local memory once, and comes back as vectors; -DPTX syncs only the warp
//   -DREREAD         every lane reads the whole strip from global memory
//   -DSHUFFLE -DPTX  NVIDIA's shuffle
#define WIDTH 8
#include "lanes.h"

// In floats. The gap after two sub-groups keeps both stores and loads free of bank conflicts.
#define STRIP_PITCH 68
#define STRIP_START(team) ((team) * 16 + (team) / 2 * 4)

__attribute__((reqd_work_group_size(8, 4, 1)))
__kernel void gemm(__global const float* A, int a_start, __global const float* B, int b_start, __global float* C, int c_start,
                   int M, int N, int K, float alpha, float beta, int a_pitch, int b_pitch, int c_pitch, int k_start, int k_count) {
    const int lane = get_local_id(0), team = get_local_id(1);
    const int column = get_group_id(0) * 32 + lane * 4, row = get_group_id(1) * 32 + team * 8;
    A += a_start + row * a_pitch + k_start;
    B += b_start + k_start * b_pitch + column;
    C += c_start + row * c_pitch + column;
#ifdef PUBLISH
    __local float4 strips[8 * STRIP_PITCH / 4];
    __local float4* strip = strips + STRIP_START(team) / 4;
#endif

    const float kept = k_start ? 1.0f : beta;
    float4 acc[8];
    #pragma unroll
    for (int i = 0; i < 8; ++i) acc[i] = kept != 0.0f ? kept * vload4(0, C + i * c_pitch) : (float4)0.0f;

    for (int left = min(k_count, K - k_start); left >= 16; left -= 16, A += 16) {
#ifndef REREAD
        float2 mine[8];
        #pragma unroll
        for (int i = 0; i < 8; ++i) mine[i] = alpha * vload2(lane, A + i * a_pitch);
#endif
#ifdef PUBLISH
        SYNC_LANES();
        #pragma unroll
        for (int i = 0; i < 8; ++i) ((__local float2*)strip)[i * STRIP_PITCH / 2 + lane] = mine[i];
        SYNC_LANES();
#endif
        #pragma unroll
        for (int quad = 0; quad < 4; ++quad) {
            float4 b[4];
            #pragma unroll
            for (int j = 0; j < 4; ++j, B += b_pitch) b[j] = vload4(0, B);
            #pragma unroll
            for (int i = 0; i < 8; ++i) {
#if defined PUBLISH
                const float4 a = strip[i * STRIP_PITCH / 4 + quad];
#elif defined REREAD
                const float4 a = alpha * vload4(quad, A + i * a_pitch);
#elif defined SHUFFLE
                const float4 a = (float4)(from_lane(mine[i].x, 2 * quad), from_lane(mine[i].y, 2 * quad),
                                          from_lane(mine[i].x, 2 * quad + 1), from_lane(mine[i].y, 2 * quad + 1));
#endif
                acc[i] = mad((float4)a.x, b[0], acc[i]);
                acc[i] = mad((float4)a.y, b[1], acc[i]);
                acc[i] = mad((float4)a.z, b[2], acc[i]);
                acc[i] = mad((float4)a.w, b[3], acc[i]);
            }
        }
    }
    #pragma unroll
    for (int i = 0; i < 8; ++i) vstore4(acc[i], 0, C + i * c_pitch);
}
