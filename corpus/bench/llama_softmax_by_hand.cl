// A port of llama.cpp's kernel_soft_max_4, with its arguments and launch: 32 lanes pass over a row three times.
// Build with one of
//   -DPUBLISH          the lanes' values go through local memory, and come back as vectors
//   -DBUTTERFLY -DPTX  NVIDIA's shuffle
//   -DREDUX -DPTX      the same, with one instruction for the maximum (sm_80 and later)
#define WIDTH 32
#include "lanes.h"

#if defined PUBLISH
static inline float row_max(float x, __local float4* published) {
    ((__local float*)published)[get_local_id(0)] = x;
    SYNC_LANES();
    float4 most = published[0];
    #pragma unroll
    for (int i = 1; i < WIDTH / 4; ++i) most = fmax(most, published[i]);
    return max_of(most);
}
#elif defined REDUX
// As integers, floats are in order once the negative ones are mirrored.
static inline int mirrored(int bits) { return bits ^ (bits >> 31 & 0x7fffffff); }

static inline float row_max(float x, __local float4* published) {
    int most;
    __asm__ volatile("redux.sync.max.s32 %0,%1,0xffffffff;" : "=r"(most) : "r"(mirrored(as_int(x))));
    return as_float(mirrored(most));
}
#else
static inline float row_max(float x, __local float4* published) {
    #pragma unroll
    for (int distance = WIDTH / 2; distance; distance /= 2) x = fmax(x, from_partner(x, distance));
    return x;
}
#endif

static inline float row_sum(float x, __local float4* published) {
#ifdef PUBLISH
    ((__local float*)published)[get_local_id(0)] = x;
    SYNC_LANES();
    return published_sum(published);
#else
    return butterfly_sum(x);
#endif
}

#define LOGITS(i) (in[i] * scale + (has_mask ? slope * mask[i] : (float4)0.0f))

// The host passes the input again in place of a mask or of sinks that it does not have. Pitches are in bytes.
__attribute__((reqd_work_group_size(32, 1, 1)))
__kernel void softmax(__global char* input, ulong input_start, __global char* masks, ulong masks_start,
                      __global char* sinks, ulong sinks_start, __global char* output, ulong output_start, int length,
                      ulong in_row, ulong in_head, ulong in_batch, int mask_heads, int mask_batches,
                      ulong mask_row, ulong mask_head, ulong mask_batch, ulong out_row, ulong out_head, ulong out_batch,
                      float scale, float max_bias, float early_base, float late_base, int early_heads) {
    __local float4 published[2][WIDTH / 4];
    const int lane = get_local_id(0), row = get_group_id(0), head = get_group_id(1), batch = get_group_id(2);
    input += input_start, masks += masks_start, sinks += sinks_start;
    const bool has_mask = masks != input, has_sink = sinks != input;
    __global const float4* in = (__global const float4*)(input + row * in_row + head * in_head + batch * in_batch);
    __global const float4* mask =
        (__global const float4*)(masks + row * mask_row + head % mask_heads * mask_head + batch % mask_batches * mask_batch);
    __global float4* out = (__global float4*)(output + output_start + row * out_row + head * out_head + batch * out_batch);
    const float sink = has_sink ? ((__global const float*)sinks)[head] : -INFINITY;
    const int quads = length / 4;

    float slope = 1.0f;
    if (max_bias > 0.0f) {
        const bool is_early = head < early_heads;
        slope = pow(is_early ? early_base : late_base, (float)(is_early ? head + 1 : 2 * (head - early_heads) + 1));
    }

    float4 peaks = sink;
    for (int i = lane; i < quads; i += WIDTH) peaks = fmax(peaks, LOGITS(i));
    const float peak = row_max(max_of(peaks), published[0]);

    float4 sums = 0.0f;
    for (int i = lane; i < quads; i += WIDTH) {
        const float4 powers = exp(LOGITS(i) - peak);
        out[i] = powers;
        sums += powers;
    }
    const float total = row_sum(sum_of(sums), published[1]) + (has_sink ? exp(sink - peak) : 0.0f);

    for (int i = lane; i < quads; i += WIDTH) out[i] /= total;
}
