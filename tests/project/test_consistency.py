"""A port finds the header and the shims that it was made for, or clport says that it does not."""

import os
from pathlib import Path

import pytest

from support.command import clport

from .samples import HELPER, VALUES, edit, kernel, results, snapshot, sums, write
from .test_headers import BRANCHED, CALLER, COUNTING, FIRST_SUMMED, STRAIGHT, port

TURN = """int turn(__local int *t, int x) {
    t[get_local_id(0)] = x;
    return t[get_local_id(0) ^ 1];
}
"""
TURNING = kernel("__local int t[32];\n    p[g] = turn(t, p[g]);", include="h.clh")


def mirror(*arguments, status=0):
    done = clport("rewrite", *arguments, "-o", "out/")
    assert done.status == status, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("header", "name", "flags", "built"),
    [
        ("inc/h.h", "../inc/h.h", ["-I", "inc"], "out/src/a.cl"),
        ("src/h.h", "../src/h.h", [], "out/src/a.cl"),
        ("src/h.h", "{here}/src/h.h", [], "out/a.cl"),
    ],
)
def test_a_mirror_never_includes_the_sources_header(header, name, flags, built, oclgrind):
    write({"src/a.cl": CALLER.replace("h.clh", name.format(here=Path.cwd())), header: HELPER})
    mirror("src", *flags)
    Path(header).unlink()
    assert results(oclgrind, built) == sums()


def test_a_header_that_is_put_back_makes_its_includer_stale(oclgrind):
    write({"h.clh": TURN, "a.cl": TURNING})
    port()
    ported = snapshot()
    write({"h.clh": TURN})
    assert clport("check", "a.cl").status == clport("rewrite", ".", "--check").status == 1
    port()
    assert snapshot() == ported
    assert results(oclgrind, "a.cl") == VALUES.reshape(-1, 2)[:, ::-1].ravel().tolist()


def test_a_shim_header_made_without_a_port_makes_it_stale(oclgrind):
    write({"a.cl": kernel(), "b.cl": kernel("p[g] = get_sub_group_id();")})
    port(".", "--shim-header", "s.h")
    Path("s.h").unlink()
    port("b.cl")
    assert [clport("check", each).status for each in ("a.cl", "b.cl")] == [1, 0]
    port()
    assert results(oclgrind, "a.cl") == sums()


@pytest.mark.parametrize("runs", [["src/a.cl", "src/b.cl"], ["src", "src/a.cl", "src/b.cl"]])
def test_a_run_over_a_few_files_keeps_the_mirror_whole(runs, oclgrind):
    write({"src/h.clh": COUNTING, "src/a.cl": STRAIGHT, "src/b.cl": BRANCHED})
    assert all("CP109" not in mirror(each) for each in runs)
    assert (results(oclgrind, "out/a.cl"), results(oclgrind, "out/b.cl")) == (sums(), FIRST_SUMMED)
    mirror("src/a.cl", "--check")
    edit("src/h.clh", "*p = 0", "*p = 1")
    assert "b.cl: warning: this port includes a header that changes" in mirror("src/a.cl")


def test_a_mirrors_shims_for_another_target_are_reported():
    write({"src/a.cl": kernel(), "src/b.cl": kernel()})
    mirror("src", "--shim-header", "s.h", "--target", "local")
    assert "b.cl: warning" in mirror("src/a.cl", "--shim-header", "s.h", "--target", "khr")


def test_an_edited_header_names_a_port_outside_the_run():
    write({"k/h.h": HELPER, "k/a.cl": CALLER.replace(".clh", ".h"), "b.cl": CALLER.replace("h.clh", "k/h.h")})
    port()
    edit("k/h.h", "return", "return 1 +")
    assert "b.cl includes this header and was not named" in port("k")


def test_an_included_kernel_is_not_taken_for_ported():
    write({"a.cl": kernel(), "b.cl": '#include "a.cl"\n' + kernel(name="j")})
    assert "a.cl: warning: this file has a kernel, but another includes it" in port()


def test_shims_are_found_from_a_linked_folder(oclgrind):
    write({"far/deep/a.cl": kernel(), "clport.toml": 'shim-header = "s.h"'})
    os.symlink("far/deep", "k")
    port("k")
    assert results(oclgrind, "k/a.cl") == sums()
    edit("k/a.cl", "size_t g", "uint g")
    port("k", "--isolated")
    assert set(snapshot()) - {"k/a.cl"} == {"far/deep/a.cl", "clport.toml", "s.h"}


def test_scan_judges_a_header_with_its_includers():
    needy = "#ifndef READY\n#error include it from a kernel\n#endif\n" + HELPER
    write({"h.clh": needy, "plain.clh": HELPER, "a.cl": "#define READY\n" + CALLER})
    write({"b.cl": CALLER.replace("h.clh", "plain.clh")})
    status, report, _ = clport("scan", ".", "--target", "local", "-DN")
    assert (status, b"CP108" in report) == (0, False)
    assert clport("scan", "h.clh", "--target", "local", "-DN").status == 1


def test_scan_skips_a_shim_header():
    write({"a.cl": kernel()})
    port(".", "--shim-header", "s.clh")
    report = clport("scan", ".").stdout
    assert (b"a.cl" in report, b"s.clh" in report) == (True, False)


@pytest.mark.parametrize("test", ["#if !CLPORT_NATIVE", "#if CLPORT_NATIVE\n#else"])
def test_a_users_branch_on_clports_macro_is_not_dropped(test):
    write({"a.cl": kernel()})
    port()
    edit("a.cl", "    size_t g = get", f"{test}\n    p[0] = 7;\n#endif\n    size_t g = get")
    edited = snapshot()
    assert "CP106" in port(status=1)
    assert snapshot() == edited


def test_an_edit_of_a_header_that_a_macro_names_is_ported(oclgrind):
    write({"h.clh": HELPER, "a.cl": CALLER.replace('#include "h.clh"', '#define H "h.clh"\n#include H')})
    port()
    edit("h.clh", "return", "return 0 * sub_group_reduce_max(x) +")
    assert clport("check", "a.cl").status == 1
    port()
    assert results(oclgrind, "a.cl") == sums()


def test_a_leftover_that_hides_a_header_fails_the_check():
    write({"k/a.cl": kernel(include="v.h"), "k/v.h": "#define V 1\n", "k/inc/v.h": "#define V 2\n"})
    mirror("k", "-Ik/inc")
    Path("k/v.h").unlink()
    assert "out/v.h: warning: this file has no source, and hides out/inc/v.h" in mirror("k", "-Ik/inc")
    mirror("k", "-Ik/inc", "--check", status=1)
    Path("out/v.h").unlink()
    mirror("k", "-Ik/inc", "--check")


def test_an_includer_that_only_the_settings_name_keeps_its_header(oclgrind):
    write(
        {"k/a.cl": CALLER, "k/b.kernel": CALLER, "k/h.clh": HELPER, "clport.toml": 'include = ["k/*.kernel"]'}
    )
    port("k/h.clh", "--follow-includes")
    assert results(oclgrind, "k/b.kernel") == sums()


@pytest.mark.parametrize("name", ["k/a.cl", "k/h.inc", "clport.toml"])
def test_a_report_replaces_nothing_that_the_scan_read(name):
    write({"k/a.cl": CALLER.replace("h.clh", "h.inc"), "k/h.inc": HELPER, "clport.toml": 'target = "khr"'})
    before = snapshot()
    assert (clport("scan", "k", "-o", name).status, snapshot()) == (2, before)
