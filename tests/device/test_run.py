import numpy as np
import pytest

from clport.device import (
    BuildError,
    DeviceError,
    DriverCrashError,
    DriverTimeoutError,
    Launch,
    LocalMemory,
    Runtime,
    run,
)

REVERSE = """kernel void k(global int* data, local int* tile, int add) {
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[3 - get_local_id(0)] + add;
}"""
DATA = np.arange(8, dtype=np.int32).reshape(2, 4)


def reverse_launch(add=0):
    return Launch("k", (8,), (4,), [DATA, LocalMemory(16), np.int32(add)])


def run_body(worker, body, items=4, **settings):
    launch = Launch("k", (items,), (4,), [np.zeros(items, np.int32)])
    return worker.run(f"kernel void k(global volatile int* o) {{ {body} }}", (), [launch], **settings)


def assert_works(worker):
    result = worker.run(REVERSE, (), [reverse_launch()])
    np.testing.assert_array_equal(result.buffers[0][0], DATA[:, ::-1])
    assert not result.findings


def test_launches_are_independent(pocl):
    result = run(REVERSE, (), [reverse_launch(10), reverse_launch(20)], pocl.runtime)
    np.testing.assert_array_equal([b[0] for b in result.buffers], [DATA[:, ::-1] + 10, DATA[:, ::-1] + 20])


def test_array_given_twice_is_one_buffer(pocl):
    source = "kernel void k(global int* a, global int* b) { a[0] = 7; b[1] = 9; }"
    (buffers,) = pocl.run(source, (), [Launch("k", (1,), None, [DATA, DATA])]).buffers
    assert buffers[0][0, :2].tolist() == buffers[1][0, :2].tolist() == [7, 9]


def test_printing_does_not_disturb_the_results(pocl):
    assert run_body(pocl, 'printf("hello\\n"); o[get_global_id(0)] = 1;').buffers[0][0].all()


def test_program_that_does_not_build_raises(pocl):
    with pytest.raises(BuildError, match="undeclared") as raised:
        run_body(pocl, "o[0] = undeclared;")
    assert raised.value.result.messages[0].line == 1


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (Launch("other", (8,), (4,), []), "no kernel 'other'"),
        (Launch("k", (8,), (4,), [DATA]), "takes 3 arguments, not 1"),
        (Launch("k", (8,), (4,), [DATA, LocalMemory(16), 1]), "argument 2 is int"),
        (Launch("k", (8,), (4,), [DATA, LocalMemory(16), np.int64(1)]), "argument 2.*INVALID_ARG_SIZE"),
        (Launch("k", (8,), (4,), [DATA[:0], LocalMemory(16), np.int32(1)]), "empty"),
        (Launch("k", (8,), (3,), reverse_launch().arguments), "INVALID_WORK_GROUP_SIZE"),
    ],
)
def test_wrong_launch_is_explained(pocl, launch, message):
    with pytest.raises(DeviceError, match=message):
        pocl.run(REVERSE, (), [launch])


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("o[0] = get_global_id(0);", "data race"),
        ("if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE);", "Work-group divergence"),
        ("o[get_global_id(0) + 1] = 1;", "Invalid write"),
    ],
)
def test_finding_belongs_to_its_own_job(oclgrind, body, finding):
    assert finding in run_body(oclgrind, body).findings[0]
    assert_works(oclgrind)


def test_flood_of_findings_does_not_hide_the_next(oclgrind):
    assert run_body(oclgrind, "o[get_global_id(0) + 4096] = 1;", items=2048).findings
    assert "data race" in run_body(oclgrind, "o[0] = get_global_id(0);").findings[0]


def test_crash_costs_one_job(pocl):
    with pytest.raises(DriverCrashError, match="the embedded PoCL crashed"):
        run_body(pocl, "o[1L << 60] = 1;")
    assert_works(pocl)


def test_hang_costs_one_job(pocl):
    with pytest.raises(DriverTimeoutError, match="within 3 s"):
        run_body(pocl, "while (!o[0]);", timeout=3)
    assert_works(pocl)


def test_one_process_serves_many_jobs(pocl):
    assert_works(pocl)
    first = pocl._process
    assert not pocl.build("not a program").ok
    assert_works(pocl)
    assert pocl._process is first


def test_pocl_needs_a_linker_only_to_run(pocl, tmp_path):
    bare = (("PATH", str(tmp_path)), ("POCL_CACHE_DIR", str(tmp_path)))
    runtime = Runtime("PoCL", pocl.runtime.environment + bare)
    assert run(REVERSE, (), [], runtime).build.ok
    with pytest.raises(DriverCrashError, match="install binutils"):
        run(REVERSE, (), [reverse_launch()], runtime)


@pytest.mark.parametrize("width", [4, 32])
def test_intel_has_the_width_asked_for(intel, width):
    result = run_body(intel(width), "o[get_global_id(0)] = get_max_sub_group_size();")
    assert set(result.buffers[0][0]) == {width}
