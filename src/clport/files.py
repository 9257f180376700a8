"""Writes files so that an interrupt or a full disk leaves the old ones whole."""

import contextlib
import errno
import os
import signal
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class Change(NamedTuple):
    path: Path
    data: bytes
    like: Path | None = None
    """The file whose permissions a new file takes."""

    @property
    def old(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError:
            return None

    @property
    def is_needed(self) -> bool:
        return self.old != self.data


def write_atomically(path: Path, data: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        path.write_bytes(data)  # a pipe or a device, which cannot be replaced
    else:
        write_together([Change(path, data)])


def write_together(changes: Sequence[Change], *, make_folders: bool = False) -> None:
    """No file is replaced until all are on the disk, since a header and its includers must agree.

    Keeps the owner and permissions of a file that is there. Follows symlinks.
    """
    drafts: dict[Path, Path] = {}
    try:
        for index, change in enumerate(changes):
            path = Path(os.path.realpath(change.path))
            draft = path.parent / f".clport-{os.getpid()}-{index}.tmp"
            drafts[draft] = path
            try:
                if make_folders:
                    path.parent.mkdir(parents=True, exist_ok=True)
                _write(draft, change, path)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(change.path)) from error
        for path in filter(os.path.isdir, drafts.values()):  # found any later, it would split the change
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
        with _uninterrupted():
            for draft, path in drafts.items():
                draft.replace(path)
    finally:
        for draft in drafts:
            with contextlib.suppress(OSError):
                draft.unlink()


def _write(draft: Path, change: Change, path: Path) -> None:
    old = path.stat() if os.path.lexists(path) else None
    model = old or (change.like.stat() if change.like else None)
    with draft.open("wb") as stream:
        if old and hasattr(os, "chown"):
            for owner in (old.st_uid, -1):  # only root can give a file away; others can keep its group
                with contextlib.suppress(OSError):
                    os.chown(draft, owner, old.st_gid)
        if model:
            draft.chmod(stat.S_IMODE(model.st_mode))  # before a private text is in it
        stream.write(change.data)
        stream.flush()
        os.fsync(stream.fileno())


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
