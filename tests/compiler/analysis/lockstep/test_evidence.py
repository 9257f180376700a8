"""Which kernels that name no sub-group are taken to rely on lockstep, or to have a divergent barrier."""

import pytest

from clport.compiler.analysis.lockstep.evidence import HINT, Reliance, evidence_in
from clport.compiler.compilation import Compilation
from clport.compiler.versions import Analyses
from clport.options import Options

HEAD = """
#define B barrier(CLK_LOCAL_MEM_FENCE);
#define FENCE mem_fence(CLK_LOCAL_MEM_FENCE);
#define AT(i) (t[(i)])
typedef struct { uint a[64], b[64]; } Pair;
typedef local uint *Shared;
typedef struct { local uint *to; uint id; } Slot;
constant uint HALVES[] = {4, 2, 1};
constant uchar NET[2][4] = {{0, 1, 2, 3}, {1, 0, 3, 2}};
constant struct { uint base, mask; } PLANS[2] = {{0, 0}, {0, 1}};
void step(Slot *s, uint d) { s->to[s->id] += s->to[s->id + d]; }
uint mix(uint i) { return 63 - i; }
constant ushort BASES[100] = {0, 8};
void locate(uint *at) { at[0] = get_global_id(0); }
void put(local uint *p, uint i, uint x) { p[i] = x; }
uint get(const local uint *p, uint i) { return p[i]; }
uint wrap(int i) { if (i < 0) return i + 32; return i; }
uint me(void) { return get_local_id(0); }
void wait(void) { B }
void wait_for(cl_mem_fence_flags flags) { barrier(flags); }
void wait_global(void) { barrier(CLK_GLOBAL_MEM_FENCE); }
bool taken(local uint *lock) { return !atomic_cmpxchg(lock, 0, 1); }
void fold(volatile global uint *p, uint i) { *(p + i) += *(p + i + 2); *(p + i) += *(p + i + 1); }
void tail(volatile local uint *p, uint i) { p[i] += p[i + 2]; p[i] += p[i + 1]; }
"""


def kernel(body, shape=None):
    attribute = f"__attribute__((reqd_work_group_size({shape})))" if shape else ""
    return f"""{HEAD}{attribute}
kernel void k(global const uint *in, global uint *out, local uint *p, int n) {{
    local uint t[64];
    const uint g = get_global_id(0), l = get_local_id(0);
    uint x = in[g], y = 0;
    {body}
    out[g] = y;
}}"""


def evidence(source):
    compilation = Compilation("k.cl", source, Options())
    found = evidence_in(Analyses().unit(compilation.program, (), compilation.options))
    return next(iter(found.values()), None)


RACES = [
    "t[l] = x; HOST_BARRIER; y = t[l ^ 1];",
    "t[l] = x; HOST_WAIT(); y = t[l ^ 1];",
    "local uint s[2]; if (l < 2) s[l] = in[l]; B t[s[1] + l] = x; y = t[s[1] + (l ^ 1)];",
    "local uint s[2]; if (l < 2) s[l] = in[l]; B t[s[n] + s[0] + l] = x; y = t[s[n] + s[0] + (l ^ 1)];",
    "local uint s[2]; if (l < 2) s[l] = in[l]; B t[l] = x; y = t[l ^ s[0]];",
    "local uint s[2]; if (l < 2) s[l] = in[l]; B t[l * *s] = x; y = t[(l ^ 1) * *s];",
    *(
        f"local uint s[4]; if (l < 4) s[l] = in[l]; B {each}"
        for each in (
            "t[s[0] + l] = x; y = t[s[0] + (l ^ s[1])];",
            "t[l * s[0]] = x; y = t[(l ^ s[1]) * s[0]];",
            "t[l * s[0]] = x; y = t[(l ^ 1) * s[1]];",
            "t[l ^ s[0]] = x; y = t[l ^ s[1]];",
            "for (int i = s[0] + l; i < s[2]; i += 64) p[i] = x; y = p[s[1] + (l ^ 1)];",
            "p[s[0] + l] = x; y = p[s[1] + l]; B p[l] = y;",
            "p[s[0] + l] = x; y = p[s[0] + l + s[1]];",
            "if (l < s[0]) t[l] = x; y = t[(l + s[1]) & 63];",
            "t[l] = x; y = t[l ^ s[n]];",
            "t[l] = x; y = t[l & s[0] | s[1]];",
            "p[s[0] + l] = x; B for (uint d = s[1]; d; d /= 2) if (l < d) p[s[0] + l] += p[s[0] + l + d];",
            "t[l] = x; B for (int i = 0; i < 4; i++) if (l < 32) t[l] += t[l + s[i]];",
        )
    ),
    "local Pair s; if (!l) s.a[0] = atomic_inc(out); B t[s.a[0] + l] = x; y = t[s.a[0] + (l ^ 1)];",
    "if (!l) p[0] = in[0]; B t[get(p, 0) + l] = x; y = t[get(p, 0) + (l ^ 1)];",
    "t[l] = x; y = t[l ^ 1];",
    "t[l] = x; FENCE y = t[l ^ 32];",
    "AT(l) = x; y = AT(63 - l);",
    "p[l] = x; y = p[get_local_size(0) - 1 - l];",
    "p[l] = x; y = p[(l + 1) % get_local_size(0)];",
    "p[l] = x; y = p[(l + 1) % WIDTH];",
    "t[l] = x; y = t[(l + n) & 31];",
    "t[l] = x; y = t[n];",
    "t[l] = x; y = t[in[g] & 31];",
    "t[l] = x; y = t[l % 8];",
    "t[l] = x; if (l >= 16) y = t[l - 16];",
    "t[l] = x; if (l < 32) y = t[l + 32];",
    "t[l] = x; if (l >= n) y = t[l - n];",
    "p[l] = x; y = p[l + 16];",
    "t[l] = x; B y = t[l ^ 1]; t[l] = y;",
    "t[l] = x; B t[l] = t[(l + 1) & 63]; B",
    "t[l] = x; t[l ^ 16] = y; B y = t[l];",
    "t[l] = 0; if (l == 3) t[5] = x; B y = t[l];",
    "p[l] = x; p[WIDTH - 1 - l] = x + 1; B y = p[l];",
    "for (int i = 0; i < 4; i++) p[l + i] = x + i; B y = p[l];",
    "if (l == 0) t[0] = x; y = t[0];",
    "if (l == n) t[0] = x; y = t[0];",
    "local uint one; if (l == 31) one = x; y = one;",
    "local uint c; if (l == 0) c = 0; y = atomic_inc(&c);",
    "local uint c; c = 0; B atomic_add(&c, x); y = c;",
    "local Pair s; s.b[l] = x; y = s.b[l ^ 1];",
    "Shared q = t + (l & 32); q[l & 31] = x; y = q[0];",
    "put(t, l, x); y = get(t, l ^ 4);",
    "t[me()] = x; y = t[wrap((int)l - 1)];",
    "t[l] = x; B if (l < 2) tail(t, l);",
    "vstore4((uint4)x, l, p); y = p[l];",
    "t[l] = x; y = ((local uchar *)t)[l];",
    "t[l] = x; if (n == 7) y = t[l ^ 1];",
    "local uint c; c = n; t[l] = x; B for (uint s = c / 2; s; s /= 2) if (l < s) t[l] += t[l + s];",
    "local uint u[16]; if (n == 7) { u[l] = x; y = u[l ^ 1]; }",
    "if (n > 100) return; t[l] = x; y = t[l ^ 1];",
    "t[l] = x; switch (n) { case 0: break; case 5: y = t[l ^ 1]; break; default: y = 1; }",
    "t[l] = x; if (x & 1) y = 1; else y = t[l ^ 1];",
    "t[l] = x; B for (uint s = 32; s; s /= 2) if (l < s && t[l + s] > t[l]) t[l] = t[l + s];",
    "p[l] = x; B for (int s = 256; s; s >>= 1) { if (l < s) p[l] += p[l + s]; if (s > 16) B }",
    "p[l] = x; B for (int s = n / 2; s > 0; s >>= 1) if (l < s) p[l] += p[l + s];",
    "t[l] = x; B for (uint d = 1; d < 32; d *= 2) if ((l & 31) >= d) t[l] += t[l - d];",
    "for (int i = 0; i < n; i++) { t[l] = x + i; B y += t[l ^ 1]; }",
    "for (int i = 0; i < n; i++) { t[l] = x; B y += t[l ^ 1]; if (n & 2) continue; B }",
    "int i = 0; again: t[l] = x; B y += t[l ^ 1]; if (++i < n) goto again;",
    "p[l] = x; if (get_local_size(0) > 32) B y = p[l ^ 1];",
    "t[l] = x; for (uint s = 32; s; s /= 2) { if (l < s) t[l] += t[l + s]; B }",
    "t[l] = x; B for (uint s = 32; s; s /= 2) { if (l < s) t[l] += t[l + s - 1]; B }",
    "t[l] = x; B for (uint s = 32; s; s /= 2) { if (l < s) t[l] += t[l + s]; B } y = t[0]; t[l] = y;",
    "t[l] = x; if (l == 0) y = 1; else y = t[0];",
    "if (n == 1) { B t[l] = x; } else { B } y = t[l ^ 1];",
    "t[l] = x; if (n == 1) { B } else { y = t[l ^ 1]; B }",
    "t[l] = x; if (n == 2) B y = t[l ^ 1];",
    "for (int i = 0; i < 16; i++) p[i * 64 + l] = x; y = p[15 * 64 + (l ^ 1)];",
    "for (int i = l; i < 64; i += get_local_size(0)) t[i] = in[i]; y = t[63 - l];",
    "p[l] = x; B if (l >= 96) p[l] += p[l - 1];",
    "local uint m[8][8]; uint r = get_local_id(1); m[r][l] = x; y = m[l][r];",
    "local uint m[4][16]; uint r = get_local_id(1); m[r][l] = x; y = m[r ^ 1][l];",
    "if (get_local_id(1) == 0) t[l] = x; y = t[l];",
    "local T u[N]; u[l] = x; y = u[l ^ 1];",
    "t[l] = x;\n#if WAVE < 32\n B\n#endif\n y = t[l ^ 1];",
    "t[l] = x; y = work_group_reduce_add(x); t[l] = y; y = t[l ^ 1];",
    "t[l] = x; B for (uint s = 1 << 62 - clz(get_local_size(0)); s; s /= 2) if (l < s) t[l] += t[l + s];",
    "for (int i = 0; i < n; i++) if (i % 50 == 49) { t[l] = x; y += t[l ^ 1]; }",
    "t[l] = x; B for (int i = 0; i < 3; i++) if (l < HALVES[i]) t[l] += t[l + HALVES[i]];",
    "const uchar order[4] = {0, 2, 1, 3}; t[(l & ~3) + order[l & 3]] = x; y = t[l];",
    "int2 a = (int2)(l & 7, l >> 3), b = a.yx; t[a.y * 8 + a.x] = x; y = t[b.y * 8 + b.x];",
    "Slot s = {.id = l, .to = t}; s.to[s.id] = x; y = s.to[s.id ^ 1];",
    "for (int d = 2; d >= 0; d--) y = y * get_local_size(d) + get_local_id(d); t[y] = x; y = t[y ^ 1];",
    "t[l] = x; y = t[sub_sat(l, 1u)];",
    "t[l] = x; y = t[(int)(l * 0.75f)];",
    "t[l] = x & 63; B t[l] = t[t[l]];",
    "t[x & 63] = l; y = t[l];",
    "local uint c; c = 0; B t[atomic_inc(&c)] = x; y = t[1];",
    "t[l / 32] = 0; B if (x & 1) t[l / 32] = 1; y = t[l / 32];",
    "local uint c; if (l == 0) atomic_xchg(&c, 0); atomic_add(&c, x); B y = c;",
    "t[l] = x; event_t e = async_work_group_copy(out, t, 64, 0); wait_group_events(1, &e);",
    "t[l] = x; barrier(CLK_GLOBAL_MEM_FENCE); y = t[l ^ 1];",
    "t[l] = x; B y = t[l ^ 1]; wait_global(); t[l] = y;",
    "const cl_mem_fence_flags none = 0; t[l] = x; barrier(none); y = t[l ^ 1];",
    "local uint u[48]; u[l] = 0; u[l + 16] = x; B y = u[l];",
    "local uint u[96]; u[l + 32] = x; u[l] = 0; B y = u[l];",
    "volatile local uint *v = p; v[l] = 0; v[l + 16] = x; B y = v[l];",
    "t[l] = x; B Slot s = {t, l}; if (l < 32) { step(&s, 32); step(&s, 16); }",
    "p[hadd(l, l + 1)] = x; y = p[bitselect(l, ~l, 3u)];",
    "p[rotate(l, 1u)] = x; y = p[rotate(l ^ 1, 1u)];",
    "p[convert_uchar_sat(l)] = x; y = p[mul_hi(l, 0x80000000u)];",
    "const float f = l * 0.125f; int r = f, c = l - 8 * convert_int(f); t[8 * r + c] = x; y = t[8 * c + r];",
    "local uint *q[2] = {t, p}; for (int i = 0; i < 2; i++) q[~i & 1][l] = q[i & 1][l ^ 1];",
    "uint id[3]; for (int d = 0; d < 3; d++) id[d] = get_local_id(d); t[id[0]] = x; y = t[63 - id[0]];",
    "t[PLANS[n & 1].base + l] = x; y = t[l ^ PLANS[n & 1].mask];",
    "for (int i = 0; i < 2; i++) { t[(l & ~3) + NET[i][l & 3]] = x; y += t[l]; B }",
    "t[l] = x; y = t[l ^ MASK];",
    "p[l] = x; y = p[(l + SHIFT) % WIDTH];",
    "t[l] = x; y = t[LEADER];",
    "p[l] = x; y = p[l + DELTA];",
    "t[l] = x; if (l >= DELTA) y = t[l - DELTA];",
    "t[l] = x; B y = t[l + HALF]; B for (int s = HALF / 2; s; s /= 2) if (l < s) t[l] += t[l + s];",
    "t[mix(l)] = x; y = t[mix(l) ^ 1];",
    "p[BASES[n] + l] = x; y = p[BASES[n] + (l ^ 1)];",
    "const uint base = t[0]; p[base + l] = x; y = p[base + (l ^ 1)];",
    "int2 a = max((int2)(l & 7, l >> 3), 0), b = min(a + 1, 7); t[a.y * 8 + a.x] = x; y = t[b.y * 8 + b.x];",
    "struct { local uint *q[2]; } f = {{t, p}}; for (int i = 0; i < 2; i++) f.q[i ^ 1][l] = f.q[i][l ^ 1];",
]
RACES += [
    "local uint s[2]; if (l < 2) s[l] = l * 32; t[l + 32] = 0; B t[s[0] + l] = x; y = t[s[1] + (l ^ 1)];",
    "p[l] = 0; B for (int i = in[0] + l; i < in[2]; i += 64) p[i] = x; y = p[in[1] + (l ^ 1)];",
    "p[n + l] = x; B p[l] = x; y = p[n + (l ^ 1)];",
    "if (l == 0) p[SIZE] = x; B p[l] = x; y = p[SIZE];",
    "local uint u[OFFSET + 64]; u[OFFSET + l] = x; B u[l] = u[OFFSET + (l ^ 1)];",
]
RACES += [
    # Late rounds
    "for (int i = 0; i < 64; i++) if (i == 50) { t[l] = x; y += t[l ^ 1]; }",
    "for (uint i = 0; i < 100000; i++) if (i >= 99996) { t[l] = x; y += t[l ^ 1]; }",
    "for (int i = 500; i > 0; i -= 2) { t[l] = x; B y += t[l ^ 1]; if (i > 100) B }",
    "for (int i = 0; i < n; i++) { t[l] = x; y += t[l ^ i / 50 % 2]; }",
    "for (int i = 0; i < 99; i++) { t[l] = x; y += t[i == 70 ? l ^ 1 : l]; }",
    "for (int i = 0; i < 50; i++) for (int j = 0; j < 50; j++) if (i == 40 && j == 45) t[l] = t[l ^ 1];",
    "int i; for (i = 0; i < 64; i++) y += i; t[l] = y; y = t[l ^ i / 64];",
    "int i = 0; while (i < 100) i++; t[l] = y; y = t[l ^ i - 99];",
    "for (int i = 0, k = 0; i < 64; i++, k ^= 1) if (i == 50) { t[l] = x; y += t[l ^ 1 + k]; }",
    "for (uint s = 1; s < 1 << 20; s *= 2) { t[l] = x; y += t[l ^ s >> 19]; }",
    "for (int i = 0; i < in[0]; i++) if (i == 50) { t[l] = x; y += t[l ^ 1]; }",
    "for (int i = 0; i < n; i++) { t[l] = x; if (i != 5000) B y += t[l ^ 1]; B }",
    "for (int i = 0; i < N; i++) { t[l] = x; y += t[l ^ i >> 12]; }",
    "for (int i = 0; i < n; i++) switch (i) { case 5000: t[l] = x; y = t[l ^ 1]; break; default: y++; }",
    "for (int i = 0; i < 100; i++) { uint d = 0; switch (i) { case 50: d = 1; } t[l] = x; y += t[l ^ d]; }",
    "t[l] = x; for (int i = 0; i < n; i++) y += t[l + i - n / 2];",
    "p[l + n] = x; for (int i = -n; i <= n; i++) y += p[l + n + i];",
    "t[l + R] = x; for (int i = -R; i <= R; i++) y += t[l + R + i];",
    "t[0] = ~0u; B atomic_min(t, x); y = atomic_min(t, x) == x;",
    # Other ids
    "uint r = get_local_id(DIM); t[r] = x; y = t[r ^ 1];",
    "uint r = get_global_linear_id() % 64; t[r] = x; y = t[r ^ 1];",
    "uint r = get_local_id(1); p[r * n + l] = x; if (l < 16) p[r * n + l] += p[r * n + l + 16];",
    # Later work-groups
    "switch (g) { case 5000: t[0] = x; } y = t[0];",
    "t[l] = x; y = t[l ^ (get_group_id(1) > 2 & get_group_id(0) > 2)];",
    "t[l] = x; if (g & 64) y = t[l ^ 1];",
    "if (g == get_global_size(0) - 1) t[0] = x; if (g >= 64) y = t[0];",
    "if (g == 1000) t[0] = x; y = t[0];",
    "local uint u[32]; u[l] = x; if (g >= 32) y = u[l ^ 1];",
    "t[l] = x; if (g >= 64) y = t[l ^ 1];",
    "t[l] = x; if (g >= 4096 && g < 8192) y = t[l ^ 1];",
    "t[l] = x; y = t[(l + get_group_id(0)) % 64];",
    "t[l] = x; y = t[l ^ get_group_id(0) / 8 % 2];",
    # A number that picks the writer
    "if (l == LEADER) t[0] = x; y = t[0];",
    "if (l + 5 == LEADER) t[0] = x; y = t[0];",
    "if (l == (in[0] & 31)) t[0] = x; y = t[0];",
    "if (l == (x & 31)) t[0] = x; y = t[0];",
    "if (l != in[1] - 100) y = 1; else t[0] = x; y += t[0];",
    "if (!l) p[0] = in[0]; B if (l == p[0]) t[0] = x; y = t[0];",
    "t[l] = x; if (l >= FIRST) y = t[l ^ 1];",
    # High bits
    "t[l] = x; y = t[l ^ (x - 1) % 2];",
    "t[l] = x; y = t[l ^ in[0] >> 28];",
    "t[l] = x; y = t[l ^ x >> 28];",
    "t[l] = x; y = t[l ^ x & 16];",
    "t[l] = x; y = t[l ^ n / 100000];",
    "t[l] = x; y = t[x > 1000 ? l ^ 1 : l];",
    "t[l] = x; y = t[l ^ MODE >> 8];",
    "t[l] = x; y = t[l ^ MODE > 100];",
    # Numbers that cancel out while they are equal, or 1
    "t[l] = x; y = t[l + in[g] - in[g + 64] & 63];",
    "t[l] = x; y = t[l ^ in[0] >> 8 & in[1] >> 8 & 1];",
    "t[l] = x; y = t[l * x & 63];",
    "t[l] = x; y = t[l ^ popcount(x) - 1];",
    "t[l] = x; y = t[x > 100 && in[g + 1] > 100 ? l ^ 1 : l];",
    # Numbers that must be small
    "local uint s[4]; if (l == 0) s[SLOT] = x; if (l == 31) s[SLOT] += 1;",
    "local uint s[2]; if (l == 0) s[n - 1] = x; y = s[n - 1];",
    "local uint s[2][64]; s[n][l] = x; y = s[n][l ^ 1];",
    "t[get_local_size(0) + l] = x; y = t[get_local_size(0) + (l ^ 1)];",
    "t[l - FIRST] = x; y = t[l - FIRST + 1];",
    "local uint s[W][W]; s[l / W][l % W] = x; y = s[l % W][l / W];",
    "p[l / n * n + l % n] = x; y = p[l % n * n + l / n];",
    "if (l / WARP == 1) { p[l] = x; y = p[l ^ 1]; }",
    # Large work-groups
    "p[l] = x; y = p[l ^ l >> 8];",
    "p[l] = x; y = p[l < 512 ? l : l ^ 1];",
    "local uint u[512]; u[l] = x; if (l >= 480) y = u[l ^ 1];",
    "p[l] = x; if (l == 1000) y = p[l - 1];",
]
GLOBAL_RACES = [
    "out[g] = x; y = out[g ^ get_group_id(0) & 1];",
    "out[g] = x; if (g >= 4096) y = out[g ^ 1];",
    "out[g] = x; y = out[g ^ l >> 8];",
    "for (int i = 0; i < 64; i++) if (i == 50) { out[g] = x; y += out[g ^ 1]; }",
    "out[g] = x; if (l >= 480) y = out[g ^ 1];",
    "y = out[g ^ 1];",
    "y = out[g + 1];",
    "out[g] = x; B y = out[g ^ 1]; B",
    "out[g ^ 1] = x; mem_fence(CLK_GLOBAL_MEM_FENCE);",
    "if (l < 2) fold(out + g - l, l); return;",
    "global uint *q = out + get_group_id(0) * n; for (int s = 16; s; s /= 2) if (l < s) q[l] += q[l + s];",
    "global uint *q = out + g - l; for (int s = n / 2; s; s /= 2) if (l < s) q[l] += q[l + s]; return;",
    "for (int s = WIDTH / 2; s; s /= 2) if (l < s) out[g * n] += out[(g + s) * n]; return;",
    "volatile global uint *q = out; q[g + 16] = x; q[g] = 0; return;",
    "if (l == 0) out[g] = x; y = out[g - l]; wait_global();",
    "volatile global uint *q = out + g - l; q[l] = x; y = q[x & 31]; return;",
    "volatile global uint *q = out + g - l; if (l == 0) *q = 0; atomic_add(q, x); return;",
]
WAITS = [
    "for (int i = 0; i < n; i++) { while (atomic_or(t, 1)); atomic_xchg(t, 0); }",
    "for (bool done = 0; !done;) if (taken(t)) { t[1] += x; FENCE atomic_xchg(t, 0); done = 1; }",
    "y = atomic_inc(t); while (atomic_add(t + 1, 0) != y); t[2] += x; atomic_inc(t + 1);",
    "if (l == 63) atomic_xchg(p, 1); while (!atomic_or(p, 0));",
    "while (atomic_xchg(t, 1)); y = x;",
    "if (g < n) { while (atomic_cmpxchg(out, 0, 1)); out[1] += x; atomic_xchg(out, 0); } return;",
]
CONTESTS = [
    "volatile local uint *h = t + (x & 7); do { y = l << 27 | (*h & 255) + 1; *h = y; } while (*h != y);",
    "volatile local uint *h = t; for (;;) { h[x & 7] = l; if (h[x & 7] == l) break; }",
    "volatile local uint *h = t; do h[x & 7] = l << 8 | (h[x & 7] & 255) + 1; while (h[x & 7] >> 8 != l);",
    "volatile local uint *h = t; for (y = 0; !y;) { *h = l; if (*h == l) { t[1] += x; y = 1; } }",
    "volatile global uint *h = out + (x & 7); do { y = l << 27 | (*h & 255) + 1; *h = y; } while (*h != y);",
]
DIVERGENT = [
    "local uint *q = t + l; if (l >= n) return; B",
    "atomic_add((local uint *)t, g); if (g >= n) return; B",
    "local uint *q; q = t + l; if (q > t + 5) return; B",
    "if (g >= n) return; B",
    "if (g < n) { B }",
    "if (l < 32) wait();",
    "if (me() & 1) goto end; B end:;",
    "if (x == 0) return; B",
    "for (int i = l; i < n; i += 64) { B }",
    "for (int i = 0; i < n; i++) { if (i > l) break; B }",
    "for (int i = 0; i < n; i++) { if (i == l) continue; B }",
    "bool stays = false; if (g < n) stays = true; if (!stays) return; B",
    "int i = 0; while (i < l) i++; if (i > 3) B",
    "int2 at = (int2)(g, get_global_id(1)); if (any(at >= n)) return; B",
    "uint v[2] = {0, 0}; v[n] = l; if (v[1]) B",
    "if (atomic_inc(out) > 3) return; B",
    "switch (l % 3) { case 0: B }",
    "l < 3 ? barrier(CLK_LOCAL_MEM_FENCE) : (void)0;",
    "if (get_global_id(1) >= n) return; t[l] = x; B y = t[l ^ 1];",
    "if (g / 64 >= n) return; B",
]
PORTABLE = [
    "t[l] = x; B y = t[l ^ 1];",
    "t[l] = x; barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE); y = t[l ^ 1];",
    "t[l] = x; barrier(HOSTS_FLAGS); y = t[l ^ 1];",
    "t[l] = x; barrier(1); y = t[l ^ 1];",
    "t[l] = x; wait_for(CLK_LOCAL_MEM_FENCE); y = t[l ^ 1];",
    "t[l] = x; t[l + 16] = x + 1; B y = t[l ^ 1];",
    "out[g] = x; barrier(CLK_GLOBAL_MEM_FENCE); y = out[g ^ 1]; barrier(CLK_GLOBAL_MEM_FENCE);",
    "t[l] = out[g ^ 1]; B y = t[l ^ 2];",
    "y = out[g + n];",
    "y = out[g + HALF];",
    "y = out[g + in[0]];",
    "y = out[in[g]];",
    "for (int i = 0; i < H; i++) out[g * W + i + 1] += out[g * W + i]; return;",
    "for (int i = 1; i < n; i++) out[g + i * n] += out[g + (i - 1) * n];",
    "out[g + 4] = x; mem_fence(CLK_GLOBAL_MEM_FENCE);",
    "if (l == 0) { while (atomic_cmpxchg(out, 0, 1)); out[1] += x; atomic_xchg(out, 0); } return;",
    "if (l) return; while (atomic_xchg(out, 1)); out[1] += x; atomic_xchg(out, 0); return;",
    "do y = *out; while (atomic_cmpxchg(out, y, y + x) != y); return;",
    "global uint *q = out + get_group_id(0); while (!atomic_or(q - 1, 0)); atomic_xchg(q, 1); return;",
    "volatile local uint *v = t; v[l] = x; do v[l] = v[l] / 2; while (v[l] != 0);",
    "volatile local uint *v = t; v[l] = x; do v[l] = in[v[l]]; while (v[l] != l);",
    "for (y = x & 63; atomic_cmpxchg(t + y, 0, x); y = y + 1 & 63);",
    "while ((x = atomic_inc(t)) < n) y += in[x];",
    "t[l] = x; wait(); y = t[l ^ 1];",
    "t[l] = x; B for (int i = 0; i < 3; i++) { if (l < HALVES[i]) t[l] += t[l + HALVES[i]]; B }",
    "int2 a = (int2)(l & 7, l >> 3), b = a.s10; t[a.y * 8 + a.x] = x; y = t[b.x * 8 + b.y];",
    "for (int i = 0; i < n; i++) if (i % 50 == 49) { t[l] = x; B y += t[l ^ 1]; B }",
    "local uint c; c = n; t[l] = x; B for (uint s = c / 2; s; s /= 2) { if (l < s) t[l] += t[l + s]; B }",
    "local uint u[256]; if (g - l == n / 4) for (int j = 0; j < n - 4 * (g - l); j++) u[l * 4 + j] += x;",
    "uint i = rotate(l, 3u) % 61; t[i] = x; y = t[i];",
    "p[(int)(x * 0.5f) * 64 + l] += 1; y = p[64 + l];",
    "t[l] = x; B if (x & 1) p[t[l]] = x; if (l >= t[63]) p[l] = 0; B y = p[l];",
    "event_t e = async_work_group_copy(t, in, 64, 0); wait_group_events(1, &e); y = t[l ^ 1];",
    *(
        f"local uint s[4]; if (l < 4) s[l] = in[l]; B {each}"
        for each in (
            "p[s[0] + l * s[1]] = x; y = p[s[0] + l * s[1]];",
            "p[s[0] + l] = x; B y = p[s[0] + (l ^ s[1])];",
            "for (int i = 0; i < s[0]; i++) p[l * s[1] + i] = x; y = p[l * s[1]];",
        )
    ),
    "t[l * out[out[0]]] = x; y = t[l * out[out[0]]]; return;",
    "p[l] = x; y = p[l % n] + p[min(l, (uint)n)];",
    "p[l * n] = x; p[l * n + 1] = 0; y = p[l * n];",
    "p[W * (l & 7) + W * 64] = x; for (int i = 0; i < 2; i++) p[i * W + l] = x; B y = p[l];",
    "t[l] = x; t[l] += 1; y = t[l];",
    "for (int i = 0; i < 4; i++) p[l * 4 + i] = x; y = p[l * 4 + (x & 3)];",
    "p[l] = x; p[l + 16] = x + 1; B y = p[l ^ 1];",
    "p[l] = x; p[l + n] = x + 1; y = p[l];",
    "p[l] = x; p[l + WIDTH] = x + 1; y = p[l];",
    "for (int i = 0; i < K; i++) p[l + i * (SIZE / K)] = in[i]; B y = p[l];",
    "p[l] = x; B p[l + 16] = p[l] + p[l ^ 1]; B",
    "for (int i = l; i < 500; i += 32) p[i] = in[i]; B y = p[x & 255];",
    "p[l] = x; B for (uint s = get_local_size(0) / 2; s; s /= 2) { if (l < s) p[l] += p[l + s]; B } y = *p;",
    "t[l] = x; for (uint s = 32; s; s /= 2) { B if (l < s) t[l] += t[l + s]; } if (l == 0) y = t[0];",
    "t[l] = x; B for (uint d = 1; d < 64; d *= 2) { y = l >= d ? t[l - d] : 0; B t[l] += y; B }",
    "t[l] = 0; B atomic_inc(&t[x & 63]); atomic_add(&t[0], x); B y = t[l];",
    "t[0] = 0; B do y = t[0]; while (atomic_cmpxchg(t, y, y + x) != y); B",
    "t[0] = 0; B if (x & 1) t[0] = 1; if (l > 4) t[0] = 1; B y = t[0];",
    "t[0] = in[0]; y = t[0];",
    "t[l] = x; B y = t[in[g]]; t[in[g]] = y + 1;",
    "local uint m[16][17]; uint r = get_local_id(1); m[r][l] = x; m[r][l] += 1; B y = m[l][r];",
    "uint i = get_local_id(1) * 16 + l; p[i] = x; p[i] += 1; B y = p[i ^ 1];",
    "t[l] = x;\n#ifdef A\n B\n#endif\n#ifndef A\n B\n#endif\n y = t[l ^ 1];",
    "if (get_group_id(0) >= n) return; B",
    "B if (g >= n) return;",
    "if (g < n) y = 1; B",
    "if (in[get_group_id(0)]) B",
    "if (g - l >= n) return; B",
    "if (g / get_local_size(0) >= n) return; B",
    "if (g >= get_global_size(0)) return; B",
    "for (int i = l; i < 4 * get_local_size(0); i += get_local_size(0)) { B }",
    "int i; for (i = l; i < n; i += 64) y++; for (i = 32; i; i >>= 1) { B }",
    "volatile local uint done; do { B if (l == 0) done = x; B } while (!done);",
    "if (SKIP(n)) return; B",
    "if (work_group_any(x)) B",
    "for (int i = 0; i < n; i++) { B if (l > 3) continue; y++; }",
    "uint row = get_global_id(1); if (row >= n) return; t[l] = in[row * 64 + l]; B y = t[l ^ 1];",
    "p[hadd(l, l + 1)] = x; y = p[rhadd(l, l)];",
    "p[rotate(l, 1u)] = x; y = p[mad_sat(l, 2u, 0u)];",
    "int r = floor(l / 8.0f), c = l - 8 * r; t[8 * r + c] = x; y = t[l];",
    "local uint *q[2] = {t, p}; for (int i = 0; i < 2; i++) { q[~i & 1][l] = q[i & 1][l ^ 1]; B }",
    "uint at[2]; for (int i = 0; i < 2; i++) at[i] = 2 * l + i; p[at[0]] = x; y = p[at[n & 1]];",
    "t[(l & ~3) + NET[0][l & 3]] = x; y = t[l ^ PLANS[0].mask];",
    "p[l] = x; y = p[l % WIDTH] + p[l & WIDTH - 1];",
    "local uint u[2 * SIZE]; if (l == 0) u[SIZE] = x; B u[l] = x; y = u[SIZE];",
    "p[BASES[n] + l] = x; y = p[BASES[n + 1] + (l ^ 1)] + p[BASES[n] + l];",
    "p[l] = x; B if (l < HALF) p[l] += p[l + HALF];",
]
PORTABLE += [
    "for (int i = 0; i < 100; i++) { t[l] = x; B y += t[l ^ 1]; if (i + 1 < 100) B }",
    "for (int i = 0; i < 100; i++) { p[i % 2 * 64 + l] = x; B if (i > 50) y += p[i % 2 * 64 + (l ^ 1)]; }",
    "for (int i = 0; i < 64; i++) if (i == 64) { t[l] = x; y += t[l ^ 1]; }",
    "int i; for (i = 0; i < 64; i++) y += i; t[l] = y; y = t[l ^ i / 65];",
    "uint i = (l + get_group_id(0)) % 64; t[i] = x; y = t[i];",
    "p[l] = x; if (g == get_global_size(0) - 1) p[l + 1] = 0; B y = p[l + 1];",
    "if (l == LEADER) t[0] = x; if (l == LEADER) y = t[0];",
    "if (l == in[0]) t[0] = x; if (l == in[0]) y = t[0];",
    "p[2 * l] = x; p[2 * l + 1] = 0; y = p[2 * l + (x >> 31)];",
    "t[l] = x; if (l >= 480) y = t[l ^ 1];",
    "t[l] = in[l]; B for (int i = 0; i < 4; i++) p[l * t[1] + i] = x; y = p[l * t[1]];",
    "t[l] = x & 1; B for (int i = 0; i < l; i++) y += t[i]; if (x & 1) p[y] = x; B y = p[l];",
    "atomic_add(p, x); B y = atomic_or(p, 0);",
    "p[l] = x; y = p[l % 128];",
    "local uint u[64][4]; int i; for (i = 0; i < x / 4; i++) u[l][i] = x; u[l][i + x % 2] = 0; y = u[l][0];",
    "local uint s[2][64]; s[n][l] = x; y = s[1 - n][l ^ 1];",
    "p[l / W * PITCH + l % W] = x; p[l / W * PITCH + l % W] += 1; B y = p[l];",
    "if (l % WARP == 0) { p[l / WARP] = x; p[l / WARP + COUNT] = x; } B y = p[l];",
    "if (l % 64 == 0) { p[l >> 6] = x; p[4 + (l >> 6)] = x; } B y = p[l & 7];",
    "t[l + x & 63] = x; y = t[l + in[g] & 63];",
    "t[l + in[0] & 63] = x; y = t[l + in[0] & 63];",
    "for (int i = 0; i < n; i++) switch (i) { case 5000: t[l] = x; B y = t[l ^ 1]; B }",
]
PORTABLE_IN_64 = [
    "if (get_global_id(1) >= n) return; B",
    "if (g / 64 >= n) return; B",
    "if (g >= 64 * n) return; B",
    "if (l < 64) B",
    "for (int i = l; i < 1024; i += 64) { B }",
]
CROSSED = [
    "if (l < 32) { t[l] = x; B y = t[l + 32]; } else { t[l] = x; B }",
    "if (l / 32 == 0) { B y = t[l]; } if (l / 32 == 1) { t[l - 32] = x; B }",
    "if (g >= n) { B out[g] = t[0]; return; } t[l] = x; B",
]


@pytest.mark.parametrize("body", RACES)
def test_work_items_that_meet_are_evidence(body):
    assert evidence(kernel(body)).reliance is Reliance.LOCAL_ORDER


@pytest.mark.parametrize("body", GLOBAL_RACES)
def test_so_are_those_that_meet_in_global_memory(body):
    assert evidence(kernel(body)).reliance is Reliance.GLOBAL_ORDER


BASES = {
    "arguments": "uint a = n, b = m;",
    "macros": "uint a = FROM, b = TO;",
    "a buffer": "uint a = in[0], b = in[1];",
    "local memory": "local uint s[2]; if (l < 2) s[l] = in[l]; B uint a = s[0], b = s[1];",
}
COINCIDING = [
    "y = u[a + (l ^ 1)]; u[b + 16 + l] = y;",
    "y = u[a + (l ^ 1)]; u[b + 128 + l] = y;",
    "u[b + 128 + l] = x; y = u[a + (l ^ 1)];",
    "u[a + l] = x; u[b + 128 + (l ^ 1)] = ~x;",
    "u[b + l] = u[a + l + 1];",
    "u[b + 64 + l] = u[a + l + 1];",
    "u[b + 64 + l] = u[a + l] + u[a + l + 1];",
    "if (l == 0) u[b + 70] = x; y = u[a];",
    "u[b * k + 64 + l] = u[a * k + (l ^ 1)];",
    "u[a + b + l] = u[a + 64 + (l ^ 1)];",
    "u[128 + l] = u[a + (l ^ 1)];",
    "u[b + get_local_size(0) + l] = u[a + (l ^ 1)];",
    "u[b - 64 + l] = u[a - 128 + (l ^ 1)];",
    "u[b + 100 + l] = u[a * 64 + (l ^ 1)];",
    "if (l < a) u[b + 128 + l] = u[a + (l ^ 1)];",
    "put(u + b + 128, l, get(u + a, l ^ 1));",
    "for (int i = 0; i < 4; i++) { u[b + 128 + l] = u[a + (l ^ 1)]; B y = a; a = b; b = y; }",
    "u[(k ? a : b) + l] = u[(k ? b : a) + (l ^ 1)];",
    "if (k) { y = a; a = b; b = y; } u[b + 128 + l] = u[a + (l ^ 1)];",
]
KEPT_APART = [
    "u[b + 128 + l] = u[a + l];",
    "u[a + 128 + l] = u[a + (l ^ 1)];",
    "u[a + 128 + l] = u[l ^ 1];",
    "u[(1 - a) * 128 + l] = u[a * 128 + (l ^ 1)];",
    "u[(1 - a) * b + l] = u[a * b + l + 1];",
    "u[(~a & 1) * b + l] = u[(a & 1) * b + (l ^ 1)];",
    "a = 0; b = 128; for (int i = 0; i < k; i++) { u[b + l] = u[a + (l ^ 1)]; B y = a; a = b; b = y; }",
    "local uint h[2 * N]; h[l] = x; B h[N + l] = h[l ^ 1];",
    "local uint h[2][N]; h[k][l] = x; B h[1 - k][l] = h[k][l ^ 1];",
    "if (l < k) u[k + l] = u[l ^ 1];",
    "local uint h[N + 4]; h[2 + l] = x; if (l < 2) h[l] = 0; else if (l < 4) h[N + l] = x; B y = h[l];",
    "local uint h[N + 2 * R]; h[R + l] = x; if (l < R) { h[l] = ~x; h[N + R + l] = x; } B y = h[l];",
]


def after_a_fill(bases, body, array):
    fill = "for (int i = l; i < 256; i += get_local_size(0)) u[i] = x; B"
    return kernel(f"{array} {BASES[bases]} {fill} {body}").replace("int n)", "int n, int m, int k)")


@pytest.mark.parametrize("array", ["local uint u[256];", "local uint *u = p;"])
@pytest.mark.parametrize("bases", BASES)
def test_bases_that_the_host_sets_may_coincide(bases, array):
    assert [each for each in COINCIDING if not evidence(after_a_fill(bases, each, array))] == []


@pytest.mark.parametrize("body", KEPT_APART)
def test_halves_that_the_kernel_keeps_apart_do_not(body):
    assert evidence(after_a_fill("arguments", body, "local uint *u = p;")) is None


@pytest.mark.parametrize(
    ("body", "is_evidence"),
    [
        ("for (int i = 0; i < n; i += 4) r[g].b[i] += r[g].a[i];", False),
        ("for (int i = 0; i < *size / 8; i += 4) r[g].b[i + 1] += r[g].a[i];", False),
        ("for (int i = 0; i < 16; i += 4) r[g].b[i] += r[g].a[i];", True),
        ("for (int i = 0; i < n; i += 4) r[g].a[i] += r[g ^ 1].a[i];", True),
        ("r->b[n + g] += r->b[n + (g ^ 1)];", True),
        ("global int *b = r->b; b[n + g] += r->b[n + (g ^ 1)];", True),
    ],
)
def test_a_trials_number_that_overruns_a_member_is_no_meeting(body, is_evidence):
    source = f"""typedef struct {{ int a[4], b[4]; }} Row;
    kernel void k(global Row *r, global const int *size, int n) {{
        int g = get_global_id(0); {body} mem_fence(CLK_GLOBAL_MEM_FENCE);
    }}"""
    assert bool(evidence(source)) == is_evidence


@pytest.mark.parametrize("body", WAITS)
def test_a_wait_within_the_group_is_evidence(body):
    assert evidence(kernel(body)).reliance is Reliance.WAIT


@pytest.mark.parametrize("body", CONTESTS)
def test_a_store_that_is_repeated_until_it_wins_is_evidence(body):
    assert evidence(kernel(body)).reliance is Reliance.CONTEST


@pytest.mark.parametrize(
    "source",
    [
        "kernel void k(global int *a) { int g = get_global_id(0); a[g] += a[g + 1]; }",
        "kernel void k(global volatile int *a) { a += get_global_id(0); *a += *(a + 1); }",
        "kernel void k(global int a[]) { int g = get_global_id(0); a[g] += a[g + 1]; }",
        "typedef global int *P; typedef P Q; kernel void k(Q a) { a += get_global_id(0); *a = a[1]; }",
        "typedef volatile int V; kernel void k(global V *a) { a += get_global_id(0); *a += *(a + 1); }",
        *(
            "typedef struct { int x; } S; typedef struct { int v[64]; } R;"
            f"kernel void k(global int *a) {{ int g = get_global_id(0); {body} }}"
            for body in (
                "*(a + g) = *(a + (g ^ 1));",
                "a[g] = vload4(g / 4, a).x;",
                "vstore2((int2)a[2 * g + 2], g, a);",
                "a[g] = ((global int2 *)a)[g / 2].y;",
                "const global int *row = &a[g & ~7]; a[g] = row[0];",
                "const int next[2] = {1, 0}; a[g] = a[(g & ~1) + next[g & 1]];",
                "global int2 *v = (global int2 *)a; v[g].x = v[g ^ 1].x;",
                "global S *s = (global S *)a + g; global S *r = s + 1; s->x = r->x;",
                "int x = a[g]; g ^= 1; a[g] = x;",
                "global R *r = (global R *)a; r->v[g] += r->v[g ^ 1];",
                "global R *r = (global R *)a; r[g / 64].v[g % 64] = r[g / 64].v[g % 64 ^ 1];",
                "global R *r = (global R *)a; global int *v = r->v; v[g] = r->v[g ^ 1];",
                "global R *r = (global R *)a; const int i[2] = {1, 0}; r->v[i[g & 1]] = r->v[g & 1];",
            )
        ),
    ],
)
def test_a_kernel_needs_no_local_memory_or_barrier_for_evidence(source):
    assert HINT.search(source)
    assert evidence(source).reliance is Reliance.GLOBAL_ORDER


ACCESSORS = """
#define PUT(p, i, x) p[i] = x
void put(global int *p, int i, int x) { p[i] = x; }
int get(int j, const global int *q) { return q[j]; }
int next(const global int q[], int j) { return get(j ^ 1, q); }
void move(global int *to, const global int *from, int i) { to[i] = from[i ^ 1]; }
global int *at(global int *p, int i) { return p + i; }
"""


@pytest.mark.parametrize(
    "body",
    [
        "put(a, g, get(g ^ 1, a));",
        "a[g] = next(a, g);",
        "put(&a[g], 0, a[g ^ 1]);",
        "put((global int *)(a + g), 0, a[g ^ 1]);",
        "PUT(a, g, a[g ^ 1]);",
        "move(a, a, g);",
        "*at(a, g) = *at(a, g ^ 1);",
        "global int *row = a + (g & ~7); put(row, g & 7, get(0, row));",
    ],
)
def test_helpers_may_make_the_store_and_the_load(body):
    source = f"kernel void k(global int *a) {{ int g = get_global_id(0); {body} }}"
    assert HINT.search(source)
    assert evidence(ACCESSORS + source).reliance is Reliance.GLOBAL_ORDER


HOLDERS = """
typedef struct { SPACE int *p; } One;
typedef struct { int n; SPACE int *p; int m; } Three;
typedef struct { char tag; One in[2]; } Nest;
typedef struct { SPACE int *q[2]; } Two;
typedef struct { One *one; } Link;
typedef union { SPACE int *p; SPACE uint *u; } Either;
typedef SPACE int *Pointer;
void put(One *b, int i, int x) { b->p[i] = x; }
int get(const One *b, int i) { return b->p[i]; }
void put_one(One b, int i, int x) { b.p[i] = x; }
int get_one(One b, int i) { return b.p[i]; }
int get_three(Three *b, int i) { return b->p[i]; }
int get_nest(Nest *b, int j, int i) { return get(&b->in[j], i); }
int get_two(Two b, int j, int i) { return b.q[j][i]; }
int get_from(SPACE int **q, int j, int i) { return q[j][i]; }
One make(SPACE int *p) { One b; b.p = p; return b; }
void start(One *b, SPACE int *p) { b->p = p; }
SPACE int *row(SPACE int *p, int i) { return p + i; }
"""
HELD = [
    "One b = {a}; put(&b, g, 1 + g); y = get(&b, AT);",
    "One b = {a}; put_one(b, g, g); y = get_one(b, AT);",
    "One b; b.p = n ? a : a + 1; put(&b, g, g); y = get(&b, AT);",
    "One b; b.p = row(a, 0); put(&b, g, g); y = get(&b, AT);",
    "One b = make(a), c = b; put(&b, g, g); y = get(&c, AT);",
    "One b; start(&b, a); put(&b, g, g); y = get(&b, AT);",
    "a[g] = g; y = get_one((One){a}, AT);",
    "One b = {a}; Link k = {&b}; put(k.one, g, g); y = k.one->p[AT];",
    "Three b = {0, a}; a[g] = g; y = get_three(&b, AT);",
    "Three b = {.n = 1, a, 2}; a[g] = g; y = get_three(&b, AT);",
    "Nest b = {0, {{c}, {a}}}; a[g] = g; y = get_nest(&b, 1, AT);",
    "Nest b = {0, c, a}; a[g] = g; for (int j = 0; j < 2; j++) y += get_nest(&b, j, AT);",
    "Nest b = {.in[1].p = a}; a[g] = g; y = get_nest(&b, 1, AT);",
    "Two b = {{c, a}}; a[g] = g; for (int j = 0; j < 2; j++) y += get_two(b, j, AT);",
    "SPACE int *q[] = {c, a}; a[g] = g; for (int j = 0; j < 2; j++) y += get_from(q, j, AT);",
    "SPACE int *q[2] = {[1] = a}; q[1][g] = g; y = a[AT];",
    "SPACE int *q[12]; for (int j = 0; j < 12; j++) q[j] = a; a[g] = g; y = get_from(q, n % 12, AT);",
    "One b[2]; for (int j = 0; j < 2; j++) b[j] = make(a); put(b, g, g); y = get_one(b[n & 1], AT);",
    "One b[2]; for (int j = 0; j < 2; j++) start(b + j, a); put(b, g, g); y = get(b + 1, AT);",
    "SPACE int *q = a; a[g] = g; y = get_from(&q, 0, AT);",
    "Pointer q = a; q[g] = g; y = q[AT];",
    "Either e = {a}; e.p[g] = g; y = e.u[AT];",
    "local One b; if (!g) b.p = a; barrier(CLK_LOCAL_MEM_FENCE); b.p[g] = g; y = b.p[AT];",
]


@pytest.mark.parametrize("body", HELD)
@pytest.mark.parametrize("space", ["global", "local"])
def test_a_pointer_is_followed_through_structures_and_arrays(space, body):
    source = f"""{HOLDERS}kernel void k(SPACE int *a, SPACE int *c, global int *out, int n) {{
        int g = get_local_id(0), y = 0; {body} out[g] = y;
    }}""".replace("SPACE", space)
    assert HINT.search(source)
    assert evidence(source.replace("AT", "g ^ 1")).reliance is Reliance[f"{space.upper()}_ORDER"]
    assert evidence(source.replace("AT", "g")) is None


@pytest.mark.parametrize(
    "body",
    [
        "a[g] += 1;",
        "*(a + g) = b[g] + *(b + 1);",
        "vstore4(vload4(g, b), g, a);",
        "a += g; *a = *a * 2;",
        "for (int i = 0; i < 4; i++) a[g].out[i] ^= a[g].in[i];",
        "a = a + g; if (a) { *a = 1; }",
        "global int *row = &a[g]; int two[2] = {b[0], b[1]}; *row = two[g & 1];",
    ],
)
def test_a_buffer_that_is_only_written_or_updated_in_place_is_no_hint(body):
    head = "kernel void k(global int *a, const global int *b)"
    assert not HINT.search(f"{head} {{ int g = get_global_id(0); {body} }}")


@pytest.mark.parametrize("body", DIVERGENT)
def test_a_barrier_under_the_id_is_evidence(body):
    assert evidence(kernel(body)).reliance is Reliance.BARRIER


@pytest.mark.parametrize("body", PORTABLE)
def test_a_portable_kernel_has_none(body):
    assert evidence(kernel(body)) is None


@pytest.mark.parametrize("body", PORTABLE_IN_64)
def test_a_stated_work_group_can_make_a_branch_uniform(body):
    assert evidence(kernel(body, "64, 1, 1")) is None
    assert evidence(kernel(body, "96, 2, 1")).is_barrier


@pytest.mark.parametrize("body", CROSSED)
def test_barriers_that_stand_for_each_other_are_crossed(body):
    assert evidence(kernel(body)).reliance is Reliance.CROSSED_BARRIERS


@pytest.mark.parametrize(
    "test",
    [
        "uint at[2]; locate(at); if (at[0] >= n) return;",
        "uint v[2]; vstore2(vload2(g, in), 0, v); if (v[0]) return;",
        "while (1) { if (x >> y & 1) break; y++; } if (y == 8) return;",
    ],
)
def test_the_id_reaches_a_barrier_through_arrays_and_jumps(test):
    assert evidence(kernel(f"{test} B")).is_barrier


def test_an_arm_that_only_keeps_count_is_not_crossed():
    assert not evidence(kernel("if (g < n) { t[l] = x; B y = t[l ^ 1]; } else { B }")).is_refused


def test_a_kernel_that_asks_for_no_id_is_for_one_work_item():
    assert evidence("kernel void k(global int *o, local int *m) { *m = 1; atomic_inc(m); *o = *m; }") is None


def test_a_tiled_kernel_is_not_parsed(monkeypatch):
    monkeypatch.setattr("clport.compiler.sema.unit.Unit.tree_of", None)
    source = """kernel void k(global const uint *in, global uint *out, int n) {
        local uint tile[256];
        const uint l = get_local_id(0);
        for (int at = 0; at < n; at += 256) {
            for (uint i = l; i < 256; i += 64) tile[i] = in[at + i];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint i = 0; i < 256; i++) out[get_global_id(0)] += tile[i];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }"""
    assert evidence(source) is None


@pytest.mark.parametrize("memory", ["local uint t[816];", "global uint *t = out + 4096;"])
def test_a_work_group_may_be_flat_along_a_dimension_that_a_store_ignores(memory):
    source = f"""kernel void k(global uint *out) {{
        {memory}
        const uint me = get_local_id(1);
        t[me] = me;
        out[me] = t[me ^ 7] + t[272 + get_local_id(0)];
    }}"""
    assert evidence(source)


def test_a_row_may_lie_along_the_only_dimension_in_the_addresses():
    source = """kernel void k(global uint *out) {
        local uint t[816];
        const uint me = get_local_id(2);
        t[me] = me;
        for (uint i = 0; i <= get_local_id(0); ++i) out[me] += t[me ^ 63];
    }"""
    options = Options()
    assert evidence_in(Analyses().unit(Compilation("k.cl", source, options).program, (), options))
