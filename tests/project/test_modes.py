"""`clport rewrite PATH...`: where ports go, and what a failure leaves."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from clport import rewrite
from clport.base import encoding
from support.command import clport
from support.porting import as_in_place

from .samples import DIVERGENT, HELPER, edit, kernel, snapshot, write

SOURCE = "// café\n" + kernel(DIVERGENT)
FORMS = {
    "plain.cl": SOURCE.encode(),
    "crlf.cl": SOURCE.replace("\n", "\r\n").encode(),
    "mixed.cl": SOURCE.replace("\n", "\r\n", 3).encode(),
    "bom.cl": SOURCE.encode("utf-8-sig"),
    "utf16.cl": SOURCE.encode("utf-16"),
    "latin1.cl": SOURCE.encode("latin-1"),
    "gbk.cl": SOURCE.replace("café", "子组").encode("gbk"),
    "no_line_end.cl": SOURCE.rstrip().encode(),
    'a folder/naïve "name".cl': SOURCE.replace("    ", "\t").encode(),
    "a folder/k.cl": SOURCE.encode(),
    "nothing.cl": b"int x;",
}
TREE = {f"src/{name}": data for name, data in FORMS.items()}


def test_each_file_is_ported_as_it_would_be_alone():
    write(TREE)
    alone = {name: clport("rewrite", f"src/{name}").stdout for name in FORMS}
    assert clport("rewrite", "src", "-o", "out", "-j2") == (
        0,
        b"",
        "10 ported, 1 unchanged, 0 failed; 11 files written\n",
    )
    assert snapshot("src") == FORMS
    assert clport("rewrite", "src", "--in-place", "-j1").status == 0
    assert snapshot("out") == alone
    for name, data in snapshot("src").items():
        text, form = encoding.decode(alone[name])
        assert data == form.encode(as_in_place(text))


def test_the_patch_gives_the_result_of_porting_in_place(apply):
    write({**TREE, "real.cl": SOURCE})
    Path("src/link.cl").symlink_to("../real.cl")
    before = snapshot()
    status, patch, _ = clport("rewrite", "src", "--diff", "--shim-header", "shims.h")
    assert (status, snapshot()) == (1, before)
    apply(patch)
    patched = snapshot()
    write(before)
    Path("src/shims.h").unlink()
    clport("rewrite", "src", "--in-place", "--shim-header", "shims.h")
    assert (snapshot(), Path("src/link.cl").is_symlink()) == (patched, True)
    assert clport("rewrite", "src", "--diff")[:2] == (0, b"")


def test_a_patch_makes_empty_and_executable_files(apply):
    write({"k/a b.cl": kernel(include="é mpty.h"), "k/é mpty.h": "", "k/z.cl": kernel()})
    Path("k/a b.cl").chmod(0o755)
    apply(clport("rewrite", "k", "-o", "patched", "--diff").stdout)
    clport("rewrite", "k", "-o", "written")
    assert snapshot("patched") == snapshot("written")
    assert [bool(Path("patched", each).stat().st_mode & 0o100) for each in ("a b.cl", "z.cl")] == [
        True,
        False,
    ]


def test_check_finds_a_stale_mirror():
    write({"src/a.cl": kernel(), "src/b.cl": kernel()})
    command = ["rewrite", "src", "-o", "src/out"]
    assert (clport(*command, "--check").status, Path("src/out").exists()) == (1, False)
    assert (clport(*command).status, clport(*command, "--check").status) == (0, 0)
    edit("src/a.cl", "add", "max")
    assert "would write src/out/a.cl" in clport(*command, "--check").stderr
    clport(*command)
    Path("src/b.cl").unlink()
    status, _, stderr = clport(*command, "--check")
    assert (status, "[CP109]" in stderr) == (1, True)


def test_check_of_one_output_file():
    write({"k.cl": kernel()})
    command = ["rewrite", "k.cl", "-o", "port.cl"]
    assert [clport(*command, *flags).status for flags in (["--check"], [], ["--check"])] == [1, 0, 0]


@pytest.mark.parametrize(
    ("files", "status", "cause"),
    [
        ({"bad.cl": b"\x7fELF\0\1"}, 2, "a binary file"),
        ({"bad.cl": kernel() + "/* never"}, 1, "never closed"),
        ({"bad.cl": kernel(include="gone.h")}, 1, "cannot find the included file"),
        ({"bad.cl": kernel(include="x.cl"), "x.cl": '#include "bad.cl"\n'}, 1, "includes itself"),
    ],
)
def test_one_bad_file_does_not_stop_the_others(files, status, cause):
    write({**files, "good.cl": kernel()})
    before = snapshot()
    done = clport("rewrite", ".", "--in-place")
    assert (done.status, cause in done.stderr) == (status, True)
    assert snapshot() == {**before, "good.cl": as_in_place(rewrite(kernel()).text).encode()}


def test_permissions_are_kept():
    write({"src/k.cl": kernel()})
    Path("src/k.cl").chmod(0o751)
    clport("rewrite", "src", "-o", "out")
    clport("rewrite", "src", "--in-place")
    assert [Path(each, "k.cl").stat().st_mode & 0o777 for each in ("src", "out")] == [0o751, 0o751]


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "full"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_an_interrupt_changes_nothing(fault, status, monkeypatch):
    write({"h.clh": HELPER, "k.cl": kernel("p[g] = sum(p[g]);", include="h.clh")})
    before, calls = snapshot(), []

    def fail_on_the_second(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            raise fault

    monkeypatch.setattr(os, "fsync", fail_on_the_second)
    assert (clport("rewrite", ".", "--in-place").status, snapshot()) == (status, before)


@pytest.mark.parametrize(
    "arguments",
    [
        ["."],
        ["a.cl", "b.cl"],
        ["a.cl", "--shim-header", "shims.h"],
        [".", "-o", "a.cl"],
        [".", "-o", "out", "--in-place"],
        [".", "--in-place", "--verify"],
        [".", "--in-place", "-j0"],
        ["-", "--in-place"],
        ["missing.cl", "--in-place"],
    ],
    ids=" ".join,
)
def test_wrong_usage(arguments):
    write({"a.cl": kernel(), "b.cl": kernel()})
    before = snapshot()
    status, stdout, stderr = clport("rewrite", *arguments)
    assert (status, stdout, "error: " in stderr, snapshot()) == (2, b"", True, before)


def test_one_file_loads_nothing_that_only_trees_need():
    write({"k.cl": kernel()})
    script = "import sys, clport.cli; clport.cli.main(['rewrite', 'k.cl', '-o', 'o.cl']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"rich", "pathspec", "tomllib", "multiprocessing"} & set(loaded.split())
