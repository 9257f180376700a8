"""Work-group collectives and the built-ins of active lanes, under control flow."""

import numpy as np
import pytest

import clport
from clport.device import BuildError, Launch
from clport.portfile import stamp
from clport.portfile.unport import unport
from support.porting import must_port

from .routes import KHR, KHR_WITHOUT_SHUFFLE, NATIVE_WIDTH, OCLGRIND, POCL, Route, over

ITEMS = np.arange(32)
SIZED = "__attribute__((intel_reqd_sub_group_size(8)))\n"


def kernel(body, head=SIZED):
    opening = "kernel void k(global int *out, global const int *in) {\n    const int g = get_global_id(0);"
    return f"{head}{opening}\n{body}\n}}\n"


@pytest.fixture
def run(request, route):
    worker = request.getfixturevalue(route.runtime)
    worker = worker(NATIVE_WIDTH) if route.runtime == "intel" else worker

    def run(source, launch=None, options=(), **settings):
        port = must_port(source, target=route.target, **settings)
        launch = launch or Launch("k", (32,), (32,), [np.zeros(32, np.int32), ITEMS.astype(np.int32)])
        result = worker.run(port.text, [*port.build_options, *route.options, *options], [launch])
        assert not result.findings
        return result.buffers[0][0].tolist()

    return run


@over(OCLGRIND, POCL, KHR)
def test_lanes_leave_a_loop_in_groups_of_one_key(run):
    body = """
    if (g % 8 == 0) return;
    for (int turn = 0; ; ++turn)
        if (in[g] % 3 == sub_group_broadcast_first(in[g] % 3)) {
            const uint4 peers = sub_group_ballot(1);
            out[g] = 100 * turn + 10 * sub_group_ballot_bit_count(peers) + sub_group_elect();
            break;
        }"""
    expected = [0, 31, 121, 221, 30, 120, 220, 30] * 4
    assert run(kernel(body)) == expected


@over(OCLGRIND, KHR)
def test_inactive_lanes_relay_within_a_cluster_that_the_host_sizes(run):
    source = kernel("if (g & 1) out[g] = sub_group_clustered_reduce_add(in[g], 8 / PARTS);")
    assert run(source, options=["-DPARTS=2"]) == (ITEMS % 2 * (ITEMS // 4 * 8 + 4)).tolist()


@over(OCLGRIND, POCL, KHR, KHR_WITHOUT_SHUFFLE)
def test_work_group_collective_in_a_loop_that_sub_groups_leave_apart(run):
    body = """
    int sum = 0;
    for (int i = 0; i < 1 + in[g] / 8; ++i) {
        if (i == in[g] / 32) sum += work_group_scan_inclusive_add(in[g]);
        sum += sub_group_shuffle_xor(g, 1);
    }
    out[g] = sum;"""
    assert run(kernel(body)) == (ITEMS.cumsum() + (1 + ITEMS // 8) * (ITEMS ^ 1)).tolist()


@over(OCLGRIND, POCL)
def test_padding_counts_for_nothing(run):
    body = (
        "out[g] = work_group_reduce_add(in[g]) + 1000 * work_group_all(g < 21) + work_group_broadcast(g, 2);"
    )
    arguments = [
        np.zeros(21, np.int32),
        ITEMS.astype(np.int32),
        np.array([21, 1, 1, 0], np.uint32).view("V16")[0],
    ]
    found = run(kernel(body, ""), Launch("k", (32,), (16,), arguments), non_uniform=True)
    assert found == [120 + 1002] * 16 + [90 + 1018] * 5


@over(OCLGRIND, POCL, Route("auto", "intel"))
def test_opencl_1_2_gets_the_collectives_and_the_barrier(run):
    body = """
    local int shared[32];
    shared[g] = work_group_reduce_max(in[g]) + g;
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = shared[31 - g];
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_work_group);"""
    assert run(kernel(body, ""), options=["-cl-std=CL1.2"]) == (62 - ITEMS).tolist()


@over(OCLGRIND)
def test_ids_of_a_broadcast_from_another_macro(run):
    source = kernel("out[g] = work_group_broadcast(in[g], AT);", "#define AT 7, 0\n")
    assert run(source) == [7] * 32


def test_work_group_collectives_alone_imply_no_sub_groups():
    source = kernel("out[g] = work_group_broadcast(g, 1, 0); out[g + 32] = out[in[g] % 32];", "")
    port = must_port(source)
    assert not port.diagnostics
    assert "CLPORT_SYNC" not in port.text.partition(stamp.END)[2]
    assert unport(port.text) == source


@pytest.mark.parametrize("call", ["sub_group_non_uniform_reduce_add(g)", "work_group_reduce_add(g)"])
def test_unknown_control_flow_is_refused(call):
    source = kernel(f"HOSTS_STATEMENTS\n    out[g] = {call};")
    assert must_port(source.replace(call, "sub_group_reduce_add(g)"), target="nvidia")
    port = clport.rewrite(source, target="nvidia")
    assert [each.code for each in port.diagnostics if each.severity == "error"] == ["CP202"]


@pytest.mark.parametrize("route", [KHR], ids=str)
def test_a_pasted_name_under_unknown_control_flow_builds_only_where_it_is_right(run):
    head = "#define PASTE(a, b) a##b\n#define CAT(a, b) PASTE(a, b)\n" + SIZED.replace("8", str(NATIVE_WIDTH))
    source = kernel("HOSTS_STATEMENTS\n    out[g] = CAT(sub_group_, FOLD)(g);", head)
    options = ["-DHOSTS_STATEMENTS=", f"-DCLPORT_WHOLE_SUB_GROUPS={NATIVE_WIDTH}"]
    assert run(source, options=[*options, "-DFOLD=reduce_max"]) == (ITEMS | 15).tolist()
    with pytest.raises(BuildError, match="clport_needs_"):
        run(source, options=[*options, "-DFOLD=non_uniform_reduce_max"])
