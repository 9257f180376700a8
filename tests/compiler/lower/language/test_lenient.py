"""Declarations and macros that only some compilers accept, and the features that have no port."""

import json
import re
from dataclasses import replace

import pytest

import clport
from clport.portfile.unport import unport
from clport.targets.profile import Profile
from support import command
from support.cases import INPUT, run_case
from support.compiler import INTEL_MACROS, complaints, preprocessed
from support.porting import must_port

OLD = Profile("old", language=(1, 2), extensions=frozenset({"cl_khr_fp64"}))
STRICT = ["-cl-std=CL1.2", "-Wno-everything", "-Wimplicit-int", "-Wstrict-prototypes"]
PARAMETERS = "__global const uint* in, __global uint* out, int n"


def kernel(body="out[g] = in[g] * n;", head="", parameters=PARAMETERS):
    return f"""// launch: global=32 local=16 n=3
{head}
__kernel void k({parameters}) {{
    const uint g = get_global_id(0);
    {body}
}}
"""


def triples(worker, text, options=()):
    return (run_case(worker, text, options)[:32] == INPUT[:32] * 3).all()


def codes(source, **settings):
    return [(each.code, each.line) for each in clport.rewrite(source, **settings).diagnostics]


CALL = "out[g] = in[g] * f(n);"
REFUSED_BY_CLANG = {
    "access on pointers": kernel(
        parameters="read_only global uint* in, global uint* __write_only out, int n"
    ),
    "access on a scalar": kernel(parameters="global uint* in, global uint* out, __read_only int n"),
    "access in a shared macro": kernel(
        head="#define IN __read_only\n#define OUT(T) __write_only T\n"
        "void f(IN image2d_t a, OUT(image2d_t) b) { write_imagef(b, (int2)0, (float4)0); }",
        parameters="IN global uint* in, OUT(global uint*) out, int n",
    ),
    "access on a typedef": kernel(
        "out[g] = ((read_only buffer)in)[g] * n;",
        "typedef global uint* buffer;",
        "read_only buffer in, read_write buffer out, int n",
    ),
    "inline after a star": kernel(
        "out[g] = *f(in + g) * n;", "static global const uint* inline f(global const uint* p) { return p; }"
    ),
    "kernel with no type": kernel().replace("void ", ""),
    "variable named generic": kernel("uint generic = in[g]; out[g] = generic * n;"),
}
ACCEPTED_BY_CLANG = {
    "inline after a type": kernel(CALL, "static int inline f(int x) { return x; }"),
    "inline in a macro": kernel(CALL, "#define I __inline\ntypedef int T;\nstatic T I f(T x) { return x; }"),
    "variables": kernel(
        "const m = n, *p = &m; for (const j = 1; ;) { out[g] = in[g] * *p * j * one; break; }",
        "constant one = 1;",
    ),
    "functions": kernel(CALL, "static h(const x) { return x; }\nf(int);\nf(x) { return h(x); }"),
    "qualifier in a macro": kernel("CONST m = n; out[g] = in[g] * m;", "#define CONST const"),
    "in an arm": kernel("\n#ifndef A\nconst m = n;\n#else\nconst int m = 0;\n#endif\nout[g] = in[g] * m;"),
    "beside an exchange": kernel(
        "out[g] = in[g] * n; if (g % 16 < 8) { const m = sub_group_reduce_max(n); out[g] = in[g] * f(m); }",
        "static f(const x) { return x > 0 ? sub_group_broadcast(x, 0) : 0; }\n"
        "__attribute__((intel_reqd_sub_group_size(8)))",
    ),
}


@pytest.mark.parametrize("name", [*REFUSED_BY_CLANG, *ACCEPTED_BY_CLANG])
def test_a_port_suits_a_strict_compiler_and_can_be_undone(name, oclgrind, clang):
    source = (REFUSED_BY_CLANG | ACCEPTED_BY_CLANG)[name]
    text = must_port(source, target="local").text
    assert complaints(clang, text, STRICT) == "" and triples(oclgrind, text)
    assert not re.search(r"(int|T|\*) (__)?inline f", " ".join(preprocessed(clang, text)))
    assert unport(must_port(source).text) == source


@pytest.mark.parametrize("name", REFUSED_BY_CLANG)
def test_the_vendors_compiler_gets_a_fix_that_it_needs(name, clang, intel):
    source = REFUSED_BY_CLANG[name]
    assert "error" in complaints(clang, source, STRICT)
    assert triples(intel(), must_port(source).text)


@pytest.mark.parametrize("name", ACCEPTED_BY_CLANG)
def test_the_vendors_compiler_gets_an_original_that_it_accepts(name, clang):
    source = ACCEPTED_BY_CLANG[name]
    assert preprocessed(clang, must_port(source).text, INTEL_MACROS) == preprocessed(
        clang, source, INTEL_MACROS
    )
    assert "sub_group" in source or must_port(source, target="pocl").text == source


def test_static_goes_first_with_inline(clang):
    source = kernel("out[g] = *f(in + g);", "global const uint* inline f(global const uint* p) { return p; }")
    assert "static inline global" in " ".join(
        preprocessed(clang, must_port(source, target=OLD).text, ["-D__OPENCL_C_VERSION__=120"])
    )


@pytest.mark.parametrize("arms", [("typedef {} T;"), ("#define T {}")])
def test_an_image_of_some_builds_keeps_its_qualifier(arms, clang):
    head = f"#ifdef IMAGE\n{arms.format('write_only image2d_t' if 'typedef' in arms else 'image2d_t')}\n"
    head += f"#else\n{arms.format('global uint*')}\n#endif"
    body = "\n#ifdef IMAGE\nwrite_imageui(out, (int2)0, (uint4)g);\n#else\nout[g] = 1;\n#endif"
    text = must_port(kernel(body, head, "write_only T out"), target="local").text
    assert complaints(clang, text, STRICT) == complaints(clang, text, [*STRICT, "-DIMAGE"]) == ""


@pytest.mark.parametrize(
    "head",
    [
        "typedef image2d_t picture;\n"
        "void f(__read_only picture a, write_only IMAGE b, read_only TYPE(c, 2) d) {}",
        "DECLSPEC inline int f(int x) { return x; }\nstatic inline unsigned h(void) { return 1; }",
        "struct s { int a; } const __constant one = {1};\nvoid f(const T, const ARGS, real const x);",
        "int f(PARAMETERS) { __local DECLARATIONS; return (const T)1 + sizeof(const real); }\nMAIN(x) { }",
        "int f(int x) { return x ^ (x ^ 1) ^ OP(^, x) ^ SPACE(generic); }",
        "#define CALL(...) f(__VA_ARGS__)",
    ],
)
def test_valid_code_stays(head):
    assert must_port(kernel(head=head)).text == kernel(head=head)


def test_names_that_a_later_version_reserves_build_under_it(intel, oclgrind):
    head = "typedef struct { uint pipe; } queue_t;\n"
    head += "uint times(queue_t q, uint generic) { return q.pipe * generic; }"
    source = kernel(
        "const uint pipe = sub_group_broadcast(n, 0); queue_t q = {in[g]}; out[g] = times(q, pipe);", head
    )
    port = must_port(source, target="khr", sub_group_size=8)
    assert "-cl-std=CL2.0" in port.build_options and triples(intel(), port.text, port.build_options)
    assert triples(oclgrind, must_port(source, target="local", sub_group_size=8).text)


VARIADIC = kernel(
    'LOG("%d", n);\n    out[g] = CALL(times, in[g], FIRST(n, 0, 1));\n#ifndef CALL\n#error\n#endif',
    "#ifdef DEBUG\n#define LOG(...) printf(__VA_ARGS__)\n#else\n#define LOG(...)\n#endif\n"
    "#define CALL(f, rest...) f(rest)\n#define HEAD(a, ...) a\n#define FIRST(a, b, c) HEAD(a, b, c)\n"
    "uint times(uint a, uint b) { return a * b; }",
)


def test_variadic_macros_are_expanded_for_a_compiler_that_may_lack_them(oclgrind, clang):
    def uses_them(text, *options):
        return "variadic" in complaints(clang, text, ["-cl-std=CL1.2", "-pedantic", *options])

    text = must_port(VARIADIC, target=OLD).text
    assert uses_them(VARIADIC) and not uses_them(text) and not uses_them(text, "-DDEBUG")
    assert triples(oclgrind, text) and "printf" in preprocessed(clang, text, ["-DDEBUG"])
    assert unport(must_port(VARIADIC, strict=True).text) == VARIADIC


def test_variadic_macros_are_standard_in_version_3_unless_a_probe_failed():
    new = replace(OLD, language=(3, 0))
    assert must_port(VARIADIC, target=new).text == VARIADIC
    assert must_port(VARIADIC, target=replace(new, missing=frozenset({"__VA_ARGS__"}))).text != VARIADIC


def test_a_variadic_macro_in_a_condition_is_refused():
    source = kernel(head="#define HEAD(a, ...) a\n#define ON HEAD(1, 0)\n#if ON\n#endif")
    assert codes(source, target=OLD) == [("CP142", 4)]


FEATURES = {
    "pipe": ("int f(read_only pipe int p) {\nint x; read_pipe(p, &x); return x; }", "CP143"),
    "typedef of a pipe": ("typedef read_only pipe int source;\nint f(source p) { return 1; }", "CP143"),
    "block": ("int f(int x) { int (^twice)(int) = ^(int y) { return 2 * y; };\nreturn twice(x); }", "CP144"),
    "enqueue": (
        "int f(int x) { queue_t q = get_default_queue();\nreturn enqueue_kernel(q, 0, ndrange_1D(x), ^{}); }",
        "CP144",
    ),
}


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_with_no_port_is_refused_where_a_kernel_reaches_it(name, oclgrind):
    helper, code = FEATURES[name]
    for body in (CALL, "out[g] = sub_group_reduce_add(f(n));"):
        source = kernel(body, helper)
        for target in ("auto", "local", "khr", "nvidia", OLD):
            found = codes(source, target=target, sub_group_size=8)
            assert (code, 2) in found and "CP004" not in dict(found)
    assert must_port(kernel(CALL, helper), target=replace(OLD, language=(2, 0))).ok
    unreached = kernel(head=f"{helper}\nint h(int x) {{ return f(x); }}")
    assert triples(oclgrind, must_port(unreached, target="local").text)
    assert unport(must_port(unreached).text) == unreached


@pytest.mark.parametrize("guard", ["#ifdef __opencl_c_pipes", "#if __OPENCL_C_VERSION__ >= 200"])
def test_a_guarded_pipe_stays(guard):
    source = kernel(head=f"{guard}\nkernel void drain(read_only pipe int p) {{}}\n#endif")
    assert must_port(source).text == source


CAUSES = {
    "ambiguous-call": kernel("out[g] = f(n);", "int f(int x) { return sqrt(x); }"),
    "access-qualifier": REFUSED_BY_CLANG["access on a scalar"].replace("\n\n", "\n"),
    "inline-after-type": ACCEPTED_BY_CLANG["inline after a type"],
    "reinterpreted-pointer": kernel("out[g] = as_long(in) & 3;"),
    "implicit-int": kernel("out[g] = one;", "constant one = 1;"),
    "named-generic": kernel(CALL, "int f(int generic) { return generic; }"),
    "pipe": kernel(CALL, "int f(pipe int p) { return 1; }"),
    "device-enqueue": kernel(CALL, "int f(int x) { return ^{ return x; }(); }"),
    "variadic-macro": kernel("out[g] = HEAD(1, 2);", "#define HEAD(a, ...) a"),
}


def test_scan_names_each_cause_in_every_format(tmp_path):
    for cause, source in CAUSES.items():
        (tmp_path / f"{cause}.cl").write_text(source + "kernel void plain(global int* p) { *p = 1; }\n")

    def scanned(format_):
        return command.clport(
            "scan", tmp_path, "--strict", "--target", "local", "--format", format_
        ).stdout.decode()

    for file in json.loads(scanned("json"))["files"]:
        affected, plain = file["kernels"]
        (cause,) = {each["cause"] for each in affected["language"]}
        assert file["path"].endswith(f"{cause}.cl") and plain["language"] == []
        statuses = [each["verdicts"]["local"]["status"] for each in (affected, plain)]
        assert statuses == ["blocked" if cause in ("pipe", "device-enqueue") else "portable", "as-is"]
    assert "has an ambiguous call, line 2" in scanned("text")
    assert all("a declaration with no type" in scanned(each) for each in ("html", "sarif", "github"))


def test_a_pointer_is_cast_before_it_is_reinterpreted(pocl, clang):
    source = kernel("out[g] = *(global const uint*)(as_ulong(in + g) + as_long(0.0)) * n;")
    text = must_port(source).text
    assert "as_ulong(CLPORT_ADDRESS(in + g)) + as_long(0.0)" in text
    assert triples(pocl, text) and unport(text) == source
    assert preprocessed(clang, text, INTEL_MACROS) == preprocessed(clang, source, INTEL_MACROS)
