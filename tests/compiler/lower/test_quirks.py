"""Each quirk has a kernel that gets its workaround only for targets that list it, and then runs right."""

import pytest

from clport.targets import TARGETS
from clport.targets.quirks import Quirk
from compiler.lower.pocl.test_dead_ends import FULL_SWITCHES, one_wide
from compiler.lower.pocl.test_local_arguments import LOCAL_ARGUMENT
from compiler.lower.pocl.test_printing import PRINTING
from compiler.lower.pocl.test_shared_exits import ENDINGS, checked
from compiler.lower.sketches import kernel
from support.cases import run_case
from support.porting import must_port

SWAP = "v += intel_sub_group_shuffle_xor(v, 1);"
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
SHAPE = "__attribute__((reqd_work_group_size(32, 1, 1)))"
KERNELS = {
    Quirk.COPIES_AFTER_BARRIERS: kernel(f"if (n) {SWAP} if (sg) {SWAP}"),
    Quirk.EXPONENTIAL_COPIES: kernel(" ".join(f"if (in[{i}] & 1) {SWAP}" for i in range(17))),
    Quirk.MERGES_JOINS: kernel(f"if (n) {{ {SWAP} if (v & 4) out[64 + g] = v; }} if (v & 16) v = in[g ^ 1];"),
    Quirk.SPLITS_SHARED_EXIT: checked(ENDINGS["else if"]),
    Quirk.REPEATS_WORK_ITEM: """// launch: global=2,16 local=1,16 n=3
        __attribute__((intel_reqd_sub_group_size(4)))
        __kernel void k(__global const uint* in, __global uint* out, int n) {
            uint g = get_global_id(1) + 16 * get_global_id(0), v = in[g];
            out[g] += v;
            if (get_group_id(0)) v += intel_sub_group_shuffle_xor(v, 1); else out[64 + g]++;
            out[g] += v;
        }""",
    Quirk.REPEATS_FULL_SWITCH: one_wide(FULL_SWITCHES["else if"]),
    Quirk.REPEATS_LOOP_EXIT: one_wide(f"for (int i = 0; i < 64; ++i) {{ v += in[i]; {SWAP} }}"),
    Quirk.SHARES_CAST_VARIABLES: kernel(f"{SWAP} uint a[2] = {{0}}; a[0] = v; a[1] = g; v = a[lane & 1];"),
    Quirk.PRIVATIZES_LOCAL_VARIABLES: kernel(
        f"local uint f; f = 0; {SYNC} if (g == 3) f = n; {SYNC} v += f; {SWAP}"
    ),
    Quirk.UNALIGNED_ARRAYS: kernel(
        f"uint words[8]; vstore8((uint8)(v), 0, words); {SWAP} v += *(ulong*)&words[n & 6];",
    ),
    Quirk.SINKS_SMALL_STORES: kernel(f"{SWAP} uint a[3] = {{v, g, 1}}; v = a[sg];"),
    Quirk.LOSES_LOCAL_ARRAYS: LOCAL_ARGUMENT,
    Quirk.LOSES_STRUCT_ARGUMENTS: PRINTING,
    Quirk.DROPS_NARROWING: kernel(
        f"half h = (double)(v % 1000); {SWAP} v += (uint)h;",
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
    ),
    Quirk.SLOW_BARRIERS: kernel(
        "uint w = v;"
        + "".join(f"w += intel_sub_group_shuffle(w * 0 + v, {i % 16});" for i in range(100))
        + "v = w;",
        SHAPE,
    ),
    Quirk.ALIASES_ARGUMENTS: kernel(
        f"Pair r = {{v, g}}; if (sg) v = bump(&r.a, r) + total(&r.b, r); v += bump(&r.a, r); {SWAP}",
        """typedef struct { uint a, b; } Pair;
        uint bump(uint* p, Pair r) { *p += 100; return r.a; }
        uint total(uint* p, const Pair r) { *p += 100; return sub_group_reduce_add(r.b); }""",
    ),
    Quirk.ENDS_ARGUMENTS_EARLY: kernel(
        f"Pair r = {{{{v, g}}}}; {SWAP} v += pick(r, n) + mixed(r, lane);",
        """typedef struct { uint at[2]; } Pair;
        uint pick(Pair r, uint i) { return r.at[i & 1]; }
        uint mixed(const Pair r, uint i) { return sub_group_reduce_add(r.at[i & 1]); }""",
    ),
    Quirk.OVERLAPS_PAST_LABELS: kernel(
        f"uint i = 0; again:; uint a[2] = {{v, g}}; {SWAP} v += a[lane & 1]; if (++i <= sg) goto again;"
    ),
    Quirk.FLUSHES_HALF_CONVERSIONS: kernel(
        f"half h = v % 1000; {SWAP} v += (uint)h;", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
    ),
    Quirk.ALIGNS_BARRIERS: kernel(
        f"if (v % 3) {SWAP} barrier(CLK_LOCAL_MEM_FENCE); {SWAP} if (lane > n) return; {SWAP}"
    ),
    Quirk.MISSES_GENERIC_TYPES: kernel(f"v += _Generic(v, uint: 1, default: 2); {SWAP}"),
    Quirk.SHARES_NEGATIONS: kernel("v = as_uint(intel_sub_group_shuffle_xor(-(float)(v & 15), 3));"),
    Quirk.WIDE_SUB_GROUP_BARRIERS: kernel(f"for (uint i = 0; i <= sg; ++i) {SWAP}"),
    Quirk.BARRIERS_IN_CALLS: kernel(
        "for (uint i = 0; i <= sg; ++i) v = swapped(v);", f"uint swapped(uint v) {{ {SWAP} return v; }}"
    ),
}


@pytest.mark.parametrize("quirk", Quirk, ids=lambda quirk: quirk.name)
def test_a_workaround_follows_its_quirk(quirk, monkeypatch, intel):
    source, target = KERNELS[quirk], TARGETS["auto"]
    port = must_port(source, defines={}).text
    monkeypatch.setitem(TARGETS, "auto", target._replace(quirks=target.quirks - {quirk}))
    assert must_port(source, defines={}).text != port
    assert run_case(intel(), port, ["-DCLPORT_FORCE_LOCAL"]).tolist() == run_case(intel(), source).tolist()


def test_a_workaround_s_mark_encloses_a_staged_read_that_starts_its_value(intel):
    cases = " ".join(f"if (g % 5u == {each}) v += in[g + {each}];" for each in range(4))
    source = one_wide(f"""uint t = v; v += intel_sub_group_shuffle(t, 1); {cases}
        if (intel_sub_group_shuffle(t, 4) % 3u) v += in[g];""")
    port = must_port(source, target="local", defines={}, local_size=(1, 32, 1)).text
    assert "CLPORT_SELECTOR(CLPORT_READ(" in port
    assert run_case(intel(), port).tolist() == run_case(intel(), source).tolist()
