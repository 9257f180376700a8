"""What the platform and the device say of themselves."""

import sys

import pytest

from clport.layer import presentation
from layer.running import environment_under, numbers, succeed, without_layer


def described(host, environment):
    lines = host("describe", environment=environment).stdout.splitlines()
    return {name: value for name, _, value in (line.partition(" ") for line in lines)}


def test_only_the_abilities_change_by_default(host, inside):
    own = described(host, without_layer(inside))
    found = described(host, inside)
    assert "cl_intel_subgroups" not in own["extensions"]
    assert {*own["extensions"].split(), "cl_intel_subgroups"} <= set(found["extensions"].split())
    assert (found["versioned"], found["sizes"]) == (found["extensions"], "8 16 32")
    assert found["driver"].startswith(own["driver"] + " (clport ")
    for name in ("name", "type", "platform", "vendor", "id"):
        assert found[name] == own[name]


def test_a_processor_as_a_gpu_does_not_have_its_makers_id(host, outside):
    found = described(host, environment_under(["--as-gpu"], outside))
    assert (found["type"], found["id"], found["platform"]) == ("GPU", "10006", "The pocl project")


@pytest.mark.parametrize(
    ("vendor", "kind", "name", "number", "extension"),
    [
        ("intel", "GPU", "Intel(R) Corporation", "8086", "cl_intel_required_subgroup_size"),
        ("arm", "GPU", "ARM", "13b5", "cl_arm_integer_dot_product_int8"),
        ("qcom", "CPU", "QUALCOMM", "5143", "cl_qcom_reqd_sub_group_size"),
        ("amd", "CPU", "Advanced Micro Devices, Inc.", "1002", "cl_amd_media_ops"),
    ],
)
def test_each_vendor(host, outside, vendor, kind, name, number, extension):
    flags = ["--as", vendor, "--vendor-id", *["--as-gpu"] * (kind == "GPU")]
    found = described(host, environment_under(flags, outside))
    assert (found["type"], found["platform"], found["vendor"], found["id"]) == (kind, name, name, number)
    brand = {"intel": "Intel", "arm": "Arm", "qcom": "Qualcomm", "amd": "AMD"}[vendor]
    own = described(host, without_layer(environment_under([], outside)))
    assert found["name"] == f"{own['name']} (as {brand})"
    assert {extension, "cl_khr_subgroups"} <= set(found["extensions"].split())
    assert ("cl_intel_subgroups" in found["extensions"]) == bool(found["sizes"]) == (vendor == "intel")


@pytest.mark.parametrize(("flags", "after"), [([], 0), (["--half"], 1)])
def test_a_host_that_would_prefer_an_emulated_half_is_not_offered_it(
    flags, after, outside, compiler, tmp_path
):
    (tmp_path / "empty.c").write_text("int unused;")
    plugin = tmp_path / presentation.PREFERS_HALF
    succeed([compiler, "-shared", "-fPIC", tmp_path / "empty.c", "-o", plugin], None)
    code = """if True:
        import ctypes, sys, pyopencl as cl
        device = cl.get_platforms()[0].get_devices()[0]
        for library in (None, sys.argv[1]):
            ctypes.CDLL(library)
            names = device.get_info(cl.device_info.EXTENSIONS).split()
            print("listed", names.count("cl_khr_fp16"), names.count("cl_intel_subgroups"))
    """
    done = succeed([sys.executable, "-c", code, plugin], environment_under(flags, outside))
    assert numbers(done, "listed") == [[1, 1], [after, 1]]
