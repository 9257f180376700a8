"""Real kernels, ported for local memory, give NumPy's numbers and those of their originals."""

import numpy as np
import pytest

from real import llama, opencv
from support.porting import must_port

pytestmark = pytest.mark.slow

TIMEOUT_S = 600
DIVERGENT = llama.DIVERGENT + opencv.DIVERGENT
ALL = llama.UNIFORM + opencv.UNIFORM + DIVERGENT + llama.LOCKSTEP


def for_each(problems):
    return pytest.mark.parametrize("problem", problems, ids=lambda problem: problem.name)


@pytest.fixture
def source(problem, tree):
    return (tree(problem.tree) / problem.file).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def original_outputs():
    return {}


@pytest.fixture
def original_output(problem, source, intel, original_outputs):
    """All launches of a program share one build, which takes Intel's runtime 15 s for OpenCV's GEMM."""
    if problem.name not in original_outputs:
        batch = [other for other in ALL if other.program == problem.program]
        launches = [other.launch for other in batch]
        result = intel(problem.sub_group_size).run(source, problem.options, launches, timeout=TIMEOUT_S)
        for other, buffers in zip(batch, result.buffers, strict=True):
            original_outputs[other.name] = buffers[other.output]
    return original_outputs[problem.name]


def run_port(problem, source, worker):
    port = must_port(
        source,
        filename=problem.file,
        target="local",
        defines=problem.defines,
        sub_group_size=problem.sub_group_size,
    )
    result = worker.run(
        port.text, [*problem.options, *port.build_options], [problem.launch], timeout=TIMEOUT_S
    )
    assert not result.findings, result.findings[0]
    return result.buffers[0][problem.output]


def assert_close(actual, expected):
    """Sums are taken in different orders, so their error scales with the largest value."""
    scale = np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5 * scale, equal_nan=False)


@for_each(ALL)
def test_original_on_intel(problem, original_output):
    assert_close(original_output, problem.expected)


@for_each(ALL)
def test_port_on_pocl(problem, source, original_output, pocl):
    output = run_port(problem, source, pocl)
    assert_close(output, problem.expected)
    assert_close(output, original_output)


@for_each(DIVERGENT)
def test_port_in_oclgrind(problem, source, oclgrind):
    assert_close(run_port(problem, source, oclgrind), problem.expected)
