// Marks that wrap a value, where predication or another mark shares one of its ends.

// case: lifted_out_of_a_negation
KERNEL
    const float f = v % 100;
    if (sg) v = as_uint(- -sub_group_reduce_add(f) * (in[g] % 9));
END

// case: lifted_out_of_a_macro
#define PUT(to, value) if (n) to = as_uint(value)
KERNEL
    const float f = v % 100 + 1;
    if (sg) { PUT(out[g + 64], -intel_sub_group_shuffle(f, 1)); }
END

// case: lifted_out_of_misaligned_places
__global uint* row(__global uint* p, uint v) { return p + 129 + (sub_group_reduce_add(v) & 0); }
KERNEL
    if (sg) {
        *(__global uchar4*)((__global uchar*)row(out + 2 * g, v) + 1) = as_uchar4(v);
        v = as_uint(*(__global uchar4*)row(out + 2 * g, v));
    }
END

// case: lifted_out_of_a_choice
// options: -DACT(x)=(-(x))
KERNEL
    float f = v % 100 + 1;
    if (sg) f = v & 1 ? ACT(f) : sub_group_reduce_max(f);
    v = as_uint(f);
END

// case: negation_inside_a_barrier
KERNEL
    __local float t[32];
    t[lid] = v % 100 + 1; /*sync*/
    t[lid] = -t[lid & 16] * 0 + 1 * -t[lid]; /*sync*/
    t[lid] = -t[lid];
    v = as_uint(t[lid] + sub_group_reduce_max(-(float)-t[lid]));
END

// case: ends_in_a_macros_argument
#define FIRST(a, b) a
#define ID(a) a
KERNEL
    const float f = v % 100 + 1;
    v = as_uint(sub_group_reduce_max(-FIRST(f, 2)));
    if (sg) v += as_uint(fmax(-ID(sub_group_reduce_max(f)), -1.0f * (in[g] % 200)));
END

// case: commas_in_braces
typedef struct { uint a, b; } Pair;
KERNEL
    __local Pair t[32];
    t[lid] = (Pair){v, lid}; /*sync*/
    t[lid] = (Pair){t[lid ^ 1].b & 0, t[lid].a}; /*sync*/
    const float f = -(float2){t[lid].b % 100, 2}.x;
    v = as_uint(sub_group_reduce_max(f));
END

// case: an_end_under_if
// options: -DOTHER
KERNEL
    __local uint t[32];
    t[lid] = v; /*sync*/
    t[lid] = (t[lid ^ 1] & 0) + t[lid]
#ifdef BIAS
        + t[lid ^ 2]
#endif
        ;
    const float f =
#ifndef OTHER
        -
#endif
        (float)(t[lid] % 100);
    v = as_uint(sub_group_reduce_max(f));
END

// case: in_a_quoted_argument
#define WITH_LENGTH(e) (sizeof(#e) + (e))
uint total(uint v) { return sub_group_reduce_add(v); }
KERNEL
    v = WITH_LENGTH(total(v));
END
