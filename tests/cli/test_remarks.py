"""`clport rewrite --remarks`."""

import json
from pathlib import Path

import pytest

from support.command import clport

SOURCE = """float from(float x, int lane) { return intel_sub_group_shuffle(x, lane); }
__attribute__((intel_reqd_sub_group_size(16))) __attribute__((reqd_work_group_size(16, 2, 1)))
kernel void k(global float *p) {
    float mine = p[get_global_id(0)], sum = 0;
    for (int j = 0; j < 16; ++j) sum += from(mine, j);
    sum += intel_sub_group_shuffle(sum * 2, 3);
    p[get_global_id(0)] = sub_group_reduce_add(sum);
}
"""
STAGED = "k.cl:1: remark: `intel_sub_group_shuffle` in `k` is a load of `mine`, staged before line 5"


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(SOURCE)


def remarks(*arguments):
    done = clport("rewrite", "--remarks", *arguments)
    assert done.status == 0, done.stderr
    return [line for line in done.stderr.splitlines() if ": remark: " in line]


def test_each_exchange_gets_its_optimisation_or_its_obstacle():
    found = remarks("k.cl", "--target", "local")
    assert found[0] == STAGED
    assert [line.split(":")[1] for line in found] == ["1", "6", "6", "7", "7"]
    assert "is not staged: its operand is not a part of a variable" in found[1]
    assert "has no second scratch: its staging buffer takes the room" in found[2]
    assert "`sub_group_reduce_add` in `k` is not staged: only a shuffle or a broadcast" in found[3]


def test_they_follow_the_target_and_the_options():
    assert remarks("k.cl", "--target", "nvidia")[-1].endswith("has the whole warp's mask")
    assert all(line.endswith("optimisation is off") for line in remarks("k.cl", "--no-optimize"))


def test_a_kernel_with_no_work_group_says_which_launches_stage():
    Path("k.cl").write_text(SOURCE.replace("__attribute__((reqd_work_group_size(16, 2, 1)))", ""))
    assert remarks("k.cl", "--target", "local")[0].startswith(
        f"{STAGED}, in launches whose work-group is up to"
    )


def test_they_change_nothing_and_are_silent_unless_asked_for():
    plain = clport("rewrite", "k.cl")
    assert "remark" not in plain.stderr
    assert clport("rewrite", "k.cl", "--remarks").stdout == plain.stdout


@pytest.mark.parametrize("output", [("-o", "port.cl"), ("--in-place",)])
def test_the_report_of_a_source_or_a_tree_has_them(output):
    done = clport("rewrite", "k.cl", *output, "--target", "local", "--remarks", "--format", "json")
    first, second, *_ = json.loads(done.stdout)["ports"][0]["remarks"]
    assert (first["line"], first["kernel"], first["optimization"], first["applied"]) == (
        1,
        "k",
        "staging",
        True,
    )
    assert (second["line"], second["optimization"], second["applied"]) == (6, "staging", False)
    assert STAGED in done.stderr
