"""Real kernels, ported for local memory, give NumPy's numbers and those of their originals.

With `CLPORT_TEST_NVIDIA=1`, llama.cpp's are ported for `nvidia` and run on the default device instead.
"""

import os

import numpy as np
import pytest

from clport.device import Worker
from real import llama, llama_adreno, llama_half, llama_quantised, opencv
from support import trees
from support.porting import must_port

pytestmark = pytest.mark.slow

TIMEOUT_S = 600
PRECISE_EXP = "-Dnative_exp=exp"
"""Intel's `native_exp` is too coarse to judge a port by."""
DIVERGENT = llama.DIVERGENT + opencv.DIVERGENT
LLAMA = llama.UNIFORM + llama.DIVERGENT + llama.LOCKSTEP
LLAMA += llama_half.PROBLEMS + llama_quantised.PROBLEMS + llama_adreno.PROBLEMS
ALL = LLAMA + opencv.UNIFORM + opencv.DIVERGENT

IS_NVIDIA = bool(os.environ.get("CLPORT_TEST_NVIDIA"))
on_cpu = pytest.mark.skipif(IS_NVIDIA, reason="CLPORT_TEST_NVIDIA is set")
on_nvidia = pytest.mark.skipif(not IS_NVIDIA, reason="CLPORT_TEST_NVIDIA is not set")


def for_each(problems):
    return pytest.mark.parametrize("problem", problems, ids=lambda problem: problem.name)


@pytest.fixture
def source(problem, tree):
    """A GPU's machine may be offline, with only a copy of the folder."""
    copy = trees.CACHE / "trees" / problem.tree
    folder = copy if IS_NVIDIA and copy.is_dir() else tree(problem.tree)
    return (folder / problem.file).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def default():
    with Worker() as worker:
        yield worker


@pytest.fixture(scope="module")
def original_outputs():
    return {}


@pytest.fixture
def original_output(problem, source, intel, original_outputs):
    """All launches of a program share one build, which takes Intel's runtime 15 s for OpenCV's GEMM."""
    if not problem.runs_on_intel:
        return None
    if problem.name not in original_outputs:
        batch = [other for other in ALL if other.program == problem.program]
        launches = [other.launch for other in batch]
        options = [*problem.options, PRECISE_EXP]
        result = intel(problem.sub_group_size).run(source, options, launches, timeout=TIMEOUT_S)
        for other, buffers in zip(batch, result.buffers, strict=True):
            original_outputs[other.name] = buffers[other.output]
    return original_outputs[problem.name]


def run_port(problem, source, worker, target="local"):
    port = must_port(
        source,
        filename=problem.file,
        target=target,
        defines=problem.defines,
        source_vendor=problem.vendor,
    )
    result = worker.run(
        port.text, [*problem.options, *port.build_options], [problem.launch], timeout=TIMEOUT_S
    )
    assert not result.findings, result.findings[0]
    return result.buffers[0][problem.output]


def assert_close(actual, expected, tolerance):
    """Sums are taken in different orders, so their error scales with the largest value."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    floor = 1e-5 * np.abs(expected).max() if tolerance else 0
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=floor, equal_nan=False)


@on_cpu
@for_each([problem for problem in ALL if problem.runs_on_intel])
def test_original_on_intel(problem, original_output):
    assert_close(original_output, problem.expected, problem.tolerance)


@on_cpu
@for_each(ALL)
def test_port_on_pocl(problem, source, original_output, pocl):
    output = run_port(problem, source, pocl)
    assert_close(output, problem.expected, problem.tolerance)
    if problem.runs_on_intel:
        assert_close(output, original_output, problem.tolerance)


@on_cpu
@for_each(DIVERGENT)
def test_port_in_oclgrind(problem, source, oclgrind):
    assert_close(run_port(problem, source, oclgrind), problem.expected, problem.tolerance)


@on_nvidia
@for_each(LLAMA)
def test_port_on_nvidia(problem, source, default):
    assert_close(run_port(problem, source, default, "nvidia"), problem.expected, problem.tolerance)
