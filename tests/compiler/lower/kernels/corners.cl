// case: const members in temporaries and results
typedef struct { const uint scale; uint bias; } P;
typedef struct { P parts[2]; union { const float f; uint u; }; } Q;
P make(uint v, uint skip) { const P none = {1, 2}; if (skip) return none; return (P){sub_group_reduce_add(v), v}; }
uint use(Q q, uint v) { return sub_group_reduce_max(q.parts[1].scale * v + q.u); }
KERNEL
    const Q qs[2] = {{{{1, 2}, {3, 4}}, {1.0f}}, {{{5, 6}, {7, 8}}, {2.0f}}};
    P p = make(v, sg);
    if (g / 16 != 1) {
        Q q = qs[in[0] & 1];
        v += use(qs[n & 1], v) + q.parts[0].scale + make(v, g >= 32).scale;
        p.bias += intel_sub_group_shuffle(v, 1);
        p.bias += intel_sub_group_shuffle(v, 2);
        p.bias += intel_sub_group_shuffle(v, 3);
    }
    v += p.scale + p.bias;
END

// case: variables that lie in local memory
KERNEL
    __global const uint* __local row;
    __local volatile uint flag;
    if (lid == 0) { row = in + 7; flag = 3; }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sg) v += flag ? sub_group_reduce_add(row[lane]) : 0;
    if (sg) v += (row ? sub_group_reduce_max(v) : 1) + (flag && sub_group_any(v & 1));
    switch (flag) { case 3: if (sg) v += sub_group_reduce_min(v); }
END

// case: samplers and events
uint with(sampler_t s, uint v) { return sub_group_reduce_add(v); }
uint after(event_t e, uint v) { return sub_group_reduce_max(v); }
__constant sampler_t outer = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
KERNEL
    __constant sampler_t inner = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    __local uint t[32];
    event_t e, all[2];
    e = all[1] = all[0] = async_work_group_copy(t, in, 32, 0);
    wait_group_events(1, &e);
    if (sg) {
        const sampler_t own = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;
        v += with(outer, v) + with(inner, v + 1) + with(own, v + 2);
        v += after(e, v) + after(all[n & 1], v + t[lid]);
    }
END

// case: pragmas before statements
// options: -DUNROLL
#define TWICE _Pragma("unroll 2")
KERNEL
    if (g < 48) {
#pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable
        v++;
        v += sub_group_reduce_add(v);
        #pragma unroll 2
        for (uint i = 0; i <= sg; ++i) v += sub_group_reduce_add(v);
        __attribute__((opencl_unroll_hint(2))) for (int i = 0; i < n; ++i) v += sub_group_reduce_max(v);
        if (lane < 99) TWICE for (uint i = sg; i < 2; ++i) v += sub_group_reduce_min(v);
#ifdef UNROLL
#pragma nounroll
#endif
        do v += sub_group_reduce_max(v); while (v % 2 > 1 + sg);
        v += sub_group_reduce_add(({
            uint s = 0;
            #pragma unroll
            for (int i = 0; i < 2; ++i) s += in[g + i];
            s;
        }));
    }
END

// case: declarations of functions in a block
KERNEL
    uint twice(uint), total(uint x);
    if (sg) {
        extern uint more(uint);
        v = total(twice(v)) + more(v);
    }
END
uint twice(uint x) { return 2 * x; }
uint total(uint x) { return sub_group_reduce_add(x); }
uint more(uint x) { return sub_group_reduce_max(x); }
