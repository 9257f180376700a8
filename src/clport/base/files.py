"""Writes files so that no interrupt, full disk or other writer costs a user any work."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clport.base import permissions
from clport.base.processes import stop_signals_blocked

_LOCK = ".clport.lock"
_TEMPORARY = ".clport-*.tmp"


class Expected(NamedTuple):
    """Records the bytes that a file held when it was read, or None if there was no such file."""

    data: bytes | None


class Change(NamedTuple):
    """A change gives a file new contents or, with no `data`, removes it."""

    path: Path
    data: bytes | None
    like: Path | None = None
    """The file whose permissions a new file takes, and whose folders' permissions its new folders take."""
    inputs: tuple[Path, ...] = ()
    """The files whose text it holds. Whoever cannot read one of them cannot read it either."""
    mode: int | None = None
    """The most permissions that it may have."""
    expected: Expected | None = None
    """What the file must still hold to be replaced. None replaces whatever is there."""
    is_shared: bool = False
    """Whether other runs may update the file too, so that it is replaced under a lock."""

    @property
    def old(self) -> bytes | None:
        return contents(self.path)

    @property
    def is_needed(self) -> bool:
        return self.old != self.data


class ChangedError(Exception):
    """Some files no longer hold what was read from them, so nothing was written."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__(paths)
        self.paths = paths


def contents(path: Path) -> bytes | None:
    """Returns the file's bytes, or None if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return None


def is_temporary(path: Path) -> bool:
    """Returns whether it is a file that another run is about to rename, or that a killed run has left."""
    return path.match(_TEMPORARY)


def write_atomically(path: Path, data: bytes, *, mode: int | None = None) -> None:
    write_one(Change(path, data, mode=mode))


def write_one(change: Change) -> None:
    """Makes one change, whose path may also be a pipe or a device."""
    if os.path.exists(change.path) and not os.path.isfile(change.path):
        change.path.write_bytes(change.data or b"")
    else:
        write_together([change])


def write_together(changes: Sequence[Change], *, make_folders: bool = False) -> None:
    """Makes all the changes in their order, or none, since a header and its includers must agree.

    A file that is there keeps its owner and permissions. Symlinks are followed. Raises `ChangedError` if a
    file is not as `expected`.
    """
    places = [Path(os.path.realpath(each.path)) for each in changes]
    drafts = [place.parent / _TEMPORARY.replace("*", os.urandom(6).hex()) for place in places]
    try:
        for change, place, draft in zip(changes, places, drafts, strict=True):
            try:
                if make_folders:
                    _make_folder(place.parent, change.like and Path(os.path.abspath(change.like)).parent)
                _write(draft, change, place)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(change.path)) from error
        for place in filter(os.path.isdir, places):  # found any later, it would split the change
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(place))
        shared = {place.parent for each, place in zip(changes, places, strict=True) if each.is_shared}
        with _locked(shared), stop_signals_blocked():
            if changed := [e.path for e in changes if e.expected and e.expected.data != e.old]:
                raise ChangedError(changed)
            for change, place, draft in zip(changes, places, drafts, strict=True):
                if change.data is None:
                    place.unlink()
                else:
                    draft.replace(place)
    finally:
        with stop_signals_blocked():
            for draft in drafts:
                with contextlib.suppress(OSError):
                    draft.unlink()


def _make_folder(folder: Path, like: Path | None) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, like and like.parent)
        folder.mkdir(stat.S_IMODE(like.stat().st_mode) | stat.S_IRWXU if like else 0o777, exist_ok=True)


def _write(draft: Path, change: Change, place: Path) -> None:
    if change.data is None:
        return
    old = place.stat() if os.path.lexists(place) else None
    model = place if old else change.like
    # Private until its permissions are known: whoever opened it before could read it afterwards.
    with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        if old:
            _copy_access(place, old, draft)
        mode = stat.S_IMODE(model.stat().st_mode) if model else permissions.default_mode()
        mode &= permissions.allowed(filter(None, (*change.inputs, model)), place, draft.stat().st_gid)
        draft.chmod(mode if change.mode is None else mode & change.mode)
        stream.write(change.data)
        stream.flush()
        os.fsync(stream.fileno())


def _copy_access(place: Path, old: os.stat_result, draft: Path) -> None:
    """Gives the draft the owner, the group and the access list of the file that it replaces."""
    for owner in (old.st_uid, -1) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):  # only root can give a file away; others can keep its group
            os.chown(draft, owner, old.st_gid)
    with contextlib.suppress(OSError):
        shutil.copystat(place, draft)
    os.utime(draft)


@contextlib.contextmanager
def _locked(folders: Iterable[Path]) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        for folder in sorted(folders):  # in one order, so that two runs never wait for each other
            from filelock import FileLock

            held.enter_context(FileLock(folder / _LOCK, mode=0o666))
            if os.name == "posix":  # on Windows, the library removes it
                held.callback((folder / _LOCK).unlink, missing_ok=True)
        yield
