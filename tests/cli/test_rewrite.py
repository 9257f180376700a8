import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from clport import __version__, rewrite
from clport.device import DeviceError, runtimes
from support.cases import all_cases
from support.command import clport
from support.environment import unavailable
from support.porting import as_in_place

SIZED = "__attribute__((intel_reqd_sub_group_size(8)))\n"
UNSIZED = "__kernel void k(__global int *p) {\n    p[get_global_id(0)] = sub_group_reduce_add(1);\n}\n"
SOURCE = SIZED + UNSIZED
UNPORTABLE = SOURCE.replace("sub_group_reduce_add", "qcom_sub_group_sync")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "NO_COLOR", "CLPORT_TRACEBACK"):
        monkeypatch.delenv(name, raising=False)
    Path("k.cl").write_text(SOURCE)


@pytest.fixture
def on_pocl(monkeypatch):
    try:
        settings = runtimes.pocl().environment
    except DeviceError as error:
        unavailable(error)
    for name, value in settings:
        if value is None:
            monkeypatch.delenv(name, raising=False)
        else:
            monkeypatch.setenv(name, value)


def ported(source=SOURCE, filename="k.cl", **settings):
    return rewrite(source, filename=filename, **settings).text.encode()


def process(*arguments, **settings):
    command = [sys.executable, "-m", "clport", *arguments]
    return subprocess.run(command, stderr=subprocess.PIPE, check=False, **settings)


def test_the_port_goes_to_standard_output():
    assert clport("rewrite", "k.cl") == (0, ported(), "")
    assert Path("k.cl").read_text() == SOURCE


def test_a_pipeline_of_real_processes():
    done = process("rewrite", "-", input=SOURCE.encode(), stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout, done.stderr) == (0, ported(filename="<stdin>"), b"")


def test_version():
    assert clport("--version") == (0, f"clport {__version__}\n".encode(), "")


@pytest.mark.parametrize("flag", ["-o", "--output"])
def test_output_file(flag):
    assert clport("rewrite", "k.cl", flag, "out.cl") == (0, b"", "")
    assert Path("out.cl").read_bytes() == ported()
    assert sorted(os.listdir()) == ["k.cl", "out.cl"]


def test_a_dash_for_output_is_standard_output():
    assert clport("rewrite", "k.cl", "-o", "-") == (0, ported(), "")


def test_the_output_may_be_the_input():
    Path("k.cl").chmod(0o640)
    assert clport("rewrite", "k.cl", "-o", "k.cl").status == 0
    assert Path("k.cl").read_text() == as_in_place(ported().decode())
    assert Path("k.cl").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("target", ["auto", "local", "khr", "nvidia"])
def test_target(target):
    said = "build with: -cl-std=CL2.0\n" if target == "khr" else ""
    assert clport("rewrite", "k.cl", "--target", target) == (0, ported(target=target), said)


@pytest.mark.parametrize(
    ("flags", "defines"),
    [
        (["-DX=2"], {"X": "2"}),
        (["-D", "X=2"], {"X": "2"}),
        (["-DX"], {"X": "1"}),
        (["-DX="], {"X": ""}),
        (["-DX=1==1"], {"X": "1==1"}),
        (["-D", "X(a)=a + 1"], {"X(a)": "a + 1"}),
        (["-DX=1", "-DX=2"], {"X": "2"}),
        (["-UX"], {}),
        (["-DX=1", "-U", "X"], {}),
    ],
)
def test_defines(flags, defines):
    source = "#ifdef X\n" + SOURCE.replace("add(1)", "add(X + 1)") + "#endif\n"
    Path("k.cl").write_text(source)
    assert clport("rewrite", *flags, "k.cl")[:2] == (0, ported(source, defines=defines))


@pytest.mark.parametrize("flags", [["-Ia", "-Ib"], ["-I", "missing", "-I", "a"]])
def test_include_folders_are_searched_in_order(flags):
    for name in "ab":
        Path(name).mkdir()
        Path(name, "part.h").write_text(f"int x; // from {name}\n")
    status, stdout, _ = clport("rewrite", "-", *flags, stdin=f"#include <part.h>\n{SOURCE}".encode())
    assert status == 0
    assert re.findall(rb"// from \w\b", stdout) == [b"// from a"]


def test_the_name_of_standard_input_finds_includes_and_is_shown():
    Path("a").mkdir()
    Path("a/part.h").write_text("")
    source = f'#include "part.h"\n{UNSIZED}'.encode()
    assert clport("rewrite", "-", stdin=source).stderr.startswith("<stdin>:1:1: error:")
    status, _, stderr = clport("rewrite", "-", "--stdin-filename", "a/x.cl", stdin=source)
    assert status == 0
    assert stderr.startswith("a/x.cl:2:15: warning:")


def test_a_warning_does_not_stop_the_port():
    status, stdout, stderr = clport("rewrite", "-", stdin=UNSIZED.encode())
    assert (status, stdout) == (0, ported(UNSIZED, "<stdin>"))
    assert "[CP102]" in stderr


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        (["--sub-group-size", "32"], {"sub_group_size": 32}),
        (["--sub-group-size=4", "--local-size", "8,2"], {"sub_group_size": 4, "local_size": (8, 2, 1)}),
        (["--sub-group-size=4", "--local-memory", "64"], {"sub_group_size": 4, "local_memory": 64}),
    ],
)
def test_sizes(flags, settings):
    assert clport("rewrite", "-", *flags, stdin=UNSIZED.encode()) == (
        0,
        ported(UNSIZED, "<stdin>", **settings),
        "",
    )


@pytest.mark.parametrize(
    "data", [b"", b"int f(); // caf\xe9\r\n", b"\xef\xbb\xbfint f();", "int f();\n".encode("utf-16")]
)
def test_nothing_to_port_comes_back_byte_for_byte(data):
    assert clport("rewrite", "-", stdin=data) == (0, data, "")


def test_a_diagnostic_shows_place_line_cause_and_advice():
    Path("k.cl").write_text(UNPORTABLE)
    status, stdout, stderr = clport("rewrite", "k.cl")
    assert (status, stdout) == (1, b"")
    assert stderr.splitlines() == [
        "k.cl:3:27: error: `qcom_sub_group_sync`, from Qualcomm's extensions, is not ported yet [CP101]",
        " 3 |     p[get_global_id(0)] = qcom_sub_group_sync(1);",
        "   |                           ^",
        "  help: replace it, or guard it with `#ifdef` of its extension",
    ]


@pytest.mark.parametrize(
    ("names", "is_coloured"), [(["FORCE_COLOR"], True), (["FORCE_COLOR", "NO_COLOR"], False)]
)
def test_colour(names, is_coloured, monkeypatch):
    for name in names:
        monkeypatch.setenv(name, "1")
    assert ("\x1b[" in clport("rewrite", "-", stdin=UNPORTABLE.encode()).stderr) == is_coloured


def test_a_failure_leaves_the_output_as_it_was():
    Path("out.cl").write_text("old")
    assert clport("rewrite", "-", "-o", "out.cl", stdin=UNPORTABLE.encode())[:2] == (1, b"")
    assert Path("out.cl").read_text() == "old"


@pytest.mark.parametrize(
    "flags",
    [
        ["--unknown"],
        ["--target", "amd"],
        ["--sub-group-size", "12"],
        ["--sub-group-size", "0"],
        ["--sub-group-size", "x"],
        ["--local-size", "0"],
        ["--local-size", "1,2,3,4"],
        ["--local-size", "16x4"],
        ["--local-memory", "-1"],
        ["-D", "1X"],
        ["-D", "=1"],
        ["-D"],
        ["-o", "missing/out.cl"],
        ["-o", ""],
    ],
    ids=" ".join,
)
def test_wrong_usage(flags):
    status, stdout, stderr = clport("rewrite", "k.cl", *flags)
    assert (status, stdout, os.listdir()) == (2, b"", ["k.cl"])
    assert "error: " in stderr


@pytest.mark.parametrize("arguments", [[], ["rewrite"], ["port", "k.cl"]])
def test_a_missing_argument_shows_the_usage(arguments):
    status, stdout, stderr = clport(*arguments)
    assert (status, stdout) == (2, b"")
    assert stderr.startswith("usage: clport")


@pytest.mark.parametrize("data", [None, b"\x7fELF\0\0\1", SOURCE.encode("utf-16-le"), b"\xff\xfe\0\xd8a"])
def test_unreadable_input(data):
    if data:
        Path("bad.cl").write_bytes(data)
    status, stdout, stderr = clport("rewrite", "bad.cl", "-o", "out.cl")
    assert (status, stdout, Path("out.cl").exists()) == (2, b"", False)
    assert re.match(r"bad\.cl: error: .* \[CP001\]", stderr)


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = process("rewrite", "k.cl", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_fault_in_clport_is_a_diagnostic(monkeypatch):
    monkeypatch.setattr("clport.api.port_source", lambda *_, **__: 1 / 0)
    status, stdout, stderr = clport("rewrite", "k.cl")
    assert (status, stdout) == (2, b"")
    assert "ZeroDivisionError: division by zero [CP007]" in stderr
    monkeypatch.setenv("CLPORT_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        clport("rewrite", "k.cl")


_STRAYS = [
    *"(){}[];,#\"'\\*=?:",
    "\n#if A\n",
    "\n#endif\n",
    "/*",
    "else",
    "return",
    "goto x;",
    "case 1:",
    "é",
    "",
]


def damaged(source, seed):
    chance, pieces = random.Random(seed), re.findall(r"\w+|\s+|.", source)
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(len(pieces))
        pieces[at : at + chance.choice([0, 1, 1, 5])] = [chance.choice(chance.choice([_STRAYS, pieces]))]
    return "".join(pieces)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_damaged_sources_are_ported_or_refused(case, monkeypatch):
    monkeypatch.setenv("CLPORT_TRACEBACK", "1")
    for seed in range(8):
        status, stdout, stderr = clport("rewrite", "-", stdin=damaged(case.source, seed).encode())
        assert (status, bool(stdout), ": error: " in stderr) in [(0, True, False), (1, False, True)], seed


def test_verify_names_the_device(on_pocl):
    status, stdout, stderr = clport(
        "rewrite", "-", "--verify", "-DN=0", stdin=SOURCE.replace("[0]", "[N]").encode()
    )
    assert status == 0
    assert stdout.startswith(b"// Ported")
    assert "the port builds on" in stderr


def test_verify_shows_errors_at_the_lines_of_the_original(on_pocl):
    Path("part.h").write_text("// A helper.\nint sum(int x) { return sub_group_reduce_add(x) + first; }\n")
    body = "    if (get_local_id(0) > 7) return;\n    p[0] = sum(1);\n    p[1] = second;\n    sum(2);\n"
    Path("k.cl").write_text(f'#include "part.h"\n{SIZED}__kernel void k(__global int *p) {{\n{body}}}\n')
    status, stdout, stderr = clport("rewrite", "k.cl", "--verify", "-o", "out.cl")
    assert (status, stdout, Path("out.cl").exists()) == (1, b"", False)
    found = re.findall(r"^(\S+): error: .*'(\w+)' \[CP401\]$", stderr, re.MULTILINE)
    assert found == [("k.cl:6:12", "second"), ("part.h:2:25", "first")]


def test_verify_reports_a_missing_macro_at_its_first_use(on_pocl):
    Path("k.cl").write_text("__kernel void k(__global int *p) {\n p[0] = N;\n p[1] = N;\n p[2] = M;\n}\n")
    status, _, stderr = clport("rewrite", "k.cl", "--verify")
    found = re.findall(r"^(\S+): error: .*'(\w+)' \[CP401\]$", stderr, re.MULTILINE)
    assert (status, found) == (1, [("k.cl:2:9", "N"), ("k.cl:4:9", "M")])


def test_verify_builds_a_source_with_nothing_to_port(on_pocl):
    Path("a").mkdir()
    Path("a/part.h").write_text("#define ONE 1\n")
    Path("a/k.cl").write_text(
        '#include "part.h"\n__kernel void k(__global int *p) {\n    *p = ONE + two;\n}\n'
    )
    status, stdout, stderr = clport("rewrite", "a/k.cl", "--verify")
    assert (status, stdout) == (1, b"")
    assert stderr.startswith("a/k.cl:3:16: error:")


def test_verify_blames_no_line_for_an_error_in_the_shims(on_pocl):
    status, stdout, stderr = clport("rewrite", "k.cl", "--verify", "--target", "khr")
    assert (status, stdout) == (1, b"")
    assert re.match(r"k\.cl: error: .*shows no sub-groups", stderr)
    assert stderr.count("[CP401]") == 1


def test_verify_with_no_device(on_pocl, monkeypatch):
    monkeypatch.setenv("PYOPENCL_CTX", "no such platform")
    status, stdout, stderr = clport("rewrite", "k.cl", "--verify")
    assert (status, stdout) == (1, b"")
    assert "[CP402]" in stderr


def test_other_commands_start_without_the_compiler():
    code = (
        "import sys, clport.cli; print([name for name in sys.modules if name.startswith('clport.compiler')])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
