"""Builds the layer and its watcher as libraries on first use, and finds a loader that honours layers."""

from __future__ import annotations

import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from clport.base import resources
from clport.device.errors import DeviceError
from clport.layer.cache import digest

SOURCES = Path(__file__).with_name("c")
LOADER_NAMES = ("libOpenCL.so.1", "libOpenCL.so")
PRELOADED_NAME = "libOpenCL-clport.so"
"""A name for the loader that no program's own run path can resolve."""
_WATCHER = SOURCES / "watcher.c"
# `nodelete`, since the layer's fork handlers and servers outlive a loader that is unloaded.
_FLAGS = "-std=gnu11 -O2 -fPIC -shared -pthread -fvisibility=hidden -Wl,-z,nodelete".split()


def layer() -> Path:
    """Returns the layer's library. Raises `DeviceError`."""
    return _built("libclport", sorted(set(SOURCES.glob("*.[ch]")) - {_WATCHER}))


def watcher() -> Path:
    """Returns the library that reports a process which gets past the layer. Raises `DeviceError`."""
    return _built("libclport_watcher", [_WATCHER])


def _built(stem: str, sources: list[Path]) -> Path:
    system = " ".join([platform.machine(), *platform.libc_ver(), *_FLAGS]).encode()
    built = _folder() / f"{stem}-{digest([system, *map(Path.read_bytes, sources)])[:16]}.so"
    if not resources.read_cached(built):
        try:
            _compile([each for each in sources if each.suffix == ".c"], built)
        except OSError as error:
            raise DeviceError(f"cannot write {built}: {error.strerror}") from error
    return built


def _compile(sources: list[Path], built: Path) -> None:
    compiler = shlex.split(os.environ.get("CC", "")) or [*filter(shutil.which, ("cc", "gcc", "clang"))][:1]
    if not compiler:
        raise DeviceError("the first run builds a small library; install a C compiler, or name one in CC")
    with tempfile.TemporaryDirectory(dir=built.parent) as folder:
        temporary = Path(folder, built.name)
        try:
            done = subprocess.run(
                [*compiler, *_FLAGS, *sources, "-o", temporary, "-ldl"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError as error:
            raise DeviceError(f"cannot run the C compiler {compiler[0]}: {error.strerror}") from error
        if done.returncode or not temporary.exists():
            raise DeviceError(f"{compiler[0]} cannot build the layer: {done.stderr.decode(errors='replace')}")
        resources.write_cached(built, temporary.read_bytes())


def loader() -> Path | None:
    """Returns the loader of pyopencl's wheel, or None if pyopencl uses the system's."""
    spec = find_spec("pyopencl")
    return next(Path(spec.origin).parent.glob(".libs/libOpenCL*.so*"), None) if spec and spec.origin else None


def loader_folder() -> Path | None:
    """Returns a folder with `loader()`, if any, under the system's names. Raises `DeviceError`."""
    if not (found := loader()):
        return None
    return _folder_of_links(dict.fromkeys((*LOADER_NAMES, PRELOADED_NAME), found.absolute()))


def preload_name(path: Path) -> tuple[str, Path | None]:
    """Returns a library's name for `LD_PRELOAD`, which cannot hold a space, and a folder to search for it."""
    return (path.name, _folder_of_links({path.name: path})) if " " in str(path) else (str(path), None)


def _folder_of_links(links: dict[str, Path]) -> Path:
    """Returns a folder with these symlinks and nothing else, since the command will search it first."""
    folder = _folder() / f"links-{digest(os.fsencode(each) for pair in links.items() for each in pair)[:16]}"
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if os.path.lexists(folder) and not _holds(folder, links):
                with suppress(FileNotFoundError):
                    folder.rename(Path(scratch, "damaged"))
            if not os.path.lexists(folder):
                resources.make_private_folders(temporary := Path(scratch, "draft"))
                for name, target in links.items():
                    (temporary / name).symlink_to(target)
                with suppress(OSError):  # another run may have come first
                    temporary.rename(folder)
    except OSError as error:
        if not _holds(folder, links):
            raise DeviceError(f"cannot write {folder}: {error.strerror}") from error
    return folder


def _holds(folder: Path, links: dict[str, Path]) -> bool:
    try:
        found = {each.name: each.readlink() for each in folder.iterdir()}
        return resources.is_own(folder.lstat()) and found == links
    except OSError:
        return False


def _folder() -> Path:
    """Returns a private folder from which libraries can be loaded.

    Raises `DeviceError`. The check matters: a loader that cannot load a layer says nothing, and the command
    would run unported.
    """
    folder = resources.cache_folder("layer") or resources.private_folder(
        Path(tempfile.gettempdir(), f"clport-{os.geteuid()}", "layer")
    )
    if not folder:
        raise DeviceError("there is no private folder to build the layer in; name one in CLPORT_CACHE_DIR")
    if os.statvfs(folder).f_flag & os.ST_NOEXEC or not set(str(folder)).isdisjoint(":;"):
        cause = "it is mounted `noexec`, or its path has `:` or `;`"
        raise DeviceError(
            f"no library can be loaded from {folder}: {cause}; name another in CLPORT_CACHE_DIR"
        )
    return folder
