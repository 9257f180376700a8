"""Each rewriting of a kernel for a launch gives the numbers of the kernel's plain port."""

from math import prod

import numpy as np
import pytest

import clport
from clport import device
from clport.api import port_source
from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.compiler import pipeline
from clport.compiler.plan import Optimization
from clport.compiler.sema.unit import Unit
from clport.compiler.tuning.arguments import Argument
from clport.compiler.tuning.excerpt import excerpt_of
from clport.compiler.tuning.tuner import Launch, Tuner
from clport.device import runtimes
from clport.options import Options

N, LOCAL, WORDS = 48, (8, 1, 1), 1024
INPUT = np.random.default_rng(3).integers(0, 1 << 16, WORDS, np.uint32)
HEAD = """
#define LANE get_sub_group_local_id()
#define KERNEL __attribute__((intel_reqd_sub_group_size(8))) \\
    kernel void k(global const uint *in, global uint *out, int n)
"""
PRODUCT = """
void tile(global const uint *in, global uint *out, int n) {
    uint id = (uint)get_group_id(0), column = id % 4, row = id / 4, at = id * 16;
    uint2 sum = 0;
    for (int k = 0; k < n; k += 8) {
        uint a[2];
        for (int i = 0; i < 2; ++i) a[i] = intel_sub_group_block_read(in + (2 * row + i) * n + k);
        __attribute__((opencl_unroll_hint)) for (int j = 0; j < 8; ++j) {
            const uint b = in[(k + j) * 4 + column], one = 1;
            for (int i = 0; i < 2; ++i) ((uint *)&sum)[i] += intel_sub_group_shuffle(a[i], j) * b + one;
        }
    }
    if (column < 4) intel_sub_group_block_write2(out + at, sum);
    else { at += LANE; out[at] = 0; }
}
KERNEL { tile(in, out, n); }
"""
MERGING = {
    "a product in a helper": (PRODUCT, (12, 1, 1)),
    "digits in the middle of an id": (
        """KERNEL { uint g = get_group_id(0), a = g % 2, b = g / 2 % 3;
            uint c = (g >> 1) / 3, d = g & 3, e = g / 5;
            out[get_global_id(0)] = in[a + LANE] + 3 * in[b * 7] + 5 * in[c] + 7 * in[d] + 11 * in[e]; }""",
        (24, 1, 1),
    ),
    "an id that a narrow type cuts": (
        """KERNEL { bool odd = get_group_id(0); uchar low = get_group_id(0) * 100; uint g = get_group_id(0);
            g += 1; out[get_global_id(0)] = in[odd / 2 + odd] + in[low / 4] + in[g / 4]; }""",
        (8, 1, 1),
    ),
    "loops that part": (
        """KERNEL { uint g = get_group_id(1), sum = 0, count = 0; global const uint *p = in + g;
            for (int i = 0; i < 5; ++i, p += 3) sum += *p + sub_group_reduce_add(in[i + LANE]);
            for (int i = 0; i < 9; ++i) { if (i == g) break; ++count; }
            int j = 0;
            #pragma unroll
            for (j = g; j < 6; ++j) sum *= 3;
            do { if (g & 1) continue; sum += 7; } while (0);
            switch (n) { case 48: sum += g; case 2: count *= 2; break; default: sum = 0; }
            out[(g * 2 + get_group_id(0)) * 8 + LANE] = sum + 1000 * count + j; }""",
        (2, 4, 1),
    ),
    "pointers to private variables": (
        """void add(uint *to, uint x) { *to += x; }
        uint place(void) { return get_global_id(0); }
        KERNEL { uint a = 1, b[2] = {2, 3}, *p = &a; struct { uint x, y; } s = {4, 5};
            *p += get_group_id(0); add(b + 1, place()); s.y += a; add(&s.x, 1);
            out += place(); n -= get_group_id(0);
            *out = a + 3 * b[1] + 5 * s.x + 7 * s.y + n + sizeof b; }""",
        (4, 1, 1),
    ),
    "updates in place, and a return that all take": (
        """void bump(global uint *out, uint by) { if (get_group_id(0) == 1) return;
            out[get_global_id(0)] += by; }
        KERNEL { uint i = 0; out[get_global_id(0)] += in[i++]; bump(out, in[i]);
            if (LANE > 5) return;
            out[get_global_id(0)] *= get_num_groups(0) + get_global_size(0) + get_local_size(0) + i; }""",
        (6, 1, 1),
    ),
    "names that hide others, where they are not evaluated": (
        """KERNEL { uint g = get_group_id(0), sum = 0; uchar x = 1, i = 1; const int m = 1;
            if (g < 9) { ulong x = g; __typeof__(x) y = 1000; const int m = 2; enum { E = m };
                uint a[4] = {[m] = 5}; sum = sizeof x + y + 3 * E + a[2]; }
            for (uint i = g; i < 5; ++i) sum += sizeof i;
            out[get_global_id(0)] = sum + ({ uint2 x = g; vec_step(x); }); }""",
        (4, 1, 1),
    ),
    "compound literals that are written": (
        """typedef struct { uint x; } S;
        KERNEL { uint *p = (private uint[]){1, 2}; S *s = &(private S){3};
            p[1] += get_group_id(0); s->x *= get_group_id(0); out[get_global_id(0)] = p[1] + 10 * s->x; }""",
        (4, 1, 1),
    ),
    "attributes of one declarator": (
        """KERNEL { uchar a[3] __attribute__((aligned(64))), b = 1, __attribute__((aligned(32))) c[1];
            a[0] = c[0] = get_group_id(0);
            out[get_global_id(0)] = __alignof__(a) + __alignof__(c) + a[0] + b + c[0]; }""",
        (4, 1, 1),
    ),
}


def tuner_for(source, groups, units=1, **settings):
    unit = Unit(pipeline.open_program("k.cl", HEAD + source, Options(defines={})), DEVICE_DEFAULTS)
    excerpt = excerpt_of(unit, "k")
    return excerpt and Tuner(excerpt, Launch(groups, LOCAL, {2: Argument(bits=N)}, units), 8, **settings)


@pytest.fixture(scope="module")
def run():
    with device.Worker(runtimes.oclgrind()) as worker:

        def run(source, groups):
            port = clport.rewrite(source, target="local", defines={}, local_size=LOCAL)
            assert port.ok, port.diagnostics
            sizes = tuple(count * extent for count, extent in zip(groups, LOCAL, strict=True))
            launch = device.Launch("k", sizes, LOCAL, [INPUT, np.ones(WORDS, np.uint32), np.int32(N)])
            result = worker.run(port.text, ("-cl-opt-disable", *port.build_options), [launch])
            assert not result.findings
            return result.buffers[0][1].tolist()

        yield run


@pytest.mark.parametrize(("source", "groups"), MERGING.values(), ids=MERGING)
def test_every_merger_gives_the_same_numbers(source, groups, run):
    tuner, expected = tuner_for(source, groups), run(HEAD + source, groups)
    mergers = [grid for grid, _ in tuner.mergers()]
    assert mergers
    for grid in (tuner.grid, *mergers):
        assert run(tuner.source(grid), grid.counts) == expected, grid


def test_a_product_merges_the_work_groups_that_shuffle_the_same():
    grid = tuner_for(PRODUCT, (4096, 1, 1)).coarsened()
    assert (grid.merged.stride, grid.copies, grid.counts) == (1, 4, (1, 1024, 1))
    assert tuner_for(PRODUCT, (4096, 1, 1), units=100).coarsened() is None


def test_a_prime_count_is_padded_to_whole_packs_that_do_nothing(run):
    groups = (4 * 37, 1, 1)
    source = """KERNEL { uint id = get_group_id(0);
        if (LANE < 6) out[id * 6 + LANE] += in[id % 4 + LANE] + 1; }"""
    tuner = tuner_for(source, groups, may_pad=True)
    assert tuner.pack(tuner.grid, range(3)) == (1, 8, 1)
    assert run(tuner.source(tuner.grid), (4, 40, 1)) == run(HEAD + source, groups)


def test_a_helper_is_both_staged_and_packed_along_every_axis():
    options = Options("nvidia", defines={}, local_size=LOCAL, pack=128)
    (plan,) = port_source(HEAD + PRODUCT, "k.cl", options)._plans
    (kernel,) = plan.kernels.values()
    assert kernel.applies(Optimization.STAGING)
    assert kernel.pack_axes == {0, 1, 2}


@pytest.mark.parametrize(
    "body",
    [
        "if (get_group_id(0) == 3) return; out[get_global_id(0)] = 1;",
        "local uint t[8]; t[LANE] = in[get_global_id(0)]; out[get_global_id(0)] = t[LANE];",
        "out[get_global_id(0)] = atomic_inc(out + 999);",
        "while (!((volatile global uint *)out)[0]);",
        "again: if (out[get_global_id(0)]++ < 3) goto again;",
    ],
)
def test_work_groups_that_could_tell_are_not_merged(body):
    assert not list(tuner_for(f"KERNEL {{ {body} }}", (4, 1, 1)).mergers())


OVERLOADED = "__attribute__((overloadable))"


@pytest.mark.parametrize(
    "source",
    [
        f"""{OVERLOADED} uint popcount(float x) {{ return get_group_id(0) + 77; }}
        KERNEL {{ out[get_global_id(0)] = popcount(7u) + popcount(1.0f); }}""",
        f"""{OVERLOADED} uint f(float x); {OVERLOADED} uint f(uint x) {{ return get_group_id(0); }}
        uint h(void) {{ return f(1.0f); }} {OVERLOADED} uint f(float x) {{ return 100; }}
        KERNEL {{ out[get_global_id(0)] = h(); }}""",
    ],
)
def test_each_call_keeps_its_overload(source, run):
    tuner, expected = tuner_for(source, (4, 1, 1)), run(HEAD + source, (4, 1, 1))
    for grid in (tuner.grid, *(grid for grid, _ in tuner.mergers())):
        assert run(tuner.source(grid), grid.counts) == expected, grid


def test_work_groups_that_wait_for_earlier_ones_keep_their_order():
    source = """KERNEL { uint x = get_group_id(0), y = get_group_id(1);
        if (y) while (!%s);
        out[y * 64 + x] = in[x %% 4] + in[x / 4]; }"""
    flag = "out + (y - 1) * 64 + 63"
    polling, plain = (tuner_for(source % each, (64, 2, 1)) for each in (f"atomic_or({flag}, 0)", "n"))
    assert (polling.grid.counts, plain.grid.counts) == ((64, 2, 1), (4, 2, 16))


@pytest.mark.parametrize(
    "source",
    [
        "KERNEL { out[get_global_id(n & 1)] = 1; }",
        "uint f(void) { return sizeof __FUNCTION__ + get_group_id(0); } KERNEL { out[0] = f(); }",
        "KERNEL { out[0] = sizeof __FILE__; }",
        "#define S(x) #x\n#define X(x) S(x)\nKERNEL { out[0] = sizeof X(INT_MAX); }",
        "#define C(x) v##x\n#define X(x) C(x)\nKERNEL { int v8 = 1, vCHAR_BIT = 2; out[0] = X(CHAR_BIT); }",
        "void other(void) {\n#pragma pack(1)\n}\nKERNEL { out[0] = sizeof(struct { char a; int b; }); }",
        'void other(void) { _Pragma("pack(1)") } KERNEL { out[0] = sizeof(struct { char a; int b; }); }',
        "#pragma pack(push, diagnostic, 1)\nKERNEL { out[0] = sizeof(struct { char a; int b; }); }",
        "#pragma OPENCL EXTENSION cl_khr_fp64 : disable\nKERNEL { out[0] = sizeof 1.0; }",
        f"{OVERLOADED} int get_num_groups(float x) {{ return 9; }} KERNEL {{ *out = get_num_groups(0u); }}",
        "KERNEL { out[0] = get_work_dim(); }",
        "uint elsewhere(void); KERNEL { out[0] = elsewhere(); }",
        "#pragma OPENCL FP_CONTRACT OFF\nKERNEL { out[0] = 1; }",
        "KERNEL {\n#ifdef cl_khr_fp64\nout[0] = 1;\n#endif\n}",
        "#ifdef cl_khr_fp64\ntypedef double T;\n#else\ntypedef float T;\n#endif\nKERNEL { out[0] = (T)0.1; }",
        "KERNEL { uint n__tuned = 1; out[0] = n__tuned; }",
        """kernel void k(global uint *out) { local uint t[8]; uint l = get_local_id(0);
            t[l] = l; out[l] = t[l ^ 1]; }""",
    ],
)
def test_a_kernel_that_an_excerpt_could_change_has_none(source):
    assert tuner_for(source, (4, 1, 1)) is None


def test_only_a_kernel_that_cannot_see_its_work_group_gets_a_larger_one():
    plain = "kernel void k(global uint *out) { out[get_global_id(0) + 8 * get_global_id(1)] = %s; }"
    local = tuner_for(plain % "get_global_size(1)", (1, 3000, 1)).regrouped(1024)
    assert (local, prod(local) <= 256) == ((8, 30, 1), True)
    for query in ("get_local_id(1)", "get_group_id(1)", "get_num_groups(1)", "LANE"):
        assert tuner_for(plain % query, (1, 3000, 1)).regrouped(1024) is None


TRANSPOSE = """kernel void k(global const uint *in, global uint *out, int n) {
    local uint tile[1 << 9], other[256];
    const int id = get_local_id(0);
    for (int i = 0; i < 64; ++i) tile[id * 64 + i] = in[n + id + 8 * i];
    other[id * 32] = %s;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 64; ++i) out[id + 8 * i] = tile[i, id + 8 * i] + other[(7 - id) * 32];
}"""


@pytest.mark.parametrize(
    ("value", "padded"),
    [("id", ["tile", "other"]), ("sizeof other", ["tile"]), ("*(tile + id * 64 + 3)", ["other"])],
)
def test_an_array_that_is_only_subscripted_is_spread_over_the_banks(value, padded, run):
    tuner = tuner_for(TRANSPOSE % value, (1, 1, 1))
    assert [each.array.name for each in tuner.paddings] == padded
    assert run(tuner.source(tuner.grid, avoids_conflicts=True), (1, 1, 1)) == run(
        TRANSPOSE % value, (1, 1, 1)
    )


def test_no_room_is_taken_from_a_local_argument():
    assert not tuner_for(TRANSPOSE.replace("int n)", "int n, local uint *more)") % "id", (1, 1, 1)).paddings
