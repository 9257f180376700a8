"""A block that PoCL's optimizer leaves with no way out must not send all work-items the first one's way."""

import pytest

from clport.portfile.unport import unport
from compiler.lower.sketches import kernel
from support.cases import run_case
from support.porting import must_port

SWAP = "v = intel_sub_group_shuffle_xor(v, 1);"
ARMS = ("v += in[v % 64];", "v *= in[g + 1];", "out[64 + g] = v;", "v ^= in[g + 3] / 7;")
CASES = [f"case {i}: {arm} break;" for i, arm in enumerate(ARMS)]
TESTS = [f"if (lane % 4 == {i}) {arm}" for i, arm in enumerate(ARMS)]
CHOICES = "q == 0 ? in[v % 64] : q==1 ? v * in[g + 1] : 2 == q ? in[g + 5] + 1 : q != 3 ? 0 : in[g + 3] / 7"
LEAVES_EARLY = """uint step(uint a, uint turns) {
    for (uint i = 0; i < turns; ++i) if (i % 2) return a * 31 + i;
    return a;
}"""
BODIES = {
    "hoisted exits": f"for (uint i = 0; i < n; ++i) {{ v = step(v, (lane + 2) % 4); {SWAP} }}",
    "hoisted exits, predicated": f"for (uint i = 0; i <= sg; ++i) {{ v = step(v, (lane + 2) % 4); {SWAP} }}",
    "loop that could spin": "uint i = 0; bool odd = lane & 1; while (i < v % 4 * (g & n / 2)) "
    f"if (odd) out[64 + g] += i++; else out[128 + g] = 5; {SWAP}",
    "full switch": f"switch (lane % 4) {{ {' '.join(CASES)} }} {SWAP}",
    "unreachable": f"switch (lane % 3) {{ {' '.join(CASES[:3])} default: __builtin_unreachable(); }} {SWAP}",
    "else if": f"{' else '.join(TESTS)} {SWAP}",
    "if after if": f"{' '.join(TESTS)} {SWAP}",
    "operators": f"v = {CHOICES}; {SWAP}",
    "operators, predicated": f"v = {CHOICES}; if (sg) {{ v = {CHOICES}; {SWAP} }}",
    "operators in a macro": f"\n#define PICK(q) ({CHOICES})\nv = PICK(q); {SWAP}",
    "operators after an if": f"if (!q) v++; else v = {CHOICES.partition(':')[2]}; {SWAP}",
}


@pytest.mark.parametrize("name", BODIES)
def test_work_items_keep_their_own_way(name, pocl, oclgrind):
    source = kernel(f"const uint q = lane % 4; {BODIES[name]}", LEAVES_EARLY)
    port = must_port(source, target="local").text
    assert run_case(pocl, port).tolist() == run_case(oclgrind, port, ["-cl-opt-disable"]).tolist()


def test_marked_comparisons_give_back_the_original(intel):
    source = kernel(f"const uint q = lane % 4; {BODIES['operators']}")
    port = must_port(source).text
    assert "q == CLPORT_APART() 0" in port
    assert unport(port) == source
    assert run_case(intel(), port).tolist() == run_case(intel(), source).tolist()


@pytest.mark.parametrize(
    ("body", "target"),
    [
        (f"const uint q = lane % 4; {BODIES['operators']}", "khr"),
        (f"const uint q = n % 4; {BODIES['operators']}", "local"),
        (f"const uint q = lane % 4; v = {CHOICES};", "local"),
        (f"v = lane == 0 ? 5 : lane == 1 ? v : lane == 2 ? g : 0; {SWAP}", "local"),
        (BODIES["else if"], "local"),
    ],
)
def test_comparisons_that_are_not_at_risk_stay_as_they_are(body, target):
    assert "CLPORT_APART" not in must_port(kernel(body), target=target).text


@pytest.mark.parametrize("options", [(), ("-cl-opt-disable",), ("-cl-std=CL2.0",)])
def test_redefined_keywords_keep_their_meaning_and_draw_no_warning(options, pocl, intel):
    helpers = """enum side { left, right };
    uint third(uint a) { while (1) if (++a % 3 == 0) return a; }
    uint fifth(uint a) { for (;;) if (++a % 5 == 0) return a; }"""
    body = f"""if (lane & 1) for (uint i = 0, j = 1; i < 3; ++i, ++j) v += j; else v++;
    if (lane > 9) for (uint i = 0; i < 2; ++i) v ^= v >> 3;
    if (lane & 2) if (lane & 4) v *= 3;
    #pragma unroll
    for (uint i = 0; i < 4; ++i) {{ if (i == lane) continue; else if (i == 3) break; v += i; }}
    do v += 6; while (v++, v % 4);
    switch ((ulong)lane << 32) {{ case 1ul << 32: v++; }}
    switch ((char)(lane * 32)) {{ case -128: switch (v++ % 2 ? left : right) {{ case left: v *= 7; }} }}
    v = third(v) + fifth(v); {SWAP}"""
    source = kernel(body, helpers)
    ported = run_case(pocl, must_port(source).text, ("-Werror", *options))
    assert ported.tolist() == run_case(intel(), source).tolist()
