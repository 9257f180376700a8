"""In a work-group one wide, PoCL must not run the first work-item twice around a uniform branch."""

import re

import pytest

from clport.portfile.unport import unport, without_shims
from support.cases import run_case
from support.porting import must_port

HEAD = """// launch: global=2,16 local=1,16 n=3
__attribute__((intel_reqd_sub_group_size(4)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    uint g = get_global_id(1) + 16 * get_global_id(0), v = in[g], group = get_group_id(0);
"""
SWAP = "v += intel_sub_group_shuffle_xor(v, 1);"
BODIES = {
    "if": f"out[g] += v; if (group) {SWAP} else out[64 + g]++; out[g] += v;",
    "loop": f"out[g] += v; for (int i = 0; i < n * group; ++i) {{ {SWAP} out[g] += v; }} out[g] += v;",
    "jumps": f"for (int i = 0; i < 3; ++i) {{ out[g]++; if (i == group) continue; {SWAP} }}"
    f"atomic_inc(out + 99); if (group) return; {SWAP} out[g] += v;",
    "private": f"uint a[4] = {{0}}; a[v & 3] += v; if (group) {SWAP} out[g] = a[n] + a[in[g] & 3] + v;",
    "operators": "out[g] += v; v += group ? sub_group_reduce_max(v) : 1; out[g]++; "
    "if (n && sub_group_any(v & 1)) out[g] += v;",
    "switch": f"out[g]++; switch (group) {{ case 0: {SWAP} break; default: return; }} out[g] += v;",
    "comma": f"out[g] += v; if (n, group) {SWAP} else out[64 + g]++; out[g] += v;",
    "comma in a subscript": f"out[g] += v; if (in[n, group] & 1) {SWAP} else out[64 + g]++; out[g] += v;",
    "comma in a loop": f"out[g] += v; for (int i = 0; n, i < group; ++i) {{ {SWAP} out[g] += v; }} out[g]++;",
    "comma before a jump": f"out[g] += v; if (n, group) return; {SWAP} out[g] += v;",
    "goto": f"out[g]++; if (group) goto end; {SWAP} end: out[g] += v;",
    "counter": "for (int i = 0; i < 3; ++i) { v += i; if (!in[0]) v = sub_group_broadcast(v, 1); "
    "out[g] = v; }",
    "load moved past a loop's test": "v += in[0]; for (int i = 0; i < 64; ++i) "
    "v += intel_sub_group_shuffle_xor(in[i] + v, 1); out[g] += v;",
    "element moved past a loop's test": "uint a[64]; for (int i = 1; i < 64; ++i) a[i] = in[g + i]; a[0] = v;"
    "for (int i = 0; i < 64; ++i) v += intel_sub_group_shuffle_xor(a[i] + v, 1); out[g] += v;",
    "voted loop": f"for (int i = 0; i < g / 4 % 3; ++i) {{ out[g]++; {SWAP} }} out[g] += v;",
    "counted loop": f"if (g & 4) for (int i = 0; i < n; ++i) {{ out[g]++; {SWAP} }} out[g] += v;",
    "backward goto": f"int i = 0; again: out[g]++; {SWAP} if (i++ < g / 4 % 3) goto again; out[g] += v;",
    "predicated": f"if (g & 4) {SWAP} out[g]++; for (int i = 0; i < group; ++i) {SWAP} out[g] += v;",
}


@pytest.mark.parametrize("name", BODIES)
def test_first_work_item_runs_once(name, pocl, intel):
    source = f"{HEAD}{BODIES[name]}\n}}\n"
    port = must_port(source)
    assert run_case(pocl, port.text).tolist() == run_case(intel(), source).tolist()
    assert unport(port.text).split() == source.split()


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (f"{HEAD}{BODIES['if']}}}", "khr"),
        (f"{HEAD}if (group) {SWAP} out[g] = v;}}", "local"),
        (f"{HEAD}for (int i = sub_group_reduce_min(v); i < g; ++i) out[g]++;}}", "local"),
        (f"{HEAD}for (int i = 0; i < 4; ++i) {SWAP} out[g] += v;}}", "local"),
        (f"{HEAD.replace('get_global_id(1)', '0')}{BODIES['if']}}}", "local"),
        (f"__attribute__((reqd_work_group_size(2, 8, 1))) {HEAD}{BODIES['if']}}}", "local"),
    ],
)
def test_kernels_that_are_not_at_risk_stay_as_they_are(source, target):
    assert "CLPORT_TOGETHER" not in must_port(source, target=target).text


def test_a_jump_after_the_last_exchange_gets_no_mark():
    loop = f"for (int i = 0; i < 4; ++i) {{ {SWAP} if (v) continue; if (n) continue; out[g]++; }}"
    port = without_shims(must_port(f"{HEAD}{loop}}}", target="local").text)
    assert re.findall(r"CLPORT_TOGETHER\((.*?)\)", port) == ["i < 4"]


@pytest.mark.parametrize(("guard", "is_loop"), [("", False), ("if (g & 4)", True)])
def test_a_repeated_block_gets_a_mark_only_as_a_loop(guard, is_loop, pocl, intel):
    macros = """// options: -DTAPS=2
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define LOOP1(i, block) (block); (i)++;
#define LOOP2(i, block) LOOP1(i, block); (block); (i)++;
#define LOOP(count, i, block) PASTE(LOOP, count)((i), (block))
"""
    source = f"{macros}{HEAD}int i = 0; {guard} {{ LOOP(TAPS, i, {{ v += in[i]; {SWAP} }}) }} out[g] += v; }}"
    port = must_port(source, target="local").text
    assert ("CLPORT_TOGETHER" in without_shims(port)) == is_loop
    assert run_case(pocl, port).tolist() == run_case(intel(), source).tolist()
