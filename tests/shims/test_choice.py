"""`auto` leaves the original only to the vendor's own compiler, whatever another claims."""

import subprocess

import pytest

from compiler.lower.sketches import kernel
from support.cases import run_case
from support.porting import must_port

# Newer releases of clang know this one too.
SIZES = "-Dcl_intel_required_subgroup_size"
INTELS = ["-Xclang", "-cl-ext=-all,+cl_khr_subgroups,+cl_intel_subgroups", SIZES]
KHRONOS = ["-Xclang", "-cl-ext=-all,+cl_khr_subgroups"]


def chosen(clang, port, triple, options):
    command = [clang, "-x", "cl", "-cl-std=CL2.0", "-target", triple, "-E", "-dM", *options, "-"]
    macros = subprocess.run(command, input=port, capture_output=True, text=True, check=True).stdout
    return next(
        (name for name in ("NATIVE", "NVIDIA", "KHR") if f"define CLPORT_FORCE_{name}" in macros), "LOCAL"
    )


@pytest.mark.parametrize(
    ("triple", "options", "intels", "qualcomms"),
    [
        *((triple, [SIZES], "LOCAL", "LOCAL") for triple in ("spir", "spir64", "spirv64", "x86_64")),
        ("spir64", [], "LOCAL", "LOCAL"),
        ("spir64", [SIZES, "-U__SPIR__"], "LOCAL", "LOCAL"),  # as clspv sets it up
        ("spir64", [*INTELS, "-U__SPIR__"], "LOCAL", "LOCAL"),  # as Mesa would, with Intel's extensions
        ("spir64", INTELS, "NATIVE", "KHR"),
        ("spirv64", INTELS, "NATIVE", "KHR"),
        ("spir64", KHRONOS, "KHR", "KHR"),
        ("spir64", [*KHRONOS, "-Dcl_qcom_reqd_sub_group_size"], "KHR", "NATIVE"),
    ],
)
def test_clang(triple, options, intels, qualcomms, clang):
    source = kernel("v = sub_group_reduce_add(v);")
    assert chosen(clang, must_port(source).text, triple, options) == intels
    source = source.replace("intel_reqd_sub_group_size(16)", 'qcom_reqd_sub_group_size("half")')
    assert chosen(clang, must_port(source).text, triple, options) == qualcomms


@pytest.mark.parametrize("options", [[], ["-cl-std=CL2.0"], ["-cl-std=CL3.0"]])
def test_intels_runtime_takes_the_original(options, intel):
    port = must_port(kernel("v = sub_group_reduce_add(v); v = CHOICE;")).text
    assert run_case(intel(), port, ["-DCHOICE=CLPORT_NATIVE", *options])[0] == 1
