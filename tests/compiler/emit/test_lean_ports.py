"""A port holds only the shims that it reaches, and can still be joined with any other."""

import re
from itertools import permutations

import numpy as np
import pytest

from clport.device import Launch
from clport.portfile.unport import shims_of
from support.cases import all_cases
from support.compiler import complaints
from support.porting import must_port

ONE_SHUFFLE = """__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global int* p) {
    p[get_global_id(0)] = intel_sub_group_shuffle_xor(p[get_global_id(0)], 2);
}
"""
IDS = np.arange(16, dtype=np.int32)


def kernel(name, statements, head=""):
    first = f"{head}\n__attribute__((intel_reqd_sub_group_size(8))) kernel void {name}(global int *p) {{"
    return f"{first}\n    int g = get_global_id(0), v = p[g];\n    {statements}\n}}\n"


def output(worker, text, name="k", options=()):
    result = worker.run(text, list(options), [Launch(name, (16,), (16,), [IDS.copy()])])
    assert not result.findings
    return result.buffers[0][0].tolist()


@pytest.mark.parametrize(
    ("target", "most"), [("nvidia", 40), ("local", 60), ("mali-g610", 116), ("auto", 186)]
)
def test_one_shuffle_costs_few_lines(target, most):
    lines = must_port(ONE_SHUFFLE, target=target).text.splitlines()
    assert len(lines) <= most
    assert max(map(len, lines)) <= 120


@pytest.mark.parametrize(
    ("target", "others"),
    [("mali-g610", "pocl|nvidia|__nv_|mesa|intel's|oclgrind"), ("nvidia", "pocl|mesa|khr_sub")],
)
def test_the_shims_name_no_other_device_and_redefine_no_keyword(target, others):
    for each in all_cases():
        shims = shims_of(must_port(each.source, target=target).text)
        assert not re.search(others, re.sub(r"#(ifndef|define) cl_khr_\w+", "", shims), re.I), each.name
        assert not re.search(r"#define (if|else|for|while|do|switch)\b", shims)
        assert max(map(len, shims.splitlines()), default=0) <= 120, each.name


def test_a_variable_that_a_wider_pointer_reaches_is_aligned_for_every_target():
    source = kernel(
        "k", "int a[4] = {v, g}; p[g] = intel_sub_group_shuffle_xor((*(int4 *)a).y + a[v & 3], 1);"
    )
    for target in ("nvidia", "mali-g610"):
        assert (
            "#define CLPORT_ALIGNED __attribute__((__aligned__(128)))"
            in must_port(source, target=target).text
        )


JOINED = {
    "a": (kernel("a", "p[g] = intel_sub_group_shuffle_xor(v, 1);"), IDS ^ 1),
    "b": (kernel("b", "p[g] = intel_sub_group_shuffle_xor((float2)(v * 0.5f), 2).y * 2;"), IDS ^ 2),
    "c": (kernel("c", "p[g] = intel_sub_group_shuffle_xor(v, 4);"), IDS ^ 4),
    "d": (
        kernel("d", "if (g < 8) p[g] = sum(v);", "int sum(int v) { return sub_group_reduce_add(v); }"),
        np.where(IDS < 8, 28, IDS),
    ),
}
"""`a` and `c` have the same shims."""


@pytest.mark.parametrize("target", ["auto", "local", "khr"])
def test_ports_with_other_shims_join_in_any_order(target, clang, pocl, intel):
    ports = {name: must_port(source, target=target) for name, (source, _) in JOINED.items()}
    for order in permutations("abd"):
        text = "".join(ports[name].text for name in (*order, "c"))
        assert complaints(clang, text, ["-DCLPORT_FORCE_LOCAL", "-Wno-unused-variable"]) == ""
    worker = intel(16) if target == "khr" else pocl
    for name, (_, expected) in JOINED.items():
        assert output(worker, text, name, ports[name].build_options) == expected.tolist()


def test_a_later_port_does_not_take_a_supplied_macro_for_the_devices(clang):
    first = kernel("a", "p[g] = sub_group_shuffle(v, 0);", "#ifndef cl_khr_subgroup_shuffle\n#error\n#endif")
    text = "".join(must_port(each, target="khr").text for each in (first, JOINED["b"][0]))
    lacking = "#undef cl_khr_subgroup_shuffle\n#define sub_group_shuffle absent\n"
    assert "error" not in complaints(clang, lacking + text, ["-cl-std=CL2.0"])


@pytest.mark.parametrize(
    ("statements", "options", "expected"),
    [
        ("T x = v * 0.5f; p[g] = intel_sub_group_shuffle_xor(x, 1) * 2;", ["-DT=float"], IDS ^ 1),
        ("double x = v * 0.5f; p[g] = intel_sub_group_shuffle_xor(x, 1) * 2;", ["-Ddouble=float"], IDS ^ 1),
        (
            "p[g] = intel_sub_group_shuffle(v, 0) * 0 + sizeof(intel_sub_group_shuffle((short)v, 0));",
            [],
            IDS * 0 + 2,
        ),
        (
            "__typeof__(intel_sub_group_shuffle_xor(0.5f, 1)) x = 0.5f;"
            "p[g] = intel_sub_group_shuffle_xor(v, 1) * x * 2;",
            [],
            IDS ^ 1,
        ),
        (
            "\n#ifdef WIDE\nlong x = (long)v << 32;\n#else\nint x = v;\n#endif\n"
            "p[g] = intel_sub_group_shuffle_xor(x, 1) >> 8 * (sizeof x - 4);",
            ["-DWIDE"],
            IDS ^ 1,
        ),
    ],
)
def test_a_type_that_only_the_build_decides_has_its_shim(statements, options, expected, oclgrind):
    text = must_port(kernel("k", statements), target="local").text
    assert output(oclgrind, text, options=options) == expected.tolist()


EIGHTS = IDS.reshape(2, 8)


@pytest.mark.parametrize(
    ("statements", "absent", "expected"),
    [
        ("p[g] = intel_sub_group_shuffle_xor(v, 3);", "clport_is_common", IDS ^ 3),
        ("p[g] = sub_group_reduce_max(v);", "clport_kind|CLPORT_min|CLPORT_add", EIGHTS.max(1).repeat(8)),
        ("p[g] = sub_group_any(v == 9) + sub_group_reduce_min(v);", "clport_kind", np.repeat([0, 9], 8)),
        (
            "p[g] = sub_group_all(v < 9) + sub_group_scan_inclusive_add(1);",
            "CLPORT_min",
            IDS % 8 + 2 - IDS // 8,
        ),
    ],
)
def test_a_shim_leaves_out_the_cases_that_no_call_has(statements, absent, expected, intel, clang):
    port = must_port(kernel("k", statements))
    assert not re.search(absent, port.text)
    assert "error" not in complaints(clang, port.text, ["-DCLPORT_FORCE_NVIDIA", "-target", "nvptx64"])
    for switches in ("", "NO_SHUFFLE", "NO_SHUFFLE SLOW_LOCAL NO_FOLDS"):
        options = ["-cl-std=CL2.0", *(f"-DCLPORT_{each}" for each in f"FORCE_KHR {switches}".split())]
        assert output(intel(16), port.text, options=options) == expected.tolist()


def test_a_shuffle_that_may_read_one_lane_keeps_its_short_cut():
    text = must_port(kernel("k", "p[g] = intel_sub_group_shuffle_xor(v, g & 7);"), target="mali-g610").text
    assert "clport_is_common" in text
