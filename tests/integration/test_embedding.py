"""`rewrite --embed`: a compiler turns the header back into the port's bytes, and those need no other file."""

import re
import subprocess
from pathlib import Path

import pytest

from clport.integration import embedding
from support.command import clport

PORTED = "kernel void k(global int* p) { p[0] = sub_group_broadcast(p[1], N); }\n"
AWKWARD = bytes(range(256)) + b'??/ ???= ??( "\\\r\n*/ \xc3\xa9f \x011\\\n' + b"?" * 20_000
PRINT = """#include <stdio.h>
#include "k.h"
#include "k.h"
int main(void) { fwrite(k_cl, 1, k_cl_size + 1, stdout); fputs(k_cl_options, stdout); return 0; }
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode())


def printed(clang, *flags):
    """Returns the source, its NUL and the options, as a program that includes `k.h` has them."""
    strict = "-Wall", "-Wextra", "-pedantic", "-Werror", "-Wno-overlength-strings", "-trigraphs"
    subprocess.run([clang, *flags, *strict, "-I.", "-", "-o", "print"], input=PRINT.encode(), check=True)
    return subprocess.check_output(["./print"])


@pytest.mark.parametrize("form", embedding.FORMS)
@pytest.mark.parametrize("language", ["-xc -std=c89", "-xc++ -std=c++11", "-xc++ -std=c++20 -funsigned-char"])
def test_every_byte_survives(form, language, clang):
    text = embedding.header(AWKWARD.decode(errors="surrogateescape"), "k_cl", form, ['-D "S=é ??!"'], ())
    Path("k.h").write_text(text, "ascii")
    assert printed(clang, *language.split()) == AWKWARD + '\0-D "S=é ??!"'.encode()
    assert max(map(len, text.splitlines())) < 4095  # and so below MSVC's 16,380 bytes to a literal


def test_a_string_that_msvc_would_refuse_becomes_an_array():
    assert 'k[] =\n    "xxx' in embedding.header("x" * 65534, "k", "string", (), ())
    assert "k[] = {" in embedding.header("x" * 65535, "k", "string", (), ())


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_holds_the_port_in_utf8_and_its_options(codec, clang):
    Path("k.cl").write_text("// é\n" + PORTED, codec)
    flags = "rewrite", "k.cl", "--target", "khr", "-DN=1"
    assert clport(*flags, "--embed", "string", "-o", "k.h").status == 0
    assert printed(clang, "-xc") == clport(*flags).stdout.decode(codec).encode() + b"\0-cl-std=CL2.0 -DN=1"
    assert clport(*flags, "--embed", "string", "-o", "k.h", "--check").status == 0
    assert clport(*flags, "--embed", "array", "-o", "k.h", "--check").status == 1


def test_it_says_what_the_host_must_do():
    done = clport(
        "rewrite",
        "-",
        "--non-uniform",
        "--embed",
        "array",
        "--embed-name",
        "mine",
        stdin=b"kernel void k() {}",
    )
    assert b"/* The host of k must round" in done.stdout
    assert b"mine_size" in done.stdout


@pytest.mark.parametrize(
    ("file", "name"), [("a-b.cl", "a_b_cl"), ("3x3.cl", "kernel_3x3_cl"), ("int", "kernel_int")]
)
def test_the_default_name(file, name):
    assert embedding.name_for(Path(file)) == name


HEADERS = {
    "guarded.h": '// A\n#ifndef G\n#define G\n#include "sub/cycle.h"\nint guarded = __LINE__;\n#endif',
    "sub/cycle.h": '#pragma once\n#include "../guarded.h"\nint cycle;\n',
    "once.h": "#pragma once\r\nint once; // ends in a splice \\",
    "again.h": "int AGAIN;\n",
    "undone.h": "#ifndef U\n#define U\nint undone;\n#endif\n",
    "twin.h": '#ifndef U\n#define U\n#include "once.h"\n#endif\n',
    "lib/angled.h": "int angled;\n",
}
INCLUDERS = [
    '#line 100 "other.cl"\n#include "guarded.h"\nint at = __LINE__; char name[] = __FILE__;\n',
    '#include "guarded.h"\n#include "sub/cycle.h"\n#include "guarded.h" /* a\nb */\nint at = __LINE__;',
    '#ifdef A\n#include "once.h"\n#else\nint at = __LINE__;\n#endif\nint b = __LINE__;\n#include "once.h"\n',
    '#ifdef A\n#include "guarded.h"\n#endif\n#include "sub/cycle.h"\n#include "guarded.h"\n',
    '#define AGAIN a\n#include "again.h"\n#undef AGAIN\n#include "again.h"\n',
    '#include "undone.h"\n#undef U\n#include "undone.h"\n#include "twin.h"\n#include "once.h"\n',
    "#define H <angled.h>\n#include H\n#ifndef __OPENCL_C_VERSION__\n#include <stdint.h>\n#endif\n",
]


@pytest.mark.parametrize("source", INCLUDERS, ids=range(len(INCLUDERS)))
def test_a_source_with_nothing_to_port_gets_its_headers(source, clang):
    def tokens(name, *flags):
        command = [clang, "-xcl", "-cl-no-stdinc", "-E", "-P", "-w", name, *flags]
        return subprocess.check_output(command).split()

    write({**HEADERS, "k.cl": source})
    done = clport("rewrite", "k.cl", "-Ilib", "--self-contained", "-o", "flat.cl")
    assert done.status == 0, done.stderr
    assert not re.search(r"#\s*(include|pragma)", Path("flat.cl").read_text())
    for flag in ("-DA", "-UA"):
        assert tokens("flat.cl", flag) == tokens("k.cl", "-Ilib", flag)


def test_a_port_gets_its_shim_header(clang):
    write({"src/k.cl": '#include "n.h"\n' + PORTED, "src/n.h": "#define N 1\n"})
    assert (
        clport("rewrite", "src", "--in-place", "--shim-header", "shims.h", "--target=local", "-j1").status
        == 0
    )
    assert clport("rewrite", "src/k.cl", "--embed", "array", "-o", "k.h").status == 0
    source = printed(clang, "-xc").rstrip(b"\0")
    subprocess.run([clang, "-xcl", "-target", "spir64", "-fsyntax-only", "-"], input=source, check=True)


@pytest.mark.parametrize("source", ['\n#include "absent.h"', "\n#include HOSTS", '\n#include "k.cl"'])
def test_an_include_that_cannot_be_written_out_is_an_error(source):
    write({"k.cl": source})
    done = clport("rewrite", "k.cl", "--embed", "array", "-o", "k.h")
    assert (done.status, "[CP003]" in done.stderr, Path("k.h").exists()) == (1, True, False)


def test_one_that_only_some_builds_reach_stops_those():
    write({"k.cl": '#ifdef OLD\n#include "absent.h"\n#endif\n'})
    done = clport("rewrite", "k.cl", "--self-contained")
    assert (done.status, b"#error clport:" in done.stdout, "k.cl:2:1: warning" in done.stderr) == (
        0,
        True,
        True,
    )
    assert clport("rewrite", "k.cl", "--self-contained", "-DOLD").status == 1


@pytest.mark.parametrize(
    "flags",
    [
        "k.cl --embed array -o k.cl",
        "- --embed array -o k.cl",
        "k.cl --self-contained -o k.cl",
        "k.cl --embed array -o a.h",
        "k.cl --embed array --in-place",
        "k.cl --embed array --embed-name class",
        "k.cl --embed array --embed-name a;b",
        "k.cl --embed-name k",
        "raw.cl --embed array",
    ],
)
def test_wrong_usage_writes_nothing(flags):
    files = {"k.cl": '#include "a.h"\n', "a.h": "// mine\n", "raw.cl": 'R"(kernel void k() {})"'}
    write(files)
    assert clport("rewrite", *flags.split()).status == 2
    assert {each.name: each.read_text() for each in Path().glob("[!.]*")} == files
