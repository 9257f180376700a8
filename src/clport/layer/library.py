"""The layer as a shared library, which is built on first use, and a loader that honours layers."""

from __future__ import annotations

import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from clport import resources
from clport.device.errors import DeviceError
from clport.layer.cache import digest

SOURCES = Path(__file__).with_name("c")
LOADER_NAMES = ("libOpenCL.so.1", "libOpenCL.so")
# `nodelete`, since the layer's fork handlers and porters outlive a loader that is unloaded.
_FLAGS = "-std=gnu11 -O2 -fPIC -shared -pthread -fvisibility=hidden -Wl,-z,nodelete".split()


def layer() -> Path:
    """Raises `DeviceError`."""
    sources = sorted(SOURCES.glob("*.[ch]"))
    system = " ".join([platform.machine(), *platform.libc_ver(), *_FLAGS]).encode()
    built = _folder() / f"libclport-{digest([system, *map(Path.read_bytes, sources)])[:16]}.so"
    if not built.exists():
        _compile([each for each in sources if each.suffix == ".c"], built)
    return built


def _compile(sources: list[Path], built: Path) -> None:
    compiler = shlex.split(os.environ.get("CC", "")) or [*filter(shutil.which, ("cc", "gcc", "clang"))][:1]
    if not compiler:
        raise DeviceError("the first run builds a small library; install a C compiler, or name one in CC")
    with tempfile.TemporaryDirectory(dir=built.parent) as folder:
        draft = Path(folder, built.name)
        try:
            done = subprocess.run(
                [*compiler, *_FLAGS, *sources, "-o", draft], stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise DeviceError(f"cannot run the C compiler {compiler[0]}: {error.strerror}") from error
        if done.returncode or not draft.exists():
            raise DeviceError(f"{compiler[0]} cannot build the layer: {done.stderr.decode(errors='replace')}")
        draft.replace(built)


def loader_folder() -> Path | None:
    """Has the loader of pyopencl's wheel under the system's names. None if pyopencl uses the system's."""
    spec = find_spec("pyopencl")
    loader = (
        next(Path(spec.origin).parent.glob(".libs/libOpenCL*.so*"), None) if spec and spec.origin else None
    )
    if not loader:
        return None
    folder = _folder() / f"loader-{digest([os.fsencode(loader)])[:16]}"
    folder.mkdir(mode=0o700, exist_ok=True)
    for link in (folder / name for name in LOADER_NAMES):
        try:
            link.symlink_to(loader)
        except FileExistsError:
            continue
    return folder


def private_folder(name: str) -> Path | None:
    """What is in it will be run, so nobody else may have written there."""
    folder = resources.cache_folder(name)
    if folder is None or folder.stat().st_uid != os.geteuid() or folder.stat().st_mode & 0o022:
        return None
    return folder.absolute()


def _folder() -> Path:
    """A loader that cannot load a layer says nothing, and the command would run unported."""
    folder = private_folder("layer")
    if not folder:
        raise DeviceError("there is no private folder to build the layer in; name one in CLPORT_CACHE_DIR")
    if os.statvfs(folder).f_flag & os.ST_NOEXEC or not set(str(folder)).isdisjoint(":;"):
        cause = "it is mounted `noexec`, or its path has `:` or `;`"
        raise DeviceError(
            f"no library can be loaded from {folder}: {cause}; name another in CLPORT_CACHE_DIR"
        )
    return folder
