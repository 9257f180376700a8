"""A block that PoCL's optimizer leaves with no way out must not send all work-items the first one's way."""

import re

import pytest

from clport.device import BuildError, Worker, icd, runtimes
from clport.portfile.unport import unport, without_shims
from clport.targets import TARGETS
from compiler.lower.sketches import kernel
from support.cases import run_case
from support.environment import unavailable
from support.porting import must_port

SWAP = "v = intel_sub_group_shuffle_xor(v, 1);"
ARMS = ("v += in[v % 64];", "v *= in[g + 1];", "out[64 + g] = v;", "v ^= in[g + 3] / 7;")
CASES = [f"case {i}: {arm} break;" for i, arm in enumerate(ARMS)]
TESTS = [f"if (lane % 4 == {i}) {arm}" for i, arm in enumerate(ARMS)]
CHOICES = "q == 0 ? in[v % 64] : q==1 ? v * in[g + 1] : 2 == q ? in[g + 5] + 1 : q != 3 ? 0 : in[g + 3] / 7"
HELPERS = """uint step(uint a, uint turns) {
    for (uint i = 0; i < turns; ++i) if (i % 2) return a * 31 + i;
    return a;
}
uint upper(__global const uint* p, uint q) { return q == 2 ? p[9] * 5 : q == 3 ? p[70] + 1 : 0; }
uint pick(__global const uint* p, uint q) { return q == 0 ? p[64] : q == 1 ? p[200] / 3 : upper(p, q); }"""
FULL_SWITCHES = {
    "full switch": f"switch (lane % 4) {{ {' '.join(CASES)} }} {SWAP}",
    "uniform switch": f"switch (v++, 3 & n) {{ {' '.join(CASES)} }} {SWAP}",
    "else if": f"{' else '.join(TESTS)} {SWAP}",
    "operators in a macro": f"\n#define PICK(q) ({CHOICES})\nv = PICK(q); {SWAP}",
    "two functions": f"v = pick(in + g, v >> 30); {SWAP}",
    "no comparison": " ".join(f"if (!(q ^ {i})) {arm}" for i, arm in enumerate(ARMS)) + SWAP,
    "less than": " else ".join(f"if (q < {i + 1}) {arm}" for i, arm in enumerate(ARMS)) + SWAP,
    "unrolled": '_Pragma("unroll") for (uint i = 0; i < 4; ++i) '
    f"if (q == i) {{ v = i & 1 ? in[v % (i + 5)] : v / in[i]; break; }} {SWAP}",
}
OTHERS = {
    "hoisted exits": f"for (uint i = 0; i < n; ++i) {{ v = step(v, (lane + 2) % 4); {SWAP} }}",
    "loop that could spin": "uint i = 0; bool odd = lane & 1; while (i < v % 4 * (g & n / 2)) "
    f"if (odd) out[64 + g] += i++; else out[128 + g] = 5; {SWAP}",
    "endless loop": f"if (lane & 1) {{ while (v == 5) out[64] = 0; v = in[g + 1]; }} {SWAP}",
    "unreachable": f"switch (lane % 3) {{ {' '.join(CASES[:3])} default: __builtin_unreachable(); }} {SWAP}",
    "trap": f"if (lane & 1) {{ if (v == 5) __builtin_trap(); v = in[g + 1]; }} {SWAP}",
}
IN_ROWS_ONLY = {
    "hoisted exits, predicated": f"for (uint i = 0; i <= sg; ++i) {{ v = step(v, (lane + 2) % 4); {SWAP} }}",
    "operators, predicated": f"v = {CHOICES}; if (sg) {{ v = {CHOICES}; {SWAP} }}",
    "own barrier": f"{SWAP} v = pick(in + g, q); barrier(CLK_GLOBAL_MEM_FENCE);",
    "own barrier with a scope": f"{SWAP} v = pick(in + g, q);"
    "work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_work_group);",
    "implied barrier": "__local uint t[32]; t[lid] = pick(in + g, q); v = t[lid ^ 1];",
}
BODIES = FULL_SWITCHES | OTHERS | IN_ROWS_ONLY


def in_rows(body):
    return kernel(f"const uint q = lane % 4; {body}", HELPERS if re.search(r"step|pick", body) else "")


def one_wide(body):
    """The same along y, with an update that shows if it runs twice."""
    source = in_rows(f"atomic_inc(out + 256 + g); {body}").replace("_id(0)", "_id(1)")
    return source.replace("global=64 local=32", "global=1,64 local=1,32")


def check(source, pocl, oclgrind):
    port = must_port(source, target="local").text
    assert run_case(pocl, port).tolist() == run_case(oclgrind, port, ["-cl-opt-disable"]).tolist()


@pytest.mark.parametrize("name", BODIES)
def test_work_items_keep_their_own_way(name, pocl, oclgrind):
    check(in_rows(BODIES[name]), pocl, oclgrind)


@pytest.mark.parametrize("name", FULL_SWITCHES | OTHERS)
def test_the_first_work_item_runs_once(name, pocl, oclgrind):
    check(one_wide(BODIES[name]), pocl, oclgrind)


@pytest.mark.parametrize("items", [1, 2])
def test_a_loop_may_start_with_a_barrier_in_the_smallest_work_groups(items, intel):
    """Only a PoCL that is built with assertions, as Debian's is, aborts on it."""
    listed = icd.SYSTEM_VENDORS / "pocl.icd"
    if not listed.exists():
        unavailable("the system has no PoCL")
    body = "for (int i = 0; i < n; ++i) v = sub_group_broadcast(v, 0) * 3 + lid; v = sub_group_reduce_add(v);"
    source = kernel(body).replace("local=32", f"local={items}")
    with Worker(runtimes.driver(listed.read_text().strip())) as system_pocl:
        assert run_case(system_pocl, must_port(source).text).tolist() == run_case(intel(), source).tolist()


def test_a_hosts_macro_may_test_a_value_once(pocl, intel):
    arms = (f"if (IS(q, {i})) {arm}" for i, arm in enumerate(ARMS))
    source = "// options: -DIS(a,b)=(a==b)\n" + one_wide(" else ".join(arms) + SWAP)
    assert run_case(pocl, must_port(source).text).tolist() == run_case(intel(), source).tolist()


@pytest.mark.parametrize("macro", ["q==0?a:q==1?a*a:q==2?a/7:q!=3?0:~a", "({switch(q){case(0):a++;}a;})"])
def test_a_hosts_macro_with_many_tests_stops_the_build(macro, pocl):
    port = must_port(one_wide(f"v = PICK(q, v); {SWAP}")).text
    with pytest.raises(BuildError, match="clport: PoCL may repeat"):
        run_case(pocl, port, [f"-DPICK(q,a)={macro}"])


def for_every_value(test):
    return one_wide(" ".join(f"if ({test.format(i)}) {arm}" for i, arm in enumerate(ARMS)) + SWAP)


@pytest.mark.parametrize(
    ("test", "macro"),
    [
        ("IS(g, {})", "IS(a,i)=(a%4==i)"),
        ("IS(g, {})", "IS(a,i)=(a&&(a&3)==i)"),
        ("IS(v, {})", "IS(a,i)=(a>>30<=i)"),
        ("IS(g % 4, {})", "IS(a,i)=(a==i)"),
        ("!UNLIKE(g, {})", "UNLIKE(a,i)=((a&3)^i)"),
    ],
)
def test_a_hosts_macro_that_tests_a_narrowed_value_stops_the_build(test, macro, pocl):
    with pytest.raises(BuildError, match="clport: PoCL may repeat"):
        run_case(pocl, must_port(for_every_value(test)).text, [f"-D{macro}"])


@pytest.mark.parametrize(
    ("test", "macro"),
    [
        ("IS({})", "IS(i)=(q==i)"),
        ("LOW(g) == {}", "LOW(a)=(a&3)"),
        ("NEAR(g, {})", "NEAR(a,i)=(a>=i&&a<(i<<3)&&a!=9)"),
    ],
)
def test_a_hosts_macro_may_narrow_or_test(test, macro, pocl, intel):
    source, options = for_every_value(test), [f"-D{macro}"]
    expected = run_case(intel(), source, options).tolist()
    assert run_case(pocl, must_port(source).text, options).tolist() == expected


def test_the_first_work_item_runs_once_after_a_loop_with_two_votes(pocl, oclgrind):
    loop = f"uint i = 0; if (sg) goto inside; while (i < 2) {{ v += 3; inside: {SWAP} i++; }}"
    check(one_wide(f"{loop} out[512 + g]++;"), pocl, oclgrind)


def test_a_selector_may_start_with_an_exchange_that_predication_moves(pocl, oclgrind):
    tests = "if (q) v++; if (lane % 2) v += 2; if (lane % 3) v += 4;"
    moved = "if (sg) v += intel_sub_group_shuffle(q, lane) % 3u && in[g];"
    source = one_wide(tests + moved)
    assert "CLPORT_SELECTOR(clport_1 % 3u)" in must_port(source, target="local").text
    check(source, pocl, oclgrind)


@pytest.mark.parametrize("name", ["full switch", "operators in a macro"])
def test_marks_give_back_the_original(name, intel):
    source = one_wide(BODIES[name])
    port = must_port(source).text
    assert re.search(r"q == CLPORT_APART\(\) 0|CLPORT_SELECTOR\(lane % 4\)", port)
    assert unport(port) == source
    assert run_case(intel(), port).tolist() == run_case(intel(), source).tolist()


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (one_wide(BODIES["else if"]), "khr"),
        (in_rows(BODIES["else if"]), "local"),
        (one_wide(BODIES["else if"].replace("lane % 4", "v")), "local"),
        (one_wide(BODIES["full switch"].replace("lane % 4", "n")), "local"),
        (one_wide(f"if (lane == 0) v++; {SWAP} if (q == 1) v--;"), "local"),
    ],
)
def test_tests_that_are_not_at_risk_stay_as_they_are(source, target):
    assert not re.search("APART|SELECTOR", without_shims(must_port(source, target=target).text))


@pytest.mark.parametrize("target", TARGETS)
def test_no_keyword_is_redefined(target):
    port = must_port(in_rows(BODIES["operators, predicated"]), target=target).text
    assert not re.search(r"#define (if|else|for|while|do|switch|return)\b", port)


@pytest.mark.parametrize("options", [(), ("-cl-opt-disable",), ("-cl-std=CL2.0",)])
def test_guarded_barriers_draw_no_warning(options, pocl, intel):
    source = one_wide(f"{BODIES['full switch']} {BODIES['own barrier with a scope']}")
    ported = run_case(pocl, must_port(source).text, ("-Werror", *options))
    assert ported.tolist() == run_case(intel(), source, ["-cl-std=CL2.0"]).tolist()
