// A port of OpenVINO's convolution_gpu_bfyx_f16 for a 3x3 filter of stride 1 with a bias and ReLU, with its
// arguments, launch and layouts. 16 lanes are 16 output channels, each with BLOCK neighbouring pixels.
// The host defines CHANNELS, SIDE, BLOCK and OUTPUT_PAD. The input has a border of 1. Build with one of
//   -DPUBLISH        each line of input goes to local memory once, and comes back as vectors; -DPTX syncs only the warp
//   -DREREAD         every lane reads the whole line from global memory
//   -DSHUFFLE -DPTX  NVIDIA's shuffle, once for each value of the line
// With -DBY_TAP, the filter's columns are the outer loop and the channels the inner one.
#define WIDTH 16
#include "lanes.h"

#define LINE (BLOCK + 2)
#define SLICES (CHANNELS / 16)
#define BLOCKS ((SIDE + BLOCK - 1) / BLOCK)
#define IN_SIDE (SIDE + 2)
#define OUT_SIDE (SIDE + 2 * OUTPUT_PAD)

// Four channels of one pixel of the line.
#if defined PUBLISH
#define FETCH(pixel, quad) published[(pixel) * 4 + (quad)]
#elif defined REREAD
#define FETCH(pixel, quad) ((__global const float4*)line)[(pixel) * 4 + (quad)]
#elif defined SHUFFLE
#define FETCH(pixel, quad) (float4)(from_lane(mine[pixel], 4 * (quad)), from_lane(mine[pixel], 4 * (quad) + 1), \
                                    from_lane(mine[pixel], 4 * (quad) + 2), from_lane(mine[pixel], 4 * (quad) + 3))
#endif

static inline float4 four_weights(__global const float* taps, int tap, int quad) {
    __global const float* first = taps + tap * 256 + quad * 64;
    return (float4)(first[0], first[16], first[32], first[48]);
}

static inline float add_dot(float sum, float4 w, float4 x) { return mad(w.w, x.w, mad(w.z, x.z, mad(w.y, x.y, mad(w.x, x.x, sum)))); }

__attribute__((reqd_work_group_size(1, 16, 1)))
__kernel void convolution(__global const float* input, __global float* output, __global const float* weights, __global const float* biases) {
    const int lane = get_local_id(1), out_slice = get_group_id(1), image = get_group_id(2);
    const int x = (int)get_group_id(0) % BLOCKS * BLOCK, y = (int)get_group_id(0) / BLOCKS;
    input += ((image * SLICES * IN_SIDE + y) * IN_SIDE + x) * 16;
    weights += out_slice * SLICES * 9 * 256 + lane;
#ifdef PUBLISH
    __local float4 published[LINE * 4];
#endif

    float acc[BLOCK];
    #pragma unroll
    for (int i = 0; i < BLOCK; ++i) acc[i] = biases[out_slice * 16 + lane];

    for (int slice = 0; slice < SLICES; ++slice) {
        #pragma unroll
        for (int dy = 0; dy < 3; ++dy) {
            if (y + dy < 1 || y + dy > SIDE) continue;
            __global const float* line = input + (slice * IN_SIDE + dy) * IN_SIDE * 16;
            __global const float* taps = weights + (slice * 3 + dy) * 3 * 256;
#ifndef REREAD
            float mine[LINE];
            #pragma unroll
            for (int i = 0; i < LINE; ++i) mine[i] = line[i * 16 + lane];
#endif
#ifdef PUBLISH
            SYNC_LANES();
            #pragma unroll
            for (int i = 0; i < LINE; ++i) ((__local float*)published)[i * 16 + lane] = mine[i];
            SYNC_LANES();
#endif
#ifdef BY_TAP
            #pragma unroll
            for (int tap = 0; tap < 3; ++tap) {
                #pragma unroll
                for (int quad = 0; quad < 4; ++quad) {
                    const float4 w = four_weights(taps, tap, quad);
                    #pragma unroll
                    for (int i = 0; i < BLOCK; ++i) acc[i] = add_dot(acc[i], w, FETCH(i + tap, quad));
                }
            }
#else
            #pragma unroll
            for (int quad = 0; quad < 4; ++quad) {
                float4 pixels[LINE];
                #pragma unroll
                for (int i = 0; i < LINE; ++i) pixels[i] = FETCH(i, quad);
                #pragma unroll
                for (int tap = 0; tap < 3; ++tap) {
                    const float4 w = four_weights(taps, tap, quad);
                    #pragma unroll
                    for (int i = 0; i < BLOCK; ++i) acc[i] = add_dot(acc[i], w, pixels[i + tap]);
                }
            }
#endif
        }
    }

    output += (((image * SLICES + out_slice) * OUT_SIDE + y + OUTPUT_PAD) * OUT_SIDE + x + OUTPUT_PAD) * 16 + lane;
    #pragma unroll
    for (int i = 0; i < BLOCK; ++i)
        if (x + i < SIDE) output[i * 16] = fmax(acc[i], 0.0f);
}
