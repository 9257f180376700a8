"""A name that a template pastes from a host's macro is the name that the build forms, in the port too."""

import pytest

from clport.portfile.unport import restored
from compiler.lower.sketches import kernel, reference
from compiler.lower.test_host_mentions import SUM, assert_stops, run
from support.porting import must_port

CAT = "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n"
CALL = "if (sg) v = F(v);"

RIGHT = {
    "a vector's width": ("CAT(uint, N) w = CAT(vload, N)(g / 2, in); v = w.y + lane;", "-DN=2", ""),
    "a conversion": (CALL, "-DT=uchar", f"#define F(x) CAT(convert_, T)({SUM}(x & 7))"),
    "a literal": (CALL, "-DS=3", f"#define F(x) ({SUM}(x) * CAT(S, u))"),
    "a name in lower case": (CALL, "-Dcn=2", f"#define F(x) CAT(vload, cn)({SUM}(x & 1), in).y"),
    "a prefix in lower case": (
        "if (sg) v = F(v) + in[g];",
        "-Dto=convert_uchar",
        f"#define F(x) (CAT(to, _sat)({SUM}(x & 31)) + in[1])",
    ),
    "four pieces": (
        CALL,
        "-DT=uchar -DN=2",
        f"#define F(x) CAT(CAT(convert_, CAT(T, N)), _sat)((uint2)({SUM}(x & 31))).y",
    ),
    "a helper": (
        CALL,
        "-DOP=twice",
        f"uint op_twice(uint x) {{ return 2 * x; }}\n#define F(x) CAT(op_, OP)({SUM}(x))",
    ),
    "an operand that is not expanded": (
        f"uint wN = 5, w4 = 9; {CALL} v += w4;",
        "-DN=4",
        f"#define F(x) ({SUM}(x) + CAT_(w, N) + w##N)",
    ),
    "a string": (
        "if (sg) { F(v) }",
        "-DT=ushort",
        f"#define S_(a) #a\n#define S(a) S_(a)\n#define F(x) x += sizeof(S(T)); x = {SUM}(x) + 1; x *= 3;",
    ),
    "a constant": (
        f"for (int i = 0; i < CAT(ROUNDS_, K); ++i) v = {SUM}(v);",
        "-DK=1 -DROUNDS_1=2",
        "",
    ),
}
STOPPED = {
    "local memory": (f"__local uint t1[32]; CAT(t, K)[lid] = v; v = t1[lid ^ 1]; v = {SUM}(v);", "-DK=1", ""),
    "a changed bound": (f"int c1 = 1; CAT(c, K) += sg; while (c1--) v = {SUM}(v);", "-DK=1", ""),
    "a bound": (f"int c1 = sg; for (int i = 0; i < CAT(c, K); ++i) v = {SUM}(v);", "-DK=1", ""),
    "an exchange that a lower-case prefix picks": (
        "if (sg) v = CAT(op, _sum)(v);",
        "-Dop=all",
        f"uint all_sum(uint x) {{ return {SUM}(x); }}",
    ),
    "an exchange": ("if (sg) v = CAT(op_, K)(v);", "-DK=sum", f"uint op_sum(uint x) {{ return {SUM}(x); }}"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_the_port_is_right(name, intel, oclgrind):
    body, options, top = RIGHT[name]
    template = kernel(body, CAT + top)
    expected = reference(intel(), f"// options: {options}\n{template}")
    assert run(oclgrind, must_port(template, target="local"), options) == expected


def test_the_default_target_keeps_the_original(intel):
    body, options, top = RIGHT["a conversion"]
    template = kernel(body, CAT + top)
    port = must_port(template, target="auto")
    assert run(intel(), port, options) == reference(intel(), f"// options: {options}\n{template}")
    assert restored(port.text) == template


@pytest.mark.parametrize("name", STOPPED)
def test_the_build_stops_if_the_name_is_the_kernels_own(name, oclgrind):
    body, options, top = STOPPED[name]
    assert_stops(oclgrind, must_port(kernel(body, CAT + top), target="local"), options)
