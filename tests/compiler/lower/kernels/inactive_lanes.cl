// case: element chosen by a counter
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    for (int j = 0; j < 40; j += 7)
        if (lane + j > 8) v += intel_sub_group_shuffle(w[j / 16], j % 16);
END

// case: array in a structure
typedef struct { uint w[3]; } Weights;
KERNEL
    const Weights s = {{v, v * 3, v * 5}};
    for (int j = 0; j < 3; ++j)
        if (lane > 3) v += intel_sub_group_shuffle(s.w[j], j);
END

// case: part of a vector
KERNEL
    const uint4 w = (uint4)(v, v * 3, v * 5, v * 7);
    for (int j = 0; j < n; ++j)
        if (lane > 3) v += intel_sub_group_shuffle(w.s2, j);
END

// case: array behind a pointer
uint gather(const uint* w, int n) {
    uint sum = 0;
    for (int j = 0; j < n; ++j)
        if (get_sub_group_local_id() > 3) sum += intel_sub_group_shuffle(w[j], j);
    return sum;
}
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    v += gather(w, 3);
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

// case: struct behind a pointer
typedef struct { uint a; uint w[3]; uint4 q; } Row;
uint pick(const Row* r, int j) { return intel_sub_group_shuffle(r->w[j], j) + intel_sub_group_shuffle(r->q.y, 0) + intel_sub_group_shuffle((*r).a, 1); }
KERNEL
    const Row r = {v * 9, {v, v * 3, v * 5}, (uint4)(v, ~v, v, v)};
    out[g + 64] = r.a ^ r.w[0] ^ r.w[1] ^ r.w[2] ^ r.q.y;
    if (lane > 3) v += pick(&r, 1) + pick(&r, 2);
END

// case: pointer to a variable
KERNEL
    uint w = v * 3;
    const uint* p = &w;
    out[g + 64] = w;
    if (lane > 0) v += intel_sub_group_shuffle(*p, 0);
END

// case: view of a vector
KERNEL
    uint4 w = (uint4)(v, v * 3, v * 5, v * 7);
    out[g + 64] = w.x ^ w.y ^ w.z ^ w.w;
    if (lane > 3)
        for (int j = 0; j < 4; ++j) v += intel_sub_group_shuffle(((uint*)&w)[j], j);
END

// case: array of structures, in a cast
typedef struct { ushort h[2]; } Pair;
KERNEL
    const Pair s[2] = {{{v, v >> 8}}, {{v >> 4, v >> 16}}};
    if (lane > 3)
        for (int j = 0; j < 2; ++j) v += as_uint(sub_group_broadcast(as_float((uint)s[j].h[1 - j] | 0x40000000), j));
END

// case: helper that changes its parameter
uint first(uint x) { x += 1; x *= x; return intel_sub_group_shuffle(x, 0) - 1; }
KERNEL
    const uint w = v * 3;
    if (lane > 0) v += first(w);
END

// case: temporary that is assigned in the branch
KERNEL
    const uint w = v * 3;
    if (lane > 0) {
        uint t;
        t = w ^ 5;
        t++;
        v += intel_sub_group_shuffle(t, 0);
    }
END

// case: outer variable that changes in the branch
KERNEL
    uint w = v * 3;
    if (lane > 0) {
        w = w * 5 + 1;
        v += intel_sub_group_shuffle(w, 0);
    } else {
        v += w;
    }
    out[g + 64] = w;
END

// case: butterfly over lanes that skipped it
// refuses: CP302
KERNEL
    if (lane < 11)
        for (int step = 8; step > 0; step /= 2) v += intel_sub_group_shuffle_xor(v, step);
END

// case: assignments after a return
KERNEL
    out[g] = v;
    if (lane == 2) return;
    for (int j = 0; j < 3; ++j) v = v * 3 + 1;
    v += sub_group_broadcast(v, 5);
    v += intel_sub_group_shuffle(v, 2);
END

// case: assignment after a continue
KERNEL
    uint w = v * 3;
    for (int j = 0; j < 3; ++j) {
        if (lane == j) continue;
        w ^= 0x55 << j;
        v += intel_sub_group_shuffle(w, j);
        if (lane == 9) continue;
        w += 7;
    }
    out[g + 64] = w;
END

// case: uniform load and division in the operand
KERNEL
    const uint w = v * 3;
    out[g + 64] = w;
    if (lane > 0) v += intel_sub_group_shuffle(w + in[n] + 100 / n, 0);
END

// case: counter that is declared apart from its loop
KERNEL
    const uint w = v * 3;
    if (lane > 3) {
        int j = 0;
        while (j < n) {
            v += intel_sub_group_shuffle(w << j, j);
            ++j;
        }
    }
END

// case: result of one wrapper in the next
uint fetch(uint x, uint from) { return sub_group_broadcast(x, from) + x; }
KERNEL
    const uint w = v * 3;
    if (lane > 1) v += fetch(fetch(w, 1), 0);
END

// case: load behind a bounds check
typedef struct { uint w[2]; } Row;
KERNEL
    if (g >= n * 20) return;
    const Row r = {{in[g + 64], in[g + 128]}};
    out[g + 64] = r.w[0] ^ r.w[1];
    if (lane > 0) {
        uint t = r.w[1];
        t += r.w[0];
        v += intel_sub_group_shuffle(t, 0);
    }
END

// case: source that is proved active
KERNEL
    if (g / 16 != 1) {
        if (v & 1) v /= lane + 1;
        v += intel_sub_group_shuffle(v, 15 - lane);
    }
    if (lane < 8) {
        if (v & 2) v /= lane + 1;
        v += intel_sub_group_shuffle_xor(v, 5);
    }
    if (g < n * 7) {
        if (v & 4) v /= lane + 1;
        v += sub_group_broadcast(v, 0);
    }
END

// case: loaded value that the upper lanes drop
KERNEL
    if (lane < 8) {
        uint x = in[g + 64];
        x += intel_sub_group_shuffle_down(x, x, 4);
        x += intel_sub_group_shuffle_down(x, x, 2);
        if (lane < 2) v = x;
    }
END

// case: load that the source skipped
// refuses: CP302
KERNEL
    if (lane > 0) v += intel_sub_group_shuffle(in[g] + 1, 0);
END

// case: load that a neighbour skipped
// refuses: CP302
KERNEL
    if (lane < 12) v += intel_sub_group_shuffle_down(in[g] + 1, in[g] + 1, 4);
END

// case: assignment under a second branch
// refuses: CP302
KERNEL
    uint w = v * 3;
    if (lane > 0) {
        if (v & 1) w += 1;
        v += intel_sub_group_shuffle(w, 0);
    }
END

// case: variable that changes while lanes leave its loop
// refuses: CP302
KERNEL
    uint w = v * 3;
    for (uint j = 0; j < lane; ++j) {
        w += 1;
        v += intel_sub_group_shuffle(w, j);
    }
    v ^= w;
END

// case: store through a pointer in the branch
// refuses: CP302
void bump(uint* p) { *p += 1; }
KERNEL
    uint w = v * 3;
    if (lane > 0) {
        bump(&w);
        v += intel_sub_group_shuffle(w, 0);
    }
END

// case: pointer to an element that differs by lane
// refuses: CP302
KERNEL
    uint w[2] = {v, ~v};
    const uint* p = w + lane % 2;
    if (lane > 0) v += intel_sub_group_shuffle(*p, 0);
END

// case: load that all lanes made before the branch
// refuses: CP302
KERNEL
    if (v & 1) v = intel_sub_group_shuffle(in[g], 0);
END

// case: staged variable that changes in the branch
__attribute__((intel_reqd_sub_group_size(16))) __attribute__((reqd_work_group_size(32, 1, 1)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    uint w = in[g], v = 0;
    if (get_sub_group_local_id() > 3) {
        w = w * 3 + 1;
        for (int j = 0; j < 16; ++j) v += intel_sub_group_shuffle(w, j) >> j;
    }
    out[g] = v + w;
}

// case: standard function that the source skipped
// refuses: CP302
KERNEL
    if (lane > 0) v = intel_sub_group_shuffle(rotate(v, 3u), 0);
END
