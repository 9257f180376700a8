"""Starts the child process, talks to it, and notices when it dies or hangs."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from typing import IO, cast

from clport.device import bindings
from clport.device.errors import DeviceError, DriverCrashError, DriverTimeoutError
from clport.device.jobs import Job, Reply
from clport.device.runtimes import Runtime

_SETTINGS = {
    "CLPORT_LAYER_SERVER": None,  # inside `clport run`, this turns the layer off
    "PYOPENCL_NO_CACHE": "1",  # that cache appends to the source and loses the build log
    "PYTHONWARNINGS": "ignore",
}
_OUTPUT_TAIL = 2000


def child_command(module: str, function: str, *, dies_with_thread: bool = False) -> list[str]:
    """Returns the command that calls the function in a child process.

    The child takes the parent's import path; `python -m` would add the user's working folder to it.
    """
    steps = ["import sys", "sys.path[:] = sys.argv[1:]"]
    if dies_with_thread:
        steps += ["from clport.base.processes import die_with_parent", f"die_with_parent({os.getpid()})"]
    steps += [f"from {module} import {function}", f"{function}()"]
    return [sys.executable, "-c", "; ".join(steps), *map(str, sys.path)]


def child_environment(runtime: Runtime) -> dict[str, str]:
    settings = {**os.environ, **_SETTINGS, **dict(runtime.environment)}
    return {name: value for name, value in settings.items() if value is not None}


def crashed(name: str, status: int) -> str:
    return f"{name} crashed ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})"


class DriverProcess:
    """This is one child process that holds a driver. It cannot be used again once `ask` has raised."""

    def __init__(self, runtime: Runtime) -> None:
        bindings.require()
        self._name = runtime.name
        # This is a file, since a pipe that nobody reads would block a talkative driver.
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        # The child may outlive any thread but the main one, and then ends when its standard input closes.
        is_main = threading.current_thread() is threading.main_thread()
        try:
            self._process = subprocess.Popen(
                child_command("clport.device.child", "serve", dies_with_thread=is_main),
                env=child_environment(runtime),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
            )
        except OSError as error:
            self._output.close()
            raise DeviceError(f"cannot start a process for {self._name}: {error}") from error
        self._jobs = cast("IO[bytes]", self._process.stdin)
        self._replies = cast("IO[bytes]", self._process.stdout)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: Job, timeout: float) -> tuple[Reply, str]:
        """Sends a job, and returns the reply and all that the driver printed meanwhile."""
        request = pickle.dumps(job)
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._process.kill()

        watchdog = threading.Timer(timeout, expire)
        try:
            watchdog.start()
            self._jobs.write(request)
            self._jobs.flush()
            reply: Reply | DeviceError = pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            if expired.is_set():
                raise DriverTimeoutError(f"{self._name} did not finish within {timeout:g} s") from None
            raise DriverCrashError(self._describe_crash(status)) from None
        finally:
            watchdog.cancel()
        if isinstance(reply, DeviceError):
            raise reply
        return reply, self._take_output()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._jobs, self._replies, self._output):
            with contextlib.suppress(OSError):
                stream.close()

    def _take_output(self) -> str:
        self._output.seek(0)
        output = self._output.read()
        self._output.seek(0)
        self._output.truncate()
        return output.decode(errors="replace")

    def _describe_crash(self, status: int) -> str:
        output = self._take_output().strip()
        text = crashed(self._name, status) + (f":\n{output[-_OUTPUT_TAIL:]}" if output else "")
        if 'Executable "ld" doesn\'t exist' in output:
            text += "\nPoCL needs the system's linker to run a kernel: install binutils."
        return text
