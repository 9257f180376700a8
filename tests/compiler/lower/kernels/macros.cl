// Exchanges inside macros, under divergent flow. Where a case says `keeps:`, the port does not expand that macro.

// case: private steps in a loop of uneven length
// keeps: STEPS
#define STEPS(total, y) uint shared = sub_group_broadcast(y, 0); total += shared; shared = sub_group_broadcast(y, 5); total ^= shared * 3;
KERNEL
    uint total = 1;
    for (uint i = 0; i < sg + 2; ++i) {
        const uint y = in[g + i];
        STEPS(total, y);
    }
    v = total;
END

// case: steps that differ among builds
// options: -DWIDE=1
// keeps: STEPS
#if WIDE
#define STEPS(a, b) a.x += sub_group_reduce_add(b); a.y -= sub_group_reduce_max(b); b++;
#else
#define STEPS(a, b) a.y += sub_group_reduce_min(b);
#endif
KERNEL
    uint2 pair = (uint2)(1, 2);
    if (sg == 1) {
        STEPS(pair, v);
    } else {
        STEPS(pair, v)
        pair = pair.yx;
    }
    v += pair.x * 7 + pair.y;
END

// case: a load among the arguments
// keeps: DOT
#define DOT(sum, a, b) { sum += a * intel_sub_group_shuffle(b, 1); sum += a * intel_sub_group_shuffle(b, 2); }
KERNEL
    uint sum = 0;
    __global const uint* p = sg ? in + lane : in + 0x7000000;
    if (sg) {
        DOT(sum, p[1], v);
        DOT(sum, p[2], v);
    }
    v = sum;
END

// case: an argument that is both loaded and stored
#define MIX(place, x) x += intel_sub_group_shuffle(x, 1) + place; place = x;
KERNEL
    out[64 + g] = g;
    if (sg) {
        MIX(out[64 + g], v);
    }
END

// case: a store to what a later shuffle reads from an inactive lane
#define BUMP(x) x += 1; x += intel_sub_group_shuffle(x, lane & 7);
KERNEL
    if (lane < 8) {
        BUMP(v);
    }
END

// case: an array that outlives the branch
#define BOTH(a, x) a[0] += sub_group_broadcast(x, 0); a[1] += sub_group_broadcast(x, 1);
KERNEL
    uint sums[2] = {1, 2};
    if (sg) {
        BOTH(sums, v);
    }
    v = sums[0] * sums[1];
END

// case: a variable of the switch that a later case reads
#define TWICE(x) x = sub_group_reduce_add(x); x = sub_group_reduce_max(x + lane);
KERNEL
    switch (sg) {
        case 0:
            v++;
            TWICE(v);
        default:
            v += 2;
    }
END

// case: a macro of several statements as a branch
#define TWO(x) x += sub_group_reduce_add(x); x += intel_sub_group_shuffle(x, 3);
KERNEL
    if (get_group_id(0) + sg == 2) return;
    if (sg) TWO(v);
END

// case: a shuffle among the arguments of a macro that differs among builds
// options: -DADD=1 -DBIASED=1
// keeps: STORE
#if ADD
#define STORE(at, x) do { const uint sum = in[at] + (x); out[at] = sum; } while (0)
#else
#define STORE(at, x) do { out[at] = (x); } while (0)
#endif
#if BIASED
#define BIAS(i) intel_sub_group_shuffle(bias, i)
#else
#define BIAS(i) (0)
#endif
KERNEL
    const uint bias = v * 3;
    if (sg) {
        for (int i = 0; i < 2; ++i) STORE(64 + 2 * g + i, v + BIAS(i));
    }
END

// case: a shuffle among the arguments, of what the macro changes first
#define AFTER(x, y) do { x += in[lane]; out[64 + g] = (y); } while (0)
KERNEL
    if (sg) AFTER(v, intel_sub_group_shuffle(v, 2));
END

// case: a shuffle among the arguments, of what the macro changes through a pointer
#define AFTER(p, y) do { *p += in[lane]; out[64 + g] = (y); } while (0)
KERNEL
    uint* p = &v;
    if (sg) AFTER(p, intel_sub_group_shuffle(v, 2));
END

// case: a reduction among the arguments, which the macro may skip
#define IF_ODD(x, y) do { if (get_group_id(0) + sg & 1) out[64 + g] = (y); } while (0)
KERNEL
    if (n) { if (sg < 5) IF_ODD(v, sub_group_reduce_add(v)); }
END

// case: a macro around one that differs among builds
// options: -DSQUARE=1 -DADD=1
// keeps: STORE
#if SQUARE
#define FUSED(x) ((x) * (x))
#else
#define FUSED(x) (x)
#endif
#if ADD
#define STORE(at, x) do { const uint sum = in[at] + (x); out[at] = FUSED(sum); } while (0)
#else
#define STORE(at, x) do { out[at] = FUSED(x); } while (0)
#endif
#define OUTPUT(m) do { \
    if (sg == m) { \
        STORE(64 + g, value ## m + intel_sub_group_shuffle(v, 4)); \
    } \
} while (0)
KERNEL
    const uint value0 = 5, value1 = 9;
    OUTPUT(0);
    OUTPUT(1);
END

// case: a block that the host repeats
// options: -DTAPS=3 -DODD=1
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define LOOP0(i, block)
#define LOOP1(i, block) (block); (i)++;
#define LOOP2(i, block) LOOP1(i, block); (block); (i)++;
#define LOOP3(i, block) LOOP2(i, block); (block); (i)++;
#define LOOP(count, i, block) PASTE(LOOP, count)((i), (block))
KERNEL
    int i = 0, j = 0;
    LOOP(TAPS, j, { v += j; })
    if (sg) {
        LOOP(TAPS, i, {
            v += intel_sub_group_shuffle(v, i) + in[i];
#if ODD
            j = 0;
            LOOP(TAPS, j, { v ^= sub_group_reduce_add(v + j); });
#endif
        })
        LOOP(TAPS, j, { v += in[j]; })
    }
    v += 100 * i + j;
END

// case: a repeated block as a branch, and one that breaks
// options: -DTAPS=2
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define LOOP1(i, block) (block); (i)++;
#define LOOP2(i, block) LOOP1(i, block); (block); (i)++;
#define LOOP(count, i, block) PASTE(LOOP, count)((i), (block))
KERNEL
    int i = 0;
    if (n > 9) LOOP(TAPS, i, { v += sub_group_reduce_add(v); })
    for (int k = 0; k < 3; ++k) {
        LOOP(TAPS, i, { if (i > 2) break; v += sub_group_reduce_add(v); })
        v++;
    }
END

// case: a declaration that hides what the steps before it changed
#define STEPS(x) x += 1 + sub_group_reduce_add(x); const uint sum = x; uint x = sub_group_reduce_max(sum + 1);
KERNEL
    uint total = v;
    if (sg) {
        STEPS(total)
        v ^= total;
    }
    v += total;
END

// case: one shuffling macro among the arguments and after them
#define FROM(i) intel_sub_group_shuffle(v, i)
#define SLOT(i) out[64 + 16 * g + (i) % 16]
KERNEL
    if (sg) SLOT(FROM(0)) = FROM(1);
END

// case: a sum among the arguments that ends with a shuffle
#define BIASED(p) (p[1]) + (intel_sub_group_shuffle(v, 2))
#define STORE(x) out[64 + g] = x * 3
KERNEL
    __global const uint* p = sg ? in + lane : in + 0x7000000;
    if (sg) STORE(BIASED(p));
END

// case: a shuffle among the arguments, of what the macro changes through a member
typedef struct { uint* at; } Cursor;
#define AFTER(c, y) do { *c.at += in[lane]; out[64 + g] = (y); } while (0)
KERNEL
    Cursor cursor = {&v};
    if (sg) AFTER(cursor, intel_sub_group_shuffle(v, 2));
END

// case: a shuffle among the arguments of an unrolled loop
#define FILL(y) for (int i = 0; i < 2; ++i) out[64 + 2 * g + i] = (y)
KERNEL
    if (sg) {
        #pragma unroll
        FILL(intel_sub_group_shuffle(v, 2));
    }
END

// case: a row among the arguments
#define NEXT(q, row, b) { q = row; b += intel_sub_group_shuffle(b, 1); }
KERNEL
    __global const uint (*rows)[4] = (__global const uint (*)[4])in;
    __global const uint* q = in;
    if (sg) {
        NEXT(q, rows[lane], v);
    }
    v += q[1];
END

// case: steps after a label, in a helper that inactive work-items enter
#define TWICE(x) x = sub_group_reduce_add(x); x = sub_group_reduce_max(x + 1)
uint twice(uint x, uint how) {
    uint y;
    switch (how) {
        case 0: TWICE(x); break;
        case 1: y = x; TWICE(y); x = y;
        default: { TWICE(x); }
    }
    return x;
}
KERNEL
    if (sg + get_group_id(0)) v = twice(v, sg + get_group_id(0));
END

// case: steps that one build leaves out
// options: -DSUM=0
#if SUM
#define STEPS(x) x += sub_group_reduce_add(x); x ^= sub_group_reduce_max(x);
#else
#define STEPS(x)
#endif
KERNEL
    if (sg) {
        v += 3;
        STEPS(v)
        v = intel_sub_group_shuffle(v, 1);
    }
END

// case: steps with a store that one build adds
// options: -DCOUNT=1
#if COUNT
#define NOTE(x) seen += x + 1
#else
#define NOTE(x)
#endif
#define STEPS(x) x += sub_group_reduce_add(x); NOTE(x); x ^= sub_group_reduce_max(x);
KERNEL
    uint seen = 0, i = 0;
    do {
        if (i++ == sg) continue;
        STEPS(v)
    } while (i < sg + 2);
    v += seen;
END

// case: a load that one build's macro stores to
// options: -DBACK=1
#if BACK
#define MIX(place, x) { place = intel_sub_group_shuffle(x, 1); }
#else
#define MIX(place, x) { x = place + intel_sub_group_shuffle(x, 1); }
#endif
KERNEL
    out[64 + g] = g;
    if (sg) {
        MIX(out[64 + g], v);
    }
END

// case: a repeated block with a comment and a declaration
// options: -DTAPS=2
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define LOOP1(i, block) (block); (i)++;
#define LOOP2(i, block) LOOP1(i, block); (block); (i)++;
#define LOOP(count, i, block) PASTE(LOOP, count)((i), (block))
KERNEL
    int i = 0;
    out[g] = 0;
    LOOP(TAPS, i, { // each tap
        const uint x = in[i];
        if (sg + get_group_id(0) == i) v = sub_group_reduce_max(v);
        v += sub_group_reduce_add(x + v);
    });
    LOOP(TAPS, i, { v += i; })
END
