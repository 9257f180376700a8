"""The process that holds the driver. For child processes only: it imports pyopencl."""

from __future__ import annotations

import functools
import os
import pickle
import queue
import sys
import threading
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, cast

import numpy as np
import pyopencl as cl

from clport.device.errors import DeviceError
from clport.device.jobs import Image, Job, KernelFacts, Launch, LocalMemory, Reply, Sampler
from clport.device.selection import choose_device

if TYPE_CHECKING:
    from clport.device.jobs import Argument, Buffers


class _Built(NamedTuple):
    reply: Reply
    kernels: dict[str, cl.Kernel]
    program: cl.Program
    """The program, which is held because some drivers' kernels do not keep it alive."""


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
    """Queues jobs, and exits when the parent is gone. In its own thread it can end an endless kernel."""
    try:
        while True:
            jobs.put(pickle.load(stream))
    except EOFError:
        os._exit(0)
    except Exception as error:
        print(f"cannot read the job: {error}", file=sys.stderr, flush=True)
        os._exit(1)


@functools.cache
def _context() -> cl.Context:
    """Returns the one context. It is held here, since on Intel's runtime a queue does not keep it alive."""
    return cl.Context([choose_device()])


@functools.cache
def _queue() -> cl.CommandQueue:
    return cl.CommandQueue(_context())


def _do(job: Job) -> Reply:
    device = _queue().device
    start = time.perf_counter()
    if not job.is_built:
        _build.cache_clear()  # a header may have changed since
    reply, kernels, _ = _build(job.source, job.options, device)
    buffers = tuple(_launch(kernels, launch) for launch in job.launches) if reply.built else ()
    return replace(reply, buffers=buffers, seconds=time.perf_counter() - start)


@functools.lru_cache(maxsize=1)
def _build(source: bytes, options: str, device: cl.Device) -> _Built:
    name = device.name.strip()
    program = cl.Program(_context(), source)
    kernels: dict[str, cl.Kernel] = {}
    failure = ""
    try:
        program.build([options])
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
        return _Built(Reply(name, False, log), {}, program)
    facts = {each: _facts(kernel, device) for each, kernel in kernels.items()}
    return _Built(Reply(name, True, log, kernels=facts), kernels, program)


def _facts(kernel: Any, device: cl.Device) -> KernelFacts:
    info = cl.kernel_work_group_info
    memory, required, most = (
        kernel.get_work_group_info(each, device)
        for each in (info.LOCAL_MEM_SIZE, info.COMPILE_WORK_GROUP_SIZE, info.WORK_GROUP_SIZE)
    )
    return KernelFacts(memory, tuple(required) if any(required) else None, most)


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
    stored = {i: value for i, value in enumerate(launch.arguments) if isinstance(value, np.ndarray | Image)}
    try:
        distinct = {id(value): value for value in stored.values()}
        memories = {key: _upload(value) for key, value in distinct.items()}
        handles = [memories.get(id(value)) or _handle(i, value) for i, value in enumerate(launch.arguments)]
        for index, handle in enumerate(handles):
            _set_argument(kernel, index, handle)
        local_size, offset = (tuple(each) if each else None for each in (launch.local_size, launch.offset))
        cl.enqueue_nd_range_kernel(_queue(), kernel, tuple(launch.global_size), local_size, offset)
        results = {index: _download(memories[id(value)], value) for index, value in stored.items()}
        _queue().finish()
    except (DeviceError, cl.Error) as error:
        raise DeviceError(f"cannot launch kernel '{launch.kernel}': {error}") from error
    return results


def _upload(value: np.ndarray[Any, Any] | Image) -> cl.Buffer | cl.Image:
    if isinstance(value, Image):
        return _upload_image(value)
    if not value.nbytes:
        raise DeviceError("a buffer cannot be empty")
    return cl.Buffer(_context(), cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ascontiguousarray(value))


def _upload_image(image: Image) -> cl.Image:
    layout = cl.ImageFormat(
        getattr(cl.channel_order, image.order.upper()), getattr(cl.channel_type, image.channel.upper())
    )
    if image.kind == "1d-buffer":
        flags, buffer = cl.mem_flags.READ_WRITE, cast(Any, _upload(image.pixels))
        return cl.create_image(_context(), flags, layout, image.size, buffer=buffer)
    pixels, is_array = cast(Any, np.ascontiguousarray(image.pixels)), image.kind == "2d-array"
    return cl.create_image(
        _context(), cl.mem_flags.COPY_HOST_PTR, layout, image.size, hostbuf=pixels, is_array=is_array
    )


def _download(memory: Any, value: np.ndarray[Any, Any] | Image) -> np.ndarray[Any, Any]:
    model = value.pixels if isinstance(value, Image) else value
    result = np.empty(model.shape, model.dtype)
    if not isinstance(value, Image):
        cl.enqueue_copy(_queue(), result, memory)
    elif len(value.size) > 1:
        cl.enqueue_copy(_queue(), result, memory, origin=(0,) * len(value.size), region=value.size)
    else:  # pyopencl copies from no 1D image
        mapped: Any = cl.enqueue_map_image(
            _queue(), memory, cl.map_flags.READ, (0,), value.size, model.shape, model.dtype
        )[0]
        result[...] = mapped
        mapped.base.release(_queue())
    return result


def _handle(index: int, value: Argument) -> object:
    """Returns what pyopencl takes for an argument that is neither a buffer nor an image."""
    if isinstance(value, LocalMemory):
        return cl.LocalMemory(value.size_in_bytes)
    if isinstance(value, Sampler):
        addressing = getattr(cl.addressing_mode, value.addressing.upper())
        filtering = getattr(cl.filter_mode, value.filter.upper())
        return cl.Sampler(_context(), value.is_normalized, addressing, filtering)
    if isinstance(value, np.generic):
        return value.tobytes()
    if value is not None:
        raise DeviceError(
            f"argument {index} is {type(value).__name__}, not a NumPy array, a NumPy scalar or LocalMemory"
        )
    return None


def _set_argument(kernel: cl.Kernel, index: int, handle: Any) -> None:
    try:
        kernel.set_arg(index, handle)
    except cl.Error as error:
        raise DeviceError(f"argument {index}: {error}") from error
