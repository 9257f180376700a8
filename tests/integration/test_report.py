"""`rewrite --format json`."""

import json
import subprocess
from pathlib import Path

import pytest

from support.command import clport

FILES = {
    "src/k.cl": "#include <p/sum.h>\nkernel void k(global int* p, int n) { p[0] = sum(n); }\n",
    "src/p/sum.h": "int sum(int n) { return sub_group_reduce_add(n); }\n",
    "src/plain é.cl": "kernel void plain() {}\n",
    "src/bad.cl": "kernel void bad() {\narm_get_core_id(); }\n",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("src/p").mkdir(parents=True)
    for name, text in FILES.items():
        Path(name).write_text(text)


def report(*flags):
    done = clport("rewrite", *flags, "--format", "json", "-j1")
    found = json.loads(done.stdout)
    assert (found["version"], found["status"]) == (1, done.status)
    return found


def test_one_port():
    (port,) = report("src/k.cl", "-o", "k.cl", "-Isrc", "--target=khr", "--specialize", "n=3")["ports"]
    (duty,) = port.pop("duties")
    assert (duty["kind"], duty["kernel"], duty["facts"]["value"]) == ("value", "k", "3")
    assert {"CP102", "CP315"} <= {each["code"] for each in port.pop("diagnostics")}
    assert port == {
        "input": "src/k.cl",
        "output": "k.cl",
        "status": "ported",
        "build_options": ["-cl-std=CL2.0"],
        "remarks": [],
    }


@pytest.mark.parametrize(
    ("name", "status", "word", "codes"),
    [("plain é", 0, "unchanged", []), ("bad", 1, "failed", ["CP101"]), ("absent", 2, "failed", ["CP001"])],
)
def test_the_other_outcomes(name, status, word, codes):
    found = report(f"src/{name}.cl", "-o", "k.cl")
    (port,) = found["ports"]
    assert (found["status"], port["status"], port["output"]) == (status, word, None if status else "k.cl")
    assert [each["code"] for each in port["diagnostics"]] == codes


def test_a_tree_and_the_options_of_its_mirror(clang):
    found = report("src", "-o", "out", "-Isrc", "--target=local", "--specialize", "n=3")
    ports = {each["input"]: each for each in found["ports"]}
    assert {name: (each["status"], each["output"]) for name, each in ports.items()} == {
        "src/k.cl": ("ported", "out/k.cl"),
        "src/plain é.cl": ("unchanged", "out/plain é.cl"),
        "src/bad.cl": ("failed", None),
    }
    assert [(each["code"], each["line"]) for each in ports["src/bad.cl"]["diagnostics"]] == [("CP101", 2)]
    port = ports["src/k.cl"]
    assert (port["build_options"], len(port["duties"])) == (["-Iout"], 1)
    command = [clang, "-xcl", "-target", "spir64", "-fsyntax-only", *port["build_options"], port["output"]]
    subprocess.run(command, check=True)


def test_a_check_writes_nothing():
    assert report("src/k.cl", "-Isrc", "--check")["status"] == 1
    assert Path("src/k.cl").read_text() == FILES["src/k.cl"]


@pytest.mark.parametrize("flags", ["", "-o -", "--diff", "-o k.cl -MF -"])
def test_standard_output_is_not_shared(flags):
    done = clport("rewrite", "src/plain é.cl", "--format", "json", *flags.split())
    assert (done.status, done.stdout) == (2, b"")
