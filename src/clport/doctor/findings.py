"""Reads the facts of an installation, and says what is wrong and how to mend it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from clport.device import icd
from clport.doctor import linker
from clport.doctor.installation import LINKED, Driver, Installation, Library
from clport.doctor.load_result import LoadFailure, LoadResult

_INSTALL_LOADER = "install a loader: `ocl-icd-libopencl1` on Debian and Ubuntu, `ocl-icd` elsewhere"


@dataclass(frozen=True)
class Finding:
    problem: str
    fix: str


def diagnose(installation: Installation) -> list[Finding]:
    """Returns an installation's problems. Drivers come first, since their faults explain what loaders see."""
    checks = (_drivers, _unlisted_drivers, _libraries, _disagreements, _pyopencl)
    return [finding for check in checks for finding in check(installation)]


def _drivers(installation: Installation) -> Iterator[Finding]:
    yield from (_driver(each) for each in installation.drivers if not each.load_result.devices)
    sees_devices = any(each.load_result.devices for each in installation.libraries)
    if not (installation.drivers or installation.unlisted or sees_devices):
        yield Finding(
            f"no driver is listed in {icd.vendors_folder()}",
            "install your device's OpenCL driver, or `pocl-opencl-icd` for the processor",
        )


def _driver(driver: Driver) -> Finding:
    entry, seen = driver.entry, driver.load_result
    subject = f"{entry.origin} names {entry.library}"
    remove = f"remove {entry.origin}" if entry.origin.endswith(".icd") else f"take it out of {entry.origin}"
    match seen.failure:
        case LoadFailure.UNNAMED:
            return Finding(
                f"{entry.origin} is empty, or cannot be read",
                f"make it a readable file that holds the driver's path, or {remove}",
            )
        case LoadFailure.ABSENT if entry.library != entry.library.strip():
            return Finding(
                f"{entry.origin} names {entry.library!r}, and a loader keeps the blanks",
                "leave only the path in it, with a Unix line end",
            )
        case LoadFailure.ABSENT:
            moved = linker.find_native(os.path.basename(entry.library))
            return Finding(
                f"{subject}, which "
                + ("does not exist" if os.sep in entry.library else "is not on the search path"),
                f"name {moved[0].path} instead"
                if moved
                else f"name the driver's full path, reinstall it, or {remove}",
            )
        case LoadFailure.FOREIGN if seen.detail:
            return Finding(
                f"{subject}, which is for {seen.detail}, not {linker.own_architecture()}",
                f"install the driver for this machine; unless other programs need this one, {remove}",
            )
        case LoadFailure.FOREIGN:
            return Finding(
                f"{subject}, which is not a readable library", f"reinstall the driver, or {remove}"
            )
        case LoadFailure.UNLOADABLE:
            return _unloadable(subject, seen)
        case LoadFailure.NO_ENTRY_POINT:
            return Finding(
                f"{subject}, which offers no {seen.detail}, so loaders skip it",
                f"name a build of the driver that has cl_khr_icd, or {remove} and use it as {LINKED}",
            )
        case LoadFailure.CRASH:
            return Finding(
                f"{subject}, and {seen.detail}",
                f"update the driver, or {remove}: it takes every OpenCL application down with it",
            )
    return Finding(
        f"{subject}, which loads but finds no device",
        "check that the kernel's driver is loaded and that you may open the device (groups `render` and "
        f"`video`); if there is no such hardware, {remove}",
    )


def _unloadable(subject: str, seen: LoadResult) -> Finding:
    if needed := re.match(r"(\S+): cannot open shared object file", seen.detail):
        return Finding(
            f"{subject}, which needs {needed[1]}, and that is not on the search path",
            f"install the package that has {needed[1]}, or add its folder to LD_LIBRARY_PATH",
        )
    return Finding(
        f"{subject}, which does not load: {seen.detail}",
        "install a build of it for this system, and check LD_LIBRARY_PATH for an old copy of what it needs",
    )


def _unlisted_drivers(installation: Installation) -> Iterator[Finding]:
    listed = {device for each in installation.drivers for device in each.load_result.devices}
    for seen in installation.unlisted:
        if not listed.issuperset(seen.devices):
            yield Finding(
                f"{seen.path} drives {seen.devices[0].name}, but no .icd file names it",
                _list_driver(str(seen.path)),
            )


def _list_driver(path: str) -> str:
    file = icd.vendors_folder() / (os.path.basename(path).removeprefix("lib").partition(".")[0] + ".icd")
    folder, file_name = shlex.quote(str(file.parent)), shlex.quote(str(file))
    return f"as root, run `mkdir -p {folder} && echo {shlex.quote(path)} > {file_name}`"


def _libraries(installation: Installation) -> Iterator[Finding]:
    if installation.unserved:
        yield Finding(f"there is no {LINKED} for {' or '.join(installation.unserved)}", _INSTALL_LOADER)
    for library in installation.libraries:
        seen = library.load_result
        if not (library.users and seen.failure):
            continue
        subject = f"{_users_of(library)} get {library.path}"
        if seen.failure is LoadFailure.UNLOADABLE:
            yield _unloadable(subject, seen)
        elif seen.failure is LoadFailure.NO_ENTRY_POINT:
            yield Finding(
                f"{subject}, which has no {seen.detail}", f"{_avoid(library)}, and {_INSTALL_LOADER}"
            )
        elif not (library.is_loader and _has_crashing_driver(installation)):
            yield Finding(f"{subject}, and {seen.detail}", f"{_avoid(library)}, or update it")


def _disagreements(installation: Installation) -> Iterator[Finding]:
    working = [each for each in installation.libraries if not each.load_result.failure]
    for first, second in combinations(working, 2):
        for device, only_first, only_second in _differences(first.load_result, second.load_result):
            richer, poorer = (first, second) if len(only_first) >= len(only_second) else (second, first)
            yield Finding(
                _disagreement(device, first.path, only_first, second.path, only_second),
                _prefer(richer, poorer),
            )
        for seeing, blind in ((first, second), (second, first)):
            if blind.users and (hidden := _names(seeing.load_result) - _names(blind.load_result)):
                yield Finding(
                    f"{blind.path} does not see {', '.join(sorted(hidden))}, which {seeing.path} sees",
                    _prefer(seeing, blind),
                )
    for library in working:
        hidden = {name for each in installation.drivers for name in _names(each.load_result)}
        hidden -= {name for each in working for name in _names(each.load_result)}
        if library.users and hidden:
            cause = (
                "skips its driver" if library.is_loader else "is one vendor's driver, and reads no .icd file"
            )
            yield Finding(
                f"{library.path} does not see {', '.join(sorted(hidden))}: it {cause}",
                f"{_avoid(library)}, and {_INSTALL_LOADER}",
            )


def _pyopencl(installation: Installation) -> Iterator[Finding]:
    seen = installation.pyopencl
    if seen.failure:
        if not (seen.failure is LoadFailure.CRASH and _has_crashing_driver(installation)):
            yield Finding(
                f"clport reaches no device, since pyopencl fails: {seen.detail}",
                "run `pip install --force-reinstall pyopencl`",
            )
        return
    for library in (each for each in installation.libraries if each.users):
        fix = (
            f"leave one version of the driver in {icd.vendors_folder()}"
            if library.is_loader
            else "pyopencl has a loader of its own, so list the driver for it: " + _list_driver(library.path)
        )
        for device, only_library, only_pyopencl in _differences(library.load_result, seen):
            yield Finding(_disagreement(device, library.path, only_library, "pyopencl", only_pyopencl), fix)
        if hidden := _names(library.load_result) - _names(seen):
            yield Finding(
                f"pyopencl does not see {', '.join(sorted(hidden))}, which {library.path} sees", fix
            )


def _differences(first: LoadResult, second: LoadResult) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields each device on whose extensions the two results disagree, and what only each side lists."""
    for name in sorted(_names(first) & _names(second)):
        ours, theirs = (
            [each.extensions for each in seen.devices if each.name == name] for seen in (first, second)
        )
        if set(ours).isdisjoint(theirs):
            yield name, sorted(ours[0] - theirs[0]), sorted(theirs[0] - ours[0])


def _disagreement(device: str, first: str, only_first: list[str], second: str, only_second: list[str]) -> str:
    sides = ((first, only_first), (second, only_second))
    listed = "; ".join(f"only {who} lists {', '.join(names)}" for who, names in sides if names)
    return f"{first} and {second} disagree on {device}: {listed}"


def _prefer(wanted: Library, unwanted: Library) -> str:
    if not unwanted.users:
        return f"{_avoid(unwanted)}, so that no program gets it"
    return f"{_avoid(unwanted)}, or start the program with LD_PRELOAD={shlex.quote(wanted.path)}"


def _avoid(library: Library) -> str:
    path, origin = library.path, library.place.origin
    if origin == "LD_LIBRARY_PATH":
        return f"take {os.path.dirname(path)} out of {origin}"
    if origin == "LD_PRELOAD":
        return f"take {path} out of {origin}"
    return f"remove {path}" + (" and run `ldconfig`" if origin == "ld.so.cache" else "")


def _has_crashing_driver(installation: Installation) -> bool:
    return any(each.load_result.failure is LoadFailure.CRASH for each in installation.drivers)


def _names(seen: LoadResult) -> set[str]:
    return {each.name for each in seen.devices}


def _users_of(library: Library) -> str:
    return " and ".join(library.users)
