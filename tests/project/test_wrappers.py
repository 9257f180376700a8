"""Kernels in C++ raw strings, as CLBlast keeps them."""

import subprocess
from pathlib import Path

import pytest

from clport import rewrite
from clport.portfile.unport import unport
from support.command import clport
from support.porting import as_in_place, must_port

from .samples import HELPER, kernel, results, sums, write

CALLER = kernel("for (int i = 0; i < sizeof(int) / 4; ++i) p[g] = sum(p[g]);")
WRAPPED = {
    "one": f'// Opens with R"( below.\nR"(\n{HELPER}{CALLER})"\n// The end.\n',
    "several": f'R"(\n{HELPER})" // Too long /* for one.\nR"cl(\n{CALLER})cl"',
    "tight": f'R"({HELPER}{CALLER.rstrip()})"',
    "crlf": f'// Licence\n\nR"(\n{HELPER})"\nR"(\n{CALLER})"\n'.replace("\n", "\r\n"),
}


def embedded(clang, text):
    """The string that a host gets."""
    write({"k.opencl": text, "host.cpp": 'const char s[] =\n#include "k.opencl"\n;'})
    command = [clang, "-S", "-emit-llvm", "-femit-all-decls", "-o", "-", "host.cpp"]
    literal = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(' c"')[1]
    first, *rest = literal.partition('\\00"')[0].replace("\\\\", "\\5C").split("\\")
    return first + "".join(chr(int(each[:2], 16)) + each[2:] for each in rest)


@pytest.mark.parametrize("text", WRAPPED.values(), ids=WRAPPED)
def test_the_host_s_string_is_a_port(text, clang, oclgrind):
    port = must_port(text)
    write({"k.cl": embedded(clang, port.text)})
    assert results(oclgrind, "k.cl") == sums()
    assert (unport(port.text), rewrite(port.text).text) == (text, port.text)
    assert rewrite(port.text.replace("/ 4", "/ 2")).text == must_port(text.replace("/ 4", "/ 2")).text


def test_lines_keep_their_numbers():
    text = WRAPPED["several"].replace("sum(p[g])", "arm_get_core_id()")
    (found,) = rewrite("// Licence\n" + text).diagnostics
    assert "arm_get_core_id" in text.splitlines()[found.line - 2]


@pytest.mark.parametrize("text", [f'a = R"(\n{kernel()})";\nb = R"(\n{kernel()})";', f'R"(\n{kernel()}'])
def test_strings_that_are_not_one_source_are_refused(text):
    port = rewrite(text)
    assert (port.text, [each.code for each in port.diagnostics]) == (None, ["CP108"])


def test_a_part_with_no_kernel_is_warned_of():
    assert [each.code for each in must_port(f'R"(\n{HELPER})"').diagnostics] == ["CP108"]


def test_a_string_cannot_include_the_shared_shims():
    write({"k.opencl": WRAPPED["one"]})
    assert clport("rewrite", ".", "--in-place", "--shim-header", "shims.h").status == 0
    assert Path("k.opencl").read_text() == as_in_place(must_port(WRAPPED["one"]).text)
    assert not Path("shims.h").exists()
