"""Kernels that rely on the address spaces of OpenCL C 2.0. Each is what precedes the kernel, and its body.

The body has the index `g`, and three arrays with different contents: `in`, `tile` and `mine`.
"""

_KERNEL = """// launch: global=64 local=32 n=3
{top}
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global uint *in, global uint *out, int n) {{
    const uint g = get_global_id(0), l = get_local_id(0);
    local uint tile[64];
    uint mine[8] = {{g, 2, 3 * g, n, 5, 6, 7, 8}};
    tile[l] = in[g + 100];
    tile[l + 32] = in[g + 200];
    barrier(CLK_LOCAL_MEM_FENCE);
    {body}
}}
"""
SUM = "uint sum(const uint *p) { return p[0] + 3 * p[1]; }\n"
ALL = "out[g] = sum(in + g) + 5 * sum(tile + l) + 7 * sum(mine);"
VIEW = """typedef struct { const uint *data; int step; } View;
uint at(View v, int i) { return v.data[i * v.step]; }
"""


def source_of(top, body):
    text = _KERNEL.format(top=top, body=body)
    return (
        text
        if "sub_group_" in top + body
        else text.replace("__attribute__((intel_reqd_sub_group_size(16)))\n", "")
    )


POINTERS = {
    "three spaces": (SUM, ALL),
    "one space": (SUM, "out[g] = sum(in + g);"),
    "transitive, with prototypes": (
        "uint sum(const uint *);\nuint twice(const uint *a, const uint *b) { return sum(a) * 2 + sum(b + "
        "1); }\n" + SUM,
        "out[g] = twice(in + g, mine) ^ twice(tile, in) ^ twice(mine, mine);",
    ),
    "variables and casts": (
        "",
        "uint *a = in + g, x = 4, *b = &tile[l], *c = mine; const uchar*bytes = (const uchar*)a;"
        " uint *late; late = out + g; *late = *a + x * *b + c[2] + bytes[1] + ((ushort *)tile)[l];",
    ),
    "results": (
        "static inline uint *next(uint *p, int i) { return p ? p + i : NULL; }",
        "*next(out, g) = *next(in, g) + next(tile, 3)[l] + *next(mine, 2);",
    ),
    "typedefs": (
        "typedef const uint *Words;\ntypedef Words Again;\nuint first(Again p) { Words q = p + 1; "
        "return *q; }",
        "Words a = in, b = tile; out[g] = first(a + g) + 3 * first(b + l) + first(mine);",
    ),
    "members": (VIEW, "View v = {in + g, 2}; out[g] = at(v, 3);"),
    "members in several spaces": (
        VIEW + "struct Pair { View a, b; };\n"
        "uint both(const struct Pair *p) { return at(p->a, 1) - at(p->b, 2); }",
        "View v = {.step = 2, .data = mine}; struct Pair p = {in + g, 2, {tile, 3}}, q = {v, v};"
        " out[g] = both(&p) + 3 * both(&q) + at((View){tile + l, 1}, 1);",
    ),
    "a list": (
        "struct Node { struct Node *next; const uint *value; };",
        "struct Node b = {0, in + 1}, a = {&b, in + g}; uint s = 0;"
        " for (struct Node *p = &a; p; p = p->next) s = 3 * s + *p->value; out[g] = s;",
    ),
    "a structure behind void": (
        VIEW + "uint erased(void *v) { return ((View *)v)->data[1]; }",
        "View v = {in + g, 2}; out[g] = erased(&v);",
    ),
    "arrays of pointers, and pointers to them": (
        "uint take(const uint **cursor) { return *(*cursor)++; }\n"
        "uint row(uint *rows[2]) { return *rows[1]; }",
        "const uint *a = in + g, *b = tile; uint *rows[2] = {tile, tile + l}; take(&a); take(&b);"
        " out[g] = take(&a) + 3 * take(&b) + row(rows);",
    ),
    "a pointer that lies in local memory": (
        "uint follow(uint **p) { return **p; }",
        "uint *local shared; if (!l) shared = in + g; barrier(CLK_LOCAL_MEM_FENCE); "
        "out[g] = follow(&shared);",
    ),
    "pointers to arrays": (
        "uint cell(uint (*m)[4]) { return m[1][2]; }",
        "out[g] = cell((uint (*)[4])(in + g)) + 3 * cell((uint (*)[4])mine);",
    ),
    "the keyword": (
        "uint sum(__generic const uint *p) { generic const uint *q = p + 1; return *p + 3 * *q; }",
        ALL,
    ),
    "choices and null": (
        "uint either(const uint *a, const uint *b, int c) { const uint *p = c ? a : b; return p ? *p : 9; }",
        "out[g] = either(in, in + g, g & 1) + either(tile + l, NULL, g & 2) + either(0, (uint *)0, 1);",
    ),
    "built-ins": (
        "uint load(const uint *p) { return vload4(0, p).w; }\n"
        "void store(uint *p, uint v) { vstore2((uint2)v, 0, p); }\n"
        "float part(float x, float *whole) { return fract(x, whole); }",
        "float w; store(mine, 4); store(out + 64 + 2 * g, g); part(g * 0.75f, &w); "
        "part(n * 1.5f, (float *)out + 256 + g);"
        " out[g] = load(in + g) + load(tile + l) + load(mine) + mine[1] + (uint)w;",
    ),
    "comparisons": (
        "void copy(uint *to, const uint *from) { if (to != from) for (uint *e = to + 2; "
        "to < e;) *to++ = *from++; }",
        "copy(mine, in + g); copy(mine, mine); copy(out + 2 * g, mine);",
    ),
    "through an integer": (
        "uint aligned(const uint *p) { size_t a = (size_t)p; a = a & ~(size_t)3; "
        "return *(const uint *)(a + 4); }",
        "out[g] = aligned(in + g) + aligned(mine);",
    ),
    "one variable, two spaces in turn": (
        "",
        "uint *p = in + g; uint s = *p; p = tile; for (int i = 0; i < n; ++i) { s += *p; p = p + 1; }"
        " if (g & 1) { p = mine; s += p[2]; } p = out; p[g] = s;",
    ),
    "a choice between spaces": (
        SUM,
        "out[g] = (g & 1 ? (uint *)in : (uint *)tile)[l] + sum(g & 2 ? (uint *)mine : (uint *)in + g);\n"
        "*(g & 4 ? (uint *)out + g : (uint *)mine) += clz(*(g & 8 ? (uchar *)in + g : (uchar *)mine));"
        " out[g] += mine[0];",
    ),
    "a variable with a choice": (
        SUM + "uint pick(uint *a, uint *b, int c) {\n    uint *p = (c ? a : b) + 1;\n    p[0] += 1;\n"
        "    return p[*p & 1] + sum(p);\n}",
        "const uint *p = g & 1 ? (uint *)in + g : (uint *)tile; uint s = pick(mine, out + 64 + 4 * g, g & 2);"
        " for (int i = 0; i < n; ++i) { s += sub_group_reduce_add(*p); p += 2; } out[g] = s;",
    ),
    "macros": (
        "#define T uint\n#define WORD(p, i) (((T *)(p))[i])\n#define SUM(p) sum(p)\n"
        "#define MAX(a, b) ((a) > (b) ? (a) : (b))\n"
        "T sum(T *p) { return WORD(p, 0) + 3 * WORD(p, 1) + __LINE__; }",
        "out[g] = MAX(SUM(in + g), sum(tile + l)) + SUM(mine) + WORD(in, 2) + __LINE__;",
    ),
    "functions that a macro defines": (
        "#define DEFINE(T) T get_##T(T *p) { return *p; } T two_##T(T *p) { return get_##T(p) + "
        "get_##T(p + 1); }\n"
        "#define TWO(T, p) two_##T((T *)(p))\nDEFINE(uint)\nDEFINE(uchar)",
        "out[g] = TWO(uint, in + g) + TWO(uint, mine) + two_uchar((uchar *)tile + l);",
    ),
    "on one line": (SUM.strip() + " uint other(uint x) { return x; } /* a\n comment */", ALL),
    "typeof": (
        SUM,
        "uint *p = in + g; __typeof__(p) q = p + 1; __auto_type r = q; out[g] = sum(q) + sum(r);",
    ),
    "overloads": (
        "#define ANY __attribute__((overloadable))\nANY uint f(const uint *p) { return *p; }\n"
        "ANY uint f(const uchar *p) { return 2 * *p; }\nANY uint f(local uint *p) { return 3 * *p; }",
        "out[g] = f(in + g) + f((uchar *)in + g) + f(tile + l) + f(mine);",
    ),
    "sub-groups": (
        "uint sum(const uint *p) { if (p[0] & 1) return 0; return p[1]; }\n"
        "uint total(const uint *p, int c) { if (c) return 1; return sub_group_reduce_add(sum(p)); }",
        "out[g] = total(in + g, get_sub_group_id()) + 3 * total(mine, 0) + total(tile + l, 0);",
    ),
    "barriers": (
        "uint swap(uint *p, uint i) { uint v = p[i ^ 1]; barrier(CLK_LOCAL_MEM_FENCE); p[i] = v + 1; "
        "return v; }",
        "out[g] = swap(tile, l) + swap(mine, 2) + sub_group_broadcast(mine[2], 1);",
    ),
}

QUERIES = (
    "uint kind(uint *p) { if (to_global(p)) return to_global(p)[1]; local uint *q = to_local(p);"
    " return q ? q[2] : to_private(p)[3]; }\n"
    "uint cast(void *p) { mem_fence(get_fence(p)); return to_local(p) ? *(local uint *)p : 1; }",
    "out[g] = kind(in + g) + 3 * kind(tile + l) + 5 * kind(mine) + cast(tile) + cast(in) + cast(mine);",
)

VARIABLES = {
    "constants": (
        "const uint salt = 77, more[2] = {1, 2};\nstatic uint never;\n"
        "__global const uint table[] = {3, 5, 7};\n"
        "global uint zeros[4] __attribute__((aligned(16)));\nconst struct { uint a; uint b[2]; } "
        "pair = {1, {2, 3}};",
        "out[g] = salt + more[g & 1] + never + table[g % 3] + zeros[g & 3] + pair.b[g & 1];",
    ),
    "handed to helpers": (
        SUM + "uint last(const __global uint *p) { const __global uint *q = p + 2; return *q; }\n"
        "const uint table[4] = {3, 5, 7, 9};",
        "const uint *p = table + (g & 1); out[g] = sum(p) + sum(in) + sum(mine) + last(table) + "
        "last(in) + vload2(1, table).y;",
    ),
    "static in a kernel": (
        "",
        "static const uint a[2] = {4, 5}; if (n) { static uint b = 7; out[g] = a[g & 1] + b; }",
    ),
    "static in helpers": (
        "const uint *row(uint i) {\n    static const uint t[4] = {4, 5, 6, 7};\n    return t + i;\n}\n"
        "uint mix2(const uint *p) { static __constant uint t[2] = {8, 9}; static uint z; "
        "return t[*p & 1] + z; }",
        "out[g] = row(g & 1)[1] + mix2(in + g) + 3 * mix2(mine);",
    ),
}

TEMPLATES = {
    "a space that differs": (
        SUM + "#ifdef TILED\n#define SOURCE (tile + l)\n#else\n#define SOURCE (in + g)\n#endif",
        "const uint *p = SOURCE; out[g] = sum(p) + sum(mine);",
    ),
    "arms": (
        "uint sum(const uint *p) {\n#ifdef TILED\n    const uint *q = p + 2;\n#else\n"
        "    const uint *q = p + 1;\n#endif\n"
        "    return *q;\n}",
        "out[g] = sum(mine);\n#if WIDE\n    out[g] += sum(tile + l);\n#else\n    out[g] += sum(in + g);\n"
        "#endif",
    ),
    "a host's type": (
        "T sum(const T *p) { const T *q = (const T *)p + 1; return *q; }",
        "out[g] = sum((T *)in + g) + sum((T *)mine);",
    ),
    "two definitions": (
        "#ifdef TILED\nuint sum(const uint *p) { return p[1]; }\n#else\n"
        "uint sum(const uint *q) { return q[2]; }\n#endif",
        ALL,
    ),
    "a table in each arm": (
        "uint f(uint i) {\n#ifdef TILED\n    static const uint t[2] = {1, 2};\n#else\n"
        "    static const uint t[2] = {3, 4};\n"
        "#endif\n    return t[i];\n}",
        "out[g] = f(g & 1);",
    ),
    "a test for the feature": (
        SUM + "#if __OPENCL_C_VERSION__ >= 200\nuint more(const uint *p) { return sum(p); }\n"
        "#else\n#define more sum\n#endif",
        "out[g] = more(in + g) + sum(tile + l);",
    ),
}

NARROWED = {
    "an array parameter": (
        "uint f(uint v[2]) { return v[1]; }\nuint h(uint *p) { return f(p + 1); }",
        "out[g] = h(mine);",
    ),
    "a member": (
        "typedef struct { uint w[4]; } S;\ntypedef uint Row[2];\nuint f(const Row w) { return w[1]; }\n"
        "uint h(S *s) { return f(s->w) + f(&s->w[2]); }",
        "S s = {{g, 2, 3, n}}; out[g] = h(&s);",
    ),
    "two dimensions": (
        "uint f(uint m[2][4]) { return m[1][2]; }\nuint h(uint (*m)[4]) { return f(m); }",
        "uint m[2][4] = {{1}, {2, 3, g}}; uint (*whole)[2][4] = &m; out[g] = h(m) + f(*whole) + "
        "f((uint (*)[4])mine);",
    ),
    "the private keyword": (
        "uint f(__private uint *p) { return *p; }\nuint *same(uint *p) { return p; }",
        "uint *p = mine; private uint *q = p + 2; out[g] = f(same(p)) + *q;",
    ),
    "pointers to pointers": (
        "void step1(__private uint **p) { ++*p; }\nvoid step2(uint **p) { ++*p; }",
        "uint *a = mine; private uint *b = mine; step1(&a); step2(&b); out[g] = a[1] + b[2];",
    ),
    "a prototype": ("uint f(uint *v);\nuint f(uint v[]) { return v[2]; }", "out[g] = f(mine);"),
}
"""These are valid OpenCL C 1.2, and clang refuses them as 2.0."""
