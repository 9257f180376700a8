"""A driver's message about a port names the original's file and line."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from clport import rewrite
from clport.device import Launch
from clport.portfile.unport import unport
from clport.verify.build_check import verify_build
from support.cases import all_cases
from support.command import clport
from support.porting import must_port

# Each `AT(name)` becomes a use of an undeclared name.
HEADER = """\
// A licence.
#pragma once
/* A comment
   that ends */ int first(int x) { return x + AT(header_top); }
int total(int x, int n) {
    if (get_sub_group_id() >= n) return AT(header_return);
    x = sub_group_reduce_add(x) + AT(header_exchange);
    return x + AT(header_end);
}
"""
MAIN = """\
#pragma OPENCL EXTENSION cl_intel_subgroups : enable
constant int before = AT(above_include);
#include "inc/total.h"
constant int after = AT(below_include);
#if FLOATS
#define STORE(p, v) intel_sub_group_block_write(p, as_uint((float)(v)))
#else
#define STORE(p, v) intel_sub_group_block_write(p, (uint)(v))
#endif
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global uint* p, int n) {
    int g = get_global_id(0) + AT(first_line);
#ifdef NEVER
    if (g > n) p[g] = sub_group_reduce_max(g);
#endif
    g += AT(below_skipped_group);
    g += total(g, n);
    if (get_sub_group_id() >= n) return;
    p[g + 32] = AT(in_fork);
    STORE(p + g / 8 * 8, g + AT(in_versions));
    p[g + 64] = sub_group_reduce_add(g) + AT(fork_end);
    p[g] = AT(below_fork);
}
"""
FILES = {"k.cl": MAIN, "inc/total.h": HEADER}
PLANTED = {
    name: (file, number)
    for file, text in FILES.items()
    for number, line in enumerate(text.splitlines(), 1)
    for name in re.findall(r"AT\((\w+)\)", line)
}
SHUFFLE = """\
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global int* p) {
    p[get_global_id(0)] = intel_sub_group_shuffle_xor(p[get_global_id(0)], 2);
}
"""


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plant(newline="\n"):
    """Writes the sources under `src`."""
    for name, text in FILES.items():
        Path("src", name).parent.mkdir(parents=True, exist_ok=True)
        Path("src", name).write_text(re.sub(r"AT\((\w+)\)", r"at_\1", text), newline=newline)


def by_clang(clang, code, *options):
    command = [clang, "-x", "cl", "-fsyntax-only", "-ferror-limit=0", "-fno-spell-checking", *options, "-"]
    return subprocess.run(command, input=code.encode(), capture_output=True).stderr.decode()


def reported(log):
    """Where a log has each undeclared name."""
    places = re.findall(
        r"^(?:error: )?(.+?):(\d+):\d+.*undeclared identifier '(?:at_)?(\w+)'", log, re.MULTILINE
    )
    found = {name: (file, int(line)) for file, line, name in places}
    assert len({(name, file, line) for file, line, name in places}) == len(found), log
    return found


def directives(port):
    return re.findall(r"^#line .*", port, re.MULTILINE)


BUILDS = [["-DFLOATS=1", "-DCLPORT_FORCE_LOCAL"], ["-DFLOATS=0", "-DCLPORT_FORCE_LOCAL"]]
NATIVE = ["-DCLPORT_FORCE_NATIVE", "-cl-std=CL2.0", "-target", "spir64", "-Dcl_intel_subgroups"]


@pytest.mark.parametrize(("target", "newline"), [("auto", "\n"), ("local", "\r\n")])
def test_planted_errors_are_at_their_lines(target, newline, clang, pocl):
    plant(newline)
    assert clport("rewrite", "src/k.cl", "-o", "port.cl", "--target", target).status == 0
    port = Path("port.cl").read_bytes().decode()
    assert "CLPORT_VERSION_" in port and ("#if CLPORT_NATIVE" in port.partition("void k(")[2]) == (
        target == "auto"
    )
    for options in BUILDS:
        assert reported(by_clang(clang, port, *options)) == PLANTED
        assert reported(pocl.build(port, options).log) == PLANTED
    if target == "auto":
        assert reported(by_clang(clang, port, *NATIVE)) == PLANTED


@pytest.mark.parametrize("flags", [[], ["--shim-header", "shims.h"]])
def test_a_mirror_points_at_its_sources(flags, clang, pocl):
    plant()
    Path("src/plain.cl").write_text("#if 0\n#endif\n" + SHUFFLE)
    command = ["rewrite", "src", "-o", "out", *flags]
    assert clport(*command).status == 0
    port = Path("out/k.cl").read_text()
    assert '#include "inc/total.h"' in port and "// #include" not in port
    for options in (*BUILDS, NATIVE):
        assert reported(by_clang(clang, port, "-Iout", *options)) == PLANTED
    assert reported(pocl.build(port, [f"-I{Path('out').resolve()}", *BUILDS[0]]).log) == PLANTED
    assert (clport(*command, "--check").status, clport("check", "out").status) == (0, 0)
    assert clport("restore", "out", "--in-place").status == 0
    assert all(Path("out", name).read_text() == Path("src", name).read_text() for name in FILES)


def test_a_mirror_s_header_keeps_its_lines_for_earlier_ports(clang):
    plant()
    other = "kernel void j(global int* p) { p[0] = total(p[0], 1); }\n"
    Path("src/j.cl").write_text(
        '#include "inc/total.h"\n__attribute__((intel_reqd_sub_group_size(16)))\n' + other
    )
    Path("src/none.cl").write_text(
        '#include "inc/total.h"\nkernel void n(global int* p) { *p = first(1); }\n'
    )
    assert clport("rewrite", "src/k.cl", "-o", "out/").status == 0
    for name in ("j.cl", "none.cl"):
        assert clport("rewrite", f"src/{name}", "-o", "out/").status == 0
        in_header = {name: place for name, place in PLANTED.items() if place[0] != "k.cl"}
        assert reported(by_clang(clang, Path("out", name).read_text(), "-Iout", *BUILDS[0])) == in_header
        assert reported(by_clang(clang, Path("out/k.cl").read_text(), "-Iout", *BUILDS[0])) == PLANTED


def test_a_port_in_place_keeps_its_own_lines():
    plant()
    assert clport("rewrite", "src", "--in-place").status == 0
    texts = [Path("src", name).read_text() for name in FILES]
    assert [("Ported by clport" in each, directives(each)) for each in texts] == [(True, [])] * 2


def test_a_comment_in_a_mirror_needs_no_porting():
    plant()
    assert clport("rewrite", "src", "-o", "out").status == 0
    Path("out/k.cl").write_text(
        Path("out/k.cl").read_text().replace("kernel void k", "/* Mine. */ kernel void k")
    )
    assert clport("check", "out").status == 0


@pytest.mark.parametrize("target", ["auto", "local", "nvidia", "mali-g610"])
def test_a_small_kernel_gets_two_directives(target):
    port = must_port(SHUFFLE, filename="/home/someone/k.cl", target=target).text
    assert directives(port) == ['#line 1 "k.cl" // clport', '#line 3 "k.cl" // clport']


@pytest.mark.parametrize("name", ['a "b" \\c.cl', "k (1)", "é??=*.cl", "new\nline.cl"])
def test_a_name_is_escaped(name, clang):
    port = must_port(SHUFFLE.replace("2)", "at_name)"), filename=name).text
    (directive, _) = directives(port)
    assert directive.isascii() and ')"' not in directive
    assert f"{name.rpartition(chr(92))[2]}:3:" in by_clang(clang, port)


def test_a_long_name_fits_in_a_line():
    first, _ = directives(must_port(SHUFFLE, filename="x" * 200 + ".cl").text)
    assert len(first) <= 120 and first.endswith('x.cl" // clport')


@pytest.mark.parametrize("include", ['#include "{}/h.h"', '#define NAME "{}/h.h"\n#include NAME'])
def test_a_name_has_no_path_of_the_machine(include):
    Path("h.h").write_text("typedef int word;\n")
    port = must_port(include.format(Path.cwd()) + "\n" + SHUFFLE, filename="k.cl").text
    assert {each.split('"')[1] for each in directives(port)} == {"k.cl", "h.h"}


def test_a_source_s_own_directive_counts(clang):
    source = SHUFFLE.replace("kernel void", '#line 100 "k.in"\nkernel void').replace("2)", "at_own)")
    assert reported(by_clang(clang, must_port(source).text)) == {"own": ("k.in", 101)}


@pytest.mark.parametrize(("top", "value"), [("", 3), ("#line 50\n", 52), ("#ifndef K\n#line 7\n", 9)])
@pytest.mark.parametrize("flags", [["--in-place"], ["-o", "port.cl"]])
def test_line_keeps_its_value(top, value, flags, pocl):
    source = top + SHUFFLE.replace("xor(p[get_global_id(0)]", "xor(__LINE__") + "#endif\n" * ("#if" in top)
    Path("k.cl").write_text(source)
    assert clport("rewrite", "k.cl", "--target", "local", *flags).status == 0
    port = Path("k.cl" if len(flags) == 1 else "port.cl").read_text()
    result = pocl.run(port, [], [Launch("k", (8,), (8,), [np.zeros(8, np.int32)])])
    assert (list(result.buffers[0][0]), unport(port)) == ([value] * 8, source)


@pytest.mark.parametrize("top", ["#line START\n", "#if A\n#line 50\n#endif\n"])
def test_a_line_that_builds_differ_in_is_not_guessed(top):
    assert not any("clport" in each for each in directives(must_port(top + SHUFFLE).text.partition(top)[2]))
    (found,) = rewrite(top + SHUFFLE.replace(", 2)", ", 2) + __LINE__")).diagnostics
    assert (found.severity, "`__LINE__` depends on a `#line`" in found.message) == ("error", True)


def test_no_directive_parts_a_macro_from_its_arguments(clang):
    source = """\
#define KEEP(x) x
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global int* p) { p[0] = KEEP
    (1 +
     2) + \\
     3; /* One
    comment. */
    p[1] = sub_group_reduce_add(at_last);
}
"""
    port = must_port(source, filename="k.cl", target="local").text
    assert source[source.index("KEEP\n") : source.index("comment")] in port
    assert reported(by_clang(clang, port)) == {"last": ("k.cl", 8)}


def test_lines_between_raw_strings_count(clang):
    head, body = SHUFFLE.replace("2)", "at_second)").split("    p[")
    text = (
        f'// A licence.\nR"(\n{head}    p[0] = at_first;\n)"\n\n// Too long for one.\nR"(\n    p[{body})"\n'
    )
    strings = re.findall(r'R"\((.*?)\)"', must_port(text, filename="k.opencl").text, re.DOTALL)
    assert reported(by_clang(clang, "".join(strings))) == {
        "first": ("k.opencl", 5),
        "second": ("k.opencl", 10),
    }


def test_an_edited_port_still_points_at_its_original():
    edited = must_port(SHUFFLE, filename="k.cl").text.replace(", 2);\n}", ", 4);\n}")
    assert (
        must_port(edited, filename="port.cl").text
        == must_port(SHUFFLE.replace("2", "4"), filename="k.cl").text
    )


def test_an_edited_port_still_points_at_its_headers(clang):
    plant()
    port = must_port(Path("src/k.cl").read_text(), filename="src/k.cl").text
    again = must_port(port.replace("g + 64", "g + 32"), filename="port.cl").text
    assert reported(by_clang(clang, again, *BUILDS[0])) == PLANTED


def test_verify_places_each_error_with_its_column(monkeypatch, pocl):
    for name, value in pocl.runtime.environment:
        monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name, raising=False)
    plant()
    port = must_port(Path("src/k.cl").read_text(), filename="src/k.cl", defines={}, target="local")
    _, errors = verify_build(port, "src/k.cl")
    found = {re.search(r"'at_(\w+)'", each.message)[1]: each for each in errors if "'at_" in each.message}
    assert {name: (each.file, each.line) for name, each in found.items()} == {
        name: (f"src/{file}", line) for name, (file, line) in PLANTED.items()
    }
    assert found["first_line"].source_line[found["first_line"].column - 1 :].startswith("at_first_line")


def test_oclgrind_names_the_original_s_line_and_quotes_no_other(oclgrind):
    port = must_port(SHUFFLE.replace("p[get_global_id(0)] =", "p[99] ="), filename="k.cl", target="local")
    finding, *_ = oclgrind.run(port.text, [], [Launch("k", (8,), (8,), [np.zeros(8, np.int32)])]).findings
    assert re.search(r"At line 3 \(column \d+\) of k.cl\Z", finding)


def test_each_line_that_a_case_keeps_has_its_number(clang):
    """Clang's preprocessor gives the number that it presumes for a tag at the end of each statement."""
    checked = 0
    for case in all_cases()[::5]:
        lines = case.source.splitlines()
        tagged = [
            re.sub(r"^( +uint \w+ = .*);$", rf"\1 + 0 * {number}000;", line)
            for number, line in enumerate(lines, 1)
        ]
        port = must_port("\n".join(tagged), target="local").text
        port = re.sub(r"0 \* (\d+)000", r"TAG(\1, __LINE__)", port)
        command = [clang, "-x", "cl", "-E", "-P", "-"]
        output = subprocess.run(command, input=port, capture_output=True, text=True).stdout
        pairs = re.findall(r"TAG\((\d+), (\d+)\)", output)
        assert all(wanted == found for wanted, found in pairs), case.name
        checked += len(pairs)
    assert checked >= 4
