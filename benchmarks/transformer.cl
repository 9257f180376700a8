// The kernels of one transformer layer, written as real ones are: with helpers, macros that the host
// may define, and sub-groups that leave early or loop for different lengths.
#pragma OPENCL EXTENSION cl_intel_subgroups : enable
#pragma OPENCL EXTENSION cl_intel_subgroups_short : enable

#ifndef HEAD_SIZE
#define HEAD_SIZE 128
#endif

#define SIMD 16
#define PER_LANE (HEAD_SIZE / SIMD)
#define ROWS_PER_SUB_GROUP 4
#define BLOCK_VALUES 64
#define MAX_SUB_GROUPS 16
#define MAX_EXPERTS 64

#define KERNEL(name) __attribute__((intel_reqd_sub_group_size(SIMD))) __kernel void name
#define LANE get_sub_group_local_id()
#define UNROLL _Pragma("unroll")
#define READ(p) as_float(intel_sub_group_block_read((const __global uint *)(p)))
#define READ_N(n, p) as_float##n(intel_sub_group_block_read##n((const __global uint *)(p)))
#define WRITE(p, x) intel_sub_group_block_write((__global uint *)(p), as_uint(x))

typedef struct {
    float scale;
    float offset;
    ushort nibbles[BLOCK_VALUES / 4];
} block_q4;

typedef struct {
    float value;
    int index;
} ranked;

inline int sub_group_row(void) {
    return get_group_id(0) * get_num_sub_groups() + get_sub_group_id();
}

inline float sum_of(float4 x) {
    return x.s0 + x.s1 + x.s2 + x.s3;
}

inline float activate(float x) {
    return x / (1.0f + exp(-x));
}

// Every work-item gets the sum over its work-group.
inline float group_sum(float x, __local float *partial) {
    x = sub_group_reduce_add(x);
    if (LANE == 0) {
        partial[get_sub_group_id()] = x;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    x = LANE < get_num_sub_groups() ? partial[LANE] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    return sub_group_reduce_add(x);
}

// The greatest value of the sub-group; of equal ones, that with the least index.
inline ranked best_of(ranked mine) {
    for (uint step = SIMD / 2; step > 0; step /= 2) {
        const float value = intel_sub_group_shuffle_xor(mine.value, step);
        const int index = intel_sub_group_shuffle_xor(mine.index, step);
        if (value > mine.value || (value == mine.value && index < mine.index)) {
            mine.value = value;
            mine.index = index;
        }
    }
    return mine;
}

inline float4 dequantize(const __global block_q4 *block) {
    const ushort bits = intel_sub_group_block_read_us(block->nibbles);
    const int4 levels = (int4)(bits, bits >> 4, bits >> 8, bits >> 12) & 15;
    return convert_float4(levels) * block->scale + block->offset;
}

// One work-group for each row.
KERNEL(layer_norm)(const __global float *in,
                   const __global float *gain,
                   const __global float *bias,
                   __global float *out,
                   int columns,
                   float epsilon) {
    __local float partial[MAX_SUB_GROUPS];
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;

    float sum = 0.0f;
    for (int i = get_local_id(0); i < columns; i += get_local_size(0)) {
        sum += in[i];
    }
    const float mean = group_sum(sum, partial) / columns;

    float squares = 0.0f;
    for (int i = get_local_id(0); i < columns; i += get_local_size(0)) {
        const float centred = in[i] - mean;
        squares = fma(centred, centred, squares);
    }
    const float scale = rsqrt(group_sum(squares, partial) / columns + epsilon);

    for (int i = get_local_id(0); i < columns; i += get_local_size(0)) {
        out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
    }
}

// A matrix of 4-bit weights times a vector. Each sub-group takes a few rows.
KERNEL(project_q4)(const __global block_q4 *weights,
                   const __global float *in,
                   __global float *out,
                   int rows,
                   int columns) {
    const int first = sub_group_row() * ROWS_PER_SUB_GROUP;
    const int blocks = columns / BLOCK_VALUES;
    if (first >= rows) {
        return;
    }

    float sums[ROWS_PER_SUB_GROUP] = {0.0f};
    for (int block = 0; block < blocks; ++block) {
        const float4 x = READ_N(4, in + block * BLOCK_VALUES);
        UNROLL for (int r = 0; r < ROWS_PER_SUB_GROUP; ++r) {
            const int row = min(first + r, rows - 1);
            sums[r] += sum_of(x * dequantize(weights + row * blocks + block));
        }
    }

    for (int r = 0; r < ROWS_PER_SUB_GROUP; ++r) {
        if (first + r >= rows) {
            break;
        }
        const float total = sub_group_reduce_add(sums[r]);
        if (LANE == 0) {
            out[first + r] = total;
        }
    }
}

// Rotates neighbouring pairs of a head by an angle that grows with the position.
KERNEL(rotate_positions)(__global float *heads, const __global int *positions, int count, float base) {
    const int row = sub_group_row();
    if (row < count) {
        __global float *head = heads + row * HEAD_SIZE;
        for (int i = 0; i < PER_LANE; ++i) {
            const int pair = (i * SIMD + LANE) / 2;
            const float angle = positions[row] * powr(base, -2.0f * pair / HEAD_SIZE);
            const float mine = READ(head + i * SIMD);
            const float other = intel_sub_group_shuffle_xor(mine, 1);
            WRITE(head + i * SIMD, mine * cos(angle) + (LANE & 1 ? other : -other) * sin(angle));
        }
    }
}

// One sub-group for each query. The softmax is folded in as the keys go by.
KERNEL(attend)(const __global float *queries,
               const __global float *keys,
               const __global float *values,
               const __global uchar *is_padding,
               __global float *out,
               int query_count,
               int key_count,
               float scale) {
    const int row = sub_group_row();
    if (row >= query_count) {
        return;
    }

    float query[PER_LANE];
    float result[PER_LANE];
    UNROLL for (int i = 0; i < PER_LANE; ++i) {
        query[i] = READ(queries + row * HEAD_SIZE + i * SIMD) * scale;
        result[i] = 0.0f;
    }

#ifdef CAUSAL
    const int visible = min(key_count, row + 1);
#else
    const int visible = key_count;
#endif
    float peak = -INFINITY;
    float total = 0.0f;
    for (int start = 0; start < visible; start += SIMD) {
        const int length = min(SIMD, visible - start);
        const bool is_used = LANE < length && !is_padding[start + LANE];
        if (!sub_group_any(is_used)) {
            continue;
        }

        // Lane j keeps the score of key j.
        float score = -INFINITY;
        for (int j = 0; j < length; ++j) {
            float product = 0.0f;
            UNROLL for (int i = 0; i < PER_LANE; ++i) {
                product = fma(query[i], READ(keys + (start + j) * HEAD_SIZE + i * SIMD), product);
            }
            product = sub_group_reduce_add(product);
            if (LANE == j && is_used) {
                score = product;
            }
        }

        const float new_peak = fmax(peak, sub_group_reduce_max(score));
        const float decay = exp(peak - new_peak);
        const float weight = exp(score - new_peak);
        total = total * decay + sub_group_reduce_add(weight);
        peak = new_peak;

        UNROLL for (int i = 0; i < PER_LANE; ++i) {
            result[i] *= decay;
        }
        for (int j = 0; j < length; ++j) {
            const float share = sub_group_broadcast(weight, j);
            UNROLL for (int i = 0; i < PER_LANE; ++i) {
                result[i] = fma(share, READ(values + (start + j) * HEAD_SIZE + i * SIMD), result[i]);
            }
        }
    }

    UNROLL for (int i = 0; i < PER_LANE; ++i) {
        WRITE(out + row * HEAD_SIZE + i * SIMD, total > 0.0f ? result[i] / total : 0.0f);
    }
}

// A 4 x 16 tile of the product for each sub-group. The lanes share the left factor by shuffles.
#define STEP(k) sum = fma(intel_sub_group_shuffle(a, k), (float4)(READ(right + (at + k) * columns)), sum)
#define FOUR_STEPS(k) STEP(k); STEP(k + 1); STEP(k + 2); STEP(k + 3)

KERNEL(feed_forward)(const __global float *left,
                     const __global float *right,
                     __global float *out,
                     int depth,
                     int columns) {
    const int row = get_group_id(1) * 4;
    const int column = sub_group_row() * SIMD;
    left += row * depth;
    right += column;

    float4 sum = 0.0f;
    for (int at = 0; at < depth; at += SIMD) {
        const float4 a = (float4)(READ(left + at),
                                  READ(left + at + depth),
                                  READ(left + at + 2 * depth),
                                  READ(left + at + 3 * depth));
        FOUR_STEPS(0);
        FOUR_STEPS(4);
        FOUR_STEPS(8);
        FOUR_STEPS(12);
    }

    out += row * columns + column;
    WRITE(out, activate(sum.s0));
    WRITE(out + columns, activate(sum.s1));
    WRITE(out + 2 * columns, activate(sum.s2));
    WRITE(out + 3 * columns, activate(sum.s3));
}

// Picks each token's best experts, until they have enough of its weight.
KERNEL(route)(const __global float *weights, __global int *chosen, int tokens, int most, float enough) {
    const int token = sub_group_row();
    if (token >= tokens) {
        return;
    }

    float left[MAX_EXPERTS / SIMD];
    UNROLL for (int i = 0; i < MAX_EXPERTS / SIMD; ++i) {
        left[i] = READ(weights + token * MAX_EXPERTS + i * SIMD);
    }

    float covered = 0.0f;
    int count = 0;
    while (count < most && covered < enough) {
        ranked mine = {-1.0f, 0};
        UNROLL for (int i = 0; i < MAX_EXPERTS / SIMD; ++i) {
            if (left[i] > mine.value) {
                mine.value = left[i];
                mine.index = i * SIMD + LANE;
            }
        }
        const ranked best = best_of(mine);
        if (best.index % SIMD == LANE) {
            left[best.index / SIMD] = -1.0f;
            chosen[token * most + count] = best.index;
        }
        covered += sub_group_broadcast(best.value, 0);
        ++count;
    }
    for (int i = count + LANE; i < most; i += SIMD) {
        chosen[token * most + i] = -1;
    }
}

// Where each expert's tokens start, once they are sorted. One sub-group does it all.
KERNEL(expert_offsets)(const __global int *counts, __global int *offsets) {
    int carried = 0;
    for (int i = 0; i < MAX_EXPERTS; i += SIMD) {
        offsets[i + LANE] = carried + sub_group_scan_exclusive_add(counts[i + LANE]);
        carried += sub_group_reduce_add(counts[i + LANE]);
    }
}
