"""Macros, the host's and the source's, that change a shim's types, constants or arguments."""

import pytest

import clport
from compiler.lower.sketches import kernel
from support.cases import run_case
from support.compiler import complaints
from support.porting import must_port


@pytest.mark.parametrize(
    ("statements", "option"),
    [
        ("SIGN int x = v; v = sub_group_reduce_max(x);", "-DSIGN=unsigned"),
        ("unsigned WIDTH x = v; x <<= 8; v = intel_sub_group_shuffle_xor(x, 1) >> 16;", "-DWIDTH=long"),
        ("v = intel_sub_group_shuffle_down(TWO(v), 1) + N;", "-DN=1"),
        ("v = as_uint(sub_group_scan_exclusive_min((float)(v & 255)));", "-DINFINITY=1e30f"),
    ],
)
def test_a_template_gives_the_originals_numbers(statements, option, intel, oclgrind):
    source = kernel(statements, "#define TWO(a) a, a")
    port = must_port(source, target="local").text
    assert run_case(oclgrind, port, [option]).tolist() == run_case(intel(), source, [option]).tolist()


@pytest.mark.parametrize("negation", ["-(T)(v & 15)", "-0.0f - (float)(v & 15)"])
def test_each_sub_group_keeps_its_own_negation_on_intel(negation, intel):
    source = kernel(f"v = as_uint(intel_sub_group_shuffle_xor({negation}, 3));")
    expected = run_case(intel(), source, ["-DT=float"]).tolist()
    assert run_case(intel(), must_port(source, target="local").text, ["-DT=float"]).tolist() == expected


def test_a_macro_named_float_stops_the_build(clang):
    port = must_port(kernel("float x = v; v = intel_sub_group_shuffle_xor(x, 1);"), target="local").text
    assert "clport: a macro named float" in complaints(clang, port, ["-Dfloat=double"])


def test_a_macro_that_counts_is_not_written_out():
    step = "#define STEP(x) if (sg & 1) { x = sub_group_reduce_add(x) + __COUNTER__; }"
    port = clport.rewrite(kernel("STEP(v) v += __COUNTER__;", step), target="local")
    assert not port.ok
    assert "`__COUNTER__` would then count differently" in port.diagnostics[0].message
