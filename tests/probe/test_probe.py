from dataclasses import replace
from pathlib import Path

import pytest

from clport.device import DeviceError, Worker, isolation
from clport.device.discovery import Found
from clport.probe import probe
from clport.targets.profile import DIVERGENT_SUB_GROUPS

# Faults of Intel's CPU runtime 2026.2: the broadcast gives 0 in two dimensions, and the scans miscount.
WRONG_ON_INTEL = {
    "work_group_broadcast",
    "sub_group_non_uniform_scan_inclusive_logical_xor",
    "sub_group_non_uniform_scan_exclusive_logical_xor",
}
ARM = [
    f"cl_arm_integer_dot_product_{each}"
    for each in ("int8", "accumulate_int8", "accumulate_int16", "accumulate_saturate_int8")
]


def found(worker):
    profile = isolation.call(worker.runtime, "clport.device.facts:of_chosen_device", timeout=60)
    return Found(profile, worker.runtime)


@pytest.fixture(scope="module")
def reference(intel):
    return found(intel())


@pytest.fixture(scope="module")
def plain(pocl):
    return found(pocl)


@pytest.fixture
def probe_with(monkeypatch):
    """Probes a device that claims only `extensions`, with `header` before each kernel."""
    run = Worker.run

    def probe_with(device, extensions, header=""):
        monkeypatch.setattr(
            Worker, "run", lambda self, source, *rest: run(self, f"{header}\n{source}", *rest)
        )
        profile = replace(device.profile, extensions=frozenset(extensions), features=frozenset())
        return probe(Found(profile, device.runtime))

    return probe_with


@pytest.mark.slow
def test_nothing_is_wrong_with_the_common_built_ins_of_intels_runtime(reference, probe_with):
    common = ["cl_khr_subgroups", "cl_intel_subgroups", "cl_khr_integer_dot_product", "cl_khr_fp16"]
    report = probe_with(reference, common)
    assert report.tested > {"intel_sub_group_block_write8", "sub_group_barrier", "exp(half)"}
    assert not report.failures


@pytest.mark.slow
def test_intels_runtime_agrees_with_every_model(reference):
    report = probe(reference)
    assert report.tested > {
        "intel_sub_group_block_write_uc16",
        "sub_group_ballot",
        "dot_acc_sat",
        "exp(half)",
    }
    assert report.profile.wrong <= WRONG_ON_INTEL
    assert not report.profile.missing
    assert not report.profile.faults


def test_vendor_built_ins_agree_with_the_models(plain, probe_with):
    header = Path(__file__).with_name("vendor_built_ins.h").read_text()
    report = probe_with(plain, [*ARM, "cl_amd_media_ops"], header)
    assert len(report.tested - {"__VA_ARGS__"}) == 14
    assert not report.failures


def test_planted_faults_are_told_apart(reference, probe_with):
    header = """
    #define sub_group_scan_inclusive_max sub_group_scan_exclusive_max
    #define sub_group_any absent
    #define sub_group_reduce_max(x) sub_group_reduce_max(x ^ turn) // wrong only in a loop
    """
    profile = probe_with(reference, ["cl_khr_subgroups"], header).profile
    assert (profile.wrong, profile.missing) == ({"sub_group_scan_inclusive_max"}, {"sub_group_any"})
    assert profile.faults == {DIVERGENT_SUB_GROUPS}


@pytest.mark.slow
def test_crash_under_divergence_costs_only_its_built_in(reference, probe_with):
    header = "#define sub_group_shuffle(x, n) sub_group_shuffle(turn ? *(volatile global uint*)0 : x, n)"
    [failure] = probe_with(reference, ["cl_khr_subgroup_shuffle"], header).failures
    assert (failure.kind, failure.name) == ("wrong", "sub_group_shuffle")
    assert "in a loop" in failure.reason
    assert "crashed" in failure.reason


def test_sub_groups_that_are_only_claimed_are_all_missing(plain, probe_with):
    report = probe_with(plain, ["cl_khr_subgroups"])
    claimed = report.tested - {"__VA_ARGS__"}
    assert report.profile.missing == claimed > {"sub_group_broadcast", "get_sub_group_id"}


def test_a_compiler_without_variadic_macros_is_recorded(plain, probe_with):
    report = probe_with(plain, [], "#pragma GCC poison LARGER")
    assert report.profile.missing == {"__VA_ARGS__"}


def test_device_that_runs_nothing_is_not_blamed_for_its_built_ins(plain, probe_with):
    with pytest.raises(DeviceError, match="cannot run a plain kernel"):
        probe_with(plain, ["cl_khr_fp16"], "#error no compiler")
