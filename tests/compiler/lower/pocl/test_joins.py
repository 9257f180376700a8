"""After an exchange that the whole work-group may skip, PoCL must let each work-item go its own way."""

import pytest

from clport.portfile.unport import unport, without_shims
from support.cases import run_case
from support.porting import must_port

X = "v += intel_sub_group_shuffle_xor(v, 1);"
D = "if (v & 4) out[64 + g] = v;"
T = "if (v & 16) out[g] = v;"
LOAD = "v = v & 4 ? in[g ^ 1] : v;"
STORE = "out[g] = v;"
ROW = "(16 * q + 8 * get_sub_group_id())"
HELPERS = f"""
uint arm(__global uint* out, uint g, uint v, uint q) {{ if (q) {{ {X} {D} }} return v; }}
uint plain(__global uint* out, uint g, uint v) {{ {X} {D} return v; }}
uint early(__global uint* out, uint g, uint v, uint q) {{ if (!q) return v; {X} {D} return v; }}
uint flag(uint v, uint q) {{ uint c = 0; if (q) {{ {X} c = v & 4; }} return c; }}
"""
MARKED = {
    "arm": f"if (q) {{ {X} {D} }} {T}",
    "arm ends in the exchange": f"if (q) {{ {D} {X} }} {T}",
    "else": f"if (q) {{ {X} {D} }} else out[64 + g] = 1; {T}",
    "else, then a store": f"if (q) {{ {X} {D} }} else out[64 + g] = 1; {STORE}",
    "else, at the end": f"if (q) {{ {X} {D} }} else out[64 + g] = 1;",
    "else if": f"if (n > 5) v++; else if (q) {{ {X} {D} }} else v--; {T}",
    "nested": f"if (n) {{ {X} if (q) {{ {X} {D} }} }} {T}",
    "ends in a loop": f"if (q) {{ {X} for (uint i = 0; i < (v & 4); ++i) out[64 + g] ^= in[i] + v; }} {T}",
    "ends in a load": f"if (q) {{ {X} {LOAD} }} {T}",
    "ends in a scan": f"if (q) v = sub_group_scan_exclusive_add(v); {T}",
    "store, then return": f"if (!q) {{ {STORE} return; }} {X} {T}",
    "arm returns": f"if (q) {{ {X} {D} return; }} {T}",
    "inner arm returns": f"if (n) {{ {X} if (q) {{ {D} return; }} }} {T}",
    "loop of one turn": f"for (int i = 0; i < (q & 1); ++i) {{ {X} {D} }} {T}",
    "continue by lane": f"for (int i = 0; i < (q & 1); ++i) {{ {X} if (v & 4) continue; out[64 + g] = v; }} "
    f"{T}",
    "while": f"int i = 0; while (i++, i <= (q & 1)) {{ {X} {D} }} {T}",
    "arm in a loop": f"for (int i = 0; i < 2; ++i) {{ if (q) {{ {X} {D} }} }} {T}",
    "continue": f"for (int i = 0; i < 2; ++i) {{ if (i == q) continue; {X} {D} }} {T}",
    "break": f"for (int i = 0; i < 2; ++i) {{ if (i == q) break; {X} {D} }} {LOAD} {STORE}",
    "flag": f"uint c = 0; if (q) {{ {X} c = v & 4; }} v = c ? in[g ^ 1] : v; {STORE}",
    "own barrier": f"{X} if (q) {{ barrier(CLK_GLOBAL_MEM_FENCE); {D} }} {T}",
    "helper with an arm": f"v = arm(out, g, v, q); {T}",
    "helper in an arm": f"if (q) {{ v = plain(out, g, v); }} {T}",
    "helper with a flag": f"v = flag(v, q) ? in[g ^ 1] : v; {STORE}",
    "macro": f"\n#define STEP do {{ if (q) {{ {X} {D} }} }} while (0)\nSTEP; STEP; {T}",
}
PREDICATED = {
    "divergent return": f"if (q) {{ {X} if (v & 4) return; out[64 + g] = v; }} {T}",
    "two returns": f"if (!q) return; {X} if (v & 4) return; out[64 + g] = v; {T}",
    "helper returns early": f"v = early(out, g, v, q); {T}",
    "no braces": f"if (q) v = plain(out, g, v); {T}",
    "exchange in else if": f"if (!q) v++; else if (intel_sub_group_shuffle_xor(v, 1) & 4) out[64 + g] = v; "
    f"{T}",
    "conditional": f"v = q ? (v += sub_group_reduce_add(v), v & 4 ? in[g ^ 1] : v) : v; {T}",
    "and": f"if (q && (intel_sub_group_shuffle_xor(v, 1) & 4)) out[64 + g] = v; {T}",
    "goto": f"if (!q) goto end; {X} {D} end: {T}",
}
UNMARKED = {
    "blocks in a loop": f"for (int i = 0; i < q; ++i) {{ {X} v += intel_sub_group_block_read(in + {ROW}); }}"
    f"intel_sub_group_block_write(out + {ROW}, v);",
    "block in an arm": f"if (q) {{ {X} intel_sub_group_block_write(out + 64 + {ROW}, v); }} {STORE}",
}
BODIES = MARKED | PREDICATED | UNMARKED
SIZES = {"known": "__attribute__((reqd_work_group_size(16, 1, 1)))", "unknown": ""}


def kernel(body, size="known"):
    helpers = "\n".join(
        line for line in HELPERS.splitlines() if line and f"{line[5:].split('(')[0]}(" in body
    )
    return f"""// launch: global=32 local=16 n=3
{helpers}
__attribute__((intel_reqd_sub_group_size(8))) {SIZES[size]}
__kernel void k(__global const uint* in, __global uint* out, int n) {{
    uint g = get_global_id(0), v = in[g], q = get_group_id(0);
    {body}
}}
"""


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", BODIES)
def test_work_items_go_their_own_ways(name, size, pocl, intel):
    body = BODIES[name]
    source = kernel(body if size == "known" else body.replace("(v & 4) out", "(~v & 4) out"), size)
    assert run_case(pocl, must_port(source).text).tolist() == run_case(intel(), source).tolist()


@pytest.mark.parametrize("name", MARKED)
def test_marks_leave_the_flow_as_written(name):
    source = kernel(MARKED[name])
    assert unport(must_port(source).text) == source


@pytest.mark.parametrize(
    ("body", "target"),
    [
        (MARKED["arm"], "khr"),
        (MARKED["loop of one turn"], "nvidia"),
        *((body, "local") for body in UNMARKED.values()),
        (f"if (q) {{ {X} }} {STORE}", "local"),
        (f"if (!q) return; {X} {STORE}", "local"),
        (f"for (int i = 0; i < 4; ++i) {{ {X} {D} }} {T}", "local"),
        (f"for (int i = 0; i < n; ++i) {X} {STORE}", "local"),
        (f"v = q ? sub_group_reduce_add(v) : v; {STORE}", "local"),
    ],
)
def test_kernels_that_are_not_at_risk_stay_as_they_are(body, target):
    text = without_shims(must_port(kernel(body), target=target).text)
    assert "CLPORT_JOIN" not in text
    assert "clport_live" not in text
