// case: element chosen by a counter
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    for (int j = 0; j < 40; j += 7)
        if (lane + j > 8) v += intel_sub_group_shuffle(w[j / 16], j % 16);
END

// case: array in a structure
// warns: CP304
typedef struct { uint w[3]; } Weights;
KERNEL
    const Weights s = {{v, v * 3, v * 5}};
    for (int j = 0; j < n; ++j)
        if (lane > 3) v += intel_sub_group_shuffle(s.w[j], j);
END

// case: part of a vector
KERNEL
    const uint4 w = (uint4)(v, v * 3, v * 5, v * 7);
    for (int j = 0; j < n; ++j)
        if (lane > 3) v += intel_sub_group_shuffle(w.s2, j);
END

// case: element of a vector
// warns: CP304
KERNEL
    const uint4 w = (uint4)(v, v * 3, v * 5, v * 7);
    for (int j = 0; j < n; ++j)
        if (lane > 3) v += intel_sub_group_shuffle(w[j], j);
END

// case: array behind a pointer
// warns: CP304
uint gather(const uint* w, int n) {
    uint sum = 0;
    for (int j = 0; j < n; ++j)
        if (get_sub_group_local_id() > 3) sum += intel_sub_group_shuffle(w[j], j);
    return sum;
}
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    v += gather(w, n);
END

// case: loop inside the branch
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    if (lane > 3)
        for (int j = 0; j < n; ++j) v += intel_sub_group_shuffle(w[j], j);
END

// case: lane that continued or returned
KERNEL
    const uint w = v * 3;
    out[g] = w;
    if (lane == 15) return;
    for (int j = 0; j < n; ++j) {
        if (lane == j) continue;
        v += intel_sub_group_shuffle(w, j) + sub_group_broadcast(w, 15);
    }
END

// case: arm of a conditional
KERNEL
    const uint w = v * 3;
    v = lane ? intel_sub_group_shuffle_up(w, w, 1) : 0;
    v += lane < 8 && intel_sub_group_shuffle_xor(w, 8) > v;
END

// case: copy made inside the branch
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    for (int j = 0; j < n; ++j)
        if (lane > 3) {
            const uint mine = w[j];
            v += intel_sub_group_shuffle(mine, j);
        }
END

// case: wrapper called in an arm, with a macro around it
#define FETCH(x, from) as_float(fetch(as_uint(x), from))
uint fetch(uint x, uint from) { return intel_sub_group_shuffle(x, from); }
KERNEL
    float w[2][2] = {{v & 255, v & 63}, {v & 15, v & 7}};
    for (int y = 0; y < 2; ++y)
        for (int x = 0; x < 2; ++x) {
            if (lane + x < 2 || lane + y > 14) continue;
            const uint at = y * 2 + x;
            v += (uint)FETCH(w[at / 2][at % 2], at);
        }
END

// case: lanes that leave a loop one by one
KERNEL
    uint w = v;
    for (uint j = 0; j < lane; ++j) v += intel_sub_group_shuffle(w, j);
END

// case: pair of values, one from an array
KERNEL
    uint w[2] = {v, ~v};
    if (lane < 12)
        for (int j = 0; j < 2; ++j) v += intel_sub_group_shuffle_down(w[j], w[1 - j], 7);
END
