"""Calls one function in a child process, where a driver that crashes or hangs can do no harm."""

from __future__ import annotations

import importlib
import os
import pickle
import subprocess
import sys
import tempfile
from typing import Any

from clport.device.errors import DeviceError, DriverCrashError, DriverTimeoutError
from clport.device.process import child_command, child_environment, crashed
from clport.device.runtimes import Runtime


def call(runtime: Runtime, function: str, *arguments: object, timeout: float) -> Any:
    """Calls a function in a child process, and returns its result.

    `function` is `module:name`, since the parent must not import a module that loads a driver.
    """
    # These are files, since a driver's own helper process could keep a pipe open for ever.
    with tempfile.TemporaryFile() as replies, tempfile.TemporaryFile() as output:
        try:
            status = subprocess.run(
                child_command(__name__, "answer", dies_with_thread=True),
                env=child_environment(runtime),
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
            last_line = output.read().decode(errors="replace").strip().splitlines()[-1:]
            raise DriverCrashError(": ".join([crashed(runtime.name, status), *last_line])) from None
    if isinstance(reply, DeviceError):
        raise reply
    return reply


def answer() -> None:
    """Makes the call that `call` asked for, in the child process."""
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
