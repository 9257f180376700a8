"""The process that holds the driver: the only module that imports pyopencl."""

from __future__ import annotations

import functools
import os
import pickle
import queue
import sys
import threading
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np
import pyopencl as cl

from clport.device.errors import DeviceError
from clport.device.jobs import Job, Launch, LocalMemory, Reply

if TYPE_CHECKING:
    from clport.device.jobs import Buffers


def serve() -> None:
    """Answers each job on standard input, until the parent closes it."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers and kernels print, which must not corrupt the replies
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_read_jobs, args=(os.fdopen(os.dup(0), "rb"), jobs), daemon=True).start()
    while True:
        job = jobs.get()
        reply: Reply | DeviceError
        try:
            reply = _do(job)
        except (DeviceError, cl.Error) as error:
            reply = DeviceError(str(error))
        sys.stderr.flush()
        pickle.dump(reply, replies)
        replies.flush()


def _read_jobs(stream: BinaryIO, jobs: queue.SimpleQueue[Job]) -> None:
    """Has a thread of its own, so that an endless kernel does not outlive a parent that was killed."""
    try:
        while True:
            jobs.put(pickle.load(stream))
    except EOFError:
        os._exit(0)
    except Exception as error:
        print(f"cannot read the job: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def _choose_device() -> cl.Device:
    if choice := os.environ.get("PYOPENCL_CTX"):
        try:
            return cl.choose_devices(interactive=False, answers=choice.split(":"))[0]
        except (RuntimeError, cl.Error) as error:
            raise DeviceError(f"PYOPENCL_CTX={choice} selects no device: {error}") from error
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        platforms = []
    devices = [device for platform in platforms for device in _devices_of(platform)]
    if not devices:
        selected = os.environ.get("OCL_ICD_VENDORS")
        raise DeviceError(
            f"no OpenCL device found: OCL_ICD_VENDORS={selected} names no driver that loads"
            if selected
            else "no OpenCL device found: install your device's driver, or PoCL"
        )
    # Oclgrind claims to be a GPU, so loaders list it first.
    return min(devices, key=lambda d: (d.platform.name == "Oclgrind", not d.type & cl.device_type.GPU))


def _devices_of(platform: cl.Platform) -> list[cl.Device]:
    try:
        return list(platform.get_devices())
    except cl.Error:
        return []  # a driver whose hardware is absent


@functools.cache
def _context() -> cl.Context:
    """Held here, because on Intel's runtime a queue does not keep its context alive."""
    return cl.Context([_choose_device()])


@functools.cache
def _queue() -> cl.CommandQueue:
    return cl.CommandQueue(_context())


def _do(job: Job) -> Reply:
    device = _queue().device
    name = device.name.strip()
    program = cl.Program(_context(), job.source)
    kernels: dict[str, cl.Kernel] = {}
    failure = ""
    try:
        program.build([job.options])
        # Some drivers link only now. `all_kernels` would crash Oclgrind where that fails.
        for kernel in _kernel_names(program):
            try:
                kernels[kernel] = cl.Kernel(program, kernel)
            except cl.Error as error:
                failure += f"\nerror: cannot create kernel '{kernel}': {error}"
    except cl.Error as error:
        failure = "\n" + str(error).splitlines()[0]
    log = (_build_log(program, device) + failure).strip()
    if failure:
        return Reply(name, False, log)
    return Reply(name, True, log, tuple(_launch(kernels, launch) for launch in job.launches))


def _kernel_names(built: cl.Program) -> list[str]:
    try:
        return [name for name in str(built.get_info(cl.program_info.KERNEL_NAMES)).split(";") if name]
    except cl.Error as error:
        if error.code == cl.status_code.INVALID_PROGRAM_EXECUTABLE:
            return []  # how Intel's runtime says that a program has none
        raise


def _build_log(program: Any, device: cl.Device) -> str:
    try:
        return str(program.get_build_info(device, cl.program_build_info.LOG))
    except UnicodeDecodeError as error:  # the log quotes a source that is not UTF-8
        return error.object.decode(errors="replace")
    except cl.Error:
        return ""


def _launch(kernels: dict[str, cl.Kernel], launch: Launch) -> Buffers:
    kernel = kernels.get(launch.kernel)
    if kernel is None:
        raise DeviceError(f"no kernel '{launch.kernel}' in the program; it has {sorted(kernels)}")
    if kernel.num_args != len(launch.arguments):
        raise DeviceError(
            f"kernel '{launch.kernel}' takes {kernel.num_args} arguments, not {len(launch.arguments)}"
        )
    arrays = {i: value for i, value in enumerate(launch.arguments) if isinstance(value, np.ndarray)}
    try:
        buffers = {id(array): _upload(array) for array in arrays.values()}
        for index, value in enumerate(launch.arguments):
            _set_argument(kernel, index, buffers.get(id(value), value))
        local_size = tuple(launch.local_size) if launch.local_size else None
        cl.enqueue_nd_range_kernel(_queue(), kernel, tuple(launch.global_size), local_size)
        results = {index: np.empty(array.shape, array.dtype) for index, array in arrays.items()}
        for index, result in results.items():
            cl.enqueue_copy(_queue(), result, buffers[id(arrays[index])])
        _queue().finish()
    except (DeviceError, cl.Error) as error:
        raise DeviceError(f"cannot launch kernel '{launch.kernel}': {error}") from error
    return results


def _upload(array: np.ndarray[Any, Any]) -> cl.Buffer:
    if not array.nbytes:
        raise DeviceError("a buffer cannot be empty")
    return cl.Buffer(_context(), cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ascontiguousarray(array))


def _set_argument(kernel: cl.Kernel, index: int, value: object) -> None:
    if isinstance(value, LocalMemory):
        value = cl.LocalMemory(value.size_in_bytes)
    if not isinstance(value, cl.Buffer | cl.LocalMemory | np.generic):
        raise DeviceError(
            f"argument {index} is {type(value).__name__}, not a NumPy array, a NumPy scalar or LocalMemory"
        )
    try:
        kernel.set_arg(index, cast(Any, value))  # pyopencl's stubs leave out LocalMemory
    except cl.Error as error:
        raise DeviceError(f"argument {index}: {error}") from error
