"""Whatever a host's macro holds, a template's port is right or stops its own build."""

import re

import pytest

import clport
from clport.device import BuildError
from clport.portfile.unport import restored
from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port

SUM = "sub_group_reduce_add"
LOOP = f"for (int i = 0; i < 3; ++i) v += {SUM}(v) + {{}};"
TILE = "__local uint t[32]; t[lid] = v; v = {}; v += intel_sub_group_shuffle(v, 1);"
FILLED = "__local uint t[32]; t[lid] = v; /*sync*/ "
NEIGHBOUR = "-DM(x)=(&x)[1-2*(int)(lid&1)]"
THROUGH_T = "-DPUT(x)=(t[lid]=x) -DGET(i)=t[i]"
PICK = "-DM(c,a)=((c)?(a):0)"

RIGHT = {
    "a constant": (f"if (sg) v = {SUM}(v + M);", "-DM=as_uint(1.0f)", ""),
    "a load": (f"if (sg) v = {SUM}(v) + in[g] * M;", "-DM=in[g+1]", ""),
    "a lane": (f"v = {SUM}(M);", "-DM=get_sub_group_local_id()", ""),
    "an effect on data": (f"uint w = 1; if (sg) v = {SUM}(M(2)); v += w;", "-DM(k)=(w*=k)", ""),
    "steps its argument": (LOOP.format("M(i)"), "-DM(k)=(k+=sg)", ""),
    "changes a bound": (f"int c = 1; v += M(c); while (c--) v = {SUM}(v);", "-DM(k)=(k+=sg)", ""),
    "skips an assignment": (f"int c = 1; v += M(sg, c = 2); while (c--) v = {SUM}(v);", PICK, ""),
    "skips an exchange": (f"v = M(sg, {SUM}(v));", PICK, ""),
    "two statements": (f"uint w = 1; if (sg) {{ v = {SUM}(v); M; }} v += w;", "-DM=++v;++w", ""),
    "a default with an exchange": ("v = M(v);", "-DOTHER", f"#ifndef M\n#define M(x) {SUM}(x)\n#endif"),
    "a default bound": (
        f"for (int i = 0; i < M; ++i) v = {SUM}(v);",
        "-DOTHER",
        "#ifndef M\n#define M n\n#endif",
    ),
    "a list": (f"v = {SUM}(M(v, L));", "-DL=1,2 -DM(x,l)=N(x,l) -DN(x,a,b)=(x*b+a)", ""),
    "a shuffle's arguments": ("v = intel_sub_group_shuffle(L);", "-DL=v,1", ""),
    "two arities": (f"#if A\nv = M(v);\n#else\nv = M(v, 2);\n#endif\nv = {SUM}(v);", "-DM(a,b)=a*b", ""),
    "a built-in's name": (f"int step = 2; while (step--) v = {SUM}(M);", "-DM=max(v,9u)", ""),
    "a guarded load": (f"if (g < 48) v = {SUM}(M);", "-DM=in[g<48?g:1<<28]", ""),
    "a guarded effect": (f"uint w = 1; if (sg) v = {SUM}(M); v += w;", "-DM=w++", ""),
    "reads its operands": (
        "__local uint2 t[32]; t[lid] = v; /*sync*/ v = M(t[lid ^ 1].y, t[lid].x);",
        "-DM(a,b)=(a-b)",
        "",
    ),
    "a list of its operand": (FILLED + "uint2 u = (uint2)(M(t[lid])); v = u.x + u.y;", "-DM(x)=x,1", ""),
    "a sum of its operand": (FILLED + "v = 2 * M(t[lid]) + 1;", "-DM(x)=x+x", ""),
    "a loose factor": (f"if (sg) v = {SUM}(v) - in[g] * M;", "-DM=lid+g", ""),
    "a loose call": (f"if (sg) v = {SUM}(v) * M(g);", "-DM(x)=x+lid", ""),
    "a tight index": (FILLED + "v = t[M % 32];", "-DM=(lid^1)", ""),
    "a load into a variable": (f"if (g >= 48) return; uint u = M; v = {SUM}(u);", "-DM=in[g<48?g:1<<28]", ""),
    "a shuffled load": ("if (sg) v = intel_sub_group_shuffle(M, 1);", "-DM=in[g]", ""),
    "an effect on a variable": (
        f"uint w = 1; if (sg) {{ uint u = M; v = {SUM}(u); }} v += w;",
        "-DM=w++",
        "",
    ),
    "a constant for a bound": (
        f"if (sg) {{ int c = n * M; for (int i = 0; i < c; ++i) v += {SUM}(v); }}",
        "-DM=2",
        "",
    ),
    "lower-case arms": (
        "if (sg) v = fold(v);",
        "-DB",
        f"#if A\n#define fold(x) {SUM}(x)\n#elif B\n#define fold(x) sub_group_reduce_max(x)\n#endif",
    ),
    "a private array of a host's type": (f"T a[1] = {{v}}; v = {SUM}(M);", "-DT=uint -DM=a[0]", ""),
}
STOPPED = {
    "names a built-in": (f"if (sg) v = M(v) + {SUM}(v);", "-DM=sub_group_reduce_max", ""),
    "replaces `barrier`": (f"v = {SUM}(v); barrier(CLK_LOCAL_MEM_FENCE);", "-Dbarrier=mem_fence", ""),
    "takes an address": (FILLED + "v = M(t[lid]);", NEIGHBOUR, ""),
    "of a const element": (FILLED + f"const __local uint *p = t; v = {SUM}(v) + M(p[lid]);", NEIGHBOUR, ""),
    "stores to a macro's element": (FILLED + "v = M(AT(lid));", "-DM(x)=x++", "#define AT(i) t[i]"),
    "a loose index": (FILLED + "v = t[lid + 0 * M];", "-DM=n+1-2*(lid&1)", ""),
    "a loose test": (FILLED + "if (lane == 0 && M) t[sg * 16] = v;", "-DM=0||lane==1", ""),
    "a loose test before an exchange": (f"if (M && {SUM}(v) & 1) v++;", "-DM=sg||n>5", ""),
    "a load for a test": (f"if (sg) {{ if (M & 1) v++; v = {SUM}(v); }}", "-DM=in[g]", ""),
    "declares a buffer": ("M; v = PUT(v); v = GET(lid ^ 1);", f"-DM=__local/**/uint(t)[32] {THROUGH_T}", ""),
    "makes an array local": ("M uint t[32]; v = PUT(v); v = GET(lid ^ 1);", f"-DM=__local {THROUGH_T}", ""),
    "makes the source's array local": ("M uint t[32]; t[lid] = v; v = t[lid ^ 1];", "-DM=__local", ""),
    "steps its operand": (TILE.format("M(t[lid])") + "v += t[lid ^ 1];", "-DM(x)=x++", ""),
    "stores to its operand": (f"v = {SUM}(M(out[g + 64])); v += out[(g ^ 1) + 64];", "-DM(x)=(x=3)", ""),
    "an exchange": (f"v = {SUM}(v); if (sg) v = M;", f"-DM={SUM}(v)", ""),
    "an exchange with no shim": (f"v = {SUM}(v); v = M(v);", "-DM(x)=sub_group_reduce_max(x)", ""),
    "a built-in for a name": (f"v = {SUM}(v); if (sg) v = M(v);", f"-DM={SUM}", ""),
    "the only exchange": ("v = M(v);", "-DM(x)=intel_sub_group_shuffle(x,1)", ""),
    "a query in a helper": (f"v = {SUM}(f());", "-DM=get_sub_group_id()", "uint f(void) { return M; }"),
    "a helper": ("v = f(v); if (sg) v = M(v);", "-DM(x)=f(x)", f"uint f(uint x) {{ return {SUM}(x); }}"),
    "a macro of the source's": ("v = OWN(v); if (sg) v = M(v);", "-DM=OWN", f"#define OWN(x) {SUM}(x)"),
    "one that is gone": (
        f"#define OWN(x) {SUM}(x)\nv = OWN(v); if (sg) v = M(v);\n#undef OWN\n",
        "-DM=OWN",
        "",
    ),
    "undefined later": (f"v = {SUM}(v); if (sg) v = M;\n#undef M\n", f"-DM={SUM}(v)", ""),
    "a barrier": (f"v = {SUM}(v); if (sg) M;", "-DM=barrier(CLK_LOCAL_MEM_FENCE)", ""),
    "a jump": (f"v += M; v = {SUM}(v);", "-DM=({if(sg)return;1;})", ""),
    "a counter": (LOOP.format("M"), "-DM=(i+=sg)", ""),
    "a staged variable": (
        "uint w = v; v = 0; for (int i = 0; i < 8; ++i) v += intel_sub_group_shuffle(w, i) + M;",
        "-DM=w++",
        "",
    ),
    "local memory": (TILE.format("M"), "-DM=t[lid^1]", ""),
    "a buffer": (f"out[g + 64] = v; v = {SUM}(M(1));", "-DM(k)=out[(g^k)+64]", ""),
    "an alias of a buffer": (
        f"const __global uint *p = out + 64; out[g + 64] = v; v = {SUM}(M);",
        "-DM=p[g^1]",
        "",
    ),
    "a speculated effect": (f"uint w = 1; if (sg) {{ uint u = M + N; v = {SUM}(u); }}", "-DM=w++ -DN=1", ""),
    "a bound that differs": (f"for (int i = 0; i < M; ++i) v = {SUM}(v);", "-DM=sg", ""),
    "a query for a bound": (f"for (int i = 0; i < M; ++i) v = {SUM}(v);", "-DM=get_sub_group_id()", ""),
    "in place of a number": (
        f"for (int i = 0; i < M; ++i) v = {SUM}(v);",
        "-DM=sg",
        "#ifndef M\n#define M 2\n#endif",
    ),
    "in place of a default": (
        f"v = {SUM}(v); if (sg) v = M(v);",
        f"-DM={SUM}",
        "#ifndef M\n#define M(x) max(x, 1u)\n#endif",
    ),
}


def run(device, port, options):
    return run_case(device, port.text, [*port.build_options, *options.split()]).tolist()


def assert_stops(device, port, options):
    with pytest.raises(BuildError) as caught:
        run(device, port, options)
    assert re.search(r"error: .*(clport:|clport_needs_)", caught.value.result.log), caught.value.result.log


@pytest.mark.parametrize("name", RIGHT)
def test_the_port_is_right(name, intel, oclgrind):
    body, options, top = RIGHT[name]
    template = kernel(body, top)
    expected = reference(intel(), f"// options: {options}\n{template}")
    assert run(oclgrind, must_port(template, target="local"), options) == expected


@pytest.mark.parametrize("name", STOPPED)
def test_the_build_stops(name, oclgrind):
    body, options, top = STOPPED[name]
    assert_stops(oclgrind, must_port(kernel(body, top), target="local"), options)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RIGHT, *STOPPED])
def test_on_other_compilers(name, intel, pocl):
    body, options, top = (RIGHT | STOPPED)[name]
    template = kernel(body, top)
    for device, target in (pocl, "auto"), (intel(32), "khr"):
        port = must_port(template, target=target)
        if name in STOPPED:
            assert_stops(device, port, options)
        else:
            assert run(device, port, options) == reference(intel(), f"// options: {options}\n{template}")


@pytest.mark.parametrize(
    "keyword", ["KERNEL", "ENTRY __attribute__((reqd_work_group_size(32, 1, 1)))", "ENTRY"]
)
def test_a_macro_may_be_the_keyword_of_a_kernel(keyword, oclgrind):
    template = f"""// launch: global=64 local=32 n=3
    {keyword} void k(global const uint* in, global uint* out, int n) {{
        out[get_global_id(0)] = {SUM}(1);
    }}"""
    port, options = must_port(template, target="local", sub_group_size=32), "-DKERNEL=__kernel -DENTRY=kernel"
    if keyword == "ENTRY":
        assert_stops(oclgrind, port, options)
    else:
        assert run(oclgrind, port, options)[:64] == [32] * 64


def test_parameters_that_a_macro_declares_must_be_inputs(intel, oclgrind):
    template = kernel(f"v = {SUM}(M(v));").replace("__global const uint* in", "INPUTS")
    port, options = must_port(template, target="local"), "-DM(x)=x+1 -DINPUTS=__global/**/uint{}*in"
    inputs = options.format("/**/const")
    assert run(oclgrind, port, f"{inputs} -Werror") == reference(intel(), f"// options: {inputs}\n{template}")
    assert_stops(oclgrind, port, options.format(""))


@pytest.mark.parametrize(
    "name",
    [
        "a default bound",
        "two arities",
        "undefined later",
        "a query in a helper",
        "takes an address",
        "a loose index",
        "a loose test",
    ],
)
def test_the_checks_come_out_again(name):
    body, _, top = (RIGHT | STOPPED)[name]
    assert restored(must_port(kernel(body, top)).text) == kernel(body, top)


def test_the_vendors_compiler_takes_any_macro(intel):
    body, options, top = STOPPED["an exchange"]
    template = kernel(body, top)
    assert run(intel(), must_port(template), options) == reference(
        intel(), f"// options: {options}\n{template}"
    )


@pytest.mark.parametrize(
    "body", [f"v = PICK({SUM}(n++));", "__local uint t[32]; t[lid] = v; STEP(t[lid]); v = t[lid ^ 1];"]
)
def test_what_no_check_covers_is_refused(body):
    port = clport.rewrite(kernel(body), target="local")
    assert [each.code for each in port.diagnostics if each.severity == "error"] == ["CP202"]


def test_copies_of_a_template_can_be_joined(intel, oclgrind):
    template = kernel(f"for (int i = 0; i < N; ++i) v = {SUM}(M(v));")
    port = must_port(template, target="local").text
    first = "#define N 1\n#define M(x) x\n#define k other\n{}\n#undef k\n#undef N\n#undef M\n"
    second = "#define N 2\n#define M(x) (x + 1)\n"
    found = run_case(oclgrind, template.partition("\n")[0] + "\n" + first.format(port) + second + port)
    assert found.tolist() == reference(intel(), second + template)


def test_a_function_that_the_host_joins_cannot_use_the_devices_sub_groups(intel):
    port = must_port(kernel(f"v = joined({SUM}(v));"), target="khr")
    with pytest.raises(BuildError) as caught:
        run_case(intel(32), f"uint joined(uint x) {{ return {SUM}(x); }}\n{port.text}", port.build_options)
    assert "clport_needs_the_source_of_joined" in caught.value.result.log
