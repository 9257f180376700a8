"""A helper that stays out of line must read the work-group's own local array on PoCL."""

import pytest

from clport.portfile.unport import unport
from compiler.lower.sketches import kernel
from support.cases import run_case
from support.porting import must_port

LOCAL_ARGUMENT = kernel(
    "__local uint t[32]; t[lid] = v; v = intel_sub_group_shuffle_xor(get(t, lid), 1) + get(t, lid);",
    "static __attribute__((noinline)) uint get(__local uint* t, uint i) { return t[i] * 3; }",
)


def test_a_static_helper_reads_the_kernels_array(pocl, intel):
    port = must_port(LOCAL_ARGUMENT).text
    assert run_case(pocl, port).tolist() == run_case(intel(), LOCAL_ARGUMENT).tolist()
    assert unport(port) == LOCAL_ARGUMENT


@pytest.mark.parametrize(
    ("helper", "argument"),
    [
        ("typedef __local uint* Tile;\nstatic APART uint get(Tile t, uint i) { return t[i]; }", "t"),
        (
            "struct T { __local uint* p; };\nstatic APART uint get(struct T t, uint i) { return t.p[i]; }",
            "(struct T){t}",
        ),
        (
            "// options: -DOWN=static -DIN=local\nOWN APART uint get(IN uint* t, uint i) { return t[i]; }",
            "t",
        ),
    ],
    ids=["typedef", "struct", "host's macros"],
)
def test_however_the_helper_is_spelled(helper, argument, pocl, intel):
    body = f"__local uint t[32]; t[lid] = v; v = intel_sub_group_shuffle_xor(get({argument}, lid), 1);"
    source = kernel(body, f"#define APART __attribute__((noinline))\n{helper}")
    assert run_case(pocl, must_port(source).text).tolist() == run_case(intel(), source).tolist()


def test_a_helper_that_other_programs_can_call_stays_as_it_is():
    assert "CLPORT_INLINED" not in must_port(LOCAL_ARGUMENT.replace("static ", "")).text
