"""Builds and runs kernels on real devices.

A driver can crash, hang or print, so pyopencl lives only in a child process. Importing this package
imports neither it nor NumPy.
"""

from clport.device import runtimes
from clport.device.errors import BuildError, DeviceError, DriverCrashError, DriverTimeoutError
from clport.device.jobs import BuildResult, Launch, LocalMemory, RunResult
from clport.device.logs import DriverMessage
from clport.device.runtimes import Runtime
from clport.device.worker import Worker, build, run

__all__ = [
    "BuildError",
    "BuildResult",
    "DeviceError",
    "DriverCrashError",
    "DriverMessage",
    "DriverTimeoutError",
    "Launch",
    "LocalMemory",
    "RunResult",
    "Runtime",
    "Worker",
    "build",
    "run",
    "runtimes",
]
