"""Every includer of a header compiles what was planned for it."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clport import rewrite
from clport.portfile.sides import resolve
from clport.portfile.unport import unport
from clport.project.variants import merged
from support.command import clport
from support.compiler import INTEL_MACROS, preprocessed

from .samples import HELPER, PRAGMA, VALUES, edit, kernel, results, snapshot, sums, write

COUNTING = "int sum(int x, __global int *p) {\n    *p = 0;\n    return sub_group_reduce_add(x);\n}\n"
STRAIGHT = kernel("p[g] = sum(p[g], p + g);", include="h.clh")
BRANCHED = kernel("if (get_sub_group_id() == 0) p[g] = sum(p[g], p + g);", include="h.clh")
FIRST_SUMMED = sums()[:8] + VALUES[8:].tolist()
CALLER = kernel("p[g] = sum(p[g]);", include="h.clh")
FAILING = kernel("p[g] = sum(arm_get_core_id());", include="h.clh")


def port(*arguments, status=0):
    done = clport("rewrite", *(arguments or ["."]), "--in-place")
    assert done.status == status, done.stderr
    return done.stderr


def tokens(clang, name, *options):
    return preprocessed(clang, f'#include "{name}"\n', ["-I.", *options])


def test_equal_versions_need_no_macro(oclgrind):
    write({"h.clh": PRAGMA + HELPER, "a.cl": CALLER, "b.cl": CALLER.replace("(8)", "(4)")})
    port()
    assert "CLPORT_HEADER" not in b"".join(snapshot().values()).decode()
    assert Path("h.clh").read_text().count("int sum") == 1
    assert (results(oclgrind, "a.cl"), results(oclgrind, "b.cl")) == (sums(8), sums(4))


@pytest.mark.parametrize("flags", [[], ["--target", "local"], ["--shim-header", "shims.h"]])
def test_different_versions_share_one_file(flags, oclgrind):
    files = {"h.clh": COUNTING, "a.cl": STRAIGHT, "b.cl": BRANCHED}
    write(files)
    port(".", *flags)
    assert "CLPORT_HEADER" in Path("h.clh").read_text()
    assert (results(oclgrind, "a.cl"), results(oclgrind, "b.cl")) == (sums(), FIRST_SUMMED)
    assert unport(Path("h.clh").read_text()).split() == COUNTING.split()
    assert unport(Path("a.cl").read_text()) == STRAIGHT
    assert clport("rewrite", ".", "--check", *flags).status == 0


def test_two_inclusions_get_their_own_versions(oclgrind):
    both = "".join(f'#define sum {name}\n#include "h.clh"\n#undef sum\n' for name in ("all_of", "some_of"))
    body = "if (get_sub_group_id() == 0) p[g] = some_of(p[g], p + g);"
    body += "\n    int x = p[g];\n    all_of(0, p + g);\n    p[g] = x;"
    write({"h.clh": COUNTING, "both.clh": both, "k.cl": kernel(body, include="both.clh")})
    port()
    assert Path("both.clh").read_text().count("#define CLPORT_HEADER") == 2
    assert results(oclgrind, "k.cl") == FIRST_SUMMED
    assert unport(Path("both.clh").read_text()) == both


@pytest.mark.parametrize(
    ("other", "arguments", "status"), [(FAILING, ["."], 1), (CALLER, ["a.cl", "h.clh"], 0)]
)
def test_an_includer_that_is_not_ported_compiles_what_it_did(other, arguments, status, clang, oclgrind):
    write({"h.clh": PRAGMA + HELPER, "a.cl": CALLER, "b.cl": other})
    before = tokens(clang, "b.cl", *INTEL_MACROS)
    port(*arguments, "--target", "local", status=status)
    assert (Path("b.cl").read_text(), tokens(clang, "b.cl", *INTEL_MACROS)) == (other, before)
    assert results(oclgrind, "a.cl") == sums()


def test_pragma_guards_make_no_version():
    write({"h.clh": PRAGMA, "a.cl": kernel(include="h.clh"), "b.cl": FAILING})
    port(status=1)
    assert re.findall(r"#\w+", Path("h.clh").read_text()) == ["#if", "#pragma", "#endif"]


def test_a_header_that_was_not_named_is_written_out(oclgrind):
    write({"h.clh": HELPER, "a.cl": CALLER})
    port("a.cl")
    assert Path("h.clh").read_text() == HELPER
    Path("h.clh").unlink()
    assert results(oclgrind, "a.cl") == sums()


def test_a_header_alone_is_not_ported_under_its_includers():
    write({"h.clh": HELPER, "a.cl": CALLER})
    assert "[CP108]" in port("h.clh")
    assert Path("h.clh").read_text() == HELPER


@pytest.mark.parametrize("new", [STRAIGHT, BRANCHED])
def test_a_later_source_uses_the_ported_header(new, oclgrind):
    write({"h.clh": COUNTING, "a.cl": STRAIGHT, "b.cl": BRANCHED})
    port()
    before = snapshot()
    write({"c.cl": new})
    alone = rewrite(new, filename="c.cl")
    port("c.cl")
    assert snapshot() == {**before, "c.cl": before["a.cl" if new == STRAIGHT else "b.cl"]}
    write({"alone.cl": alone.text})
    assert results(oclgrind, "alone.cl") == results(oclgrind, "c.cl")


def test_a_new_version_leaves_earlier_ports_working(oclgrind):
    write({"h.clh": COUNTING, "b.cl": BRANCHED})
    port(".", "--target", "local")
    earlier = Path("b.cl").read_text()
    write({"a.cl": STRAIGHT})
    port("a.cl", "--follow-includes")
    assert Path("b.cl").read_text() == earlier
    assert '\n#include "h.clh"' in Path("a.cl").read_text()
    assert (results(oclgrind, "a.cl"), results(oclgrind, "b.cl")) == (sums(), FIRST_SUMMED)


def test_an_edited_header_ports_its_includers_again(oclgrind):
    write({"h.clh": HELPER, "a.cl": CALLER})
    port()
    edit("h.clh", "reduce_add", "reduce_max")
    assert clport("check", "h.clh").status == 1
    port("h.clh", "--follow-includes")
    assert results(oclgrind, "a.cl") == [each for each in (8, 16, 24, 32) for _ in range(8)]
    assert clport("rewrite", ".", "--check").status == 0


def test_an_edit_of_a_header_that_needed_no_port_is_noticed():
    write({"h.clh": "#define F(x) x\n", "a.cl": kernel("p[g] = F(sub_group_any(p[g]));", include="h.clh")})
    port()
    edit("h.clh", ") x", ") sub_group_all(x)")
    port()
    assert "#define sub_group_all" in Path("a.cl").read_text()


@pytest.mark.parametrize(
    ("include", "flags", "ported", "folders"),
    [("h.clh", ["-Ilib"], "out/a.cl", ["out"]), ("../lib/h.clh", [], "out/src/a.cl", [])],
)
def test_a_mirror_builds_by_itself(include, flags, ported, folders, oclgrind):
    header = '#include "plain.h"\n' + HELPER
    files = {"lib/h.clh": header, "lib/plain.h": "#define X\n", "src/a.cl": CALLER.replace("h.clh", include)}
    write(files)
    assert clport("rewrite", "src", "-o", "out", "--shim-header", "shims.h", *flags).status == 0
    assert Path("lib/h.clh").read_text() == header
    for name in files:
        Path(name).unlink()
    assert results(oclgrind, ported, *folders) == sums()


def test_a_header_that_a_macro_names(oclgrind):
    write({"h.clh": HELPER, "a.cl": '#define H "h.clh"\n' + CALLER.replace('"h.clh"', "H")})
    port()
    assert results(oclgrind, "a.cl") == sums()
    assert clport("rewrite", ".", "--check").status == 0


def test_a_kernel_that_only_a_dead_branch_includes_is_ported(oclgrind):
    write({"a.cl": '#if 0\n#include "b.cl"\n#endif\n' + kernel(), "b.cl": kernel(size=4)})
    port()
    assert results(oclgrind, "b.cl") == sums(4)


_LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "#if X\nd\n#endif\n", "#if X\ne\n#endif\n"])).map(
    "".join
)


@given(_LINES, st.lists(_LINES, max_size=4))
def test_each_version_can_be_had_from_the_merged_text(usual, others):
    tests = {f"V{index}": text for index, text in enumerate(others)}
    text = merged(usual, tests)
    for name, expected in {**tests, "none": usual}.items():
        taken = resolve(text, lambda line, name=name: name in line.text if "V" in line.text else None)
        assert taken.text == expected


def test_includers_are_searched_for_in_the_whole_repository_though_settings_are_nearer():
    files = {name: kernel("p[g] = sum(p[g]);", include="../lib/h.h") for name in ("lib/a.cl", "app/b.cl")}
    write({**files, "lib/h.h": HELPER, "lib/clport.toml": ""})
    assert clport("rewrite", "lib", "--in-place").status == 0
    assert "!defined(CLPORT_PORTED)" in Path("lib/h.h").read_text()
