"""Ports run on Mesa's rusticl, whose compiler and sub-groups owe nothing to PoCL's or Intel's."""

from unittest import mock

import pytest

from clport.device import BuildError, Runtime, Worker
from compiler.lower.sketches import kernel, reference
from support import rusticl
from support.cases import every_case, run_case
from support.environment import unavailable
from support.porting import must_port
from support.registries import DownloadError
from test_cases import check_port

pytestmark = pytest.mark.slow

SUM = "uint sum(uint x) { return sub_group_reduce_add(x); }"
SHARED = "__local uint t[32]; t[lid] = v; {}; v = t[lid ^ 1];"
KERNELS = {
    "flags in a variable": kernel(
        SHARED.format("sub_group_barrier(n ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE)")
    ),
    "scope": kernel(SHARED.format("sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group)")),
    "work_group_barrier": kernel(SHARED.format("work_group_barrier(CLK_LOCAL_MEM_FENCE)")),
    "noinline": kernel("v = sum(v); v ^= sum(v + g);", f"__attribute__((noinline)) {SUM}"),
}


class RusticlWorker(Worker):
    """A worker that starts its process, and no other worker's, with another interpreter."""

    def __init__(self, interpreter):
        super().__init__(Runtime("Mesa's rusticl"))
        self._interpreter = str(interpreter)

    def run(self, *arguments):
        with mock.patch("sys.executable", self._interpreter):
            return super().run(*arguments)


@pytest.fixture(scope="module")
def worker():
    try:
        interpreter = rusticl.interpreter()
    except DownloadError as error:
        unavailable(error)
    with RusticlWorker(interpreter) as worker:
        yield worker


@pytest.mark.parametrize("case", every_case(), ids=lambda case: case.name)
def test_auto(case, worker):
    check_port(case, "auto", worker)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("target", "language"), [("local", "CL1.2"), ("auto", "CL3.0")])
def test_barriers(name, target, language, worker, intel):
    """From OpenCL C 3.0 it shows its sub-groups."""
    ported = run_case(worker, must_port(KERNELS[name], target=target).text, [f"-cl-std={language}"])
    assert ported.tolist() == run_case(intel(), KERNELS[name], ["-cl-std=CL2.0"]).tolist()


@pytest.mark.parametrize("target", ["auto", "khr"])
def test_sub_groups_may_pass_different_numbers_of_barriers(target, worker, intel):
    """With the driver's own, those that are still in the loop when the first returns never finish."""
    loop = "for (uint i = 0; i <= sg; ++i) { /*sync*/ t[lid] = v; /*sync*/ v += t[lid ^ 1]; }"
    source = kernel(f"__local uint t[32]; {loop}").replace("size(16)", "size(8)")
    port, expected = must_port(source, target=target).text, reference(intel(), source)
    assert run_case(worker, port, ["-cl-std=CL3.0"]).tolist() == expected
    assert run_case(worker, port, ["-cl-std=CL3.0", "-DCLPORT_FORCE_KHR"]).tolist() != expected


def test_an_overload_that_hides_a_built_in_stops_the_build(worker, pocl):
    """Else `clamp(x, 0.5f, 9.5f)` would call the source's own, with integers."""
    own = "__attribute__((overloadable)) float clamp(float x, int least, int most) { return most; }"
    only_own = must_port(kernel("v = sub_group_reduce_add((uint)clamp((float)g, 1, 9));", own)).text
    assert run_case(worker, only_own).tolist() == run_case(pocl, only_own).tolist()
    with pytest.raises(BuildError, match="clport: on this compiler the source's own `clamp` hides"):
        run_case(
            worker, must_port(kernel("v = sub_group_reduce_add(clamp((float)g, 0.5f, 9.5f));", own)).text
        )
