"""Generic pointers and program-scope variables: a port gives what Intel's runtime does under 2.0."""

import re
import subprocess
import sys

import numpy as np
import pytest

import clport
from clport.catalog import marks, space_marks
from clport.device import DeviceError
from clport.portfile.unport import restored
from compiler.lower.language.space_twins import (
    ALL,
    NARROWED,
    POINTERS,
    QUERIES,
    SUM,
    TEMPLATES,
    VARIABLES,
    source_of,
)
from fuzz import nvptx
from support.cases import run_case
from support.environment import ROOT
from support.porting import must_port

OLD, NEW = "-cl-std=CL1.2", "-cl-std=CL2.0"
PORTED = POINTERS | VARIABLES


def assert_runs(oclgrind, port, expected, options=()):
    np.testing.assert_array_equal(run_case(oclgrind, port, [OLD, "-cl-opt-disable", *options]), expected)


def assert_builds(clang, port, *options):
    command = [clang, "-x", "cl", "-target", "spir64", "-fsyntax-only", "-DCLPORT_FORCE_LOCAL", *options, "-"]
    done = subprocess.run(command, input=port, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr


@pytest.mark.parametrize("name", PORTED)
def test_a_port_needs_only_1_2(name, intel, oclgrind, clang):
    source = source_of(*PORTED[name])
    port = must_port(source).text
    assert_runs(oclgrind, port, run_case(intel(), source, [NEW]))
    assert_builds(clang, port, NEW)
    assert restored(port) == source


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_holds_for_every_build(name, intel, oclgrind, clang):
    source = source_of(*TEMPLATES[name])
    port = must_port(source).text
    for options in (["-DTILED", "-DT=uint"], ["-DWIDE", "-DT=uchar"]):
        assert_runs(oclgrind, port, run_case(intel(), source, [NEW, *options]), options)
    assert_builds(clang, port, NEW, "-DTILED", "-DWIDE", "-DT=uint")
    assert restored(port) == source


@pytest.mark.parametrize("name", NARROWED)
def test_valid_code_builds_as_2_0(name, intel):
    source = source_of(*NARROWED[name])
    np.testing.assert_array_equal(
        run_case(intel(), must_port(source, target="khr").text, [NEW]), run_case(intel(), source, [OLD])
    )


@pytest.mark.parametrize("target", ["auto", "local", "nvidia"])
@pytest.mark.parametrize("name", NARROWED)
def test_valid_code_builds_where_pointers_are_generic_unasked(name, target):
    """NVIDIA's compiler reads pointers as clang does under 2.0."""
    port = must_port(source_of(*NARROWED[name]), target=target).text
    assert not nvptx.errors(port, [NEW])


def test_valid_code_stays_for_a_profile_of_1_2():
    source = source_of(*next(iter(NARROWED.values())))
    assert must_port(source, target="mali-t860").text == source


def test_queries_are_folded(oclgrind, clang):
    """Intel's CPU runtime is no reference, since it takes every pointer for one to any space."""
    expected = "out[g] = in[g + 1] + 3 * tile[l + 2] + 5 * mine[3] + tile[0] + 2;"
    port = must_port(source := source_of(*QUERIES)).text
    assert_runs(oclgrind, port, run_case(oclgrind, source_of("", expected), [OLD]))
    assert_builds(clang, port, NEW)
    assert restored(port) == source


def test_a_table_of_pointers_to_tables(intel, pocl):
    """Oclgrind cannot initialize one."""
    source = source_of(
        "const uint table[3] = {3, 5, 7};\nconst uint *rows[2] = {table, table + 1};",
        "out[g] = rows[g & 1][1];",
    )
    np.testing.assert_array_equal(
        run_case(pocl, must_port(source).text, [OLD]), run_case(intel(), source, [NEW])
    )


def test_a_hosts_macro_is_an_address_space(intel, oclgrind):
    source = source_of(SUM, ALL).replace("global uint *in", "MEMORY uint *in")
    options = ["-DMEMORY=__global"]
    assert_runs(oclgrind, must_port(source).text, run_case(intel(), source, [NEW, *options]), options)


def test_helpers_in_a_header_and_names_that_a_host_forms(intel, oclgrind, tmp_path):
    header = "#pragma once\nuint FUNC(sum)(const uint *p) { return p[0] + 3 * p[1]; }\nconst uint salt = 5;\n"
    (tmp_path / "sum.h").write_text(header)
    source = source_of(
        '#include "sum.h"\n#include "sum.h"', ALL.replace("sum", "FUNC(sum)") + " out[g] += salt;"
    )
    options = ["-DFUNC(name)=name##_1"]
    port = must_port(source, filename=tmp_path / "k.cl").text
    assert_runs(oclgrind, port, run_case(intel(), source, [NEW, f"-I{tmp_path}", *options]), options)


@pytest.mark.parametrize("extra", [[], ["--shim-header", "shims.h"]])
def test_a_tree_is_ported_in_place_and_restored(intel, oclgrind, tmp_path, extra):
    """Its kernels need the header's helper for different spaces, and one needs no port."""
    files = {"sum.h": SUM, "all.cl": source_of('#include "sum.h"', ALL)}
    files["one.cl"] = source_of('#include "sum.h"', "out[g] = sum(tile + l);")
    files["plain.cl"] = source_of('#include "sum.h"', "out[g] = sum(mine);")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    kernels, include = [each for each in files if each.endswith(".cl")], f"-I{tmp_path}"
    expected = {name: run_case(intel(), files[name], [NEW, include]) for name in kernels}
    command = [sys.executable, "-m", "clport"]
    subprocess.run([*command, "rewrite", "--in-place", ".", *extra], cwd=tmp_path, check=True)
    for name in kernels:
        assert_runs(oclgrind, (tmp_path / name).read_text(), expected[name], [include])
    subprocess.run([*command, "restore", "--in-place", "."], cwd=tmp_path, check=True)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == files


def test_one_space_is_a_mark_and_not_a_clone():
    port = must_port(source_of(*POINTERS["one space"])).text
    assert "uint sum(CLPORT_SPACE(__global) const uint *p)" in port
    assert "sum_clport" not in port


@pytest.mark.parametrize(("standard", "is_native"), [(OLD, 0), (NEW, 1)])
def test_the_vendor_gets_the_original_if_it_has_the_feature(intel, standard, is_native):
    port = must_port(source_of(SUM, ALL + " out[1000] = 7;")).text.replace("= 7;", "= CLPORT_NATIVE;")
    assert run_case(intel(), port, [standard])[1000] == is_native


@pytest.mark.parametrize(
    ("top", "body"),
    [
        (
            SUM + "__constant uint t[2] = {1, 2};\nconst sampler_t s = 0;",
            "uint *p = mine; out[g] = sum(p) + t[1];",
        ),
        ("typedef global uint *Words;", "Words p = in; global uint *q = (void *)0; out[g] = *p + !q;"),
        ("typedef struct { uint *unused; } Host;\nkernel void other(global Host *h) {}", "out[g] = 1;"),
        (SUM, "#if __OPENCL_C_VERSION__ >= 200\nout[g] = sum(g ? (uint *)in : mine);\n#endif"),
        (
            "typedef struct { uint *p; } S;\nuint f(void *v) { return *((S *)v)->p; }",
            "S s = {mine}; out[g] = f(&s);",
        ),
        ("CONSTANT uint t[2] = {1, 2};", "out[g] = *(uint *)((size_t)mine + 4);"),
    ],
)
def test_what_1_2_runs_is_left_alone(top, body):
    source = source_of(top, body)
    port = must_port(source)
    assert (port.text, port.diagnostics) == (source, ())


@pytest.mark.parametrize(
    ("code", "top", "body"),
    [
        ("CP130", "", "uint *p = in;\nfor (int i = 0; i < n; ++i) { out[i] = *p; p = tile; } /*here*/"),
        ("CP130", "uint *pick(uint *a, uint *b) { return *a ? a : b; }", "*pick(out, mine) = 1; /*here*/"),
        ("CP130", "uint at(ulong a) { return *(uint *)a; /*here*/ }", "out[g] = at(in[0]);"),
        ("CP130", "", "union { uint *p; ulong bits; } u; u.bits = (ulong)in; out[g] = *u.p; /*here*/"),
        ("CP130", "", "out[g] = **(uint **)in; /*here*/"),
        (
            "CP130",
            "",
            "uint later(uint *p); out[g] = later(in); /*here*/ }\nuint later(uint *p) { return *p;",
        ),
        ("CP130", "uint linked(uint *p);", "out[g] = linked(in); /*here*/"),
        ("CP131", "uint count;", "count += 1; /*here*/"),
        ("CP131", "global uint count;\nvoid add(global uint *p) { atomic_inc(p); /*here*/ }", "add(&count);"),
        (
            "CP131",
            "uint *slot(void) { static uint s[2]; return s; }",
            "vstore2((uint2)1, 0, slot()); /*here*/",
        ),
        ("CP132", "", "for (uint *a = in, *b = mine; *a < *b; ++a) out[g] = 1; /*here*/"),
    ],
)
def test_a_refusal_is_at_its_line(code, top, body):
    port = clport.rewrite(source_of(top, body), target="local")
    assert not port.ok
    assert {(each.code, "/*here*/" in each.source_line) for each in port.diagnostics} == {(code, True)}


def test_a_written_variable_is_left_to_a_compiler_that_has_it(intel):
    source = source_of("uint last[64];", "last[g] = in[g]; out[g] = last[g];")
    port = must_port(source)
    assert {(each.code, each.severity) for each in port.diagnostics} == {("CP131", "warning")}
    np.testing.assert_array_equal(run_case(intel(), port.text, [NEW]), run_case(intel(), source, [NEW]))
    with pytest.raises(DeviceError, match="clport: line 10"):
        run_case(intel(), port.text, [OLD])


def test_only_the_builds_with_a_written_variable_stop(intel, oclgrind):
    source = source_of(f"{SUM}#ifdef COUNTS\nuint count;\n#endif", f"{ALL}\n#ifdef COUNTS\n++count;\n#endif")
    port = must_port(source, target="local").text
    assert_runs(oclgrind, port, run_case(intel(), source, [NEW]))
    with pytest.raises(DeviceError, match="clport: line"):
        run_case(oclgrind, port, [OLD, "-DCOUNTS"])


def test_a_diagnostic_in_a_clone_has_the_line_of_the_original():
    top = SUM + "uint peek(const uint *p) {\n    return intel_sub_group_shuffle(*p, 1);\n}\n"
    port = must_port(
        source_of(top, "out[g] = peek(in) + peek(mine) + sum(in) + sum(mine);").replace(
            "((intel_reqd_sub_group_size(16)))", "(())"
        )
    )
    assert [each.line for each in port.diagnostics if each.code == "CP102"] == [8]


def test_no_shim_has_a_macro_of_a_marks_name():
    """The marks are defined after the shims, and would replace it."""
    heads = space_marks.meanings(space_marks.BY_MACRO)
    names = {head.partition("(")[0] for head in heads}
    shims = "".join(each.read_text() for each in (ROOT / "shims").rglob("*.j2"))
    taken = {*re.findall(r"CLPORT_\w+", shims), *marks.MARKS}
    assert not {each for each in taken if each in names or space_marks.find(each)}


def test_scan_names_each_cause(tmp_path):
    top = SUM + "const uint salt = 3;\nuint first(uint v[2]) { return v[0]; }"
    (tmp_path / "k.cl").write_text(source_of(top, "uint *p = mine; out[g] = sum(in) + salt + first(p);"))
    command = [sys.executable, "-m", "clport", "scan", "k.cl", "--target", "khr", "--format", "json"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    causes = set(re.findall(r'"cause": "([\w-]+)"', report))
    assert causes == {"generic-pointer", "program-variable", "private-parameter"}
