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

// case: pragmas that open blocks
#define EXACT _Pragma("OPENCL FP_CONTRACT OFF")
float a(float x, int skip) { EXACT if (skip) return x; return x * 0.1f + sub_group_reduce_max(x); }
float b(float x, int skip) {
    #pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable
    #pragma STDC FP_CONTRACT OFF // as written
    #pragma clang fp contract(off)
    x = x * 0.3f + 0.7f;
    if (skip) goto end;
    x = x * 0.1f + sub_group_reduce_max(x);
end:
    return sub_group_reduce_min(x) * 0.7f + x;
}
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    EXACT
    const uint g = get_global_id(0), sg = get_sub_group_id();
    float x = in[g] % 1000;
    if (sg) {
#pragma OPENCL FP_CONTRACT OFF
        x = x * 0.9f + 0.1f;
        x = x * 0.3f + sub_group_reduce_max(x);
    }
    out[g] = as_uint(a(x, sg) + b(x, g < 16));
}

// case: a pragma that opens the block in some builds
// options: -DEXACT
float a(float x, int skip) {
#ifdef EXACT
#pragma OPENCL FP_CONTRACT OFF
#endif
    if (skip) return x;
    return x * 0.5f + sub_group_reduce_max(x);
}
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
#ifdef EXACT
#pragma OPENCL FP_CONTRACT OFF
#endif
    out[get_global_id(0)] = as_uint(a(in[get_global_id(0)] % 1000, get_sub_group_id()));
}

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

// case: compound literals
typedef struct { uint a[2]; uint b; } S;
uint sum(const uint* p, uint n) { uint s = 0; for (uint i = 0; i < n; ++i) s += p[i]; return s; }
uint f(S s) { return sub_group_reduce_add(s.a[1] + s.b); }
KERNEL
    if (sg) {
        v += f((S){{in[g], in[g + 5]}, sub_group_reduce_max(v)});
        v += (uint[]){in[g], sub_group_reduce_add(v)}[n - 2] + ((S){.b = sub_group_reduce_min(v), .a = {in[0]}}).b;
    }
END

// case: typedef shadowed by parameter
typedef uint T;
T mk(uint T, uint skip) { if (skip) return T; return sub_group_reduce_add(T); }
KERNEL
    { uint T = in[g]; if (sg) { T += sub_group_reduce_add(T); v += (T) + 1; } }
    if (sg) { typedef ushort T; T t = sub_group_reduce_add(v); v += t; }
    v += mk(v, sg);
END

// case: pointer results
__global uint* at(__global uint* p, uint s) { if (s) return p + 1; return p + sub_group_reduce_min(get_sub_group_local_id()); }
__global const uint (*row(__global const uint* p, uint s))[4] { if (s) return (__global const uint (*)[4])p; return (__global const uint (*)[4])p + sub_group_reduce_max(1u); }
KERNEL
    at(out + 128 + 2 * g, sg)[0] = v;
    v += (*row(in, sg))[2];
END

// case: void statement expressions
void put(__global uint* p, uint v) { *p = v; }
KERNEL
    if (sg) (void)({ uint s = sub_group_reduce_add(v); put(out + 64 + g, s); });
    sg ? ({ put(out + 128 + g, sub_group_reduce_max(v)); }) : ({ v++; (void)0; });
    if (sg) v += ({ v++; sub_group_reduce_add(v); });
    if (!sg) ({ if (n) v += sub_group_reduce_add(v); });
    n ? ({ if (sg) v += sub_group_reduce_add(v); }) : (void)0;
    v += __extension__ ({ uint t = 1; if (sg) t = sub_group_reduce_add(v); t; });
END

// case: event under repeat
KERNEL
    __local uint t[32];
    uint tries = 0;
again:;
    event_t e = async_work_group_copy(t, in + tries, 32, 0);
    wait_group_events(1, &e);
    v += sub_group_reduce_add(t[lid]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tries++ < 1 + get_local_id(1)) goto again;
END

// case: const struct template
// options: -DT=P
typedef struct { const uint a; uint b; } P;
T f(T p, uint s) { if (s) return p; p.b = sub_group_reduce_add(p.a); return p; }
KERNEL
    T p = {v, 1};
    if (g < 48) { p.b += intel_sub_group_shuffle(v, 1); p.b += intel_sub_group_shuffle(v, 2); p.b += intel_sub_group_shuffle(v, 3); }
    v += f(p, sg).b + p.b;
END

// case: label at kernel top
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __label__ a, b;
    uint v = in[get_global_id(0)];
    if (get_sub_group_id()) goto a;
    v += sub_group_reduce_add(v);
a:  if (get_group_id(0)) goto b;
    v += sub_group_reduce_add(v);
b:  out[get_global_id(0)] = v;
}

// case: const in designator and enum
KERNEL
    if (sg) { const int A = max(1, 1) * 0 + 1; const int B = sizeof(int) / (1 + 1 > 0 ? 2 : 1); const int C = 8 / B; uint a[8] = {[C] = in[g], [0 ... 2] = 7}; enum { D = C + 1 }; v += sub_group_reduce_add(a[4] + D + A); }
END

// case: operands that are chosen when the kernel is built
KERNEL
    if (sg) {
        const uint t = _Generic(v, uint: in[g], default: 0);
        v += _Generic(v, uint: sub_group_reduce_add(t), default: n && sub_group_any(v++));
        v += __builtin_choose_expr(0, n && sub_group_any(v++), 1);
        v += __builtin_astype(sub_group_reduce_max(v), int);
    }
END
