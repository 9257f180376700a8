"""Calls one function in a child process, where a driver that crashes or hangs can do no harm."""

from __future__ import annotations

import importlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from typing import Any

from clport.device.errors import DeviceError, DriverCrashError, DriverTimeoutError
from clport.device.runtimes import Runtime

# The child takes the parent's import path; `python -m` would add the user's working folder to it.
_START = "import sys; sys.path[:] = sys.argv[1:]; from clport.device.isolation import answer; answer()"
_SETTINGS = {"PYOPENCL_NO_CACHE": "1", "PYTHONWARNINGS": "ignore"}


def call(runtime: Runtime, function: str, *arguments: object, timeout: float) -> Any:
    """`function` is `module:name`, since the parent must not import a module that loads a driver."""
    environment = {**os.environ, **_SETTINGS, **dict(runtime.environment)}
    # Files, since a driver's own helper process could keep a pipe open for ever.
    with tempfile.TemporaryFile() as replies, tempfile.TemporaryFile() as output:
        try:
            status = subprocess.run(
                [sys.executable, "-c", _START, *map(str, sys.path)],
                env={name: value for name, value in environment.items() if value is not None},
                input=pickle.dumps((function, arguments)),
                stdout=replies,
                stderr=output,
                timeout=timeout,
            ).returncode
        except subprocess.TimeoutExpired:
            raise DriverTimeoutError(f"{runtime.name} did not answer within {timeout:g} s") from None
        except OSError as error:
            raise DeviceError(f"cannot start a process for {runtime.name}: {error}") from error
        replies.seek(0)
        output.seek(0)
        try:
            reply = pickle.load(replies)
        except (EOFError, pickle.UnpicklingError):
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            last_words = output.read().decode(errors="replace").strip().splitlines()[-1:]
            raise DriverCrashError(": ".join([f"{runtime.name} crashed ({cause})", *last_words])) from None
    if isinstance(reply, DeviceError):
        raise reply
    return reply


def answer() -> None:
    """The child's side of `call`."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print, which must not corrupt the reply
    function, arguments = pickle.load(sys.stdin.buffer)
    module, _, name = function.partition(":")
    try:
        reply = getattr(importlib.import_module(module), name)(*arguments)
    except DeviceError as error:
        reply = error
    except ImportError as error:
        reply = DeviceError(f"cannot import {error.name or module}: {error}")
    pickle.dump(reply, replies)
    replies.flush()
    os._exit(0)  # some drivers crash or hang as they unload
