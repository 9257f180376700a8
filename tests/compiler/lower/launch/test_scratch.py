"""Scratch memory fits beside the kernel's own, and no launch can overrun it."""

import dataclasses
import re

import pytest

import clport
from clport.device import DeviceError, Worker, runtimes
from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port

EXCHANGES = "v = intel_sub_group_shuffle((uint4)(v), 3).w + sub_group_scan_inclusive_add(v);"


def with_own(words):
    own = f"__local uint own[{words}];\nown[lid] = v;\nbarrier(CLK_LOCAL_MEM_FENCE);\nv += own[31 - lid];"
    return kernel(f"{own}\n{EXCHANGES}")


def scratch(source, **settings):
    port = must_port(source, target="local", **settings)
    return int(re.search(r"CLPORT_EXCHANGES\(16, (\d+),", port.text)[1])


@pytest.fixture(scope="module")
def small_device(oclgrind):
    runtime = runtimes.oclgrind()
    environment = (*runtime.environment, ("OCLGRIND_LOCAL_MEM_SIZE", "4096"))
    with Worker(dataclasses.replace(runtime, environment=environment)) as worker:
        yield worker


def test_sized_by_the_work_group_and_the_widest_value():
    assert scratch(kernel("v = sub_group_reduce_add(v);"), local_size=(32, 1, 1)) == 32 * 4
    assert scratch(kernel(EXCHANGES), local_size=(32, 2, 1)) == 64 * 16


@pytest.mark.parametrize("words", [32, 1000, 1020])
def test_fits_in_four_kibibytes(words, intel, small_device):
    source = with_own(words)
    assert scratch(source) + 4 * words <= 4096
    assert run_case(small_device, must_port(source, target="local").text).tolist() == reference(
        intel(), source
    )


def test_the_small_device_refuses_more(small_device):
    with pytest.raises(DeviceError):
        run_case(small_device, must_port(with_own(1100), target="local").text)


def test_no_room_is_an_error():
    port = clport.rewrite(with_own(1024), local_memory=4096)
    assert [each.code for each in port.diagnostics if each.severity == "error"] == ["CP305"]


@pytest.mark.parametrize("target", ["local", "khr", "auto"])
def test_filling_a_common_size_is_an_error_until_the_limit_is_given(target):
    assert [each.code for each in clport.rewrite(with_own(8192), target=target).diagnostics] == ["CP305"]
    assert not clport.rewrite(with_own(8192), target=target).ok
    assert clport.rewrite(with_own(8192), target=target, local_memory=49152).ok


def test_nvidia_has_room_beside_32_kibibytes_and_none_beside_48():
    assert [clport.rewrite(with_own(words), target="nvidia").ok for words in (8192, 12288)] == [True, False]


def test_a_launch_larger_than_the_scratch_is_still_right(intel, oclgrind):
    source = "// launch: global=512 local=512 n=0\n" + kernel(EXCHANGES)
    assert scratch(source) < 512 * 4
    assert run_case(oclgrind, must_port(source, target="local").text).tolist() == reference(intel(), source)


def test_the_users_local_size_is_enforced(intel, oclgrind):
    source = kernel(EXCHANGES)
    right, wrong = (must_port(source, target="local", local_size=(x, 1, 1)).text for x in (32, 16))
    assert run_case(oclgrind, right).tolist() == reference(intel(), source)
    with pytest.raises(DeviceError, match="WORK_GROUP_SIZE"):
        run_case(oclgrind, wrong)
