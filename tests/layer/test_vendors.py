"""Hosts for Arm and Qualcomm, and Intel's processor runtime as the device."""

import json
import os
import sys
from pathlib import Path

import pytest

from clport.device import runtimes
from clport.layer import plans
from layer.running import environment_under, numbers, succeed

COMMAND_TASK = 0x11F1

APP = Path(__file__).with_name("apps") / "vendors.py"
GROUPS = {g: 10000 * (64 if g < 68 else 6) for g in range(4, 74)}
EXPECTED = {
    "arm": [3 * g + 1000 + GROUPS[g] if g in GROUPS else 0 for g in range(80)],
    "qcom": [(g ^ 1) + GROUPS[g] if g in GROUPS else 0 for g in range(80)],
}


def test_a_host_for_arm_in_a_run_inside_another(inside):
    inner = environment_under(["--as", "arm"], inside)
    assert '"local"' in inner["CLPORT_LAYER_SERVER"]  # it found the device as it is, with no sub-groups
    done = succeed([sys.executable, APP], inner)
    assert (json.loads(done.stdout), "[CP" in done.stderr) == (EXPECTED["arm"], False)


@pytest.mark.slow
@pytest.mark.parametrize("vendor", EXPECTED)
def test_on_a_simulated_mali_from_source_and_from_pyopencls_cache(outside, intel, vendor, tmp_path):
    intel()
    flags = ["--as", vendor, "--target", "mali-g52"]
    inside = {**environment_under(flags, outside), "XDG_CACHE_HOME": str(tmp_path)}
    inside.pop("PYOPENCL_NO_CACHE", None)
    for _ in range(2):
        done = succeed([sys.executable, APP], inside)
        assert (json.loads(done.stdout), "[CP" in done.stderr) == (EXPECTED[vendor], False)
        (binary,) = tmp_path.glob("pyopencl/*/*/binary")
        assert binary.read_bytes().startswith(b"clport binary")


@pytest.fixture(scope="module")
def on_intel(outside, intel):
    intel()
    library = dict(runtimes.intel().environment)["OCL_ICD_VENDORS"]
    return environment_under([], {**outside, "OCL_ICD_VENDORS": library})


def test_the_suggested_local_size_is_the_layers_and_not_the_drivers(host, on_intel):
    assert "error" not in host("suggested_local_size", environment=on_intel).stderr


def test_a_task_has_a_tasks_event(host, on_intel):
    assert numbers(host("task", environment=on_intel), "type") == [[COMMAND_TASK]]


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core makes no two sub-devices")
def test_a_launch_with_no_local_size_on_one_of_two_sub_devices(host, on_intel):
    assert "error" not in host("sub_devices", environment=on_intel).stderr


def test_intels_processor_runtime_keeps_offsets_and_spans_rows(host, on_intel, tmp_path):
    """This holds also for a system's own copy of the runtime, which has none of clport's settings."""
    assert on_intel["CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION"] == "-1"
    host("offsets", environment=on_intel)
    (tmp_path / "k.cl").write_text("kernel void k(global uint* out) { out[get_global_id(0)] = 7; }")
    assert numbers(host("build", "k.cl", "-cl-std=CL1.1 -Werror", environment=on_intel), "words") == [
        [7] * 16
    ]


def test_it_never_gets_short_work_groups():
    launch = plans.Launch("k", (7,), (4,), (0, 0, 0), 256, has_wrong_ids=True)
    assert plans.plan(launch, plans.Note(allows_non_uniform=True)).fallback != 0
