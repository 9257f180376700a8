#ifndef NORM_H
#define NORM_H

#define LANES 16
#define EPSILON 1e-5f

// Gives every lane of the sub-group the sum of all their values.
float sum_of_lanes(float value) {
    for (uint step = LANES / 2; step > 0; step /= 2)
        value += intel_sub_group_shuffle_xor(value, step);
    return value;
}

#endif
