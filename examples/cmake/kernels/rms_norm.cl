// RMS normalisation, written for Intel's GPUs: one sub-group scales one row.
#include "norm.h"

__attribute__((intel_reqd_sub_group_size(LANES)))
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void rms_norm(global const float *in, global float *out, uint rows, uint columns) {
    uint row = get_group_id(0) * get_num_sub_groups() + get_sub_group_id();
    if (row >= rows) return;

    float squares = 0.0f;
    for (uint i = get_sub_group_local_id(); i < columns; i += LANES)
        squares += in[row * columns + i] * in[row * columns + i];

    float scale = rsqrt(sum_of_lanes(squares) / columns + EPSILON);
    for (uint i = get_sub_group_local_id(); i < columns; i += LANES)
        out[row * columns + i] = in[row * columns + i] * scale;
}
