"""Builds a port for NVIDIA's instruction set with clang, where there is no GPU to build it."""

import re
import shutil
import subprocess
from collections.abc import Sequence

from clport.device import DeviceError

_OPTIONS = ("-x", "cl", "-target", "nvptx64-nvidia-nvcl", "-D__NV_CL_C_VERSION=120", "-w", "-S", "-emit-llvm")
# Clang declares some of these, but NVIDIA's driver has none, and says so only when it links.
_MISSING = re.compile(r"^declare .*@(\w*(?:sub_group|clport_)\w*)", re.MULTILINE)


def clang() -> str:
    if found := shutil.which("clang"):
        return found
    raise DeviceError("clang is not installed")


def errors(text: str, options: Sequence[str]) -> str:
    """What keeps the source from building, or nothing."""
    command = [clang(), *_OPTIONS, *options, "-o", "-", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        return done.stderr or f"error: clang ended with status {done.returncode}"
    return "\n".join(f"error: unresolved function {name}" for name in _MISSING.findall(done.stdout))
