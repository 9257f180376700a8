"""An ordinary OpenCL host in a process of its own: it builds, checks and times what `remote.py` asks for."""

import os
import pickle
import statistics
import sys

import numpy as np
import pyopencl as cl

from clport.device import LocalMemory
from clport.device.selection import choose_device

from .variants import build_of

SHORT_MS, MOST_LAUNCHES = 3, 9
"""The time in milliseconds, and the number of launches, at which repeating a short kernel stops."""


class Host:
    def __init__(self):
        self._context = self._queue = self._seed = self._is_small = None
        self._programs, self._inputs, self._launches = [], {}, {}

    def start(self, seed, is_small):
        self._seed, self._is_small = seed, is_small
        self._context = cl.Context([choose_device()])
        self._queue = cl.CommandQueue(self._context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    def build(self, case, variant):
        text, options, name = build_of(case, variant)
        self._programs.append(cl.Program(self._context, text).build(options))
        kernel = cl.Kernel(self._programs[-1], name)
        workload, arguments = self._inputs_of(case)
        kernel.set_args(*arguments)
        self._launches[case.name, variant] = kernel, workload.global_size, case.local_size

    def check(self, case, variant):
        """Runs a variant, and returns what is wrong with its result, or None if it is right."""
        workload, arguments = self._inputs_of(case)
        before, buffer = workload.arguments[workload.output], arguments[workload.output]
        after = np.empty_like(before)
        cl.enqueue_copy(self._queue, buffer, before)
        self._launch(case, variant)
        cl.enqueue_copy(self._queue, after, buffer)
        return workload.fault(after)

    def time(self, case, variant):
        """Returns a variant's time in milliseconds.

        An untimed first launch takes the device back from other processes, and warms it up.
        """
        self._launch(case, variant)
        times = []
        while sum(times) < SHORT_MS and len(times) < MOST_LAUNCHES:
            times.append(self._launch(case, variant))
        return statistics.median(times)

    def _launch(self, case, variant):
        event = cl.enqueue_nd_range_kernel(self._queue, *self._launches[case.name, variant])
        event.wait()
        return (event.profile.end - event.profile.start) / 1e6

    def _inputs_of(self, case):
        if case.name not in self._inputs:
            workload = case.workload(np.random.default_rng(self._seed), self._is_small)
            self._inputs[case.name] = workload, [self._handle(each) for each in workload.arguments]
        return self._inputs[case.name]

    def _handle(self, value):
        if isinstance(value, np.ndarray):
            return cl.Buffer(self._context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
        return cl.LocalMemory(value.size_in_bytes) if isinstance(value, LocalMemory) else value


def serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print
    host = Host()
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(host, method)(*arguments), None
        except Exception as error:
            reply = None, f"{type(error).__name__}: {error}"
        pickle.dump(reply, replies)
        replies.flush()
