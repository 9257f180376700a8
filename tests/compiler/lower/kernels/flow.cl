// case: asynchronous copy after uneven work
KERNEL
    __local uint t[32];
    for (int i = 0; i < in[0] % 2 + 1 + get_local_id(1); ++i) {
        event_t e = async_work_group_copy(t, in + 32 * i, 32, 0);
        wait_group_events(1, &e);
        v += sub_group_reduce_add(t[lid]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
END

// case: atomics as operands
KERNEL
    __local uint count[32];
    count[lid] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sg) v += sub_group_reduce_add(atomic_inc(count + lid) + 1);
    if (!sg) atomic_add(count + lid, sub_group_reduce_max(v));
    barrier(CLK_LOCAL_MEM_FENCE);
    v += count[31 - lid];
END

// case: barrier in a helper between uneven loops
void publish(__local uint* t, uint i, uint x) { barrier(CLK_LOCAL_MEM_FENCE); t[i] = x; barrier(CLK_LOCAL_MEM_FENCE); }
KERNEL
    __local uint t[32];
    for (int i = get_local_id(1); i < n; ++i) {
        for (uint j = 0; j <= sg; ++j) v += sub_group_scan_inclusive_add(v);
        publish(t, lid, v);
        v ^= t[31 - lid];
    }
END

// case: statement expressions
#define SUM(x) ({ uint s_ = (x); for (uint m_ = 1; m_ < 4 << sg; m_ *= 2) s_ += intel_sub_group_shuffle_xor(s_, m_); s_; })
KERNEL
    v = SUM(v) + 1;
    if (sg && SUM(v) != 3) v += SUM(SUM(v));
    out[64 + g] = sg ? SUM(v) : ({ uint q = in[g + 1]; q / 3; });
END

// case: structures and pointers as results
typedef struct { uint low, high; } Range;
static inline Range range(uint x) {
    if (get_sub_group_id()) return (Range){1, 2};
    Range r = {.low = sub_group_reduce_min(x), .high = sub_group_reduce_max(x)};
    return r;
}
const __global uint* pick(const __global uint* p, uint x) { if (get_sub_group_id()) return p; return p + sub_group_reduce_max(x & 7); }
void bump(uint* x) { if (sub_group_any(*x & 1)) *x += sub_group_broadcast(*x, 2); }
KERNEL
    if (get_group_id(0) + sg) { const Range r = range(v); v = r.high - r.low + range(v).low + *pick(in, v); bump(&v); }
END

// case: division and loads that inactive work-items must skip
KERNEL
    const __global uint* p = sg ? in : 0;
    if (sg) {
        const uint q = v / sg, r[2] = {p[0] % sg, *p};
        v /= sg;
        v %= sub_group_reduce_max(q | 1) | 1;
        v += sub_group_reduce_add(p[lane] / sg + r[sg]);
    }
END

// case: pragmas and attributes on loops
KERNEL
    if (sg) {
        #pragma unroll
        for (int i = 0; i < 3; ++i) v += intel_sub_group_shuffle(v, i);
        #pragma unroll 2
        for (int i = 0; i < n; ++i) v += intel_sub_group_shuffle(v, i);
        #pragma unroll
        for (int i = 0; i < 3; ++i) v = v * 3 + 1;
    }
    _Pragma("unroll 1") for (uint i = 0; i <= sg; ++i) v += sub_group_reduce_add(v);
END

// case: declarations after an early return
KERNEL
    if (g >= 48) return;
    __local uint t[32];
    typedef uint word;
    enum { TWO = 2 };
    const word w = sub_group_reduce_add(v);
    t[lid] = w;
    v = t[lid] * TWO + sub_group_reduce_max(v);
END

// case: side effects around an exchange
KERNEL
    uint a[4] = {1, 2, 3, 4}, i = 0;
    __global uint* p = out + 64 + 2 * g;
    if (sg) {
        a[i++] = sub_group_reduce_add(v++);
        *p++ = a[i] += intel_sub_group_shuffle(a[0], 3);
        uint4 q = 0;
        q.yz = intel_sub_group_shuffle((uint2)(v, i), 2);
        *p = q.y + q.z;
    }
    v += a[0] + a[1] + i;
END

// case: global name in parentheses
__constant uint bias = 3;
KERNEL
    if (!sg) v = (bias) + sub_group_reduce_add(v) + (bias) * lane;
END

// case: condition read from memory that the branch changes
KERNEL
    out[64 + g] = sg;
    uint kept[2] = {0, 0};
    kept[lane / 16 + sg] = 1;
    if (kept[0]) v = sub_group_reduce_add(v);
    while (out[64 + g]--) v += sub_group_reduce_max(v);
END

// case: condition set through a pointer
void choose(uint* c) { *c = get_sub_group_id(); }
typedef union { uint word; uchar bytes[4]; } Bits;
KERNEL
    uint c = 0, d[1] = {0};
    Bits b = {0};
    float whole = 0;
    choose(&c); choose(d); b.bytes[0] = sg; fract(sg + 0.5f, &whole);
    if (c) v += sub_group_reduce_add(v);
    if (*d) v += sub_group_reduce_add(v);
    if (b.word) v += sub_group_reduce_add(v);
    if (whole > 0) v += sub_group_reduce_add(v);
END

// case: branches of a template
// options: -DBOUND=40 -DFUSED
KERNEL
#ifdef BOUND
    if (g / 16 * 16 >= BOUND) return;
#endif
#ifdef FUSED
    if (sg) {
#else
    if (!sg) {
        v += 1;
#endif
        v = sub_group_reduce_add(v);
    }
END

// case: host's macro that differs by sub-group
// options: -DROWS=3 -DTYPE=uint -DACTIVATE(x)=((x)*3u) -DROW()=get_sub_group_id()
KERNEL
    TYPE sum = 0;
    for (int r = ROW(); r < ROWS; r += 2) {
        const TYPE x = ACTIVATE(in[r * 16 + lane]);
        sum += ACTIVATE(sub_group_reduce_add(x));
    }
    v = sum;
END

// case: jump to a common exit
KERNEL
    if (g < 16) goto done;
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j) {
            v += sub_group_reduce_add(v);
            if (i + j == sg + 1) goto done;
        }
done:
    v ^= sub_group_broadcast(v, 1);
END

// case: switch with a declaration and a range of widths
KERNEL
    switch (g / 16) {
        uint w;
    default: w = 3; v += w;
    case 1: { const uint x = sub_group_reduce_add(v); v += x; } break;
    case 2: if (n) return;
    case 3: do v += sub_group_reduce_max(v); while (sub_group_any(v % 64 == 0) && ++v);
    }
END

// case: comma and assignments in loop heads
KERNEL
    uint i, j, s;
    for (i = 0, j = sg + 2; s = sub_group_reduce_add(v), i < j; i++, v += intel_sub_group_shuffle(s, i)) ;
    for (uint a = sg, b = sub_group_reduce_max(lane); a < b; a += 7, --b) v += sub_group_broadcast(v, a);
END

// case: array length and case from a host's macro
// options: -DPARTS=2
KERNEL
    for (uint i = 0; i <= sg; ++i) {
        const int half_way = 4 / PARTS;
        v += sub_group_reduce_add(v);
        switch (v & 3) { case half_way: v += 9; }
    }
END

// case: private state that a skipped helper must keep
typedef struct { uint sum; uint calls[2]; } State;
void gather(State* s, uint x) {
    s->calls[1]++;
    for (uint i = 0; i < s->calls[1]; ++i) s->sum += sub_group_reduce_add(x + i);
}
KERNEL
    State s = {0, {0, 0}};
    if (sg) gather(&s, v);
    gather(&s, v);
    v = s.sum + s.calls[1];
END

// case: parameter that the helper changes
uint drain(uint count, uint x) {
    while (count--) { if (count == 1) continue; x += intel_sub_group_shuffle_down(x, x, 1); }
    return x;
}
KERNEL
    v = drain(2, v);
    if (sg) v = drain(4, v); else v = drain(sg + 1, v) ? drain(3, v) : 0;
END

// case: bound that changes between rounds
KERNEL
    int limit = 1;
    for (int round = 0; round < n; ++round) {
        if (sg == round % 2)
            for (int i = 0; i < limit; ++i) v += sub_group_reduce_add(v);
        if (sg) limit += 2;
    }
END

// case: flag set before a break
KERNEL
    bool found = false;
    int at = 0;
    for (; at < 8; ++at)
        if (in[sg * 8 + at] % 3 == 0) { found = true; break; }
    if (found) v += sub_group_reduce_add(v);
    while (at--) v ^= sub_group_scan_exclusive_add(v);
END

// case: sub-group found from the local id
KERNEL
    const uint row = lid / 16, other = lid / get_sub_group_size();
    if (row) v += sub_group_reduce_add(v);
    if (other == 0) intel_sub_group_block_write(out + 64 + g - lane, sub_group_reduce_add(v));
END

// case: partial sub-group that leaves early
// launch: global=40 local=40 n=3
KERNEL
    for (int i = 0; i < n; ++i) {
        if (get_sub_group_size() < 16 && i) break;
        v += sub_group_reduce_add(v);
    }
END

// case: else after a macro's if
#define IF_ODD(s) if (sg & 1) s
#define REDUCE(x) { x = sub_group_reduce_add(x); }
KERNEL
    IF_ODD(REDUCE(v)) else v = sub_group_reduce_max(v);
    if (n) if (sg) v += sub_group_reduce_add(v); else v++; else v--;
    if (n > 5) for (uint i = 0; i < sg; ++i) REDUCE(v) else v += 2;
    if (sg) { if (n > 5) for (int i = 0; i < n; ++i) REDUCE(v) else v += 2; }
END

// case: vectors and narrow types under a branch
KERNEL
    uchar c = v; ushort2 s = as_ushort2(v); float4 f = v % 99; ulong w = v;
    if (sg) {
        c += sub_group_reduce_add((uint)c);
        s.x = intel_sub_group_shuffle(s, 1).y;
        f *= intel_sub_group_shuffle(f, 2).x;
        f.lo = f.hi > 50.f ? intel_sub_group_shuffle(f.lo, 3) : 1;
        w <<= sub_group_reduce_min(lane + 3);
        const float4 loaded = convert_float4(vload4(g, in) % 7) + intel_sub_group_shuffle(f, 0);
        f += loaded;
    }
    v = c + s.x + (uint)(f.x + f.w) + (uint)(w >> 3);
END

// case: arguments that are arrays, rows and addresses
uint sum2(const uint* a, __global const uint* b) { return sub_group_reduce_add(a[0] + a[1] + *b); }
uint sum_rows(uint a[2][2]) { return sub_group_reduce_add(a[1][0]); }
KERNEL
    uint m[2][2] = {{v, 1}, {2, v}};
    __global const uint* rows[2] = {in, in + 9};
    if (sg) v = sum2(m[sg], rows[sg]) + sum2(&m[0][0], &in[in[g] % 64]) + sum_rows(m);
END

// case: exchange where a host's macro makes the head
// options: -DKERNEL_NAME=k -DSIMD=16 -DUNROLL= -DCOUNT=3
__attribute__((intel_reqd_sub_group_size(SIMD)))
kernel void KERNEL_NAME(global const uint* in, global uint* out, int n) {
    local uint t[2 * SIMD];
    const uint g = get_global_id(0), lid = get_local_id(0);
    if (g / SIMD >= COUNT) return;
    t[lid] = in[g];
    for (uint s = SIMD / 2; s; s /= 2) {
        /*sync*/ if (lid % SIMD < s) t[lid] += t[lid + s]; /*sync*/
    }
    out[g] = sub_group_broadcast(t[lid], 0);
}

// case: barrier in a loop that one sub-group's helper leaves
uint total(__local uint* t, uint x) {
    x = sub_group_reduce_add(x);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_local_id() == 0) t[get_sub_group_id()] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_id() == 0) {
        x = sub_group_reduce_add(get_sub_group_local_id() < 2 ? t[get_sub_group_local_id()] : 0);
        if (get_sub_group_local_id() == 0) t[2] = x;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return t[2];
}
KERNEL
    __local uint t[3];
    do v += total(t, v); while (t[2] % 4 && --n);
END

// case: written_through_a_row_of_a_member
typedef struct { uint m[2][2]; } Table;
KERNEL
    Table t = {0};
    uint* row = t.m[1];
    row[0] = sg & 1;
    if (t.m[1][0]) v = sub_group_reduce_add(v);
END

// case: stored_through_a_pointer_member
typedef struct { __global uint* p; } Span;
KERNEL
    Span span = {out + 64 + 3 * g};
    if (sg) {
        span.p[0] = sub_group_reduce_add(v);
        span.p[1] = sub_group_reduce_max(v);
        span.p[2] = sub_group_reduce_min(v);
    }
END
