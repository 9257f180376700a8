"""The CMake package, its example, and the tutorial that goes through it."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from clport.integration import CMAKE_FOLDER
from support.environment import ROOT, unavailable


@pytest.fixture
def shell(tmp_path):
    """Runs a command line in a copy of the example, with this checkout's `clport` on the path."""
    for tool in ("cmake", "make", "ninja"):
        shutil.which(tool) or unavailable(f"{tool} is not installed")
    command, project = tmp_path / "bin" / "clport", tmp_path / "my project"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m clport "$@"\n')
    command.chmod(0o755)
    shutil.copytree(ROOT / "examples" / "cmake", project, ignore=shutil.ignore_patterns("build"))
    environment = {
        name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MAKELEVEL")
    }
    environment["PATH"] = f"{command.parent}{os.pathsep}{environment['PATH']}"

    def run(line, status=0):
        done = subprocess.run(line, shell=True, cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == status, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr

    run.project = project
    return run


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def expected(epsilon):
    rows = np.arange(600).reshape(6, 100) / 100
    return pytest.approx(rows[:, -1] / np.sqrt((rows**2).mean(axis=1) + epsilon), abs=1e-3)


def values(printed):
    return [float(each) for each in re.findall(r"^row \d: (.*)", printed, re.MULTILINE)]


def test_the_tutorial_as_it_is_written(shell, intel, oclgrind):
    """Each `$` line is run, and prints the lines that follow it, where `...` stands for any text."""
    intel()
    page = (ROOT / "docs" / "tutorial.md").read_text()
    for language, code in re.findall(r"^```(c|cmake|toml)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        files = (each for each in shell.project.rglob("*") if each.is_file())
        assert any(code in each.read_text() for each in files), f"the example has no such {language}:\n{code}"
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    results = []
    for step in sessions.split("$ ")[1:]:
        line, *shown = step.splitlines()
        output = shell(line)
        printed = " ".join(output.split())
        pieces = " ".join(" ".join(shown).split()).split("...")
        assert re.search(".*".join(re.escape(each.strip()) for each in pieces), printed), f"{line}\n{printed}"
        results += [values(output)] if line == "build/rms_norm" else []
    assert results == [expected(1e-5), expected(1)]


def test_the_example_under_ninja(shell):
    shell('cmake -S . -B build -G Ninja -Dclport_DIR="$(clport --cmake-dir)"')
    assert "Porting rms_norm.cl" in shell("cmake --build build")
    assert values(shell("build/rms_norm")) == expected(1e-5)
    assert "Porting" not in shell("cmake --build build")
    replace(shell.project / "kernels" / "norm.h", "1e-5f", "2.0f")
    shell("cmake --build build")
    assert values(shell("build/rms_norm")) == expected(2)


def configure(shell, call, status=0):
    head = "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\nfind_package(clport REQUIRED)\n"
    (shell.project / "CMakeLists.txt").write_text(f"{head}add_custom_target(app ALL)\n{call}\n")
    return shell(f"cmake -S . -B build -G Ninja -Dclport_DIR={shlex.quote(str(CMAKE_FOLDER))}", status)


def test_the_functions_arguments(shell):
    project = shell.project
    (project / "a lib").mkdir()
    (project / "kernels" / "norm.h").rename(project / "a lib" / "norm.h")
    shutil.copy(ROOT / "src/clport/targets/profiles/mali-g52.toml", project / "board.toml")
    call = """clport_add_kernels(app SOURCES kernels/rms_norm.cl PORT_FOR board.toml
        EMBED string OUTPUT_DIR "o t" INCLUDE_DIRS "a lib"
        DEFINES "T=unsigned int" "$<$<BOOL:0>:NO>" "$<1:A$<SEMICOLON>B=2>" OPTIONS --strict)"""
    configure(shell, call)
    shell("cmake --build build")
    header = project / "build" / "o t" / "rms_norm.cl.h"
    assert r'-D \"T=unsigned int\" -DA=1 -DB=2";' in header.read_text()
    assert "mali-g52" in header.read_text()
    assert "Porting" not in shell("cmake --build build")
    for each in ("board.toml", "a lib/norm.h"):
        (project / each).touch()
        assert "Porting" in shell("cmake --build build")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent SOURCES k.cl", "absent is not a target"),
        ("app k.cl", "unknown arguments: k.cl"),
        ("app SOURCES k.cl EMBED hex", "EMBED must be"),
        ("app SOURCES a/k.cl b/k.cl", "another OUTPUT_DIR"),
        ("app SOURCES k.cl EMBED none OUTPUT_DIR ..", "another OUTPUT_DIR"),
    ],
)
def test_a_wrong_call_stops_cmake(shell, arguments, message):
    assert message in " ".join(configure(shell, f"clport_add_kernels({arguments})", status=1).split())
