import json
import subprocess
import sys
from dataclasses import replace

import pytest

from clport.base.errors import OptionError
from clport.cli import main
from clport.device import DeviceError, DriverTimeoutError, Worker, discovery, isolation, runtimes
from clport.targets import storage
from clport.targets.profile import Profile
from support.drivers import fake_driver


@pytest.fixture(scope="module")
def survey(tmp_path_factory, pocl, intel, oclgrind):
    """Returns a survey of the runtimes from pip, and of one driver that crashes."""
    intel()
    driver = fake_driver(tmp_path_factory.mktemp("driver") / "crash.so", "-DFIRST=abort()")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", str(driver))
        patch.delenv("OCL_ICD_FILENAMES", raising=False)
        return discovery.survey()


def test_driver_that_crashes_costs_only_itself(survey):
    platforms = [each.profile.platform for each in survey.devices]
    assert platforms == ["Portable Computing Language", "Intel(R) OpenCL", "Oclgrind"]
    [failure] = survey.failures
    assert "crash.so crashed (Aborted)" in failure


def test_driver_that_hangs_is_given_up(tmp_path):
    driver = runtimes.driver(str(fake_driver(tmp_path / "hang.so", "-DFIRST=pause()")))
    with pytest.raises(DriverTimeoutError, match=r"hang\.so did not answer"):
        isolation.call(driver, "clport.device.facts:of_every_device", timeout=2)


def test_profiles_hold_what_drivers_state(survey):
    pocl, intel, oclgrind = (each.profile for each in survey.devices)
    assert (pocl.sub_group_widths, pocl.has("cl_khr_subgroups")) == (None, False)
    assert (intel.sub_group_widths, intel.has("__opencl_c_subgroups")) == (runtimes.INTEL_WIDTHS, True)
    assert (oclgrind.language, oclgrind.features, oclgrind.local_memory) == ((1, 2), None, 32768)


def test_width_that_no_query_states_comes_from_a_kernel(survey):
    unknown = replace(survey.devices[1].profile, sub_group_widths=None)
    assert discovery._with_width(discovery.Found(unknown, runtimes.intel(8))).profile.sub_group_widths == (8,)


def test_runtime_selects_its_device(survey):
    with Worker(discovery.pick(survey, "oclgrind").runtime) as worker:
        assert worker.build("kernel void k() {}").device == "Oclgrind Simulator"


@pytest.mark.parametrize(("name", "index"), [("2", 2), ("SIMULATOR", 2), ("pocl", 0), ("intel", 1)])
def test_device_is_picked_by_number_or_name(survey, name, index):
    assert discovery.pick(survey, name) is survey.devices[index]


@pytest.mark.parametrize(("name", "message"), [("mali", "no device matches"), ("l", "matches several")])
def test_unclear_name_lists_the_candidates(survey, name, message):
    with pytest.raises(OptionError, match=rf"{message}.* 2 \(Oclgrind Simulator"):
        discovery.pick(survey, name)


def test_device_is_picked_by_type(survey):
    assert [each.kind for each in survey.devices] == ["CPU", "CPU", ""]
    gpu = discovery.Found(Profile("Wren W8"), runtimes.driver("libwren.so"), "GPU")
    assert discovery.pick(discovery.Survey((*survey.devices, gpu), ()), "gpu") is gpu


def test_a_drivers_process_does_not_load_the_transpiler():
    modules = "clport.device.child, clport.device.facts, clport.device.isolation, clport.doctor.loading"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'clport.api' not in sys.modules"], check=True
    )


def test_no_device_points_to_the_doctor():
    with pytest.raises(DeviceError, match="clport doctor"):
        discovery.pick(discovery.Survey((), ()), "0")


def test_list_shows_the_devices_and_the_driver_that_failed(survey, monkeypatch, capsys):
    monkeypatch.setattr(discovery, "survey", lambda: survey)
    assert main(["devices"]) == 1
    output = capsys.readouterr()
    assert "Khronos and Intel sub-groups, width 4/8/16/32/64" in output.out
    assert "\n2: Oclgrind Simulator\n" in output.out
    assert "crash.so crashed" in output.err


def test_named_device_is_probed_and_saved(survey, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(discovery, "survey", lambda: survey)
    saved = tmp_path / "device.toml"
    assert main(["devices", "--device", "oclgrind", "--probe", "--save", str(saved), "--format", "json"]) == 0
    [listed] = json.loads(capsys.readouterr().out)["devices"]
    assert (listed["index"], listed["profile"]["local-memory"]) == (2, 32768)
    assert listed["probe"] == {"tested": ["__VA_ARGS__"], "failures": []}
    assert storage.loads(saved.read_text()) == survey.devices[2].profile


def test_default_device_is_the_one_that_a_worker_takes(survey, monkeypatch, tmp_path):
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
    monkeypatch.setenv("OCL_ICD_VENDORS", dict(runtimes.oclgrind().environment)["OCL_ICD_VENDORS"])
    assert main(["devices", "--save", str(tmp_path / "device.toml")]) == 0
    assert storage.loads((tmp_path / "device.toml").read_text()) == survey.devices[2].profile
