"""Unpacks Mesa's rusticl from Debian into .cache/rusticl. It needs neither root nor a container."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from support.environment import ROOT
from support.registries import DownloadError, download_from_suite

FOLDER = ROOT / ".cache" / "rusticl"
SUITE = "trixie"


def interpreter(folder=FOLDER):
    """A script that starts this Python with rusticl as its only driver, and with Mesa's C library."""
    if not folder.is_dir():
        _unpack(folder)
    folder = folder.resolve()
    library = _library(folder)
    loader = next(library.parent.glob("ld-linux*"))
    command = shlex.join(map(str, [loader, "--library-path", library.parent, sys.executable]))
    script = folder / "python"
    script.write_text(
        f"#!/bin/sh\ncd {shlex.quote(str(folder))} || exit\n"
        f"export RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS={shlex.quote(str(library))}\n"
        f'exec {command} "$@"\n'
    )
    script.chmod(0o755)
    return script


def _unpack(folder):
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as partial:
        root = Path(partial, "root")
        for archive in download_from_suite("mesa-opencl-icd", SUITE, Path(partial)):
            subprocess.run(["dpkg-deb", "--extract", archive, root], check=True)
        # No setting moves libclc, so its path is made relative, at the same length.
        library = _library(root)
        library.write_bytes(library.read_bytes().replace(b"/usr/lib/clc/", b"usr/lib/clc//"))
        # Clang looks for its headers in `../lib` from its library.
        llvm = next(root.glob("usr/lib/llvm-*"))
        llvm.with_name("lib").symlink_to(Path(llvm.name, "lib"))
        root.rename(folder)


def _library(root):
    return next(root.glob("usr/lib/*/libRusticlOpenCL.so.1"))


if __name__ == "__main__":
    try:
        print(interpreter())
    except DownloadError as error:
        sys.exit(str(error))
