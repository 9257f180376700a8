"""Maintains the folder of a capture. It holds the user's sources and data, so only the user may read it."""

from __future__ import annotations

import fcntl
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clport.base import resources

SETTINGS, PROFILE, PORTS, OTHERS, DATA = "clport.toml", "target.toml", "ports", "others", "data"
_LOCK, _FOLDERS = ".lock", (PORTS, OTHERS, DATA)
_SAVED = r"(clport\.toml|target\.toml|program-[0-9a-f]+[\w-]*\.(cl|options|launch\.toml)|[0-9a-f]{20}\.npy)"
_TEMPORARY = rf"\.{_SAVED}-[0-9a-f]+{re.escape(resources.TEMPORARY_SUFFIX)}|\.clport-\d+-\d+\.tmp"


def prepare(folder: Path) -> None:
    """Makes the folders, makes earlier captures private, and removes what killed runs left half-written."""
    resources.make_private_folders(folder)
    with locked(folder):
        for each in (folder / name for name in _FOLDERS):
            if each.is_symlink():
                raise OSError(0, f"its `{each.name}` is a symlink")
            resources.make_private_folders(each)
            _make_private(each)
        _make_private(folder)


def write(path: Path, data: bytes) -> None:
    """Writes a file that appears whole or not at all. The caller holds the lock."""
    resources.write_private(path, data, is_durable=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the lock that every writer of the folder takes."""
    lock = os.open(folder / _LOCK, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def _make_private(folder: Path) -> None:
    """Makes a capture's files private, and their folder too unless it has other uses, as `.` has."""
    has_other_uses = bool(folder.stat().st_mode & stat.S_ISVTX)
    for each in folder.iterdir():
        status = each.lstat()
        is_own = stat.S_ISREG(status.st_mode) and status.st_uid == os.geteuid()
        if is_own and re.fullmatch(_TEMPORARY, each.name):
            each.unlink()
        elif is_own and (each.name == _LOCK or re.fullmatch(_SAVED, each.name)):
            _set_mode(each, 0o600)
        elif each.name not in _FOLDERS:
            has_other_uses = True
    if not has_other_uses and folder.stat().st_uid == os.geteuid():
        _set_mode(folder, 0o700)


def _set_mode(path: Path, mode: int) -> None:
    if stat.S_IMODE(path.stat().st_mode) != mode:
        with suppress(PermissionError):
            path.chmod(mode)
    if path.stat().st_mode & 0o077:  # as on FAT, whose modes are those of the mount
        raise OSError(0, f"its file system does not keep {path.name} private")
