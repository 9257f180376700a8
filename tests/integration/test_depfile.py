"""`rewrite -MD`: make and ninja port again when, and only when, something that the port rests on changes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.command import clport
from support.environment import unavailable

PORTED = "kernel void k(global int* p) { p[0] = sub_group_broadcast(p[1], 0); }\n"
PLAIN = "kernel void k(global int* p) { p[0] = 1; }\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def listed(name):
    return {os.path.relpath(each) for each in Path(name).read_text().replace("\\\n", "").split()[1:]}


def make_is_idle(output):
    """A goal with `=` goes through a variable, since make would take it for one."""
    write({"Makefile": "all: $(GOAL)\ninclude k.d\n%.out:\n\t@:\n"})
    done = subprocess.run(
        ["make", "-rq", *(["GOAL=" + output] if "=" in output else [output])], capture_output=True, text=True
    )
    assert not done.stderr
    return done.returncode == 0


def ninja_is_idle(output):
    spelled = output.replace("$", "$$").replace(" ", "$ ").replace(":", "$:")
    rule = "rule port\n command = true\n depfile = k.d\n generator = 1\n"
    write({"build.ninja": f"{rule}build {spelled}: port\n"})
    return "no work to do" in subprocess.check_output(["ninja", "-n"], text=True)


@pytest.mark.parametrize("name", ["a b", "a#b", "a$b", "$(a) #", "a:b", "é 行", "50%", "a=b"])
@pytest.mark.parametrize(("tool", "is_idle"), [("make", make_is_idle), ("ninja", ninja_is_idle)])
def test_the_tool_reads_it(tool, is_idle, name):
    shutil.which(tool) or unavailable(f"{tool} is not installed")
    own = "k" if tool == "ninja" and name in ("50%", "a=b") else name  # make's escapes, which ninja lacks
    source, header, output = f"{own}.cl", f"{name}/{name}.h", f"{own}.out"
    write({source: f'#include "{header}"\n{PLAIN}', header: ""})
    assert (
        clport("rewrite", source, "-o", output, "-MD", "-MF", "k.d", *["-MP"] * (tool == "make")).status == 0
    )
    made = os.stat(output).st_mtime - 60
    for each, time in ((output, made), (source, made - 1), (header, made - 1)):
        os.utime(each, (time, time))
    for each in (source, header):
        assert is_idle(output)
        os.utime(each, (made + 1, made + 1))
        assert not is_idle(output)
        os.utime(each, (made - 1, made - 1))
    os.remove(header)
    assert not is_idle(output)


@pytest.mark.parametrize("code", [PORTED, PLAIN], ids=["ported", "plain"])
def test_it_lists_all_that_can_change_the_port(code):
    profile = Path(__file__).parents[2] / "src/clport/targets/profiles/mali-g52.toml"
    files = {
        "src/k.cl": '#include "a.h"\n#ifdef RARE\n#include "rare.h"\n#endif\n#include NAMED\n' + code,
        "src/a.h": "#include <b.h>\n",
        "src/rare.h": "",
        "src/named.h": "",
        "lib/b.h": "",
        "src/pyproject.toml": "[project]\n",
        "clport.toml": """target = "board.toml"\ninclude-dirs = ["lib"]\ndefines = { NAMED = '"named.h"' }""",
        "board.toml": profile.read_text(),
    }
    write({**files, "src/unused.h": ""})
    assert clport("rewrite", "src/k.cl", "-o", "port.cl", "-MD").status == 0
    assert listed("port.d") == set(files)


def test_targets_and_empty_rules():
    write({"k.cl": '#include "a b.h"\n' + PLAIN, "a b.h": ""})
    flags = "-MF", "-", "-MT", "$(OUT)", "-MQ", "$ x", "-MP", "--isolated"
    done = clport("rewrite", "k.cl", "-o", "port.cl", *flags)
    assert done.stdout == b"$(OUT) $$\\ x: k.cl \\\n  a\\ b.h\n\na\\ b.h:\n"


def test_standard_input_is_no_prerequisite():
    write({"a.h": ""})
    assert clport("rewrite", "-", "-o", "port.cl", "-MD", stdin=b'#include "a.h"\n').status == 0
    assert listed("port.d") == {"a.h"}


def test_dots_after_a_link_are_resolved():
    write({"k.cl": '#include "link/../a.h"\n', "deep/a.h": "", "deep/er/x": ""})
    os.symlink("deep/er", "link")
    clport("rewrite", "k.cl", "-o", "port.cl", "-MD")
    assert listed("port.d") == {"k.cl", "deep/a.h"}


def test_a_tree_depends_on_its_folders_too():
    write({"src/k.cl": '#include "../a.h"\n' + PLAIN, "src/sub/j.cl": PLAIN, "a.h": ""})
    assert clport("rewrite", "src", "-o", "out", "-MF", "out.d", "-MT", "out.stamp", "-j1").status == 0
    assert listed("out.d") == {"src", "src/sub", "src/k.cl", "src/sub/j.cl", "a.h"}


def test_a_failure_writes_none():
    write({"k.cl": "kernel void k() { arm_get_core_id(); }"})
    assert clport("rewrite", "k.cl", "-o", "port.cl", "-MD").status == 1
    assert not Path("port.d").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-MD", "needs -o"),
        ("-o port.cl -MP", "need -MD"),
        ("-o port.cl -MF k.cl", "is a source or a port"),
        ("-o port.cl -MF a.h", "is a source or a port"),
        ("-o port.d -MD", "is a source or a port"),
        ("-o port.cl -MD --check", "write nothing"),
        ("-o out/ -MD", "of a tree needs"),
        ("-o a;b -MD", "make would misread"),
        ("-o port.cl -MF absent/k.d", "cannot write"),
    ],
)
def test_wrong_usage_writes_nothing(flags, message):
    files = {"k.cl": '#include "a.h"\n' + PLAIN, "a.h": "// mine\n"}
    write(files)
    done = clport("rewrite", "k.cl", *flags.split())
    assert (done.status, message in done.stderr) == (2, True), done.stderr
    assert {each.name: each.read_text() for each in Path().glob("[!.]*")} == files
