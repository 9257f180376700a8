"""A source makes clport read only its repository, the named paths and the -I folders."""

import os
import shlex
from pathlib import Path

import pytest

import clport as api
from support.command import clport

from .samples import kernel, snapshot, write
from .test_links import link

SECRET = "#error swordfish\nint swordfish(int x) { return sub_group_reduce_add(x) }\n"
PLAIN = "__kernel void k(__global int *p) { *p = 1; }\n"
COMMANDS = {
    "one file": ["rewrite", "k/a.cl"],
    "to a file": ["rewrite", "k/a.cl", "-o", "a.out"],
    "standard input": ["rewrite", "-", "--stdin-filename", "k/a.cl"],
    "mirror": ["rewrite", "k", "-o", "out"],
    "in place": ["rewrite", "k", "--in-place"],
    "patch": ["rewrite", "k", "--diff"],
    "check": ["check", "k"],
    "scan": ["scan", "k", "--format", "json"],
    "verify": ["verify", "k"],
    "draft": ["verify", "k", "--init"],
}


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch, _in_an_empty_repository):
    """The folder around the repository, which is the current one."""
    (tmp_path / ".git").rmdir()
    write({"private.txt": SECRET, "repo/.git/config": SECRET})
    monkeypatch.chdir("repo")
    return tmp_path.resolve()


def said(*arguments):
    """The status, and all that the command printed or left in the working tree."""
    text = Path("k/a.cl").read_bytes() if "-" in arguments else b""
    status, stdout, stderr = clport(*arguments, stdin=text)
    files = [each for each in Path().rglob("*") if each.is_file() and not each.is_symlink()]
    written = "".join(each.read_text() for each in files if ".git" not in each.parts)
    return status, stdout.decode() + stderr + written


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
@pytest.mark.parametrize("body", [kernel(), PLAIN], ids=["to port", "nothing to port"])
def test_each_command_stops_at_an_outside_include_and_names_the_option(command, body, outside):
    write({"k/a.cl": '\n#include "../../private.txt"\n' + body})
    status, text = said(*command)
    assert status != 0
    assert f"give -I {shlex.quote(str(outside))}" in text
    assert "swordfish" not in text


@pytest.mark.parametrize("command", [COMMANDS["one file"], COMMANDS["mirror"]], ids=["one file", "mirror"])
@pytest.mark.parametrize(
    ("head", "flags"),
    [
        ('#include "{outside}/private.txt"', []),
        ("#include <../private.txt>", ["-I", "."]),
        ('#include "..\\..\\private.txt"', []),
        ('#define NAME "../../private.txt"\n#include NAME', []),
        ("#define TEXT(x) #x\n#include TEXT(../../private.txt)", []),
        ("#include NAME", ['-DNAME="../../private.txt"']),
        ('#define JOIN(a, b) a##b\n#define AB "../../private.txt"\n#include JOIN(A, B)', ["-DX"]),
        ('#if __has_include("../../private.txt")\n#include "../../private.txt"\n#endif', ["-DX"]),
        ('#ifdef RARE\n#include "../../private.txt"\n#endif', []),
        ('#ifndef cl_intel_subgroups\n#include "../../private.txt"\n#endif', ["-DX"]),
        ('#include "through.h"', []),
        ('#include "link.h"', []),
        ('#include ".up/private.txt"', []),
        ('#include "../.git/config"', []),
        ('#include "config.h"', []),
    ],
)
def test_no_spelling_leads_outside(head, flags, command, outside):
    write({"k/a.cl": head.format(outside=outside) + "\n" + kernel()})
    write({"k/through.h": '#include "../../private.txt"\n'})
    link("k/link.h", "../../private.txt")
    link("k/.up", "../..")
    link("k/config.h", "../.git/config")
    status, text = said(*command, *flags)
    assert (status, "give -I" in text, "[CP003]" in text, "swordfish" in text) == (1, True, True, False)


def test_the_error_is_at_the_line_and_its_option_allows_the_include(outside):
    write({"../lib/n.h": "#define N 41\n"})
    source = '\n\n#include "../lib/n.h"\n' + kernel()
    (error,) = api.rewrite(source, filename="a.cl").diagnostics
    assert (error.code, error.severity, error.file, error.line) == ("CP003", "error", "a.cl", 3)
    folder = shlex.split(error.advice)[-1]
    assert "#define N 41" in api.rewrite(source, filename="a.cl", include_dirs=[folder]).text


@pytest.mark.parametrize("command", ["one file", "mirror", "check", "scan"])
def test_an_intact_port_may_not_lead_outside(command):
    write({"k/a.cl": kernel(include="../../lib/n.h"), "../lib/n.h": "#define N 41\n"})
    assert clport("rewrite", "k", "--in-place", "-I", "../lib").status == 0
    status, text = said(*COMMANDS[command])
    assert (status, "give -I" in text, "N 41" in text) == (1, True, False)


@pytest.mark.parametrize("command", ["one file", "mirror", "in place", "scan", "draft"])
@pytest.mark.parametrize("body", [kernel(), PLAIN], ids=["to port", "nothing to port"])
@pytest.mark.parametrize(("test", "flags"), [("#if 0", []), ("#ifdef RARE", ["-DUSUAL"])])
def test_an_outside_include_that_no_build_takes_is_not_read(test, flags, body, command, monkeypatch):
    write({"k/a.cl": f'{test}\n#include "../../private.txt"\n#endif\n{body}'})
    opened, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opened.append(path.name) or real(path, *a, **k))
    status, text = said(*COMMANDS[command], *flags)
    assert (status, "swordfish" in text) == (0, False)
    assert "private.txt" not in opened


def test_such_an_include_does_not_make_a_file_with_nothing_to_port_be_parsed(monkeypatch):
    write({"k/a.cl": f'#if 0\n#include "../../private.txt"\n#endif\n{PLAIN}'})
    monkeypatch.setattr("clport.syntax.preprocessor.Program.preprocess", lambda *_: 1 / 0)
    assert clport("rewrite", "k", "-o", "out").status == 0
    assert snapshot("out") == snapshot("k")


@pytest.mark.parametrize("command", ["mirror", "in place", "patch", "check", "scan", "verify", "draft"])
@pytest.mark.parametrize(("name", "target"), [("k/a.cl", "../../lib/a.cl"), ("k/deep", "../../lib")])
def test_a_link_in_a_folder_may_not_lead_outside(name, target, command, outside):
    write({"../lib/a.cl": "// swordfish\n" + kernel(name="swordfish"), "../lib/.git/config": ""})
    link(name, target)
    before = snapshot("../lib")
    status, text = said(*COMMANDS[command])
    assert (status, f"-I {outside / 'lib'}" in text, "swordfish" in text) == (2, True, False)
    assert snapshot("../lib") == before


@pytest.mark.parametrize("more", [["-I", "../lib"], ["k/a.cl"]], ids=["-I", "named"])
def test_the_user_can_allow_such_a_link(more):
    write({"../lib/a.cl": kernel()})
    link("k/a.cl", "../../lib/a.cl")
    assert clport("rewrite", "k", *more, "-o", "out").status == 0
    assert "Ported by clport" in Path("out/a.cl").read_text()


def test_the_search_for_includers_follows_no_link_outside():
    write({"../lib/b.cl": '#include "h.clh"\n' + kernel(), "k/h.clh": "#define N 1\n"})
    link("k/b.cl", "../../lib/b.cl")
    before = snapshot("../lib")
    status, text = said("rewrite", "k/h.clh", "--in-place", "--follow-includes")
    assert (status, "b.cl" in text, snapshot("../lib")) == (0, False, before)


@pytest.mark.parametrize(
    ("marks", "paths", "status"),
    [
        ([], ["top/k/a.cl"], 1),
        ([], ["top"], 0),
        ([], ["top/k/a.cl", "top/n.h"], 0),
        (["top/clport.toml"], ["top/k/a.cl"], 0),
        (["top/.hg/store"], ["top/k/a.cl"], 0),
        (["top/.git", "top/k/clport.toml"], ["top/k/a.cl"], 0),
        (["top/clport.toml", "top/k/.git"], ["top/k/a.cl"], 1),
    ],
)
@pytest.mark.parametrize("command", [["rewrite", "-o", "out/"], ["scan"], ["verify", "--init"]])
def test_what_counts_as_inside(command, marks, paths, status):
    os.chdir("..")
    write({"top/k/a.cl": kernel(include="../n.h"), "top/n.h": "#define N 1\n", **dict.fromkeys(marks, "")})
    _, stdout, stderr = clport(*command, *paths)
    assert ("CP003" in stdout.decode() + stderr) == bool(status)


def test_a_port_may_have_its_shim_header_outside():
    write({"k/a.cl": kernel()})
    assert clport("rewrite", "k", "--in-place", "--shim-header", "../../s.h").status == 0
    assert clport("rewrite", "k/a.cl").stdout == Path("k/a.cl").read_bytes()
    assert clport("check", "k").status == clport("scan", "k").status == 0


def test_a_port_cannot_have_a_file_made_outside():
    write({"k/a.cl": kernel()})
    assert clport("rewrite", "k", "--in-place", "--shim-header", "../../s.h").status == 0
    Path("../s.h").unlink()
    assert clport("rewrite", "k", "--in-place").status == 0
    assert not Path("../s.h").exists()
    assert "#include" not in Path("k/a.cl").read_text()


def test_verify_does_not_have_the_driver_read_what_a_given_port_includes():
    write({"k/a.cl": PLAIN, "k/p.txt": '#include "../../private.txt"\n' + PLAIN})
    status, text = said("verify", "k/a.cl", "--port", "k/p.txt")
    assert (status != 0, "give -I" in text, "swordfish" in text) == (True, True, False)
