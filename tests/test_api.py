"""`clport.rewrite`, and the diagnostics that it returns."""

import subprocess
import sys

import pytest

import clport
from clport.base.diagnostics import Code

SUM = "p[g] = sub_group_reduce_add(p[g]);"
HERE = " /* here */"


def kernel(*lines, size=8, name="k"):
    attribute = f"__attribute__((intel_reqd_sub_group_size({size}))) " if size else ""
    head = f"{attribute}__kernel void {name}(__global int *p) {{"
    return "\n".join([head, "uint g = get_global_id(0), lane = get_sub_group_local_id();", *lines, "}\n"])


def at_head(source):
    return source.replace("{\n", "{" + HERE + "\n", 1)


FULL = at_head(kernel("__local int all[8192];", SUM))
TILE = "__local int tile[64];"
PROVOKED = [
    (Code.PREPROCESSING, "error", kernel(SUM) + "#if 1" + HERE, {}),
    (Code.PREPROCESSING, "error", "#define F(a, b) a\n" + kernel(SUM, "F(1);" + HERE), {}),
    (Code.INCLUDE, "error", kernel(SUM) + '#include "missing.h"' + HERE, {}),
    (Code.SYNTAX, "error", kernel(SUM, "g = = 1;" + HERE), {}),
    (Code.LIMIT, "error", kernel(SUM, "g = " + "(" * 300 + "1" + ")" * 300 + ";" + HERE), {}),
    (Code.ERROR_DIRECTIVE, "error", f"#ifndef N\n#error no N{HERE}\n#endif\n" + kernel(SUM), {"defines": {}}),
    (Code.UNPORTED_BUILTIN, "error", kernel("qcom_sub_group_sync(1);" + HERE), {}),
    (Code.IMAGE_FORMAT, "note", kernel("intel_sub_group_block_read(image, (int2)0);" + HERE), {}),
    (Code.LANE_COORDINATE, "note", kernel("intel_sub_group_block_read(image, (int2)g);" + HERE), {}),
    (Code.LOOSE_SPECIFICATION, "error", kernel("p[g] = amd_pack((float4)g);" + HERE), {}),
    (Code.UNPORTED_BUILTIN, "error", "__kernel void k() {\narm_get_core_id();" + HERE + "\n}", {}),
    (Code.ASSUMED_SIZE, "warning", "\n" + at_head(kernel(SUM, size=None)), {}),
    (Code.BAD_SIZE, "error", "\n" + at_head(kernel(SUM, size=12)), {}),
    (Code.NAME_CLASH, "error", kernel(SUM, "int clport_sg;" + HERE), {}),
    (
        Code.CALLED_KERNEL,
        "error",
        kernel("__local int t[N];" + HERE, SUM) + kernel("k(p);", name="outer"),
        {},
    ),
    (Code.CONTROL_FLOW, "error", kernel("while (({ if (p[g] < 0) break; 1; }))" + HERE, SUM), {}),
    (Code.NEEDS_DEFINES, "error", kernel("CHECK_BOUNDS(g);" + HERE, SUM), {}),
    (Code.NEEDS_DEFINES, "error", "\nSIZED " + at_head(kernel(SUM, size=None)), {}),
    (Code.NATIVE_ONLY, "warning", kernel("CHECK_BOUNDS(g);" + HERE, SUM), {"target": "nvidia"}),
    (Code.NATIVE_ONLY, "warning", kernel("CHECK_BOUNDS(g);" + HERE, SUM), {"target": "khr"}),
    (Code.SLOW_PORT, "warning", kernel(SUM + HERE, size=64), {"target": "nvidia"}),
    (Code.HOST_MACROS, "warning", kernel(SUM, "p[g] = ACTIVATION(p[g]);" + HERE), {}),
    (Code.UNEXPLORED_BRANCH, "warning", kernel(SUM, "#ifdef OLD" + HERE, "{", "#endif"), {}),
    (Code.UNEXPLORED_BRANCH, "warning", kernel(SUM, "#ifdef OLD", "#include <old.h>" + HERE, "#endif"), {}),
    (
        Code.FIRST_LANE,
        "note",
        kernel("p[g] = intel_sub_group_block_read((__global uint *)p + g);" + HERE),
        {},
    ),
    (Code.INACTIVE_LANE, "note", kernel("if (lane > 0)", "p[g] = intel_sub_group_shuffle(g, 0);" + HERE), {}),
    (Code.WAITING, "error", kernel("while (atomic_xchg(p, 1)) {}" + HERE, SUM), {}),
    (Code.LOCKSTEP, "note", kernel(TILE, "tile[lane] = g;", "p[g] = tile[lane ^ 1];" + HERE), {}),
    (
        Code.UNPROVED_LOCKSTEP,
        "error",
        kernel(TILE, "p[g] = (tile[lane] = 1) + tile[lane + 1];" + HERE),
        {},
    ),
    (Code.LOCAL_MEMORY, "error", "\n" + FULL, {}),
    (Code.LOCAL_MEMORY, "error", "\n" + FULL, {"local_memory": 32768}),
    (Code.WORK_GROUP, "error", "\n" + at_head(kernel(SUM)), {"target": "apple", "local_size": (512, 1, 1)}),
]
ELSEWHERE = {Code.UNREADABLE, Code.INTERNAL, Code.BUILD_FAILED, Code.NO_DEVICE, Code.EDITED_PORT}
"""The command line gives the first four."""
ELSEWHERE |= {Code.UNGUARDED, Code.PART_OF_PROGRAM, Code.STALE_MIRROR, Code.OWN_SHIMS}  # in tests/project
ELSEWHERE |= {Code.NESTED_VARIABLE, Code.DOUBLE, Code.KEYWORD_ORDER}  # in tests/compiler/lower
ELSEWHERE |= {code for code in Code if "CP130" <= code.value <= "CP144"}  # in tests/compiler/lower/language
ELSEWHERE |= {Code.UNJOINABLE, Code.NO_VARIANT, Code.NOT_CAPTURED}  # in tests/layer
ELSEWHERE |= {Code.LOST_OPTION}  # in tests/portfile
ELSEWHERE |= {code for code in Code if "CP311" <= code.value <= "CP315"}  # with images, values and the host
ELSEWHERE |= {Code.VENDOR_TEST, Code.REQUIRED_EXTENSION, Code.VENDOR_OPTION}  # in tests/scan
ELSEWHERE |= {code for code in Code if "CP403" <= code.value <= "CP414"}  # in tests/verify


def test_every_code_is_provoked():
    assert {code for code, *_ in PROVOKED} | ELSEWHERE == set(Code)


@pytest.mark.parametrize(
    ("code", "severity", "source", "settings"), PROVOKED, ids=[row[0].name for row in PROVOKED]
)
def test_diagnostic(code, severity, source, settings):
    port = clport.rewrite(source, filename="k.cl", **settings)
    line, text = next((n, text) for n, text in enumerate(source.splitlines(), 1) if HERE in text)
    found = [(each.code, each.severity, each.file, each.line, each.source_line) for each in port.diagnostics]
    assert (code.value, severity, "k.cl", line, text) in found, "\n".join(map(str, port.diagnostics))
    assert port.ok == (port.text is not None) == (severity != "error")
    assert all(
        each.message and each.advice and 0 < each.column <= len(each.source_line) for each in port.diagnostics
    )


@pytest.mark.parametrize(
    ("old", "new", "target", "is_warned"),
    [("", "", "khr", True), ("\n", "\r\n", "local", False)],
)
def test_a_port_is_left_alone(old, new, target, is_warned):
    text = "// Licence\n" + kernel(SUM)
    text = clport.rewrite(text, target="local").text.replace(old, new)
    port = clport.rewrite(text, target=target)
    assert port.text == text
    assert [(each.code, each.line) for each in port.diagnostics] == [(Code.EDITED_PORT.value, 2)] * is_warned


def test_all_errors_are_reported_in_order():
    port = clport.rewrite(kernel("arm_get_core_id();", "qcom_sub_group_sync(1);"))
    assert [(each.file, each.line) for each in port.diagnostics] == [("<source>", 3), ("<source>", 4)]


def test_a_finding_in_an_include_names_that_file(tmp_path):
    (tmp_path / "part.h").write_text("\nint f(void) { return arm_get_core_id(); }\n")
    (found,) = clport.rewrite('#include "part.h"\n' + kernel("f();"), filename=tmp_path / "k.cl").diagnostics
    assert (found.file, found.line, found.column) == (str(tmp_path / "part.h"), 2, 22)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, ()),
        ({"target": "khr"}, ("-cl-std=CL2.0",)),
        (
            {"defines": {"N": 4, "T": "unsigned int"}, "include_dirs": ["lib"]},
            ("-DN=4", '-D "T=unsigned int"'),
        ),
    ],
)
def test_build_options(settings, options):
    assert clport.rewrite(kernel(SUM), **settings).build_options == options


def test_a_source_that_is_not_ported_still_needs_its_include_folders():
    assert clport.rewrite("int x;", include_dirs=["lib"]).build_options == ("-Ilib",)


def test_a_stated_size_wins():
    assert clport.rewrite(kernel(SUM), sub_group_size=32) == clport.rewrite(kernel(SUM))


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "amd"},
        {"sub_group_size": 3},
        {"local_size": (1, 2)},
        {"local_size": (1, 0, 1)},
        {"local_memory": 0},
        {"defines": {"not a name": 1}},
        {"defines": {"N": "1\n#define M 2"}},
    ],
    ids=str,
)
def test_a_wrong_argument_raises(settings):
    with pytest.raises(ValueError, match=r"must be|is not"):
        clport.rewrite(kernel(SUM), **settings)


def test_the_recursion_limit_is_put_back():
    limit = sys.getrecursionlimit()
    assert clport.rewrite(kernel("if (lane) {" * 100, SUM, "}" * 100)).ok
    assert sys.getrecursionlimit() == limit


def test_porting_loads_no_driver():
    script = f"import sys, clport; clport.rewrite({kernel(SUM)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"clport", "pyopencl", "numpy"}.intersection(loaded) == {"clport"}
