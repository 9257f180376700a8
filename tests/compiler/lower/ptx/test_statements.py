"""Operands, registers, macros, carry chains and memory."""

import numpy as np
import pytest

from clport.catalog import ptx

from . import model
from .model import U64
from .running import GROUP, Case, check, check_on_nvidia, edge_inputs, on_nvidia

LOW, HALF = U64(0xFFFFFFFF), U64(32)
MACROS = r"""
#define STEP(op, r, a, b) asm volatile(#op ".u32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b))
#define LUT(r, a, b, c, table) uint r; \
    asm("lop3.b32 %0, %1, %2, %3, " #table ";" : "=r"(r) : "r"(a), "r"(b), "r"(c));
#define REVERSED(x) ({ uint y_; __asm__("brev.b32 %0, %1;" : "=r"(y_) : "r"(x)); y_; })
uint next(uint *count) { return ++*count; }
typedef struct { uint word[2]; float real; } pair;
"""


def wide(*words):
    """Returns the 128-bit numbers that have these halves."""
    return words[0].astype(object) + (words[1].astype(object) << 64)


def halves(number):
    return model.bits(number, "u64"), model.bits(number >> 64, "u64")


OPERANDS = [
    Case(
        "packing",
        r"""uint x, y; ushort h;
        asm("mov.b64 {%0, %1}, %2;" : "=r"(x), "=r"(y) : "l"(a));
        asm("mov.b64 %0, {%2, %1};" : "=l"(r) : "r"(x), "r"(y));
        asm("{\n\t.reg .b16 h<3>; // three\n\tmov.b64 {h0, h1, h2, %1}, %2; /* ; */"
            "\n\tmov.b64 %0, {h2, h1, h0, h0};\n}"
            : "=l"(s), "=h"(h) : "l"(b));
        asm("mov.b32 {_, %0}, %1;" : "=h"(h) : "r"(x)); s ^= h;""",
        lambda a, b, c, e: (
            a << HALF | a >> HALF,
            sum((b >> U64(16 * at) & U64(0xFFFF)) << U64(16 * to) for to, at in enumerate((2, 1, 0, 0)))
            ^ (a & LOW) >> U64(16),
        ),
    ),
    Case(
        "guards, and a register that hides another",
        r"""uint x = a;
        asm("{ .reg .pred p, q; .reg .u32 t; setp.lt.u32 p, %1, %2; mov.u32 t, 010;"
            "{ .reg .u32 t; mov.u32 t, (1 << 4) | 0b11; @p add.u32 %0, %0, t; }"
            "@!p xor.b32 %0, %0, t; setp.eq.and.u32 q, %1, %1, !p; @q not.b32 %0, %0; }"
            : "+r"(x) : "r"((uint)b), "r"((uint)c)); r = x;""",
        lambda a, b, c, e: (np.where(b & LOW < c & LOW, a + U64(19), ~(a ^ U64(8))) & LOW, 0),
    ),
    Case(
        "constants, names and tied operands",
        r"""uint x, y;
        asm("lop3.b32 %[out], %[first], %2, WARP_SZ, %3;"
            : [out] "=&r"(x) : [first] "r"((uint)a), "r"((uint)b), "n"(0xF0 & 0xCC | 0xAA));
        asm("sub.u32 %0, %0, %2;" : "=r"(y) : "0"((uint)c), "n"(-3)); r = x; s = y;""",
        lambda a, b, c, e: ((a & b | U64(32)) & LOW, c + U64(3) & LOW),
    ),
    Case(
        "each operand is evaluated once, before any is stored",
        r"""uint t[4] = {a, b, c, e}, i = 0, count = 0, *p = t;
        asm("add.u32 %0, %0, %1;" : "+r"(t[i++]) : "r"(next(&count)));
        asm("mov.u32 %0, 3; mov.u32 %1, 9;" : "=r"(i), "=r"(t[i]));
        asm("add.u32 %0, %0, 1;" : "+r"(*p++));
        r = (ulong)t[0] << 32 | t[3]; s = t[1] << 12 | i << 8 | count << 4 | (p - t);""",
        lambda a, b, c, e: (a + U64(2) << HALF | e & LOW, 0x9311),
        MACROS,
    ),
    Case(
        "a register holds the bits of any type",
        r"""pair p; uchar4 v = as_uchar4((uint)a); uint2 w = (uint2)(1, 2);
        float f = as_float((uint)b & 0x3fffffff);
        asm("mov.b32 %0, %1;" : "=r"(p.real) : "r"(v));
        asm("mov.b32 %0, %1;" : "=r"(v) : "r"(f));
        asm("mov.b32 %0, %1; mov.f32 %1, -1.5;" : "=r"(w.y), "+f"(f));
        asm("xor.b64 %0, %0, 0x100000004;" : "+l"(w));
        asm("mov.b32 %0, 0f3F800000;" : "=r"(p.word[g & 1]));
        r = (ulong)as_uint(p.real) << 32 | as_uint(v); s = as_ulong(w) + as_uint(f) + p.word[g & 1];""",
        lambda a, b, c, e: (
            a << HALF | b & U64(0x3FFFFFFF),
            ((b & U64(0x3FFFFFFF) ^ U64(1)) << HALF) + U64(5 + 0xBFC00000 + 0x3F800000),
        ),
        MACROS,
    ),
    Case(
        "registers that later statements use",
        r"""uint x = a, y;
        asm volatile("{ .reg .pred %top; .reg .u32 kept;");
        asm volatile("setp.lt.u32 %%top, %0, %1; mov.u32 kept, %1;" :: "r"(x), "r"((uint)b));
        asm volatile("{\n\t.reg .u32 kept; mov.u32 kept, 0;");
        for (uint i = 0; i < (c & 3); ++i) asm volatile("add.u32 kept, kept, 5;");
        asm volatile("mov.u32 %0, kept; }" : "=r"(y));
        asm volatile("{ .reg .u32 t%=; mov.u32 t%=, kept; @%%top mov.u32 %0, t%=; }" : "+r"(x));
        asm volatile("}\n\t"); r = x; s = y;""",
        lambda a, b, c, e: (np.maximum(a & LOW, b & LOW), (c & U64(3)) * U64(5)),
    ),
    Case(
        "macros",
        r"""LUT(x, (uint)a, (uint)b, (uint)c, 0x96) LUT(y, x, x, x, 0x0F)
        if (e & 1) STEP(add, y, y, 1); else STEP(sub, y, y, 1);
        r = y; s = REVERSED(REVERSED(x) << 1);""",
        lambda a, b, c, e: (
            ~(a ^ b ^ c) + (e & U64(1)) * U64(2) - U64(1) & LOW,
            ((a ^ b ^ c) & LOW) >> U64(1),
        ),
        MACROS,
    ),
]
LINKS = r"""
#define LINK(name, op) inline ulong name(ulong a, ulong b) { \
    asm volatile(op ".u64 %0, %0, %1;" : "+l"(a) : "l"(b)); return a; }
LINK(add_cc, "add.cc")
LINK(addc, "addc")
inline ulong either(ulong a, ulong b, bool is_first) {
    if (is_first) asm volatile("add.cc.u64 %0, %0, %1;" : "+l"(a) : "l"(b));
    else asm volatile("addc.u64 %0, %0, %1;" : "+l"(a) : "l"(b));
    return a;
}
"""
THROUGH_HELPERS = [
    Case(
        "a helper for each link",
        "r = add_cc(a, c); s = addc(b, e);",
        lambda a, b, c, e: halves(wide(a, b) + wide(c, e)),
        LINKS,
    ),
    Case(
        "a helper that sets the flag or takes it",
        "r = either(a, c, true); s = either(b, e, false);",
        lambda a, b, c, e: halves(wide(a, b) + wide(c, e)),
        LINKS[LINKS.index("inline ulong either") :],
    ),
    Case(
        "a helper sets the flag for the next round",
        r"""asm volatile("add.cc.u64 %0, %1, %2;" : "=l"(s) : "l"(c), "l"(e));
        for (int i = 0; i < 3; ++i) { asm volatile("addc.u64 %0, %0, 0;" : "+l"(r)); s = add_cc(a, b); }""",
        lambda a, b, c, e: ((c + e < c) + 2 * (a + b < a), a + b),
        LINKS,
    ),
]
CARRIES = [
    Case(
        "a chain of statements",
        r"""uint x[4] = {a, a >> 32, b, b >> 32}, y[4] = {c, c >> 32, e, e >> 32};
        STEP(add.cc, x[0], x[0], y[0]);
        #pragma unroll
        for (int i = 1; i < 3; ++i) STEP(addc.cc, x[i], x[i], y[i]);
        STEP(addc, x[3], x[3], y[3]);
        r = (ulong)x[1] << 32 | x[0]; s = (ulong)x[3] << 32 | x[2];""",
        lambda a, b, c, e: halves(wide(a, b) + wide(c, e)),
        MACROS,
    ),
    Case(
        "a difference",
        r"""asm volatile("sub.cc.u64 %0, %1, %2;" : "=l"(r) : "l"(a), "l"(c));
        asm volatile("subc.u64 %0, %1, %2;" : "=l"(s) : "l"(b), "l"(e));""",
        lambda a, b, c, e: halves(wide(a, b) - wide(c, e)),
    ),
    Case(
        "a product",
        r"""asm("mad.lo.cc.u64 %0, %2, %3, %4; madc.hi.u64 %1, %2, %3, %5;"
            : "=&l"(r), "=l"(s) : "l"(a), "l"(b), "l"(c), "l"(e));""",
        lambda a, b, c, e: halves(a.astype(object) * b.astype(object) + wide(c, e)),
    ),
    Case(
        "on the GPU, a borrow is a clear flag",
        r"""asm("{ .reg .u64 t; sub.cc.u64 t, %2, %3; addc.u64 %0, 0, 0;"
            "add.cc.u64 t, %2, %3; subc.u64 %1, 1, 0; }"
            : "=&l"(r), "=l"(s) : "l"(a), "l"(b));""",
        lambda a, b, c, e: (a >= b, a + b < a),
    ),
]
_MINE = "global ulong *p = memory + 2 * g; p[0] = a; p[1] = b;"
_MINE += "local ulong *q = shared + 2 * l; q[0] = a; q[1] = b;"
_LOADS = "ca cg cs lu cv nc volatile weak relaxed.gpu relaxed.cta L2::64B L2::128B L2::256B".split()
_LOADS += [
    f"L1::{each}" for each in ("evict_normal", "evict_unchanged", "evict_first", "evict_last", "no_allocate")
]


def _memory(name, code, expected, **more):
    return Case(name, f"{_MINE}\n{code}", expected, **more)


def _load_of(type_):
    size = model.width(type_)
    letter, variable = {"f32": ("f", "float"), "f64": ("d", "double")}.get(type_, ("l", "ulong"))
    whole = type_.replace("f", "b")
    return _memory(
        f"ld.{type_} and st.{type_}",
        f"""{variable} x; asm volatile("ld.global.{type_} %0, [%1+8];" : "={letter}"(x) : "l"(p) : "memory");
        asm volatile("st.{type_} [%0 + -8], %1;" :: "l"(p + 1), "{letter}"(x) : "memory");
        r = as_{"uint" if type_ == "f32" else "ulong"}(x); s = p[0];""",
        lambda a, b, c, e: (
            model.bits(model.number(model.bits(b, whole), whole), "u64"),
            a ^ model.bits(a ^ b, f"b{size}"),
        ),
    )


ACCESSES = [
    *map(_load_of, ptx.ACCESSED_TYPES.split()),
    *(
        Case(
            f"ld.{hint}",
            f'asm volatile("ld.global.{hint}.u64 %0, [%1];" : "=l"(r) : "l"(in + g));',
            lambda a, b, c, e: (a, 0),
        )
        for hint in _LOADS
    ),
    Case("ldu", 'asm("ldu.global.u64 %0, [%1];" : "=l"(r) : "l"(in + 40));', lambda a, b, c, e: (a[40], 0)),
    *(
        _memory(
            f"st.{hint}",
            f'asm volatile("st.global.{hint}.v2.u64 [%0], {{%1, %2}};"'
            ' :: "l"(p), "l"(c), "l"(e) : "memory"); r = p[0]; s = p[1];',
            lambda a, b, c, e: (c, e),
        )
        for hint in ("wb", "cg", "cs", "wt", "volatile")
    ),
    _memory(
        "vectors in local memory",
        r"""uint4 v; asm volatile("ld.shared.v2.u32 {%0, %1}, [%4];"
            "ld.volatile.shared.v2.u32 {%2, %3}, [%4+8];"
            : "=r"(v.w), "=r"(v.z), "=r"(v.y), "=r"(v.x) : "r"((uint)(size_t)q) : "memory");
        asm volatile("st.shared.u32 [%0], %1;" :: "l"(q), "r"(v.x) : "memory");
        asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, 7};"
            :: "l"(p), "r"(v.y), "r"(v.z), "r"(v.w) : "memory");
        r = p[0] + q[0]; s = p[1];""",
        lambda a, b, c, e: ((a & ~LOW | b & LOW) + (a & ~LOW | b >> HALF), a & LOW | U64(7 << 32)),
    ),
    _memory(
        "an offset that is an operand, and a vector register",
        r"""asm volatile("{ .reg .v2 .u64 v; ld.global.v2.u64 v, [%1+%2]; sub.u64 %0, v.x, v.y; }"
            : "=l"(r) : "l"(p + 2), "n"(-16) : "memory");
        asm volatile("red.sys.add.u32 [%0 + %1], 1;" :: "l"(p), "i"(8) : "memory"); s = (uint)p[1];""",
        lambda a, b, c, e: (a - b, b + U64(1) & LOW),
    ),
    _memory(
        "addresses that are computed",
        r"""ulong at = (ulong)p; global ulong *moved = p;
        asm volatile("{ .reg .u64 t; cvta.to.global.u64 t, %1; add.u64 t, t, 8; ld.global.u64 %0, [t]; }"
            : "=l"(r) : "l"(p) : "memory");
        asm volatile("ld.u64 %0, [%2]; add.u64 %1, %1, 8;"
            : "=l"(s), "+l"(moved) : "l"(at) : "memory"); s += *moved;""",
        lambda a, b, c, e: (b, a + b),
    ),
]


def _atomic(operation, type_, space):
    pointer, extra = "q" if space == "shared" else "p", ", %3" * (operation == "cas")

    def expected(a, b, c, e):
        old, value = (model.bits(each, "b32") for each in (a, b))
        if operation in ("exch", "cas"):
            return np.where(old == value, c & LOW, old) if extra else value, old
        return model.evaluate(model.Name.of(f"{operation}.{type_}"), (old, value), 0)[0], old

    code = f"""uint x; asm volatile("atom.{space}.{operation}.{type_} %0, [%1], %2{extra};"
        : "=r"(x) : "l"({pointer}), "r"((uint)b), "r"((uint)c) : "memory"); r = (uint){pointer}[0]; s = x;"""
    return _memory(f"atom.{space}.{operation}.{type_}", code, expected)


def _float_atomic(opcode, size, space):
    pointer, letter, real, word = (
        "q" if space == "shared" else "p",
        *{32: ("f", "float", "uint"), 64: ("d", "double", "ulong")}[size],
    )

    def flushed(x):
        return (
            np.where(np.abs(x) < np.finfo(x.dtype).tiny, np.copysign(0 * x, x), x)
            if (size, space) == (32, "global")
            else x
        )

    def expected(a, b, c, e):
        with np.errstate(all="ignore"):
            total = flushed(
                sum(
                    (flushed(model.number(each, f"f{size}")) for each in (b,)),
                    flushed(model.number(a, f"f{size}")),
                )
            )
        return model.of_floats(total), model.bits(a, f"b{size}") * U64(opcode == "atom")

    code = f"""{real} x = 0;
        asm volatile("{opcode}.{space}.add.f{size} {"%0, " * (opcode == "atom")}[%1], %2;"
        : "+{letter}"(x) : "l"({pointer}), "{letter}"(as_{real}(({word})b)) : "memory");
        r = ({word}){pointer}[0]; s = as_{word}(x);"""
    return _memory(f"{opcode}.{space}.add.f{size}", code, expected, floats=size)


ATOMICS = [
    *(
        _atomic(operation, type_, space)
        for operation, (types, _) in ptx.ATOMICS.items()
        for type_, space in zip(types.split()[:2], ("global", "shared"), strict=False)
    ),
    *(
        _float_atomic(op, size, space)
        for op in ("atom", "red")
        for size in (32, 64)
        for space in ("global", "shared")
    ),
    Case(
        "a sum that all work-items add to",
        r"""global float *total = (global float *)(memory + 2 * (g - l));
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (!l) { *total = 0; ((global uint *)total)[1] = 0; } barrier(CLK_GLOBAL_MEM_FENCE);
        asm volatile("red.relaxed.gpu.add.f32 [%0], %1; red.add.u32 [%0+4], 3;"
            :: "l"(total), "f"((float)(a & 255)) : "memory");
        barrier(CLK_GLOBAL_MEM_FENCE);
        r = *(volatile global float *)total; s = ((volatile global uint *)total)[1];
        barrier(CLK_GLOBAL_MEM_FENCE);""",
        lambda a, b, c, e: ((a & U64(255)).reshape(-1, GROUP).sum(axis=1).repeat(GROUP), 3 * GROUP),
    ),
]
CASES = [*OPERANDS, *CARRIES, *ACCESSES, *ATOMICS]


def test_on_pocl(pocl):
    check(pocl, CASES, edge_inputs())


@pytest.mark.parametrize("case", THROUGH_HELPERS, ids=lambda case: case.name)
def test_a_chain_through_helpers(case, pocl):
    check(pocl, [case], edge_inputs())


@pytest.mark.slow
def test_in_oclgrind(oclgrind):
    check(oclgrind, CASES, edge_inputs()[:, ::12])


@pytest.mark.slow
def test_on_intel(intel):
    check(intel(), CASES, edge_inputs(), "auto")


@pytest.mark.slow
@on_nvidia
def test_the_statements_themselves():
    check_on_nvidia(CASES, edge_inputs())
    for case in THROUGH_HELPERS:
        check_on_nvidia([case], edge_inputs())
