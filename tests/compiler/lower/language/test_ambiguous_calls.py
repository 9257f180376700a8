"""Calls that fit several overloads. Clang says which those are, and a twin with casts gives the numbers."""

import itertools
import random
import re

import pytest

import clport
from clport.catalog import standard
from clport.catalog.operations import Role
from clport.compiler.sema.ambiguity import OVERLOADED
from clport.compiler.sema.unit import Unit
from clport.portfile.unport import unport
from support.cases import run_case
from support.compiler import complaints
from support.porting import must_port

VARIABLES = {
    "c": "char",
    "uc": "uchar",
    "s": "short",
    "i": "int",
    "u": "uint",
    "l": "long",
    "z": "size_t",
    "b": "bool",
    "h": "half",
    "f": "float",
    "d": "double",
    "e": "enum E",
    "v": "float4",
    "iv": "int4",
}
OPERANDS = [*VARIABLES, "1", "2u", "0.5", "0.5f", "-3", "300"]


def kernel(body, head=""):
    """In `body` and `head`, `@type(x)` is a cast that only the twin has."""
    return f"""// launch: global=32 local=16 n=3
{head}
__kernel void k(__global const uint* in, __global uint* out, int n) {{
    const uint g = get_global_id(0), u = in[g];
    const int i = as_char4(u).x;
    const uchar uc = u >> 8;
    const float f = i / 7.0f;
    {body}
}}
"""


def lenient(text):
    return re.sub(r"@\w+\(((?:[^()]|\([^()]*\))*)\)", lambda found: found[1], text)


def twin(text):
    return re.sub(r"@(\w+)\(", r"(\1)(", text)


def errors(clang, source, options=()):
    flags = ["-cl-std=CL1.2", "-w", "-ferror-limit=0", "-fno-caret-diagnostics", "-fshow-overloads=best"]
    found = re.findall(r"<stdin>:(\d+):\d+: error: (.*)", complaints(clang, source, [*flags, *options]))
    return {int(line): message for line, message in found}


def sampled_calls():
    chooser = random.Random(0)
    for name in (each for each in OVERLOADED if each != "ctz" and "_rt" not in each):
        roles = [each.role for each in standard.FUNCTIONS[name].operands] or [Role.VALUE]
        pointer = "halves" if name.startswith("vstore") else "&i"
        pools = [{Role.POINTER: [pointer], Role.OFFSET: ["0"]}.get(each, OPERANDS) for each in roles]
        every = list(itertools.product(*pools))
        for arguments in chooser.sample(every, min(len(every), 150 if name in ("max", "select") else 6)):
            yield f"{name}({', '.join(arguments)});"


def test_exactly_the_calls_that_clang_finds_ambiguous_are_cast_or_refused(clang):
    parameters = ", ".join(f"{type_} {name}" for name, type_ in VARIABLES.items())
    head = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    head += f"enum E {{A}}; void k(global half* halves, {parameters}) {{"

    def source(calls):
        return "\n".join([head, *calls, "}"])

    calls = list(sampled_calls())
    found = {calls[line - 3]: message for line, message in errors(clang, source(calls)).items()}
    ambiguous = {call for call, message in found.items() if "ambiguous" in message}
    calls = [each for each in calls if each in ambiguous or each not in found]
    refused = {calls[each.line - 3] for each in clport.rewrite(source(calls)).diagnostics}
    calls = [each for each in calls if each not in refused]
    text = must_port(source(calls), target="pocl").text
    changed = {
        old for old, new in zip(calls, text.splitlines()[-1 - len(calls) : -1], strict=True) if old != new
    }
    assert changed | refused == ambiguous and len(changed) > 3 * len(refused) > 0
    assert errors(clang, text) == {}


STORES = [
    "as_uint(max(f, @float(0.1)) + mad(f, @float(2.0), f) + clamp(f, @float(0), @float(1)))",
    "as_uint(sqrt(@float(2)) * fabs(@float(i)) + pown(@float(2), n) + mix(f, 3.0f, @float(0.25)))",
    "as_uint(max(min(f, @float(1.5)), @float(-1.5)) + fmin(sqrt(@float(n)), @float(M_PI)))",
    "max(u, @uint(9)) + min(get_global_id(0), @size_t(n)) + mul24(g, @uint(3)) + min(g, @uint(n - 1))",
    "rotate(u, @uint(3)) + rotate(uc, @uchar(3)) + add_sat(uc, @uchar(100)) + max(@int(uc), i)",
    "select(u, @uint(0), i) + as_uint(select(f, @float(0.0), i < 0)) + max(@int(uc), @int((short)i))",
    "as_uint(select(@float4(1.0f), @float4(2.0f), (int4)(i, -i, 0, -1)).y) + max(@float(i), @float(0.5)) * 2",
]
PROGRAMS = {
    "expressions": kernel(" ".join(f"out[g + {32 * at}] = {each};" for at, each in enumerate(STORES))),
    "double": kernel(
        """const double d = i / 7.0;
    vstore2(as_uint2(max(@double(0.1f), d) + sqrt(@double(2)) + mad(@double(f), 0.1, @double(f))), g, out);
    out[64 + g] = as_uint(max(f, @float(0.5))) + select(d, 9.0, @long(i));"""
    ),
    "macros": kernel(
        "out[g] = as_uint(FLOOR(f) + max(f, @float(LIMIT)))"
        " + MOST(u, @uint(2)) + MOST(i, 2) + OP(u, @uint(7));",
        "#define FLOOR(x) max((x), @float(0.5))\n#define MOST(a, b) max((a), (b))\n#define OP min\n"
        "#define LIMIT 2\n#if LIMIT < 2\n#error\n#endif",
    ),
    "a macro that #if reads": kernel(
        "out[g] = CAP(u);",
        "#define LIMIT 99\n#define CAP(x) min(x, @uint(LIMIT))\n#if LIMIT < 2\n#error\n#endif",
    ),
    "records and helpers": kernel(
        "cell c = {{f, 2}, u}; out[g] = as_uint(least(&c))"
        " + max(c.count, @uint(1)) + min(one(), @uint(i & 3));",
        "typedef float real;\ntypedef struct { real at[2]; uint count; } cell;\n"
        "uint one(void) { return 1; }\n"
        "real least(cell* c) { return min(c->at[0], @float(0.3)); }",
    ),
    "exchanges under a branch": kernel(
        """out[g] = 0;
    if (g % 16 < 8) out[g] = max(sub_group_reduce_add(u >> 8), @uint(5))
        + min(@uint(sub_group_reduce_max(i & 63) + 1), g);""",
        "__attribute__((intel_reqd_sub_group_size(8)))",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_port_gives_the_numbers_of_its_twin(name, oclgrind, clang):
    source = lenient(PROGRAMS[name])
    assert any("ambiguous" in each for each in errors(clang, source, ["-Dcl_intel_subgroups"]).values())
    expected = run_case(oclgrind, must_port(twin(PROGRAMS[name]), target="local").text)
    assert (run_case(oclgrind, must_port(source, target="local").text) == expected).all()
    assert unport(must_port(source).text) == source


@pytest.mark.parametrize("name", ["expressions", "macros", "exchanges under a branch"])
def test_the_vendors_compiler_gets_the_casts_too(name, intel):
    text = PROGRAMS[name]
    assert (run_case(intel(), must_port(lenient(text)).text) == run_case(intel(), twin(text))).all()


TEMPLATES = {
    "typedef": "#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif",
    "macro": "#ifdef WIDE\n#define real double\n#else\n#define real float\n#endif",
    "macro in the untried arm": "#ifndef NARROW\n#define real double\n#else\n#define real float\n#endif",
    "default": "#ifndef REAL\n#define REAL float\n#endif\ntypedef REAL real;",
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_build_of_a_template_gets_its_own_overload(name, oclgrind):
    body = "const real x = i / (real)7; out[g] = (max(x, @real(0.1)) + 1) * 100000000;"
    text = kernel(body, TEMPLATES[name])
    port = must_port(lenient(text), target="local").text
    for options in (["-DNARROW"], ["-DWIDE", "-DREAL=double"]):
        assert (run_case(oclgrind, port, options) == run_case(oclgrind, twin(text), options)).all()


def test_each_arm_of_a_function_is_cast(clang):
    body = (
        "out[g] = max(u,\n#if A\n1\n#elif B\n0.5f\n#else\n2u\n#endif\n);\n#if C\nout[g] += sqrt(n);\n#endif"
    )
    port = must_port(kernel(body), target="local").text
    assert all(errors(clang, port, [f"-D{name}"]) == {} for name in "ABC")


def test_a_header_is_cast(tmp_path, clang):
    (tmp_path / "relu.h").write_text("float relu(float x) { return max(x, 0.0); }\n")
    source = kernel("out[g] = relu(f);", '#include "relu.h"')
    assert errors(clang, must_port(source, filename=tmp_path / "k.cl", target="local").text) == {}


@pytest.mark.parametrize(
    "call",
    ["max(i, u)", "clamp(i, 0, u)", "min(u, -1)", "add_sat(uc, i)", "hadd(u, i)", "abs(f)", "any(u)"],
)
def test_a_call_with_no_evident_meaning_is_refused(call):
    port = clport.rewrite(kernel(f"out[g] = {call};"))
    assert [(each.code, each.line) for each in port.diagnostics] == [("CP141", 8)] and not port.ok


@pytest.mark.parametrize(
    ("body", "head"),
    [
        ("out[g] = pow(f, 2) + fmax(f, 0) + max((float4)f, 0.5).x + min(i, n);", ""),
        ("out[g] = max(u, 0);", "#define max(a, b) ((a) > (b) ? (a) : (b))"),
        ("T x = i; out[g] = max(x, 0) + min(f, LIMIT);", ""),
        ("out[g] = max(f, M_PI_F);", "#ifndef M_PI_F\n#define M_PI_F 3.14159\n#endif"),
    ],
)
def test_other_calls_stay(body, head):
    assert must_port(kernel(body, head)).text == kernel(body, head)


@pytest.mark.parametrize(
    "body",
    [
        "int x = 1; { float y = 0, x = f; out[g] = max(x, n); }",
        "unsigned int x = 1; out[g] = max(x, 1);",
        "uchar x = 1; out[g] = max(x + x, x);",
        "float4 v = f; out[g] = max(v.x, 0) + sqrt(n * 2);",
        "typedef float R; R x = f; out[g] = max(x, 0);",
        "out[g] = max(*in, 1);",
        "out[g] = max(in[0] - 1, 1);",
        "out[g] = max((float)n / 2, n);",
        "out[g] = max((int)f * f, n);",
        "out[g] = max(f < 1, f);",
    ],
)
def test_the_screen_of_tokens_clears_no_ambiguous_call(body, clang):
    assert errors(clang, kernel(body)) and not errors(clang, must_port(kernel(body), target="local").text)


def test_a_function_with_only_plain_calls_is_not_parsed(monkeypatch):
    monkeypatch.setattr(Unit, "tree_of", None)
    source = kernel("float4 v = f; T t = 1; out[g] = min(i + 1, n) + mad(v.x, f, 2.0f) + max(t, 0);")
    assert must_port(source).text == source
