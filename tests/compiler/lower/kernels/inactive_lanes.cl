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
    if (lane > 0) v += intel_sub_group_shuffle(in[g + 64] + 1, 0);
END

// case: load that a neighbour skipped
// refuses: CP302
KERNEL
    if (lane < 12) v += intel_sub_group_shuffle_down(in[g + 64] + 1, in[g + 64] + 1, 4);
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

// case: load that a caller made, spelled another way
uint first(__global const uint* from) { return intel_sub_group_shuffle(*from, 0); }
KERNEL
    if (lane > 0) v += first(in + g);
END

// case: load of local memory that all lanes stored before
KERNEL
    __local uint tile[32];
    tile[lid] = v * 3;
    if (lane > 0) v += intel_sub_group_shuffle(tile[lid], 0);
END

// case: vector load that all lanes made before the branch
// refuses: CP302
KERNEL
    v += vload2(g, in).y;
    if (v & 1) v += intel_sub_group_shuffle(vload2(g, in).x, 0);
END

// case: element behind a pointer, chosen by each lane
typedef struct { uint w[2]; } Row;
uint pick(const Row* r, uint j) { return intel_sub_group_shuffle(r->w[j], 1); }
KERNEL
    const Row r = {{v * 3, v * 5}};
    const uint j = lane == 2 ? 1 << 28 : lane % 2;
    out[g + 64] = r.w[lane % 2] ^ j;
    if (lane > 2) v += pick(&r, j);
END

// case: pointer that differs by lane, and that all lanes followed before
KERNEL
    uint w[2] = {v, ~v};
    const uint* p = w + lane % 2;
    out[g + 64] = *p;
    if (lane > 0) v += intel_sub_group_shuffle(*p, 0);
END

// case: variable that a goto declares again
KERNEL
    int round = 0;
again:;
    const uint w[2] = {v * 3, v + round};
    out[g + 64] = w[0] ^ w[1];
    if (lane > 0) v += intel_sub_group_shuffle(w[1], 0);
    if (++round < n + sg) goto again;
END

// case: division by zero in the lanes that skip it
KERNEL
    const int by = v % 4 - 1, least = lane % 2 ? INT_MIN : v;
    if (by > 0) {
        const uint own = in[g + 64] / UINT_MAX + lane;
        v += intel_sub_group_shuffle(least / by + least % by + v / (uint)by, own);
    }
END

// case: division that the source skipped
// refuses: CP302
KERNEL
    if (lane > 0) v = intel_sub_group_shuffle(1000 / (v | 1), 0);
END

// case: loop that a member bounds for all lanes
typedef struct { uint own[2]; uint rounds; } State;
void advance(State* s, uint at) { s->own[at % 2] += s->rounds; }
KERNEL
    State s = {{v, ~v}, sg + 2};
    for (uint j = 0; j < s.rounds; ++j) {
        advance(&s, lane);
        v += intel_sub_group_shuffle(s.own[0], v % 16);
    }
END

// case: loop that a member bounds for each lane
// refuses: CP302
typedef struct { uint own[2]; uint rounds; } State;
void advance(State* s, uint at) { s->rounds -= at % 2; }
KERNEL
    State s = {{v, ~v}, sg + 2};
    for (uint j = 0; j < s.rounds; ++j) {
        advance(&s, lane);
        s.own[0] += 1;
        v += intel_sub_group_shuffle(s.own[0], v % 16);
    }
    v ^= s.own[0];
END

// case: pairs that leave a loop together
KERNEL
    uint rounds = 0;
    do v = v * 5 + 1;
    while (++rounds < 4 && intel_sub_group_shuffle(v, lane & ~1u) & 4);
END

// case: pairs that read the next pair
// refuses: CP302
KERNEL
    uint rounds = 0, w = v;
    do {
        w = w * 5 + 1;
        v += intel_sub_group_shuffle_xor(w, 2);
    } while (++rounds < 4 && intel_sub_group_shuffle(v, lane & ~1u) & 4);
    v ^= w;
END

// case: branch on what all lanes load from one place
KERNEL
    __local uint tile[32];
    tile[lid] = v;
    /*sync*/
    if (tile[lid - lane + 3] & 1) {
        if (v & 2) v += 7;
        v += intel_sub_group_shuffle(v, v % 16);
    }
END

// case: branch on a variable that only some lanes change
// refuses: CP302
KERNEL
    uint flag = n, *p = &flag;
    if (lane == 5) *p = 0;
    if (flag) {
        if (v & 2) v += 7;
        v += intel_sub_group_shuffle(v, v % 16);
    }
END

// case: another member changes under a second branch
typedef struct { uint read, changed; } Two;
KERNEL
    Two s = {v * 3, v};
    out[g + 64] = s.read;
    if (lane > 0) {
        if (v & 1) s.changed += 1;
        v += intel_sub_group_shuffle(s.read, 0);
    }
    v ^= s.changed;
END

// case: assignment under a test of the global id, in rows that split a sub-group
// launch: global=48 local=24 n=3
KERNEL
    uint w = v * 3;
    if (g / 16 == 2) {
        w = w * 5 + 1;
        v += intel_sub_group_shuffle(w, 0);
    }
    out[g + 64] = w;
END

// case: load that was only measured before the branch
KERNEL
    const uint far = lane < 8 ? g : 1 << 28;
    const __typeof__(in[far] + 0) bytes = sizeof(in[far]);
    if (far < 64) v = bytes + intel_sub_group_shuffle(in[far], in[n] / UINT_MAX + (v & 7) / (uint)n);
END

// case: member behind a pointer, while the result goes through another
typedef struct { uint first, second; } Pair;
void gather(uint* sum, const Pair* pair, int n) {
    for (int j = 0; j < n; ++j)
        if (get_sub_group_local_id() + j >= 4) *sum = *sum * 5 + intel_sub_group_shuffle(pair->first, j);
}
KERNEL
    Pair pair = {v * 3, v};
    gather(&v, &pair, n);
END

// case: element that a load replaces on a path that is not taken
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    out[g + 64] = w[0] + w[1] + w[2];
    if (lane > 3) {
        if (n > 100) w[n % 3] = in[g + 1];
        v += intel_sub_group_shuffle(w[n % 3], 0);
    }
END

// case: element beside one that a load replaces
KERNEL
    uint w[3] = {v, v * 3, v * 5};
    out[g + 64] = w[0] + w[1] + w[2];
    if (lane > 3) {
        w[2] = in[g + 1];
        v += intel_sub_group_shuffle(w[n % 2], 0) + w[2];
    }
END
