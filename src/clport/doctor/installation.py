"""Gathers the facts of an installation, loading each `libOpenCL.so` and driver in a process of its own."""

from __future__ import annotations

import mmap
import os
import platform
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from clport.device import icd, isolation
from clport.device.errors import DeviceError
from clport.device.runtimes import Runtime
from clport.doctor import linker
from clport.doctor.linker import Place
from clport.doctor.load_result import LoadFailure, LoadResult

TIMEOUT_S = 30.0
LINKED, OPENED = "libOpenCL.so.1", "libOpenCL.so"
"""The name that most applications are linked with, and the name that some open as they run."""

_STEM = "libOpenCL"
_KNOWN_DRIVERS = ("libnvidia-opencl.so.1", "libamdocl64.so", "libmali.so", "libMali.so", "libpocl.so.2")


@dataclass(frozen=True)
class Library:
    """A `libOpenCL.so`."""

    place: Place
    users: tuple[str, ...]
    """The programs that load it. There are none if another library comes first."""
    is_loader: bool
    """Whether it is a loader, rather than one vendor's driver under the loader's name."""
    load_result: LoadResult

    @property
    def path(self) -> str:
        return self.place.path


@dataclass(frozen=True)
class Driver:
    entry: icd.Entry
    load_result: LoadResult


@dataclass(frozen=True)
class Installation:
    libraries: tuple[Library, ...]
    unserved: tuple[str, ...]
    """The programs that find no library."""
    pyopencl: LoadResult
    drivers: tuple[Driver, ...]
    unlisted: tuple[LoadResult, ...]
    """The working drivers that no `.icd` entry names."""


def examine(program: str | None = None, *, timeout: float = TIMEOUT_S) -> Installation:
    """Returns the facts of this machine's installation, and of the library that `program` would load."""
    if platform.system() != "Linux":
        raise DeviceError("only an installation on Linux can be examined")

    def load(function: str, *paths: str) -> LoadResult:
        try:
            seen: LoadResult = isolation.call(
                Runtime("it"), f"clport.doctor.loading:{function}", *paths, timeout=timeout
            )
        except DeviceError as error:
            return LoadResult(next(iter(paths), None), failure=LoadFailure.CRASH, detail=str(error))
        return seen

    def library(place: Place) -> Library:
        own = tuple(user for user, got in users.items() if got and os.path.samefile(got.path, place.path))
        return Library(place, own, _is_loader(place.path), load("as_application", place.path))

    def driver(entry: icd.Entry) -> Driver:
        found = linker.find_native(entry.library)
        return Driver(entry, load("as_loader", found[0].path) if found else _why_not_found(entry.library))

    users = _users(program)
    entries = icd.entries()
    pool = ThreadPoolExecutor(4)
    pyopencl = pool.submit(load, "as_pyopencl")
    libraries = pool.map(library, _distinct([*filter(None, users.values()), *_on_search_path()]))
    drivers = pool.map(driver, entries)
    unlisted = pool.map(lambda place: load("as_loader", place.path), _unlisted(entries))
    pool.shutdown(wait=False)  # a `with` block would make an interrupt wait for a driver that hangs
    return Installation(
        tuple(libraries),
        tuple(user for user, got in users.items() if not got),
        pyopencl.result(),
        tuple(drivers),
        tuple(each for each in unlisted if each.devices),
    )


def own_libraries(program: str | None = None) -> list[str]:
    """Returns each `libOpenCL.so` that applications, or `program`, get and that is a driver, not a loader."""
    try:
        users = _users(program)
    except DeviceError:
        users = _users(None)  # a script has no run path
    return [each.path for each in _distinct([*filter(None, users.values())]) if not _is_loader(each.path)]


def _users(program: str | None) -> dict[str, Place | None]:
    def first(name: str) -> Place | None:
        return next(iter(linker.find_native(name)), None)

    # A preloaded library takes the calls of a linked application, but not those through `dlsym`.
    preloaded = next(iter(linker.preloaded(_STEM)), None)
    users = {"applications": preloaded or first(LINKED)}
    if opened := first(OPENED):
        users[f"applications that open {OPENED}"] = opened
    if program is not None:
        if needed := linker.needed_by(program, _STEM):
            name, path = needed
            usual = first(name)
            own = Place(path, "the program's run path") if path else None
            is_usual = usual and path and os.path.samefile(usual.path, path)
            users[program] = preloaded or (usual if is_usual else own)
        else:
            users[f"{program}, if it opens {LINKED} as it runs"] = first(LINKED)
    return users


def _on_search_path() -> list[Place]:
    return [*linker.preloaded(_STEM), *linker.find_native(LINKED), *linker.find_native(OPENED)]


def _distinct(places: list[Place]) -> list[Place]:
    files: dict[str, Place] = {}
    for place in places:
        files.setdefault(os.path.realpath(place.path), place)
    return list(files.values())


def _is_loader(path: str) -> bool:
    """Returns whether a library is a loader. Only a loader mentions where drivers are listed."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(mark) >= 0 for mark in (b"OpenCL/vendors", b"OCL_ICD_VENDORS"))


def _why_not_found(library: str) -> LoadResult:
    if not library.strip():
        return LoadResult(failure=LoadFailure.UNNAMED)
    if others := linker.find(library):
        return LoadResult(
            others[0].path, failure=LoadFailure.FOREIGN, detail=linker.architecture(others[0].path) or ""
        )
    return LoadResult(failure=LoadFailure.ABSENT)


def _unlisted(entries: list[icd.Entry]) -> list[Place]:
    if os.environ.get("OCL_ICD_VENDORS"):
        return []  # the user has left the others out on purpose
    listed = {os.path.realpath(place.path) for entry in entries for place in linker.find(entry.library)}
    installed = _distinct([place for name in _KNOWN_DRIVERS for place in linker.find_native(name)[:1]])
    return [place for place in installed if os.path.realpath(place.path) not in listed]
