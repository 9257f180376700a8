"""A device that is not present is simulated: its width, its extensions and its limits."""

import shutil
from unittest import mock

import pytest

from clport.device import discovery, runtimes
from clport.target_lookup import find_profile
from clport.targets.profile import Profile
from clport.verify import simulation
from support.cases import case

from .samples import HEAD, SHUFFLE, kernel, launches, not_installed, verdict, verified, write

ENABLE_HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
HALF = ENABLE_HALF + HEAD + kernel("half h = g; out[g] = sub_group_any(h * h > 9);")
HUNGRY = """kernel void k(global const uint* in, global uint* out, int n, local uint* more) {
    local uint own[512];
    own[get_local_id(0)] = more[get_local_id(0)] = n;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = own[*in % 32] + more[*in % 32];
}"""


@pytest.fixture(scope="module")
def absent(drivers):
    """Hides the present devices, so that the tests simulate even on a machine that has one of them."""
    with mock.patch.object(discovery, "present", list):
        yield


@pytest.fixture(scope="module")
def mali(absent, tmp_path_factory):
    files = {
        "double.cl": HEAD + kernel("double d = in[g]; out[g] = d / n;"),
        "wide.cl": SHUFFLE,
        "wide.launch.toml": launches("k", local=512),
    }
    folder = write(tmp_path_factory.mktemp("mali"), files)
    shutil.copy(case("divergent/uneven_loops").path, folder)
    return verified(folder, "mali-g52", level=2)


@pytest.fixture(scope="module")
def powervr(absent, tmp_path_factory):
    files = {
        "hungry.cl": HUNGRY,
        "hungry.launch.toml": launches("k").replace(", 3]", ", 3, { local = 3000 }]"),
        "half.cl": HALF,
    }
    folder = write(tmp_path_factory.mktemp("powervr"), files)
    shutil.copy(case("lockstep/idle_source_lane").path, folder)
    return verified(folder, "powervr-ge8320", level=2)


def test_sub_groups_run_on_intels_runtime_at_their_width(mali):
    result = mali["uneven_loops k"]
    assert verdict(result) == ("passed", 2)
    assert (result.simulated, result.device) == ("mali-g52", "Intel's CPU runtime at width 8")


def test_a_device_without_sub_groups_runs_on_pocl(powervr):
    result = powervr["idle_source_lane k"]
    assert (verdict(result), result.device) == (("passed", 2), "the embedded PoCL")
    assert "not simulated: its work-group limit, which is not known" in result.notes


def test_half_runs_where_the_device_has_it(powervr):
    assert verdict(powervr["half k"]) == ("passed", 2)


@pytest.mark.parametrize("target", ["apple", "amd-gcn"])
def test_emulated_half_runs_where_the_device_lacks_it(absent, tmp_path, target):
    write(tmp_path, {"half.cl": HALF})
    assert verdict(verified(tmp_path, target, level=2)["half k"]) == ("passed", 2)


def test_double_fails_at_its_line_where_the_device_lacks_it(mali):
    error = mali["double"].diagnostics[0]
    assert (error.code, error.line, "double" in error.message) == ("CP117", 5, True)


def test_the_work_group_limit_holds(mali):
    assert verdict(mali["wide k"]) == ("failed", 0, "CP404")


def test_the_local_memory_limit_counts_the_kernels_and_its_arguments(powervr):
    assert verdict(powervr["hungry k"]) == ("failed", 0, "CP404")
    assert "5048 bytes" in powervr["hungry k"].reason


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (
            kernel("out[g] = sub_group_shuffle(in[g], n);", attributes=""),
            "the_target_lacks_sub_group_shuffle",
        ),
        (kernel("out[g] = sub_group_elect();", attributes=""), "the_target_lacks_sub_group_elect"),
        (ENABLE_HALF + kernel("half h = g; out[g] = h * h;", attributes=""), "half"),
    ],
    ids=["shuffle", "vote", "half"],
)
def test_what_the_device_lacks_does_not_build(intel, source, error):
    assert intel(64).build(source, "-cl-std=CL2.0").ok
    result = intel(64).build(simulation.confined(source, find_profile("amd-gcn")), "-cl-std=CL2.0")
    assert not result.ok
    assert error in result.log


def test_what_cannot_be_simulated_is_named(drivers, monkeypatch):
    assert simulation.stand_in(find_profile("adreno-650"), "khr", False).gaps == ("width 128",)
    assert "PTX" in simulation.stand_in(Profile("gtx"), "nvidia", False).gaps[0]
    monkeypatch.setattr(runtimes, "intel", not_installed)
    stand_in = simulation.stand_in(find_profile("mali-g52"), "khr", False)
    assert (stand_in.options, "`intel` extra" in stand_in.gaps[0]) == (("-DCLPORT_FORCE_LOCAL",), True)


@pytest.mark.parametrize(("present", "simulated"), [("Wren W8 r1p0", ""), ("Wren W8 Plus", "Wren W8")])
def test_a_related_model_is_reported_as_a_simulation(drivers, tmp_path, present, simulated):
    write(tmp_path, {"k.cl": SHUFFLE, "wren.toml": 'version = 1\nname = "Wren W8"'})
    with mock.patch.object(
        discovery, "present", lambda: [discovery.Found(Profile(present), runtimes.pocl())]
    ):
        assert verified(tmp_path, str(tmp_path / "wren.toml"), level=1)["k k"].simulated == simulated
