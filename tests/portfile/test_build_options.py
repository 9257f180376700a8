"""A host's option string, as the configuration of a port and as options for its target."""

import pytest

import clport
from clport.targets.profile import Profile
from support import command
from support.porting import must_port

PLAIN = "__kernel void k(__global int* p) { p[0] = 1; }\n"
SUM = PLAIN.replace("= 1", "= sub_group_reduce_add(p[1])")
ARM = "-cl-arm-non-uniform-work-group-size"


def options(given, source=SUM, **settings):
    return " ".join(must_port(source, build_options=given, sub_group_size=8, **settings).build_options)


def test_the_string_is_the_configuration(tmp_path):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b" / "n.h").write_text("#define FROM_HEADER\n")
    test = "!defined(FROM_HEADER) || N != 4 || M != 3 || defined(GONE) || !FLAG"
    source = f'#include "n.h"\n#if {test}\n#error\n#endif\n{SUM}'
    given = rf'  -D N=4  -DM="1 + 2" -D GONE -UGONE -DFLAG -DS=\"x\" -I "{tmp_path}/a b" '
    assert options(given, source) == r'-D N=4 -DM="1 + 2" -DFLAG -DS=\"x\"'
    assert not clport.rewrite(source, build_options=given, defines={"N": 5}).ok


def test_a_file_that_is_left_alone_keeps_its_folders():
    assert options(r"-I C:\kernels -cl-nv-verbose", PLAIN) == r"-IC:\kernels"


@pytest.mark.parametrize(
    ("given", "target", "wanted"),
    [
        ("-cl-intel-256-GRF-per-thread -cl-no-subgroup-ifp -cl-mad-enable", "local", "-cl-mad-enable"),
        ("-cl-nv-maxrregcount 32 -cl-denorms-are-zero", "auto", "-cl-denorms-are-zero"),
        ("-cl-nv-maxrregcount 32 -qcom-accelerate-16-bit", "nvidia", "-cl-nv-maxrregcount 32"),
        ("-cl-nv-verbose -qcom-accelerate-16-bit", "adreno-650", "-cl-std=CL2.0 -qcom-accelerate-16-bit"),
        ("-O3 -fno-bin-llvmir -mllvm -unroll -Werror", "apple", "-Werror"),
        ("-O3 -fno-bin-llvmir", "amd-gcn", "-cl-std=CL2.0 -O3 -fno-bin-llvmir"),
        ("-O0", "pocl", "-cl-opt-disable"),
        (ARM, "mali-g52", f"-cl-std=CL2.0 {ARM}"),
        ("-cl-std=CL1.2", "khr", "-cl-std=CL2.0"),
        ("-cl-std=CL3.0", "khr", "-cl-std=CL3.0"),
        ("-cl-std=CL3.0", "mali-g52", "-cl-std=CL2.0"),
        ("-cl-std=CL2.0 -cl-uniform-work-group-size", "apple", "-cl-std=CL1.2"),
        ("-cl-std=CL1.1", "local", "-cl-std=CL1.2"),
        ("-cl-std=CL1.2", Profile("old", language=(1, 1)), "-cl-std=CL1.1"),
    ],
)
def test_translation(given, target, wanted):
    assert options(given, target=target) == wanted


def test_a_loss_is_reported():
    (found,) = clport.rewrite(PLAIN, build_options=ARM, target="pocl").diagnostics
    assert found.code == "CP118" and "--non-uniform" in found.message
    padded = clport.rewrite(PLAIN, build_options=ARM, target="pocl", non_uniform=True)
    assert all(each.severity == "note" for each in padded.diagnostics)
    (found,) = clport.rewrite(PLAIN, build_options="-cl-std=CL2.0", target="apple").diagnostics
    assert "lowered to 1.2" in found.message


@pytest.mark.parametrize("given", ['-DS="open', "-D", "-include a.h", "-D 1=2"])
def test_a_wrong_string(given):
    with pytest.raises(ValueError, match=r"quote|value|include|name"):
        clport.rewrite(PLAIN, build_options=given)


def test_the_command_says_what_to_build_with(tmp_path):
    (tmp_path / "k.cl").write_text(SUM)
    flags = ["--sub-group-size", "8", "--target", "mali-g52", "--build-options", "-DN=1  -cl-nv-verbose"]
    for paths in ([tmp_path / "k.cl"], [tmp_path, "-o", tmp_path / "out", "-j", "1"]):
        assert command.clport("rewrite", *paths, *flags).stderr.startswith(
            "build with: -cl-std=CL2.0 -DN=1\n"
        )
    assert command.clport("rewrite", tmp_path / "k.cl", *flags[:2], "-DN=1").stderr == ""
