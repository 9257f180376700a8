"""Works out where the dynamic linker would look for a library, and what it would find.

Asking `dlopen` would not do: Python's own run path can lead it to a library that no application gets.
"""

from __future__ import annotations

import functools
import os
import re
import shutil
import struct
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass

from clport.device.errors import DeviceError

_MACHINES = {3: "x86", 8: "MIPS", 21: "PowerPC", 40: "Arm", 62: "x86-64", 183: "AArch64", 243: "RISC-V"}


@dataclass(frozen=True)
class Place:
    path: str
    origin: str
    """The setting or the list that puts it on the search path."""


def find(name: str) -> list[Place]:
    """Returns each file of that name, in the order of the search, whatever its architecture."""
    if os.sep in name:
        return [Place(name, "its path")] if os.path.isfile(name) else []
    return [place for place in _candidates(name) if os.path.isfile(place.path)]


def find_native(name: str) -> list[Place]:
    return [place for place in find(name) if is_native(place.path)]


def preloaded(stem: str) -> list[Place]:
    names = re.split(r"[: ]+", os.environ.get("LD_PRELOAD", ""))
    wanted = (name for name in names if os.path.basename(name).startswith(stem))
    return [Place(place.path, "LD_PRELOAD") for name in wanted for place in find_native(name)[:1]]


def needed_by(program: str, stem: str) -> tuple[str, str | None] | None:
    """Returns the name of the library that a program is linked with, and the file that it gets, if any."""
    path = shutil.which(program) or program
    if not os.path.isfile(path):
        raise DeviceError(f"there is no program {program}")
    if not is_native(path):
        raise DeviceError(f"{program} is not a program for this machine; for a script, name what it runs")
    listing = _output_of("ldd", os.path.abspath(path))
    if listing is None:
        raise DeviceError(f"`ldd` is needed to see what {program} loads")
    found = re.search(rf"^\s*({stem}\S*) => (?:not found|(.*) \(0x)", listing, re.MULTILINE)
    return (found[1], found[2]) if found else None


def architecture(path: str) -> str | None:
    """Returns an ELF file's word size and machine, or None for any other file."""
    try:
        with open(path, "rb") as file:
            magic, word_class, byte_order, machine = struct.unpack("4sBB12x2s", file.read(20))
    except (OSError, struct.error):
        return None
    if magic != b"\x7fELF":
        return None
    number = int.from_bytes(machine, "little" if byte_order == 1 else "big")
    return f"{32 * word_class}-bit {_MACHINES.get(number, f'machine {number}')}"


def own_architecture() -> str | None:
    return architecture(sys.executable)


def is_native(path: str) -> bool:
    return architecture(path) == own_architecture()


def _candidates(name: str) -> Iterator[Place]:
    if folders := os.environ.get("LD_LIBRARY_PATH"):
        for folder in re.split("[:;]", folders):  # an empty one is the working folder
            yield Place(os.path.abspath(os.path.join(folder, name)), "LD_LIBRARY_PATH")
    for cached, path in _cache():
        if cached == name:
            yield Place(path, "ld.so.cache")
    triplet = sysconfig.get_config_var("MULTIARCH") or ""
    for folder in (f"/lib/{triplet}", f"/usr/lib/{triplet}", "/lib64", "/usr/lib64", "/lib", "/usr/lib"):
        yield Place(os.path.join(folder, name), "a default folder")


@functools.cache
def _cache() -> list[tuple[str, str]]:
    listing = _output_of("ldconfig", "-p") or ""
    return re.findall(r"^\s+(\S+) \(.*\) => (.*)$", listing, re.MULTILINE)


def _output_of(program: str, *arguments: str) -> str | None:
    path = shutil.which(program) or shutil.which(program, path="/usr/bin:/usr/sbin:/sbin")
    if not path:
        return None
    done = subprocess.run([path, *arguments], capture_output=True, env={**os.environ, "LC_ALL": "C"})
    return os.fsdecode(done.stdout)
