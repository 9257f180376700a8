"""The marks for global memory, beside those of other ports and on each target."""

import re

import pytest

from clport.portfile.unport import unport
from compiler.lower.sketches import all_sketches, kernel, reference
from support.cases import run_case
from support.porting import must_port

EVERY_MARK = kernel("""    out[g] = v; /*sync*/
    out[g] = out[g ^ 3]; /*sync*/
    out[g] += 1, v = out[g ^ 1]; /*sync*/""")


def marks(port):
    code = re.sub(r"^#.*", "", port.text, flags=re.M)
    return set(re.findall(r"CLPORT_\w*SYNC\w*", code))


@pytest.mark.parametrize("target", ["auto", "local", "khr", "nvidia"])
def test_the_marks_come_out_again(target):
    port = must_port(EVERY_MARK, target=target)
    assert marks(port) == {"CLPORT_GLOBAL_SYNC", "CLPORT_GLOBAL_SYNCED", "CLPORT_GLOBAL_SYNC_THEN"}
    assert {each.code for each in port.diagnostics} == {"CP303"}
    assert unport(port.text) == EVERY_MARK


def test_a_port_can_follow_one_that_lacks_the_marks(intel, oclgrind):
    other = kernel("__local uint t[32]; t[lid] = v; v = t[lid ^ 1];").replace("void k(", "void other(")
    first = must_port(other).text
    assert "GLOBAL_SYNC" not in first
    joined = first + must_port(EVERY_MARK).text
    assert run_case(oclgrind, joined).tolist() == reference(intel(), EVERY_MARK)
    assert run_case(intel(), joined).tolist() == run_case(intel(), EVERY_MARK).tolist()


def test_lanes_that_keep_to_their_own_elements_get_no_mark():
    assert not marks(must_port(all_sketches()["global_lockstep/each lane keeps to its own elements"]))


def test_a_kernel_with_no_sub_groups_may_call_the_helper_too(intel, oclgrind):
    helpers = """
uint swap(global uint* p, uint i, uint x) { p[i] = x; /*sync*/ x = p[i ^ 1]; /*sync*/ return x; }
kernel void other(global uint* out) { if (get_global_id(0) < 2) swap(out, get_global_id(0), 1); }"""
    source = kernel("v = swap(out, g, v);", helpers)
    assert run_case(oclgrind, must_port(source, target="local").text).tolist() == reference(intel(), source)


@pytest.mark.parametrize("target", ["local", "auto"])
def test_the_marks_hold_on_pocl(target, intel, pocl):
    source = all_sketches()["global_lockstep/tree reduction in some sub-groups"]
    port = must_port(source, target=target)
    assert run_case(pocl, port.text, port.build_options).tolist() == reference(intel(), source)


FETCH = "intel_sub_group_shuffle(p[lid ^ 3], lane ^ 1)"
STORE = "p[lid] = v + i; /*sync*/"
LOOPS = {
    "step": f"for (uint i = 0; i <= sg; v += {FETCH}) {{ /*sync*/ ++i; {STORE} }}",
    "after a comma": f"for (uint i = 0; i <= sg; (++i, v += {FETCH})) {{ /*sync*/ {STORE} }}",
    "test": f"uint i = 0; do {{ /*sync*/ {STORE} }} while (((v += {FETCH}) | 1) * 0 + i++ < sg);",
}


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("memory", ["local uint p[32];", "global uint* p = out + 64 + g - lid;"])
def test_a_barrier_in_a_loops_head_comes_before_the_operands_of_its_exchange(memory, loop, intel, oclgrind):
    source = kernel(f"{memory} {LOOPS[loop]}")
    assert run_case(oclgrind, must_port(source, target="local").text).tolist() == reference(intel(), source)


@pytest.mark.parametrize("target", ["local", "auto"])
def test_a_helpers_first_argument_in_a_macro_takes_a_barrier_after_the_context(target, intel, oclgrind):
    helpers = """
#define PASS_ON(to, from) to = put(from, out + g)
uint put(uint x, global uint* p) { *p = x + get_sub_group_local_id(); return x; }"""
    written = "out[g] = v; /*sync*/ uint x = out[g ^ 1]; /*sync*/ v = put(x, out + g); out[64 + g] = out[g];"
    source = kernel("out[g] = v; PASS_ON(v, out[g ^ 1]); out[64 + g] = out[g];", helpers)
    port = must_port(source, target=target).text
    assert "CLPORT_ARG CLPORT_GLOBAL_SYNCED(" in port
    assert run_case(oclgrind, port).tolist() == reference(intel(), kernel(written, helpers))
