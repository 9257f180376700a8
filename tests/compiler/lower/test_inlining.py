"""A helper that reaches an exchange is inlined, whatever its attributes ask for."""

import subprocess

import pytest

from clport.portfile.unport import unport
from compiler.lower.sketches import kernel
from support.cases import run_case
from support.porting import must_port

SUM = "uint sum(uint x) { return sub_group_reduce_add(x); }"
HELPERS = {
    "definition": f"__attribute__((noinline)) {SUM}",
    "prototype": f"uint sum(uint x) __attribute__((unused, __noinline__));\n{SUM}",
    "macro": f"#define APART __attribute__((noinline))\nAPART {SUM}",
}


@pytest.mark.parametrize("name", HELPERS)
def test_noinline_gives_way(name, clang, intel):
    source = kernel("for (uint i = 0; i <= sg; ++i) v = sum(v);", HELPERS[name])
    port = must_port(source, target="khr")
    command = [clang, "-x", "cl", "-cl-std=CL2.0", "-target", "spir64", "-S", "-emit-llvm", "-o-", "-"]
    code = subprocess.run(command, input=port.text, capture_output=True, text=True, check=True).stdout
    assert code.count("@sum(") == 1
    assert run_case(intel(16), port.text, port.build_options).tolist() == run_case(intel(), source).tolist()
    assert unport(must_port(source).text) == source


def test_oclgrind_runs_a_helper_with_a_restrict_parameter(oclgrind, intel):
    helper = "uint sum(__global const uint* restrict p) { return sub_group_reduce_add(*p); }"
    source = kernel("v = sum(in + g);", helper)
    port = must_port(source, target="local").text
    assert run_case(oclgrind, port, ["-cl-opt-disable"]).tolist() == run_case(intel(), source).tolist()
