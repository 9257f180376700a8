"""A port that replaces its source gives it back."""

import random
import re
import shutil
from pathlib import Path

import pytest

from fuzz.generate import generate
from fuzz.render import render
from support import cases
from support.command import clport

from .samples import DIVERGENT, HELPER, PRAGMA, VALUES, edit, kernel, results, snapshot, sums, write

TARGETS = ["auto", "local", "khr", "nvidia", "mali-g610"]
STORED = Path(__file__).with_name("stored")
EARLY_EXIT = "int sum(int x) { if (x > 100) return 0; return sub_group_reduce_add(x); }\n"
CALL = "p[g] = sum(p[g]);"
MACRO = "#define STEP(x) if (x > 100) return; x = sub_group_reduce_add(x)\n"
SOURCES = {
    "one line": EARLY_EXIT + kernel(CALL),
    "blank after the head": EARLY_EXIT.replace(") {", ") \n{") + kernel(CALL),
    "macro": MACRO + kernel("STEP(p[g]);"),
    "mixed line ends": (PRAGMA + kernel(DIVERGENT)).replace(";\n", ";\r\n"),
    "no last line end": (kernel(CALL, name="j").join([EARLY_EXIT, EARLY_EXIT.replace("sum", "f")])).rstrip(),
    "raw string": f'R"(\n{kernel(DIVERGENT)})"\n',
    "nested local": kernel("{ __local int t[32]; t[g] = p[g]; p[g] = sub_group_reduce_add(t[g]); }"),
    "utf-16": kernel(DIVERGENT).encode("utf-16"),
    "latin-1": ("// caf\xe9\n" + kernel(DIVERGENT)).encode("latin-1"),
}


def port(*arguments):
    status, _, stderr = clport("rewrite", "--in-place", *arguments)
    assert status == 0, stderr


def comes_back(folder, target, *arguments):
    shutil.copytree(folder, "k")
    before = snapshot()
    status, _, stderr = clport("rewrite", "k", "--in-place", "--target", target, *arguments)
    assert (status < 2, "CP106" in stderr, snapshot() != before) == (True, False, True), stderr
    assert clport("restore", "k", "--in-place").status == 0
    assert snapshot() == before


@pytest.mark.parametrize("target", TARGETS)
def test_the_corpus_comes_back(target):
    comes_back(cases.FOLDER, target, "-j1", "--shim-header", "shims.h")


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["llama", "opencv"])
def test_real_trees_come_back(name, target, tree):
    comes_back(tree(name), target)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", SOURCES)
def test_awkward_sources_come_back(name, target):
    write({"src/k.cl": SOURCES[name]})
    comes_back("src", target)


@pytest.mark.parametrize("target", ["local", "khr"])
@pytest.mark.parametrize("name", ["one line", "blank after the head", "macro"])
def test_a_port_that_holds_its_original_is_right(name, target, oclgrind):
    write({"k.cl": SOURCES[name]})
    port("k.cl", "--target", target)
    Path("forced.cl").write_text('#define CLPORT_FORCE_LOCAL\n#include "k.cl"\n')
    assert results(oclgrind, "forced.cl") == sums()


def _edited(text, line, kind):
    """Changes the first copy of a line, which is the original's where there are two."""
    new = {
        "comment": f"{line} // checked",
        "line": f"{line}\n#define ADDED 1",
        "number": re.sub(r"\b\d+", lambda found: str(int(found[0]) + 1), line, count=1),
    }
    return text.replace(f"\n{line}\n", f"\n{new[kind]}\n", 1)


@pytest.mark.parametrize("seed", range(60))
def test_a_generated_kernel_comes_back_with_an_edit(seed):
    rng, source = random.Random(seed), render(generate(seed)).text
    write({"k.cl": source})
    port("k.cl", "--target", rng.choice(TARGETS[:-1] if "double" in source else TARGETS))
    shims, end, text = Path("k.cl").read_text().partition("// End of clport's shims.")
    lines = source.splitlines()
    unique = [e for e in lines if lines.count(e) == 1 and f"\n{e}\n" in text and e.endswith(";")]
    line, kind = rng.choice(unique), rng.choice(["comment", "line", "number"])
    write({"k.cl": shims + end + _edited(text, line, kind) + "// The end.\n"})
    if rng.random() < 0.5:
        port("k.cl")
    assert clport("restore", "k.cl", "--in-place").status == 0
    assert Path("k.cl").read_text() == _edited(source, line, kind) + "// The end.\n"


def test_a_comment_at_a_broken_line_swallows_no_code():
    write({"k.cl": SOURCES["one line"]})
    port("k.cl", "--target", "local")
    edit("k.cl", "\n#if CLPORT_NATIVE // mid-line", "// Adds.\n#if CLPORT_NATIVE // mid-line")
    assert clport("restore", "k.cl").stdout.decode() == SOURCES["one line"].replace(") {", ") // Adds.\n{", 1)


def test_a_port_written_over_its_source_holds_it():
    write({"k.cl": (source := kernel(CALL, include="h.h")), "h.h": EARLY_EXIT})
    assert clport("rewrite", "k.cl", "-o", "./k.cl", "--target", "local").status == 0
    assert clport("restore", "k.cl", "-o", "k.cl").status == 0
    assert Path("k.cl").read_text() == source


def test_a_port_is_not_written_over_its_header():
    write({"k.cl": kernel(CALL, include="h.h"), "h.h": HELPER})
    assert (clport("rewrite", "k.cl", "-o", "h.h").status, Path("h.h").read_text()) == (2, HELPER)


def test_a_header_that_was_written_out_is_included_again(oclgrind):
    write({"k/a.cl": kernel(CALL, include="../h.h"), "h.h": "#pragma once\n" + EARLY_EXIT})
    before = snapshot()
    port("k", "--target", "local")
    assert (snapshot()["h.h"], results(oclgrind, "k/a.cl")) == (before["h.h"], sums())
    edit("h.h", "100", "200")
    assert clport("rewrite", "k", "--check").status == 1
    assert clport("restore", "k", "--in-place").status == 0
    assert snapshot("k") == {"a.cl": before["k/a.cl"]}


def test_a_source_that_could_not_be_restored_is_not_replaced():
    write({"k.cl": (source := kernel() + "#define CLPORT_IN_MINE\n")})
    status, _, stderr = clport("rewrite", "k.cl", "--in-place")
    assert (status, "could not be restored" in stderr, Path("k.cl").read_text()) == (1, True, source)


@pytest.fixture
def shared():
    """Two ports that share a header and shims. Returns the tree as it was."""
    files = {f"k/{name}.cl": kernel(CALL, include="h.h") for name in "ab"}
    write({**files, "k/h.h": PRAGMA + EARLY_EXIT})
    before = snapshot()
    port("k", "--target", "local", "--shim-header", "shims.h")
    return before


def test_what_another_port_needs_stays(shared, oclgrind, intel):
    status, _, stderr = clport("restore", "k/a.cl", "--in-place")
    assert (status, "stays ported for k/b.cl" in stderr) == (0, True)
    assert snapshot()["k/a.cl"] == shared["k/a.cl"]
    assert results(intel(), "k/a.cl") == results(oclgrind, "k/b.cl") == sums()
    assert clport("rewrite", "k/b.cl", "--check").status == 0
    assert clport("restore", "k/b.cl", "--in-place").status == 0
    assert snapshot() == shared


def test_shims_stay_for_a_port_of_any_name(shared):
    write({"other/c.txt": kernel()})
    port("other/c.txt", "--target", "local", "--shim-header", "../k/shims.h")
    assert clport("restore", "k", "--in-place").status == 0
    assert Path("k/shims.h").exists()
    assert clport("restore", "other", "--in-place").status == 0
    assert snapshot() == {**shared, "other/c.txt": kernel().encode()}


def test_the_modes_agree(shared, apply):
    ported = snapshot()
    status, _, stderr = clport("restore", "k", "--check")
    assert (status, "would remove k/shims.h" in stderr, snapshot()) == (1, True, ported)
    assert clport("restore", "-", stdin=ported["k/a.cl"])[:2] == (0, shared["k/a.cl"])
    status, patch, _ = clport("restore", "k", "--diff")
    assert (status, clport("restore", "k", "-o", "out").status, snapshot("k").keys() >= {"shims.h"}) == (
        1,
        0,
        True,
    )
    apply(patch)
    assert snapshot("k") == snapshot("out") == {name[2:]: data for name, data in shared.items()}
    assert clport("restore", "k", "--check").status == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [("#define CLPORT_OWN\n", "#define CLPORT_OWN\n#define MINE 1\n"), ("CLPORT_RETURN;", "return;")],
    ids=["shims", "branch"],
)
@pytest.mark.parametrize("command", ["restore", "rewrite"])
def test_an_edit_of_clport_s_lines_is_not_dropped(command, old, new):
    write({"k.cl": kernel(DIVERGENT)})
    port("k.cl", "--target", "local")
    edit("k.cl", old, new)
    before = snapshot()
    status, _, stderr = clport(command, "k.cl", "--in-place")
    assert (status, "CP106" in stderr, snapshot()) == (1, True, before)


def test_a_stored_one_way_port_builds_and_is_not_restored(oclgrind):
    shutil.copy(STORED / "one_way.cl", "k.cl")
    assert (clport("check", "k.cl").status, results(oclgrind, "k.cl")) == (0, sums())
    for mode in ([], ["--in-place"]):
        status, stdout, stderr = clport("restore", "k.cl", *mode)
        assert (status, stdout, "rewrote its control flow" in stderr) == (1, b"", True)
    assert snapshot() == {"k.cl": (STORED / "one_way.cl").read_bytes()}


def test_a_stored_port_is_restored():
    status, stdout, _ = clport("restore", STORED / "auto.cl")
    assert (status, stdout.split()) == (0, (STORED / "original.cl").read_bytes().split())


def test_a_port_of_format_1_builds_is_left_alone_and_is_ported_again_after_an_edit(oclgrind):
    shutil.copy(STORED / "auto.cl", "k.cl")
    before, numbers = snapshot(), results(oclgrind, "k.cl")
    assert "(format 1," in Path("k.cl").read_text() and numbers != VALUES.tolist()
    assert (clport("check", "k.cl").status, clport("rewrite", "k.cl", "--in-place").status) == (0, 0)
    assert snapshot() == before
    edit("k.cl", "size_t g = get_global_id", "uint g = get_global_id")
    assert clport("rewrite", "k.cl", "--in-place").status == 0
    assert "(format 2," in Path("k.cl").read_text() and results(oclgrind, "k.cl") == numbers
    original = (STORED / "original.cl").read_bytes().replace(b"size_t g", b"uint g")
    assert clport("restore", "k.cl").stdout.split() == original.split()


@pytest.fixture
def apart():
    """A port whose ported header only `-I inc` finds. Returns the tree as it was."""
    write({"s/k.cl": kernel(CALL, include="h.h"), "inc/h.h": HELPER})
    before = snapshot()
    port("s", "inc", "-Iinc", "--shim-header", "clport.h")
    return before


@pytest.mark.parametrize("arguments", ["s --in-place", "s -o out", "inc --in-place", "s inc --in-place"])
def test_a_port_and_its_header_are_not_restored_apart(arguments, apart):
    ported = snapshot()
    status, _, stderr = clport("restore", *arguments.split())
    assert (status, "with -I" in stderr, snapshot()) == (1, True, ported)
    assert (clport("restore", "s", "-Iinc", "--in-place").status, snapshot()) == (0, apart)


def test_a_port_that_is_restored_over_itself_takes_its_headers_along(apart):
    assert (clport("restore", "s/k.cl", "-Iinc", "-o", "s/k.cl").status, snapshot()) == (0, apart)


@pytest.mark.parametrize("flags", [[], ["-Iinc"], ["-Iinc", "-o", "k2.cl"]])
def test_a_port_that_is_restored_alone_names_its_headers(flags, apart):
    status, _, stderr = clport("restore", "s/k.cl", *flags)
    assert (status, "only this file is restored" in stderr, "h.h" in stderr) == (0, True, True)


def test_headers_that_were_not_ported_for_it_need_not_be_found():
    host = "#ifdef __cplusplus\n#include <vector>\n#endif\n"
    write({"s/k.cl": host + kernel(CALL, include="h.h"), "inc/h.h": HELPER})
    before = snapshot()
    port("s", "-Iinc")
    assert (clport("restore", "s", "--in-place").status, snapshot()) == (0, before)


def test_a_header_that_only_the_host_names_draws_a_warning():
    write({"s/k.cl": "#include H\n" + kernel(CALL), "inc/h.h": HELPER})
    port("s", "inc", "-Iinc", "-DH=<h.h>")
    assert "a macro names a header" in clport("restore", "s", "--check").stderr
    assert "a macro names a header" not in clport("restore", "s", "inc", "--check").stderr


@pytest.mark.parametrize("name", ["s/.h.cl", ".hid/j.cl", "other/j.txt"])
def test_what_a_hidden_port_needs_stays(name, oclgrind):
    write({**dict.fromkeys(["s/k.cl", name], kernel(CALL, include="../s/h.h")), "s/h.h": HELPER})
    before = snapshot()
    port("s", name, "--target", "local", "--shim-header", "clport.h")
    assert clport("restore", "s", "--in-place").status == 0
    assert results(oclgrind, name) == sums()
    assert (clport("restore", name, "--in-place").status, snapshot()) == (0, before)


def test_with_no_repository_shims_stay_for_ports_beside_their_folder(oclgrind):
    Path(".git").rmdir()
    write({"a/k.cl": kernel(), "b/k.cl": kernel()})
    before = snapshot()
    port("a", "b", "--target", "local", "--shim-header", "a/clport.h")
    assert clport("restore", "a", "--in-place").status == 0
    assert results(oclgrind, "b/k.cl") == sums()
    assert (clport("restore", "b", "--in-place").status, snapshot()) == (0, before)


@pytest.mark.parametrize("is_repository", [True, False])
def test_shims_that_do_not_say_where_their_ports_are_go_only_in_a_repository(is_repository):
    if not is_repository:
        Path(".git").rmdir()
    write({"k/a.cl": kernel()})
    port("k", "--shim-header", "s.h")
    write({"k/s.h": re.sub(r" \(ports within.*\)", "", Path("k/s.h").read_text())})
    status, _, stderr = clport("restore", "k", "--in-place")
    assert (status, Path("k/s.h").exists(), "not removed" in stderr) == (0, *[not is_repository] * 2)


@pytest.mark.parametrize("has_checksum", [True, False])
def test_edited_shims_are_not_removed(has_checksum, shared):
    text = Path("k/shims.h").read_text() + "#define MINE 1\n"
    write({"k/shims.h": text if has_checksum else re.sub(r" \(ports within.*\)", "", text)})
    status, _, stderr = clport("restore", "k", "--in-place")
    assert (status, "edited" in stderr, "MINE" in Path("k/shims.h").read_text()) == (0, True, True)


@pytest.mark.parametrize("command", ["restore", "rewrite"])
@pytest.mark.parametrize("mode", [[], ["--in-place"]])
def test_an_edit_that_may_be_in_a_stored_port_s_shims_draws_a_warning(command, mode):
    shutil.copy(STORED / "auto.cl", "k.cl")
    edit("k.cl", "#define CLPORT_PORTED\n", "#define CLPORT_PORTED\n#define MINE 1\n")
    status, _, stderr = clport(command, "k.cl", *mode)
    assert (status, "any edit in them is dropped" in stderr) == (0, True)


def test_an_edited_port_with_another_suffix_is_named_and_a_patch_is_not():
    write({"s/j.txt": kernel()})
    write({"s/j.patch": clport("rewrite", "s/j.txt", "--diff").stdout})
    port("s/j.txt")
    edit("s/j.txt", "size_t g", "uint g")
    before = snapshot()
    status, _, stderr = clport("restore", "s", "--in-place")
    assert (status, "s/j.txt: warning" in stderr, "j.patch" in stderr, snapshot()) == (0, True, False, before)


def test_an_edit_in_a_pipe_onto_its_source_can_be_restored():
    write({"k.cl": SOURCES["one line"]})
    edited = SOURCES["one line"].replace("100", "101").encode()
    assert clport("rewrite", "--target", "khr", "-", "-o", "k.cl", stdin=edited).status == 0
    assert clport("restore", "k.cl")[:2] == (0, edited)


def test_a_pipe_replaces_a_one_way_port_with_another():
    shutil.copy(STORED / "one_way.cl", "k.cl")
    source = SOURCES["one line"].encode()
    assert clport("rewrite", "--target", "khr", "-", "-o", "k.cl", stdin=source).status == 0
    assert "one-way" in Path("k.cl").read_text()


def test_the_advice_fits_the_cause():
    write({"k.cl": kernel()})
    port("k.cl", "--target", "khr")
    assert "run `clport restore`" in clport("rewrite", "k.cl", "--target", "local").stderr
    assert "port the original" in clport("rewrite", STORED / "one_way.cl", "--target", "khr").stderr
    assert "version control" in clport("restore", STORED / "one_way.cl").stderr
    edit("k.cl", "size_t g", "int CLPORT_MY; size_t g")
    for command in ("restore", "rewrite"):
        stderr = clport(command, "k.cl").stderr
        assert ("rename" in stderr, "version control" in stderr) == (True, False)


@pytest.mark.usefixtures("intel")
@pytest.mark.parametrize("target", ["khr", "local"])
@pytest.mark.parametrize("paths", [["s"], ["s", "inc"]], ids=["written out", "ported"])
def test_a_port_with_headers_is_verified_against_its_original(paths, target):
    head = '#include "../inc/h.h"\n'
    write({"s/k.cl": head + kernel(CALL, include="../inc/h.h")})
    write({"inc/h.h": '#pragma once\n#include "g.h"\n', "inc/g.h": HELPER})
    port(*paths, "--target", target)
    assert clport("verify", "s/k.cl", "--init").status == 0
    status, stdout, stderr = clport("verify", "s/k.cl", "--level", "2")
    assert status == 0, (stdout, stderr)
