import subprocess
import sys

import pytest

from clport.device import processor, runtimes
from clport.device.process import child_environment

# Whatever the processor, PoCL is first made to forget it.
HOST = """
import ctypes
import numpy as np, pyopencl as cl
from clport.device import processor

device = cl.get_platforms()[0].get_devices()[0]
forgotten = ctypes.create_string_buffer(b"generic")
ctypes.c_void_p.from_address(device.int_ptr + processor._NAME_OFFSET).value = ctypes.addressof(forgotten)
{mend}
context = cl.Context([device])
source = "kernel void k(global float16* p) {{ *p = pow(*p, (float16)2); }}"
queue, values = cl.CommandQueue(context), np.arange(16, dtype="f4")
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
cl.Program(context, source).build().k(queue, (1,), (1,), buffer)
cl.enqueue_copy(queue, values, buffer)
print(*(round(each) for each in values), flush=True)
__import__("os")._exit(0)
"""


@pytest.mark.parametrize(
    ("prefix", "mend"),
    [
        ([], "processor.name_if_unknown(device)"),
        ([sys.executable, "-m", "clport", "run", "--"], "device.platform.get_devices()"),
    ],
    ids=["worker", "layer"],
)
@pytest.mark.usefixtures("pocl")
def test_embedded_pocl_computes_on_a_processor_that_it_does_not_know(prefix, mend):
    if not processor.for_layer():
        pytest.skip("this processor has no AVX2")
    command = [*prefix, sys.executable, "-c", HOST.format(mend=mend)]
    output = subprocess.check_output(command, env=child_environment(runtimes.pocl()), text=True)
    assert output.split() == [str(each * each) for each in range(16)]


@pytest.mark.usefixtures("pocl")
def test_left_alone_it_builds_nothing():
    command, environment = [sys.executable, "-c", HOST.format(mend="")], child_environment(runtimes.pocl())
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "unknown target CPU 'generic'" in done.stderr
