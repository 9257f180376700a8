"""Locates clport's data files, and guards its per-user cache, which holds code that clport runs."""

import contextlib
import os
import stat
import sys
import zlib
from pathlib import Path

TEMPORARY_SUFFIX = ".draft"
"""The suffix of a file that is still being written, or whose writer was killed."""

PACKAGE = Path(__file__).parents[1]
_CHECKSUM_BYTES = 4
_ANDROID_SYSTEM = 1000
"""The user and the group of Android itself, which own the folders above each application's."""


def data_folder(name: str) -> Path:
    """Returns `grammars` or `shims`: inside the package when installed, at the top level in a checkout."""
    installed = PACKAGE / "data" / name
    return installed if installed.is_dir() else PACKAGE.parents[1] / name


def cache_folder(name: str) -> Path | None:
    """Returns a folder of the cache, or None if the user cannot write there or someone else can."""
    import platformdirs  # a compile server is given its folder, and starts sooner without this

    root = os.environ.get("CLPORT_CACHE_DIR") or platformdirs.user_cache_path("clport")
    return private_folder(Path(root, name))


def private_folder(folder: Path) -> Path | None:
    """Makes a folder and returns its real path, or None if another user could write in it or swap it."""
    try:
        folder = folder.absolute()
        if not _is_anchored(next(each for each in (folder, *folder.parents) if each.exists())):
            return None
        make_private_folders(folder)
        is_usable = _is_anchored(folder) and is_own(folder.stat()) and os.access(folder, os.W_OK)
        return folder.resolve() if is_usable else None
    except (OSError, RuntimeError):  # the second is a loop of symlinks
        return None


def make_private_folders(folder: Path) -> None:
    """Makes a folder and its missing parents, each for the user alone, whatever the umask."""
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir(mode=0o700, exist_ok=True)
            if each.stat().st_mode & 0o700 != 0o700:
                each.chmod(0o700)


def write_private(path: Path, data: bytes, *, is_durable: bool = False) -> None:
    """Atomically puts a file of mode 0600 in the place of whatever is there, even a symlink."""
    temporary = path.with_name(f".{path.name}-{os.urandom(8).hex()}{TEMPORARY_SUFFIX}")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(data)
            if is_durable:
                stream.flush()
                os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_cached(path: Path, data: bytes) -> None:
    """Writes a file of the cache. Its checksum goes last, where a shared library can have one too."""
    write_private(path, data + _checksum(path, data))


def read_cached(path: Path) -> bytes | None:
    """Returns what `write_cached` wrote, or None if it is missing, damaged or open to another user."""
    try:
        status = path.lstat()
        if not (stat.S_ISREG(status.st_mode) and is_own(status)):
            return None
        with path.open("rb") as stream:
            if not os.path.samestat(status, os.fstat(stream.fileno())):
                return read_cached(path)  # another run has just replaced it
            whole = stream.read()
    except OSError:
        return None
    data = whole[:-_CHECKSUM_BYTES]
    return data if whole[-_CHECKSUM_BYTES:] == _checksum(path, data) else None


def is_own(status: os.stat_result) -> bool:
    """Returns whether the user owns a file and nobody else may write it. Windows has no such modes."""
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _checksum(path: Path, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(os.fsencode(path.name))).to_bytes(_CHECKSUM_BYTES, "little")


def _is_anchored(path: Path) -> bool:
    """Returns whether only the user and the administrator can change where an absolute path leads."""
    if sys.platform == "win32":
        return True
    owners = (os.geteuid(), 0, os.stat("/").st_uid)  # in a user namespace, root's files show another id
    is_android = hasattr(sys, "getandroidapilevel")
    for each in (path, *path.parents):
        status = each.lstat()
        is_androids = is_android and status.st_uid == status.st_gid == _ANDROID_SYSTEM
        if is_androids and stat.S_ISDIR(status.st_mode) and not status.st_mode & stat.S_IWOTH:
            continue
        if status.st_uid not in owners:
            return False
        if stat.S_ISLNK(status.st_mode):
            if not _is_anchored(each.parent / each.readlink()):
                return False
        elif not status.st_mode & stat.S_ISVTX and _others_may_write(each, status):
            return False
    return True


def _others_may_write(folder: Path, status: os.stat_result) -> bool:
    """Returns whether others may write a folder. A user private group, as under umask 002, has no others."""
    if status.st_mode & stat.S_IWOTH or not status.st_mode & stat.S_IWGRP:
        return bool(status.st_mode & stat.S_IWOTH)
    try:
        import grp
        import pwd
    except ImportError:  # as on Android
        return True
    with contextlib.suppress(OSError):
        if hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(folder):
            return True  # the group's bits are then a mask for named users
    try:
        user, group = pwd.getpwuid(os.geteuid()), grp.getgrgid(status.st_gid)
    except KeyError:
        return True
    is_private = group.gr_gid == user.pw_gid != 0 and {group.gr_name, *group.gr_mem} == {user.pw_name}
    return not is_private
