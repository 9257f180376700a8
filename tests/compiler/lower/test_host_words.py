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


@pytest.mark.parametrize(
    "statements",
    [
        "v = as_uint(intel_sub_group_shuffle_xor(NEGATIVE((T)(v & 15)), 3));",
        "T f = NEGATIVE((T)(v & 15)); v = as_uint(intel_sub_group_shuffle_xor(f, 3));"
        "((global T*)out)[64 + g] = f;",
        "v = as_uint(intel_sub_group_shuffle_xor(HOSTS((T)(v & 15)), 3));",
        "v = as_uint(intel_sub_group_shuffle_down((T)v, HOSTS((T)(v & 7)), 3));",
        "v = as_uint(intel_sub_group_shuffle_xor(HOSTS(convert_float8(vload8(g, in) & 15)), 3).s6);",
        "v = as_uint(sub_group_reduce_max(HOSTS((T)(v & 15))));",
        "v = as_uint(work_group_reduce_min(HOSTS((T)(v & 255))));",
        "T f = HOSTS((T)(v & 15)); v = intel_sub_group_shuffle_xor(v, 3); v += as_uint(f);",
        "float f; f = HOSTS((T)(v & 15)); v = intel_sub_group_shuffle_xor(v, 3) + as_uint(f);",
        "T f = HOSTS((T)(v & 15)); v = as_uint(intel_sub_group_shuffle_xor(f, 3)) * 3 + as_uint(f);",
        "v = as_uint(HOSTS((T)(v & 15))) ^ intel_sub_group_shuffle_xor(v, 3);",
        "v = as_uint(HOSTS((T)(v & 15)) / intel_sub_group_shuffle_xor((T)(v % 9 + 1), 3));",
        "T f[2] = {HOSTS((T)(v & 15)), 1}; v = intel_sub_group_shuffle_xor(v, 3) + as_uint(f[0]);",
    ],
)
def test_and_its_own_negation_inside_a_macro(statements, intel):
    """Sub-groups of 16 do not fit in native ones of 8, so they exchange through local memory."""
    source = kernel(statements, "#define NEGATIVE(x) (-(x))")
    options, port = ["-DT=float", "-DHOSTS(x)=(-(x))"], must_port(source, target="khr")
    expected = run_case(intel(), source, [*options, "-cl-std=CL2.0"]).tolist()
    assert run_case(intel(8), port.text, [*options, *port.build_options]).tolist() == expected


def test_a_macro_named_float_stops_the_build(clang):
    port = must_port(kernel("float x = v; v = intel_sub_group_shuffle_xor(x, 1);"), target="local").text
    assert "clport: a macro named float" in complaints(clang, port, ["-Dfloat=double"])


def test_a_macro_that_counts_is_not_written_out():
    step = "#define STEP(x) if (sg & 1) { x = sub_group_reduce_add(x) + __COUNTER__; }"
    port = clport.rewrite(kernel("STEP(v) v += __COUNTER__;", step), target="local")
    assert not port.ok
    assert "`__COUNTER__` would then count differently" in port.diagnostics[0].message
