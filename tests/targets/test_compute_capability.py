"""NVIDIA's `dp4a` needs compute capability 6.1, which no macro tells."""

import pytest

from clport.targets.clinfo import devices
from clport.targets.profile import Profile
from support.compiler import preprocessed
from support.porting import must_port

SOURCE = "kernel void k(global uint* p) { p[0] = dot_4x8packed_uu_uint(p[0], p[1]); }"


def card(capability):
    return Profile("card", platform="NVIDIA CUDA", compute_capability=capability)


@pytest.mark.parametrize(
    ("target", "options", "is_used"),
    [
        ("auto", [], False),
        ("nvidia", [], False),
        ("nvidia", ["-DCLPORT_DP4A"], True),
        (card(None), [], False),
        (card((6, 0)), [], False),
        (card((6, 1)), [], True),
        (card((10, 0)), [], True),
        (card((9, 0)), ["-DCLPORT_NO_DP4A"], False),
    ],
)
def test_dp4a_is_used_only_where_it_is_known_to_exist(clang, target, options, is_used):
    tokens = preprocessed(clang, must_port(SOURCE, target=target).text, ["-D__NV_CL_C_VERSION", *options])
    assert any("dp4a" in token for token in tokens) == is_used


@pytest.mark.parametrize(
    "lines",
    [
        "  Device Name  card\n  Compute Capability (NV)  7.5\n",
        "CL_DEVICE_NAME  card\nCL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV  7\n"
        "CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV  5\n",
    ],
)
def test_clinfo_states_it(lines):
    assert [each.profile.compute_capability for each in devices.read(lines)] == [(7, 5)]
