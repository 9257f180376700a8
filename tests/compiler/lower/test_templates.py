"""One port of a template, made with no defines, is right however the host then builds it."""

import re
from itertools import product
from random import Random

import numpy as np
import pytest

import clport
from clport.base import limits
from clport.device import BuildError, Launch
from clport.syntax.preprocessor import Program
from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port
from syntax.templates import HOST_MACROS, conditional_template

SPLIT_BRANCH = kernel("""
#ifdef BY_ROW
    for (uint i = 0; i <= sg; ++i) {
#else
    if (sg) {
#endif
        v += sub_group_reduce_add(v);
    }
#if WIDE
#define STEP(x) if (!sg) x += intel_sub_group_shuffle_xor(x, 8)
#else
#define STEP(x) x ^= sg ? intel_sub_group_shuffle_xor(x, 1) : 5
#endif
    STEP(v);""")

REPEATS = """#define REPEAT1(s) s
#define REPEAT2(s) REPEAT1(s) s
#define REPEAT3(s) REPEAT2(s) s
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)"""
PASTED = kernel("JOIN(REPEAT, COUNT)(v += sub_group_reduce_add(v);)", REPEATS)


def assert_same(template, options, intel, oclgrind):
    source = f"// options: {options}\n{template}"
    port = must_port(template, target="local")
    assert run_case(oclgrind, port.text, options.split()).tolist() == reference(intel(), source)


@pytest.mark.parametrize("options", ["-DWIDE=0", "-DWIDE=1", "-DBY_ROW", "-DBY_ROW -DWIDE=1"])
def test_a_divided_template_under_each_setting(options, intel, oclgrind):
    assert_same(SPLIT_BRANCH, options, intel, oclgrind)


def test_a_divided_template_shares_its_other_lines():
    text = must_port(SPLIT_BRANCH, target="local").text
    assert "CLPORT_VERSION_" in text
    assert text.count("uint v = in[g];") == 1


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_pasted_family_under_each_number(count, intel, oclgrind):
    assert_same(PASTED, f"-DCOUNT={count}", intel, oclgrind)


def test_a_family_whose_members_differ_is_read_in_full(intel, oclgrind):
    family = """#define PART1(x) x += 1;
#define PART2(x) x += 2;
#define PART3(x) x = sub_group_reduce_add(x);
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)"""
    assert_same(kernel("JOIN(PART, COUNT)(v)", family), "-DCOUNT=3", intel, oclgrind)


@pytest.mark.parametrize(
    "body",
    [
        "PROLOGUE;\nv = sub_group_reduce_add(v);",
        "again: v = sub_group_reduce_add(v);\nPROLOGUE;\nif (--n) goto again;",
    ],
)
def test_a_hosts_statement_before_an_exchange_is_named(body):
    port = clport.rewrite(kernel(body), target="local")
    assert [
        (each.code, "PROLOGUE" in each.message) for each in port.diagnostics if each.severity == "error"
    ] == [("CP202", True)]


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        ("if (sg) v = sub_group_reduce_add(v + HOSTS);", False),
        ("if (sg) v = intel_sub_group_shuffle(v + HOSTS, 1);", False),
        ("if (sg) { uint t = HOSTS + MORE; v += sub_group_reduce_add(t); }", True),
        ("if (sg) { v = sub_group_reduce_add(v); v += HOSTS; v = SUM(v); v = SUM(v); }", True),
        ("if (sg) v = sub_group_reduce_add(v + (uint)sizeof(HOSTS));", False),
        ("if (sg) v = sub_group_reduce_add(in[HOSTS]);", False),
        ("if (sg) for (int i = 0; i < HOSTS; ++i) v = sub_group_reduce_add(v);", False),
        ("v = sub_group_reduce_add(v + HOSTS);", False),
    ],
)
def test_a_hosts_macro_that_idle_work_items_evaluate_is_checked_or_reported(body, warns):
    port = clport.rewrite(kernel(body, "#define SUM sub_group_reduce_add"), target="local")
    assert [each.code for each in port.diagnostics if "`HOSTS`" in each.message] == ["CP204"] * warns


def test_a_default_label_may_differ_among_builds(oclgrind):
    source = """
#if WIDE
#define STEP 2
#else
#define STEP (1 + 0)
#endif
__attribute__((intel_reqd_sub_group_size(8)))
__kernel void k(__global int *p) {
    size_t g = get_global_id(0);
    switch (g / 8) {
    default: p[g] = STEP;
    case 0: p[g] = sub_group_reduce_add(p[g]);
    }
}"""
    port = must_port(source, target="local")
    result = oclgrind.run(port.text, ["-DWIDE=1"], [Launch("k", (16,), (16,), [np.ones(16, np.int32)])])
    assert (result.buffers[0][0].tolist(), result.findings) == ([8] * 8 + [16] * 8, ())


def test_a_default_that_the_host_replaces_is_not_taken_for_a_constant(intel, oclgrind):
    body = "__local uint t[48]; t[lid] = v; /*sync*/ if (lane < 15) v += t[lid + SHIFT];"
    assert_same(kernel(body, "#ifndef SHIFT\n#define SHIFT 0\n#endif"), "-DSHIFT=1", intel, oclgrind)


HIDDEN_BY_A_DEFAULT = kernel(
    """
#if defined A
    v += intel_sub_group_shuffle(v, 1);
#elif defined B
#if W == 2
    if (sg) v = sub_group_reduce_add(v);
#endif
#endif""",
    "#ifndef W\n#define W 1\n#endif",
)


@pytest.mark.parametrize("options", ["-DA", "-DB", "-DB -DW=2"])
def test_a_branch_that_a_default_hides_is_ported(options, intel, oclgrind):
    assert_same(HIDDEN_BY_A_DEFAULT, options, intel, oclgrind)


def tokens_of_build(port, defines):
    """Returns None if the build stops with clport's message. The marks are left as they are written."""
    if errors := Program("port.cl", port.text, defines).preprocess({}).errors:
        assert all("clport: " in line.text and "-D" in line.text for line, _ in errors)
        return None
    shims, _, code = port.text.partition("// End of clport's shims.")
    text = "".join(re.findall(r"#undef CLPORT_VERSION_.*?#endif\n", shims, re.S)) + code
    return [token.text for token in Program("port.cl", text, defines).preprocess({}).tokens]


def test_a_build_past_the_limit_stops_and_the_others_run(monkeypatch, intel, oclgrind):
    for name in ("CONFIGURATIONS", "SMALL_CONFIGURATIONS", "CONFIGURATIONS_PER_BRANCH"):
        monkeypatch.setattr(limits, name, 2 * (name != "CONFIGURATIONS_PER_BRANCH"))
    macros = (
        "#ifdef A\n#define step(x) if (sg) x = sub_group_reduce_add(x)\n#else\n#define step(x) ++x\n#endif"
    )
    template = kernel("#ifdef B\nstep(v);\n#else\nstep(v); step(v);\n#endif", macros)
    port = clport.rewrite(template, target="local")
    assert {each.code for each in port.diagnostics} == {"CP205"}
    assert tokens_of_build(port, {"A": "1"}) is None
    options = ["-DA", "-DB"]
    expected = reference(intel(), f"// options: -DA -DB\n{template}")
    assert run_case(oclgrind, port.text, options).tolist() == expected


@pytest.mark.parametrize("seed", [*range(6), 16, 20, 22, 34, 40, 59])
def test_every_build_of_a_generated_template_stops_or_has_each_exchange_predicated(seed):
    statement = "if (v > {}) v = sub_group_reduce_add(v);".format
    # A macro that holds a branch and differs among builds is refused, so these only compute.
    body = conditional_template(Random(seed), statement, "v += {};".format)
    port = clport.rewrite(kernel(body), target="local")
    assert {each.code for each in port.diagnostics} <= {"CP205"}
    assert tokens_of_build(port, {})
    for values in product((None, "1", "2"), repeat=len(HOST_MACROS)):
        defines = {name: value for name, value in zip(HOST_MACROS, values, strict=True) if value}
        if words := tokens_of_build(port, defines):
            assert "if" not in words
            assert words.count("CLPORT_IF") == words.count("sub_group_reduce_add") > 0


@pytest.mark.parametrize("condition", ["n", "lane < 6"])
def test_an_unpredicated_kernel_keeps_its_barriers(condition, intel):
    template = kernel(f"""
        __local uint s[32];
        REPEAT({{ v += sub_group_reduce_add(v); }});
        if ({condition}) {{ s[lid] = v; /*sync*/ v += s[lid ^ 1]; }}""")
    port = must_port(template, target="khr")
    assert "CP203" in {each.code for each in port.diagnostics}
    assert re.search(r"CLPORT_SYNC\s+v \+= s", port.text)
    macro = "#define REPEAT(body) for (int i = 0; i < 3; ++i) body\n"
    found = run_case(intel(16), macro + port.text, [*port.build_options, "-DCLPORT_WHOLE_SUB_GROUPS=16"])
    assert found.tolist() == reference(intel(), macro + template)


@pytest.mark.parametrize("promise", [[], ["-DCLPORT_WHOLE_SUB_GROUPS=8"]])
def test_an_unpredicated_kernel_builds_only_on_the_hosts_promise(promise, intel):
    port = must_port(kernel("CHECK(g); v = sub_group_reduce_add(v);"), target="khr")
    with pytest.raises(BuildError) as caught:
        run_case(intel(8), port.text, [*port.build_options, "-DCHECK(i)=", *promise])
    assert re.search("error: .*clport_needs_", caught.value.result.log)


BY_ARM = "#if A\n{0}\n#elif B\n{1}\n#endif"
BY_GROUP = "#if W == 1\n{0}\n#endif\n#if W == 2\n{1}\n#endif"
STEPS = "#define STEP(x) x += sub_group_reduce_add(x)", "#define STEP(x) x ^= intel_sub_group_shuffle(x, 1)"
STEPPING = "if (sg) STEP(v);\nv = sub_group_reduce_max(v);"


@pytest.mark.parametrize(("shape", "options"), [(BY_ARM, "-DA"), (BY_ARM, "-DB"), (BY_GROUP, "-DW=2")])
def test_a_macro_that_each_arm_defines_needs_no_defines(shape, options, intel, oclgrind):
    assert_same(kernel(STEPPING, shape.format(*STEPS)), options, intel, oclgrind)


@pytest.mark.parametrize("shape", [BY_ARM, BY_GROUP])
def test_a_build_that_takes_no_arm_stops(shape):
    port = must_port(kernel(STEPPING, shape.format(*STEPS)), target="local")
    assert tokens_of_build(port, {"STEP(x)": "return"}) is None


def test_a_hosts_statement_may_stand_in_another_arm_than_an_exchange(intel, oclgrind):
    template = kernel("#ifdef OWN\nOWN;\n#else\nif (sg) v = sub_group_reduce_add(v);\n#endif")
    for options in "-DOWN=if(sg)return", "-DOTHER":
        assert_same(template, options, intel, oclgrind)


def test_a_built_in_in_a_branch_that_cannot_be_read_stops_that_build():
    source = (
        "kernel void k(global int *p) {\n#if N * N * N == 343\n*p = sub_group_reduce_add(*p);\n#endif\n}\n"
    )
    port = must_port(source, target="local")
    assert tokens_of_build(port, {"N": "1"})
    assert tokens_of_build(port, {"N": "7"}) is None


def test_a_caller_that_is_joined_to_a_ported_library_stops_the_build(oclgrind):
    library = must_port("uint total(uint x) { return sub_group_reduce_add(x); }\n", target="local")
    caller = """// launch: global=64 local=32 n=3
        kernel void k(global uint *in, global uint *out, int n) { *out = total(1); }"""
    with pytest.raises(BuildError) as caught:
        run_case(oclgrind, library.text + caller)
    assert "clport_needs_one_port_with_the_callers_of_total" in caught.value.result.log


def test_a_predicated_kernel_may_include_a_file(tmp_path, intel, oclgrind):
    (tmp_path / "types.h").write_text("typedef uint word;\n")
    body = "\n{}\nif (sg) v += (word)sub_group_reduce_add(v);"
    port = must_port(kernel(body.format('#include "types.h"')), include_dirs=[tmp_path])
    expected = reference(intel(), kernel(body.format("typedef uint word;")))
    for device in (intel(), oclgrind):
        assert run_case(device, port.text).tolist() == expected


LOADS = [f"intel_sub_group_block_read{width}(p).s{index}" for width in (2, 4) for index in (0, 1)] + ["*(p)"]
ARMS = "#el".join(f"if KIND == {kind}\n#define LOAD(p) {load}\n" for kind, load in enumerate(LOADS, 1))


@pytest.mark.parametrize("kind", [1, 4, 5])
def test_a_load_that_each_of_many_arms_defines(kind, intel, oclgrind):
    body = "if (sg) return;\nconst uint loaded = LOAD(in + g / 16 * 16);\nv = sub_group_reduce_add(loaded);"
    assert_same(kernel(body, f"#{ARMS}#endif"), f"-DKIND={kind}", intel, oclgrind)


def test_a_host_s_storage_class_before_a_result_s_type(intel, oclgrind):
    helper = "INLINE uint sum(uint x, uint skip) { if (skip) return 0; return sub_group_reduce_add(x); }"
    assert_same(kernel("v = sum(v, sg);", helper), "-DINLINE=static", intel, oclgrind)


def test_a_host_s_type_that_is_half(intel, pocl):
    body = "T x = v & 255;\nv = sub_group_reduce_max(x);"
    source = kernel(body, "// options: -DT=half\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable")
    assert run_case(pocl, must_port(source).text).tolist() == reference(intel(), source)


def test_a_hosts_macro_may_skip_an_exchange_whose_operand_stores():
    port = clport.rewrite(kernel("v = WHEN(sg, sub_group_reduce_add(atomic_inc(out + 64 + g)));"))
    assert [each.code for each in port.diagnostics if each.severity == "error"] == ["CP202"]
