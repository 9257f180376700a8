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

from .samples import DIVERGENT, HELPER, PRAGMA, edit, kernel, results, snapshot, sums, write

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
    [("#define CLPORT_PORTED\n", "#define CLPORT_PORTED\n#define MINE 1\n"), ("CLPORT_RETURN;", "return;")],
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
