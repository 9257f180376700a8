"""Kernels that call kernels. `test_sketches.py` runs their `local` ports."""

import pytest

import clport
from clport.portfile.unport import unport
from compiler.lower.sketches import all_sketches, kernel, reference
from support.cases import run_case
from support.porting import must_port

SKETCHES = {name: source for name, source in all_sketches().items() if name.startswith("called_kernels/")}
SUM = "v = sub_group_reduce_add(v);"


@pytest.mark.parametrize("source", SKETCHES.values(), ids=SKETCHES)
def test_the_default_port_runs_and_holds_the_original(source, intel, pocl):
    port = must_port(source).text
    assert unport(port) == source
    assert run_case(pocl, port).tolist() == reference(intel(), source)


def test_a_callee_that_needs_nothing_stays_a_kernel():
    callee = "__kernel void clear(__global uint* p) { p[get_global_id(0)] = 0; }"
    assert callee in must_port(kernel(f"clear(out + 64); {SUM}", callee), target="local").text


def test_the_callees_local_memory_counts_for_the_caller():
    callee = "__kernel void fill(__global uint* p) { __local uint t[8192]; t[0] = p[0]; p[1] = t[p[2]]; }"
    port = clport.rewrite(kernel(f"fill(out); {SUM}", callee), target="local", local_memory=32768)
    assert [each.code for each in port.diagnostics if each.severity == "error"] == [
        "CP305"
    ] * 2  # both kernels
