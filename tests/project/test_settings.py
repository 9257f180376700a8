from pathlib import Path

import pytest

from clport.project.discovery import discover, distinct
from clport.project.settings import Finder, Layer
from support.command import clport

from .samples import kernel, write

SETTINGS = """
version = 1
target = "khr"
include-dirs = ["lib"]
sub-group-size = 8
local-size = [16, 2]

[[overrides]]
files = ["wide/"]
sub-group-size = 32
defines = { N = 4, T = "float", FAST = true }

[[overrides]]
kernels = ["gemm"]
sub-group-size = 4
defines = { TILE = 2, FAST = false }
"""


def test_overrides_by_file_and_by_kernel():
    write({"clport.toml": SETTINGS, "a.cl": "// gemm(\n", "wide/b.cl": kernel(name="gemm")})
    plain, wide = (Finder().options_for(Path(each)) for each in ("a.cl", "wide/b.cl"))
    assert (plain.target, plain.defines, plain.sub_group_size) == ("khr", None, 8)
    assert (plain.include_dirs, plain.local_size) == ((Path("lib"),), (16, 2, 1))
    assert (wide.defines, wide.size_for("gemm"), wide.size_for("k")) == (
        {"N": "4", "T": "float", "TILE": "2"},
        4,
        32,
    )


def test_flags_win():
    write({"clport.toml": SETTINGS, "wide/b.cl": kernel(name="gemm")})
    flags = Layer("local", {"N": "5", "T": None}, (Path("first"),), 2)
    options = Finder(flags).options_for(Path("wide/b.cl"))
    assert (options.target, options.defines, options.size_for("gemm")) == (
        "local",
        {"N": "5", "TILE": "2"},
        2,
    )
    assert options.include_dirs == (Path("first"), Path("lib"))


def test_a_kernel_gets_its_own_size():
    source = kernel(size=None, name="gemm") + kernel(size=None)
    write({"clport.toml": SETTINGS, "a.cl": source})
    status, stdout, stderr = clport("rewrite", "a.cl")
    first, second = stdout.split(b"__kernel")[1:]
    assert (status, stderr) == (0, "build with: -cl-std=CL2.0 -DTILE=2\n")
    assert b"EXCHANGES(4," in first and b"EXCHANGES(8," in second


@pytest.mark.parametrize(
    ("flags", "target"), [([], "local"), (["--isolated"], "auto"), (["--config", "clport.toml"], "khr")]
)
def test_the_nearest_settings_count(flags, target):
    write({"clport.toml": 'target = "khr"', "a/pyproject.toml": '[tool.clport]\ntarget = "local"'})
    write({"a/b/pyproject.toml": "[tool.other]", "a/b/k.cl": kernel()})
    assert f"target {target}".encode() in clport("rewrite", "a/b/k.cl", *flags).stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sub_group_size = 8", "unknown key `sub_group_size`"),
        ("version = 2\nfuture = 1", "version 1, not 2"),
        ("sub-group-size = 12", "power of two"),
        ('exclude = "a"', "must be a list of strings"),
        ("defines = { X = 1.5 }", "`defines` must be"),
        ("[[overrides]]\nsub-group-size = 8", "must name `files` or `kernels`"),
        ('[[overrides]]\nkernels = ["k"]\nlocal-size = [8]', "unknown key `local-size`"),
        ("target =", "line 1"),
    ],
)
def test_wrong_settings_are_wrong_usage(text, cause):
    write({"clport.toml": text + "\n", "k.cl": kernel()})
    status, stdout, stderr = clport("rewrite", "k.cl")
    assert (status, stdout) == (2, b"")
    assert "clport.toml" in stderr
    assert cause in stderr


def names(*paths, **settings):
    return [each.as_posix() for each in discover(map(Path, paths), Finder(), **settings)]


def test_discovery():
    files = "a.cl b.clh c.opencl d.c e.inc .hidden/f.cl old/g.cl h_test.cl".split()
    write({**dict.fromkeys(files, ""), "clport.toml": 'exclude = ["old/", "*_test.cl"]\ninclude = ["*.inc"]'})
    assert names(".") == ["a.cl", "b.clh", "c.opencl", "e.inc"]
    assert names("d.c", "old/g.cl", "./d.c") == ["d.c", "old/g.cl"]
    assert names("d.c", "old/g.cl", "old", force_exclude=True) == ["d.c"]


def test_links_and_loops():
    write({"a/k.cl": "", "outside.cl": ""})
    for link, target in (("a/loop", "."), ("a/up", ".."), ("a/alias.cl", "k.cl")):
        Path(link).symlink_to(target)
    assert names("a") == ["a/alias.cl", "a/k.cl"]
    assert distinct(map(Path, names("a"))) == [Path("a/k.cl")]


@pytest.mark.parametrize(
    ("text", "has_it"),
    [
        ("void f(void) { x = 1 + gemm(a); gemm (b); if (gemm(c)) return gemm(d); }", False),
        ("__kernel void /* fast */ gemm(int n) {}", True),
        ("KERNEL(gemm)(int n) {}", True),
        ("__kernel void __attribute__((reqd_work_group_size(8, 1, 1))) gemm(int n) {}", True),
    ],
)
def test_a_kernels_defines_do_not_reach_a_file_that_calls_its_name(text, has_it):
    write({"clport.toml": SETTINGS})
    assert Finder().options_for(Path("a.cl"), text).defines == ({"TILE": "2"} if has_it else None)


@pytest.mark.parametrize(
    "command", [["scan"], ["check"], ["rewrite", "--in-place"], ["rewrite", "-o", "../out"]]
)
def test_hidden_files_are_skipped(command, monkeypatch):
    hidden = b"\0\5\26\7\0\2\0\0Mac OS X"
    write({"src/k.cl": kernel("p[g] = 1;", size=None), "src/._k.cl": hidden, "src/._host.c": hidden})
    monkeypatch.chdir("src")
    Path(".#k.cl").symlink_to("user@host.1234")
    status, stdout, stderr = clport(*command, ".")
    assert (status, "._" in stdout.decode() + stderr, ".#" in stdout.decode() + stderr) == (0, False, False)


def test_a_hidden_file_that_is_named_counts():
    write({".k.cl": "", ".hidden/a.cl": "", ".hidden/.b.cl": ""})
    assert names(".", ".k.cl", ".hidden") == [".k.cl", ".hidden/a.cl"]


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(("name", "head"), [("clport.toml", ""), ("pyproject.toml", "[tool.clport]\n")])
def test_settings_in_any_form_of_unicode(name, head, codec):
    write({name: f'{head}target = "khr" # café'.encode(codec)})
    assert Finder().options_for(Path("a.cl")).target == "khr"


def test_settings_in_a_legacy_encoding_name_the_line():
    write({"clport.toml": 'version = 1\nexclude = ["café/"]'.encode("cp1252"), "k.cl": kernel()})
    status, _, stderr = clport("rewrite", "k.cl")
    assert (status, "clport.toml: it is not valid UTF-8: line 2 has the byte 0xe9" in stderr) == (2, True)


def test_another_tools_pyproject_may_be_in_any_encoding():
    write({"pyproject.toml": "# café".encode("cp1252"), "k.cl": kernel()})
    assert clport("rewrite", "k.cl").status == 0
