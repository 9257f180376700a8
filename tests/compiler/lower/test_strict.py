"""Code that one compiler takes and another refuses. Clang with strict flags stands in for the strict one."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import clport
from clport.device import Launch
from clport.portfile.unport import unport
from clport.targets.profile import Profile
from support import command
from support.compiler import INTEL_MACROS, complaints, preprocessed
from support.porting import must_port

SINGLE = ["-Werror", "-Xclang", "-cl-ext=-cl_khr_fp64,-__opencl_c_fp64"]
OLD = Profile("old", language=(1, 2), extensions=frozenset())


def kernel(body, head=""):
    return f"{head}__kernel void k(__global int* p) {{\n    const int l = get_local_id(0);\n{body}\n}}\n"


def findings(source, **settings):
    return [(each.code, each.severity, each.line) for each in clport.rewrite(source, **settings).diagnostics]


def results(worker, text, options=()):
    result = worker.run(text, options, [Launch("k", (4,), (4,), [np.arange(1, 5, dtype=np.int32)])])
    assert not result.findings, result.findings[0]
    return result.buffers[0][0].tolist()


def undefined_functions(clang, source, options=()):
    """Those of the source's own that a compiler which inlines nothing leaves to the linker."""
    flags = ["-x", "cl", "-target", "spir64", "-Werror", "-O0", "-S", "-emit-llvm", "-o", "-", *options, "-"]
    done = subprocess.run([clang, *flags], input=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return re.findall(r"^declare .*@([a-z]\w*)\(", done.stdout, re.MULTILINE)


INLINES = {
    "bare": "inline int f(int x) { return x; }\n",
    "prototype": "inline int f(int);\ninline int f(int x) { return x; }\n",
    "macro": "#define INLINE inline\nINLINE int f(int x) { return x; }\n",
    "shared macro": "#define I __inline\nstatic I int g(int x) { return x; }\n"
    "I int f(int x) { return g(x); }\n",
    "generated": "#define MAKE(name) inline int name(int x) { return x; }\nMAKE(f)\n",
}
FAULTS = {
    **{name: kernel("p[l] = f(l);", head) for name, head in INLINES.items()},
    "attribute": kernel("p[l] = 1;", "__attribute__((reqd_work_group_size(4, 1, 1)))\n"),
    "literal": kernel("p[l] = l * HALF + 1e1 + M_PI;", "#define HALF .5\n"),
    "pragma": kernel("p[l] = 1;", "#pragma OPENCL EXTENSION cl_amd_printf : enable\n"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fix_is_made_only_on_request_and_can_be_undone(name, clang):
    source = FAULTS[name]
    assert clport.rewrite(source).text == source
    text = must_port(source, strict=True).text
    assert text != source and unport(text) == source
    assert preprocessed(clang, text, INTEL_MACROS) == preprocessed(clang, source, INTEL_MACROS)
    for settings in ({"strict": True}, {"target": OLD}):
        edited = must_port(source, **settings).text + "// more\n"
        assert must_port(edited).text == must_port(source + "// more\n", **settings).text


@pytest.mark.parametrize("name", FAULTS)
def test_a_device_that_is_known_to_cope_gets_no_fix(name):
    assert clport.rewrite(FAULTS[name], target="pocl").text == FAULTS[name]


@pytest.mark.parametrize("version", ["1.1", "1.2"])
@pytest.mark.parametrize("name", ["bare", "prototype", "macro", "generated"])
def test_inline_functions_link(name, version, clang):
    options = [f"-cl-std=CL{version}"]
    assert undefined_functions(clang, FAULTS[name], options) == ["f"]
    assert undefined_functions(clang, must_port(FAULTS[name], target=OLD).text, options) == []


def test_a_macro_that_is_static_elsewhere_stays(clang):
    text = must_port(FAULTS["shared macro"], target=OLD).text
    assert "#define I __inline\n" in text and undefined_functions(clang, text) == []


@pytest.mark.parametrize(
    "head",
    [
        "static inline int f(int x) { return x; }",
        "inline static int f(int x) { return x; }",
        "extern inline int f(int x) { return x; }",
        "int f(int);\ninline int f(int x) { return x; }",
        "inline int f(int x) { return x; }\nextern int f(int);",
        "inline int f(int x);",
    ],
)
def test_a_function_with_a_linkage_stays(head):
    source = kernel("p[l] = f(l);", head + "\n")
    assert clport.rewrite(source, strict=True).text == source


SIZED = "__attribute__((reqd_work_group_size(4, 1, 1)))"


@pytest.mark.parametrize(
    "head",
    [
        f"{SIZED} kernel void k",
        f"#ifdef A\n{SIZED}\n#endif\n__kernel void k",
        f"#ifdef A\n#define S {SIZED}\n#else\n#define S\n#endif\nS __kernel void k",
        f"#define KERNEL(name) {SIZED} __kernel void name\nKERNEL(k)",
    ],
)
def test_the_keyword_comes_first_in_every_build(head, clang):
    source = head + "(__global int* p) { p[0] = 1; }\n"
    text = must_port(source, target=OLD).text
    assert unport(text) == source
    for options in ([], ["-DA"]):
        old, new = (preprocessed(clang, each, options) for each in (source, text))
        assert new == ["__kernel", *(word for word in old if "kernel" not in word)]


def test_a_keyword_that_cannot_move_is_reported():
    source = f"#define K __kernel\n{SIZED}\nK void k(__global int* p) {{}}\n"
    assert findings(source, strict=True) == [("CP119", "warning", 3)]


def test_literals_need_no_double(clang):
    head = "#define F(x) x##f\n#define TEXT(x) #x\n#define THIRD (1. / 3)\n"
    source = kernel("p[l] = pow(l * THIRD, 2.0) + F(0.5) + 0x1p-2 + M_PI + sizeof(TEXT(1.5));", head)
    text = must_port(source, target=OLD).text
    assert complaints(clang, source, SINGLE) and not complaints(clang, text, SINGLE)
    assert "F(0.5) + CLPORT_F(0x1p-2)" in text and "TEXT(1.5)" in text


def test_a_device_with_double_keeps_its_precision(oclgrind):
    source = kernel("p[l] = (1.0 + 1e-9 - 1.0) * 2e9 + 0.5;")
    assert results(oclgrind, must_port(source, strict=True).text) == [2] * 4


@pytest.mark.parametrize(
    ("body", "severities"),
    [
        ("double d = l; p[l] = d + convert_double(l);", ["error"]),
        ("p[l] = l * 1e300;", ["error"]),
        ("#ifndef FAST\ndouble d;\n#endif", ["warning"]),
        ("#ifdef cl_khr_fp64\ndouble d;\n#endif", []),
        ("#if defined(cl_khr_fp64) || defined(cl_amd_fp64)\ndouble d;\n#else\nfloat d;\n#endif", []),
        ("#ifdef DOUBLE_SUPPORT\ndouble d;\n#endif", []),
    ],
)
def test_real_double_code_is_refused_unless_guarded(body, severities):
    source = kernel(body)
    assert [(code, severity) for code, severity, _ in findings(source, target=OLD)] == [
        ("CP117", each) for each in severities
    ]
    assert findings(source, target=replace(OLD, extensions=None)) == findings(source, strict=True) == []


@pytest.mark.parametrize(
    ("body", "needing", "sparing"),
    [
        ("#ifndef FAST\ndouble d;\n#endif", [], ["-DFAST"]),
        ("#ifdef BIG\np[l] = l * 1e300;\n#endif", ["-DBIG"], []),
    ],
)
def test_double_code_that_the_host_leaves_in_stops_the_build(clang, body, needing, sparing):
    text, device = must_port(kernel(body), target=OLD).text, ["-Xclang", "-cl-ext=-cl_khr_fp64"]
    assert "error: clport: this needs double" in complaints(clang, text, [*device, *needing])
    assert "error" not in complaints(clang, text, [*device, *sparing]) + complaints(clang, text, needing)


def enabled(clang, text, options=()):
    return [word for word in preprocessed(clang, text, options) if word.startswith("cl_")]


def test_a_pragma_reaches_only_a_compiler_that_has_the_extension(clang):
    text = must_port(FAULTS["pragma"], target=OLD).text
    assert (enabled(clang, text), enabled(clang, text, ["-Dcl_amd_printf"])) == ([], ["cl_amd_printf"])


def test_a_pragma_with_a_guard_of_its_own_stays():
    source = kernel("", "#ifdef cl_arm_printf\n#pragma OPENCL EXTENSION cl_arm_printf : enable\n#endif\n")
    assert clport.rewrite(source, strict=True).text == source


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("cl_arm_integer_dot_product_int8", "arm_dot((char4)1, (char4)2)"),
        ("cl_amd_media_ops", "amd_bitalign(1u, 2u, 3u)"),
        ("cl_khr_integer_dot_product", "dot((char4)1, (char4)2)"),
    ],
)
def test_a_macro_that_the_port_defines_is_no_guard(name, call, clang):
    head = f"#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n"
    text = must_port(kernel(f"p[l] = {call};", head), target="local").text
    assert name not in enabled(clang, text + text) and name in enabled(clang, text, [f"-D{name}"])


REVERSE = "t[l] = p[l]; barrier(CLK_LOCAL_MEM_FENCE); p[l] = t[3 - l];"
NESTED = {
    "branch": f"if (get_group_id(0) == 0) {{\n    __local int t[4]; // a tile\n    {REVERSE}\n}}",
    "one line": f"{{ local int u, t[4]; {REVERSE} }}",
    "clash": f"int t = 0;\n{{\n__local int t[4];\n{REVERSE} p[l] += sizeof t - 16;\n}}\np[l] += t;",
    "siblings": "".join(f"{{\n__local {type_} t[4];\n{REVERSE}\n}}\n" for type_ in ("int", "float", "long")),
    "shadow": f"{{\n__local int t[1];\n{{\n__local int t[4];\n{REVERSE}\n}}\np[l] *= sizeof t / 4;\n}}",
    "parameter": "__global int* q = p;\n{\n__local int p[4];\n"
    + REVERSE.replace("p", "q").replace("t", "p")
    + "}",
    "length": f"const int n = 2;\n{{\nconst uint m = n + n;\n__local int t[m];\n{REVERSE}\n}}",
    "branches": f"{{\n#if A > 1\n__local long t[8];\n#elif A\n__local int t[6];\n#else\n__local int t[4];\n"
    f"#endif\n{REVERSE}\n}}",
    "constant": "{\n__constant int t[] = {4, 3, 2, 1};\np[l] = t[l];\n}",
}
IN_MACROS = {
    "whole": ("#define TILE(name) __local int name[4]\n", f"int t;\n{{\nTILE(t);\n{REVERSE}\n}}"),
    "part": (
        f"#define REVERSE do {{ __local int t[4]; {REVERSE} }} while (0)\n",
        "REVERSE; REVERSE; REVERSE;",
    ),
    "alias": ("#define SHARED __local\n", f"{{\nSHARED int t[4];\n{REVERSE}\n}}"),
}


@pytest.mark.parametrize("name", [*NESTED, *IN_MACROS])
def test_nested_variables_are_hoisted(name, oclgrind, clang):
    head, body = IN_MACROS.get(name) or ("", NESTED[name])
    source = kernel(body, head)
    port = must_port(source)
    assert {(each.code, each.severity) for each in port.diagnostics} == {("CP116", "note")}
    assert results(oclgrind, port.text) == [4, 3, 2, 1]
    assert "error" not in complaints(clang, port.text, INTEL_MACROS)
    assert preprocessed(clang, port.text, ["-DCLPORT_FORCE_NATIVE"]) == preprocessed(clang, source, [])
    alone = "local int u, t[4];"  # its line is split, since a directive needs a line of its own
    assert unport(port.text) == source.replace(alone, f"\n{alone}\n")


@pytest.mark.parametrize(
    ("head", "declarations"),
    [
        ("#ifdef A\n#define PAD + 1\n#else\n#define PAD\n#endif\n", "__local int t[4 PAD];"),
        ("#ifdef A\n#define N 5\n#else\n#define N 4\n#endif\n", "const int n = N;\n__local int t[n];"),
        ("#ifdef A\n#define N (4 + 1)\n#else\n#define N 4\n#endif\n", "const int n = N;\n__local int t[n];"),
        ("#ifdef A\n#define T __local int t[5]\n#else\n#define T __local int t[4]\n#endif\n", "T;"),
        ("", "#ifdef A\nconst int n = 5;\n#else\nconst int n = 4;\n#endif\n__local int t[n];"),
    ],
)
def test_each_build_keeps_its_length(head, declarations, oclgrind):
    text = must_port(kernel(f"{{\n{declarations}\np[l] = sizeof t / 4;\n}}", head), target="local").text
    assert (results(oclgrind, text)[0], results(oclgrind, text, ["-DA"])[0]) == (4, 5)


def test_auto_hoists_for_intel_s_compiler_too(intel):
    source = kernel(NESTED["branch"] + "\np[l] += sub_group_broadcast(p[l], 0);")
    assert results(intel(), must_port(source).text) == [8, 7, 6, 5]


def test_a_host_s_macro_may_name_a_renamed_variable():
    source = kernel("int t[1];\n{\n__local int t[4];\np[l] = FIRST;\n}")
    assert ("CP204", "warning", 5) in findings(source)
    assert "= CLPORT_INNER1(t)[0];" in must_port(source, target="local", defines={"FIRST": "t[0]"}).text


@pytest.mark.parametrize("target", ["auto", "local"])
def test_a_hoisted_variable_under_predication(target, oclgrind):
    body = """int t = 100;
    if (get_sub_group_id() == 1) return;
    if (l < 2) {
        __local int t[4];
        t[l] = p[l];
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        p[l] = sub_group_reduce_add(t[1 - l] * 2.0);
    }
    p[l] += t;"""
    port = must_port(kernel(body), target=target, sub_group_size=2, strict=True)
    assert results(oclgrind, port.text) == [106, 106, 3, 4]


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("int f(int x) {\n__local int t[4];\nreturn t[x]; }\n" + kernel("p[l] = f(l);"), 2),
        (kernel("{ typedef int T;\n__local T t[4]; }"), 4),
        (kernel("{ enum { N = 4 };\n__local int t[N]; }"), 4),
        (kernel("{ int a[8];\n__local int t[sizeof a]; }"), 4),
        (kernel("{\n#undef N\n#define N 8\n__local int t[M]; }", "#define N 4\n#define M N\n"), 8),
    ],
    ids=["helper", "typedef", "enumerator", "sizeof", "macro"],
)
def test_what_cannot_be_hoisted_is_refused(source, line):
    assert findings(source) == [("CP116", "error", line)]


@pytest.mark.parametrize(
    "source",
    [
        kernel("__local int t[4];\n{ __local int* q = t; q[l] = ((__local int*)t)[l]; }"),
        "void f(__local int t[4], __constant int* c) { __local int* q = t; }\n",
        "KERNEL_FQ void k() { __local int t[4]; }\n",
    ],
)
def test_what_is_in_its_place_stays(source):
    assert (clport.rewrite(source).text, findings(source)) == (source, [])


def test_a_tree_with_a_header(tmp_path, clang):
    (tmp_path / "f.h").write_text("#pragma OPENCL EXTENSION cl_amd_foo : enable\n" + INLINES["bare"])
    (tmp_path / "k.cl").write_text(kernel("p[l] = f(l);", '#include "f.h"\n'))
    (tmp_path / "clport.toml").write_text("strict = true\n")
    for summary in ("2 files written", "0 files written"):
        assert summary in command.clport("rewrite", tmp_path, "--in-place", "-j", "1").stderr
    assert undefined_functions(clang, (tmp_path / "k.cl").read_text(), [f"-I{tmp_path}"]) == []
