import functools

import numpy as np
import pytest

from clport.device import Launch, Worker
from support.porting import must_port

from .kernel import Kernel
from .routes import NATIVE_WIDTH

_OPTIONAL_TYPES = """__kernel void k(__global int *lacks) {
#ifdef cl_khr_fp16
    lacks[0] = 0;
#endif
#ifdef cl_khr_fp64
    lacks[1] = 0;
#endif
}"""


@pytest.fixture(scope="session")
def default():
    with Worker() as worker:
        yield worker


@functools.cache
def _missing_types(worker):
    lacks = worker.run(_OPTIONAL_TYPES, (), [Launch("k", (1,), (1,), [np.ones(2, np.int32)])]).buffers[0][0]
    return {name for name, is_missing in zip(("half", "double"), lacks, strict=True) if is_missing}


def _can_run(route, worker, probe):
    if probe.type.element == "half" and route.runtime == "oclgrind":
        return False  # it defines the macro, and has no arithmetic
    if probe.builtin.endswith("_us16") and not route.target:
        return False  # Intel's CPU runtime lacks them
    return probe.type.element not in _missing_types(worker)


@pytest.fixture
def mismatches(request, route):
    """Runs probes by this test's route, and lists the wrong results and Oclgrind's findings."""
    worker = request.getfixturevalue(route.runtime)
    worker = worker(NATIVE_WIDTH if route.target else None) if route.runtime.startswith("intel") else worker

    def run(probes, size, shapes, options=()):
        kernel = Kernel((probe for probe in probes if _can_run(route, worker, probe)), size)
        if not kernel.probes:
            pytest.skip("the device lacks this type")
        source, options = kernel.source, [*route.options, *options]
        if route.target:
            port = must_port(source, target=route.target, defines={})
            source, options = port.text, dict.fromkeys([*port.build_options, *options])
        result = worker.run(source, list(options), map(kernel.launch, shapes))
        launches = zip(shapes, result.buffers, strict=True)
        return [
            *result.findings[:1],
            *(each for shape, out in launches for each in kernel.mismatches(shape, out[0])),
        ]

    return run
