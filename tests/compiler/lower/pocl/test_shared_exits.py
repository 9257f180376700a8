"""A check on a kernel's first line may return, and PoCL must still let each work-item go its own way."""

import pytest

from clport.device import BuildError
from clport.portfile.unport import without_shims
from support.cases import run_case
from support.porting import must_port

HEAD = """// launch: global=32 local=16 n=3
__attribute__((intel_reqd_sub_group_size(4)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    uint g = get_global_id(0), v = in[g];
"""
SWAP = "v = intel_sub_group_shuffle_xor(v, 1);"
NEEDS_LAUNCH = f"if (get_global_id(0) / 2 % 2) {{ if (v & 1) v += 7; {SWAP} }}"
ENDINGS = {
    "else if": "if (v & 2) out[64 + g] = v; else if (v & 4) out[g] = in[v & 63];",
    "returns": "if (v & 2) { out[64 + g] = v; return; } if (v & 4) return; out[g] = v;",
}


def checked(ending):
    return f"{HEAD}{NEEDS_LAUNCH} {ending}\n}}\n"


def check(port, pocl, oclgrind, options=()):
    assert run_case(pocl, port, options).tolist() == run_case(oclgrind, port, ["-cl-opt-disable"]).tolist()


@pytest.mark.parametrize("name", ENDINGS)
def test_work_items_end_their_own_way_after_a_launch_check(name, pocl, oclgrind):
    port = must_port(checked(ENDINGS[name]), target="local").text
    assert "CLPORT_NEEDS_LAUNCH" in without_shims(port)
    check(port, pocl, oclgrind, ["-Werror"])


@pytest.mark.parametrize("meeting", [SWAP, "barrier(CLK_GLOBAL_MEM_FENCE);"], ids=["exchange", "own barrier"])
def test_work_items_end_their_own_way_in_a_specialised_kernel(meeting, pocl, oclgrind):
    source = f"{HEAD}v += n; {meeting} {ENDINGS['returns']}\n}}\n"
    check(must_port(source, target="local", specialize={"n": 3}).text, pocl, oclgrind)


def test_the_first_work_item_runs_once_after_a_check(pocl, oclgrind):
    head = HEAD.replace("global=32 local=16", "global=1,32 local=1,16").replace("_id(0)", "_id(1)")
    head = head.replace("__kernel", "__attribute__((reqd_work_group_size(1, 16, 1))) __kernel")
    source = f"{head}out[64 + g] += n; {SWAP} out[g] = v;\n}}\n"
    check(must_port(source, target="local", specialize={"n": 3}).text, pocl, oclgrind)


def test_without_the_optimizer_only_returns_stop_the_build(pocl, oclgrind):
    check(must_port(checked(ENDINGS["else if"])).text, pocl, oclgrind, ["-cl-opt-disable"])
    with pytest.raises(BuildError, match="clport: without its optimizer"):
        run_case(pocl, must_port(checked(ENDINGS["returns"])).text, ["-cl-opt-disable"])
