// case: return from a declaration's macro, twice
#define CHECKED(i, limit) ({ const uint i_ = (i); if (i_ >= (limit)) return; i_; })
KERNEL
    const uint a = CHECKED(g, 48), b = in[CHECKED(CHECKED(g, 64) ^ 16, 48) + 1];
    v = sub_group_reduce_add(a + b);
END

// case: return from an expression with no exchange
KERNEL
    out[64 + g] = ({ if (g / 16 == 1) return; in[g + 1]; }) + 1;
    if (({ if (g >= 48) return; v & 1; })) v++;
    v = sub_group_reduce_add(v);
END

// case: return of a value from an operand of an exchange
#define OR_ELSE(test, x) ({ if (!(test)) return x; 1u; })
uint f(__global uint* p, uint v, uint sg) {
    *p = sub_group_reduce_add(v + OR_ELSE(sg, 7));
    return v + sub_group_reduce_max(OR_ELSE(get_group_id(0), sub_group_reduce_min(v)) + v);
}
KERNEL
    v = f(out + 64 + g, v, sg);
    v += sub_group_reduce_add(v);
END

// case: break and continue from expressions
#define NEXT(i) ({ if ((i) > 2 + sg) break; if ((i) == sg) continue; in[g + (i)]; })
KERNEL
    for (uint i = 0; i < 9; ++i) {
        const uint x = NEXT(i);
        v += sub_group_reduce_add(x);
        v ^= NEXT(i + 1);
        v += sub_group_scan_inclusive_add(NEXT(2 * i));
    }
END

// case: jumps from the arms of operators
KERNEL
    for (uint i = 0; i < 4; ++i) {
        v += sg && ({ if (i == 1) continue; sub_group_reduce_add(v); }) > 5;
        v += i & 1 ? ({ if (g < 16) break; 3u; }) : sub_group_reduce_max(v);
        out[64 + g] = (v++, ({ if (i + sg == 3) goto done; v; }), sub_group_reduce_min(v));
    }
    v++;
done:
    v = sub_group_reduce_add(v);
END

// case: jumps from the heads of statements
KERNEL
    uint i = ({ if (g >= 48) return; 0; });
    while (({ if (i > 1 && g / 16 == 1) return; i < 3; })) { v += sub_group_reduce_add(v); ++i; }
    for (i = 0; i < 3; ++i) {
        switch (({ if (i == sg) continue; i; })) { case 1: v += sub_group_reduce_max(v); break; default: v++; }
        for (uint j = ({ if (i == 2 + sg) break; sg; }); j < 2; ++j) v += sub_group_reduce_add(v);
        if (({ if (i == 1 && g < 16) return; sg; })) v += sub_group_reduce_min(v);
    }
END

// case: jump in a macro's argument
#define DOT(sum, a, b) { sum += a * intel_sub_group_shuffle(b, 1); }
KERNEL
    if (sg) { DOT(v, ({ if (get_group_id(0)) return; 2; }), g); }
    v = sub_group_reduce_add(v);
END

// case: labels inside expressions
#define FIND(x) ({ __label__ found; uint i_ = 0; for (; i_ < 8; ++i_) if ((x) >> i_ & 1) goto found; i_ = 99; found: i_; })
#define SUM_IF(c, x) ({ __label__ done; uint s_ = (x); if (!(c)) goto done; s_ = sub_group_reduce_add(s_); done: s_; })
KERNEL
    if (sg) v += sub_group_reduce_add(FIND(in[g]) + ({ uint t = in[g + 1]; if (t & 1) goto odd; t++; odd: t; }));
    v += SUM_IF(sg, v) + SUM_IF(g < 32, v + 1);
    out[64 + g] = ({ uint s = v; for (uint i = 0; i < 3; ++i) { if (v & 1) { if (g > 99) return; s++; } s += sub_group_reduce_add(s); } s; });
END

// case: return of void expressions
void store(__global uint* p, uint v) { *p = sub_group_reduce_add(v); }
void put(__global uint* p, uint v) { *p = v; }
void pick(__global uint* p, uint v, uint way) {
    if (way == 0) return put(p, 1);
    if (way == 1) return v & 0 ? put(p, 2) : store(p, v);
    *p = sub_group_reduce_max(v);
    return (void)(*p += sub_group_reduce_min(v));
}
KERNEL
    pick(out + 64 + g, v, g / 16);
    if (g >= 48) return put(out + g, sub_group_reduce_max(v));
    v = sub_group_reduce_add(v);
END

// case: uniform case inside a divergent branch
KERNEL
    switch (n) {
    case 0: if (sg) { v++;
    case 3: v += sub_group_reduce_add(v); }
        __attribute__((fallthrough));
    case 4: v ^= 1;
    }
END

// case: backward goto over initializers
typedef struct { const uint a; uint b[2]; } Pair;
KERNEL
    uint tries = 0;
again:;
    uint a = sub_group_reduce_add(v), w[3] = {a, sub_group_reduce_max(v + a)}, b = w[1] + 1;
    Pair p = {.b[1] = in[g + tries], .a = v};
    char text[] = "abc";
    w[2] += lane;
    v += sub_group_reduce_min(b + p.a);
    if (++tries <= sg) goto again;
    v += w[0] + w[1] + w[2] + p.a + p.b[1] + p.b[0] + text[n - 1] + b;
END

// case: backward goto in a loop with no braces
KERNEL
    uint tries = 0;
    for (uint i = 0; i < 2; ++i)
    again: if (v += sub_group_reduce_add(v), ++tries % (2 + sg)) goto again;
END

// case: backward gotos from two depths
KERNEL
    uint tries = 0;
    {
        uint kept;
        kept = in[g + 1];
        const uint first = in[g + 2];
    again:
        v += sub_group_reduce_add(v);
        if (tries < 2) v += kept + first;
        if (++tries <= sg) goto again;
    }
    if (tries++ == 2) goto again;
END

// case: a label in each build
// options: -DTWICE
KERNEL
    if (sg) goto done;
    v = sub_group_reduce_add(v);
#ifdef TWICE
done: v *= 2;
#else
done: v *= 3;
#endif
    v = sub_group_reduce_max(v);
END

// case: backward gotos in expressions
KERNEL
    uint tries = 0;
again:
    v += ({ uint t = ({ if (tries++ < sg) goto again; v; }); sub_group_reduce_add(t); });
    v += ({ uint i = 0; back: v += sub_group_reduce_max(v); if (i++ < sg) goto back; i; });
    if (sg) out[64 + g] = in[({ uint i = 0; round: i += sub_group_reduce_max(1u); if (i < 2 + g / 32) goto round; i; })];
END

// case: two backward labels overlapping
KERNEL
    uint i = 0, j = 0;
one: v += sub_group_reduce_add(v) + lane;
two:;
    const uint w[2] = {v, i};
    v ^= sub_group_reduce_max(v + w[1]);
    if (i++ < sg) goto one;
    v += w[0];
    if (j++ < g / 32) goto two;
    v += w[0] * 3;
END

// case: return from the value of a return
uint f(uint v, uint s) { return ({ if (s) return 5; v; }) + sub_group_reduce_add(v); }
uint h(uint v, uint s) { v = sub_group_reduce_add(v); return ({ if (s) return 5; v; }); }
uint j(uint v, uint s) { if (v == 0) return ({ if (s) return 5; v; }); uint a[2] = {v, ({ if (s) return 6; 2; })}; return sub_group_reduce_add(a[1]); }
KERNEL
    v += f(v, sg);
    if (g < 48) v += h(v, sg) + j(v, sg);
END

// case: uniform return from a statement expression before a barrier
KERNEL
    v += ({ if (n) { out[g] = sub_group_reduce_add(v); return; } 1; });
    if (sg) { out[g] = 7; return; }
    barrier(CLK_LOCAL_MEM_FENCE);
END

// case: uniform return from a loop in a statement expression
KERNEL
    v += ({ for (uint i = 0; i < 2; ++i) { if (n) { v = sub_group_reduce_add(v); out[g] = v; if (i) return; } } 1; });
    if (sg) { out[g] = 7; return; }
    barrier(CLK_LOCAL_MEM_FENCE);
END

// case: a uniform return from a value, in a uniform loop
KERNEL
    for (int i = 0; i < n; ++i)
        v = ({ if (i == 1) { out[g] = v; return; } v + intel_sub_group_shuffle_xor(v, 1); });
    v += sub_group_reduce_add(v);
END

// case: a uniform return of an exchange from a value, in a helper's loop
uint total(uint v, int n) {
    while (n--) v = ({ if (n == 1) return sub_group_reduce_add(v); v + 1; });
    return v;
}
KERNEL
    v = total(v, n);
END

// case: a constant structure that idle lanes read past a goto
typedef struct { const uint a, b; } Pair;
uint pick(uint v, Pair* p) {
    const uint lane = get_sub_group_local_id();
    if (get_global_id(0) / 16) goto skip;
    if (2) {
        Pair q = *p;
        v = q.a;
        skip:;
        uint w[2] = {v, lane};
        v += intel_sub_group_shuffle(w[0], lane - lane % 2);
    }
    return v;
}
KERNEL
    Pair p = {g, v};
    v = pick(v, &p);
END
