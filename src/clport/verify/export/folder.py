"""Writes an export's files into a folder, and touches none there but those of an earlier export."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from clport.base import permissions
from clport.base.errors import OptionError
from clport.base.files import Change, ChangedError, Expected, contents, write_together

MANIFEST = ".clport-export"
"""The digest of each file that the last export wrote, as JSON."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Folder:
    """The folder of an export. Creating it raises `OptionError` if its manifest is someone else's file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._manifest = contents(path / MANIFEST)
        try:
            listed = {} if self._manifest is None else json.loads(self._manifest)["files"]
            self._digests: dict[str, str] = dict(listed.items())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._foreign(MANIFEST) from None

    def holds(self, file: Path) -> bool:
        """Returns whether an earlier export wrote the file."""
        real, top = Path(os.path.realpath(file)), os.path.realpath(self._path)
        return real.is_relative_to(top) and real.relative_to(top).as_posix() in self._digests

    def write(self, files: Mapping[str, bytes], inputs: Sequence[Path]) -> None:
        """Makes the folder hold this export, no more readable than its `inputs`. Raises `OptionError`."""
        try:
            changes = self._changes(files, tuple(inputs))
            self._path.mkdir(parents=True, exist_ok=True)
            for name in {each.partition("/")[0] for each in files if "/" in each}:
                self._make_folder(self._path / name, inputs)
            write_together(changes, make_folders=True)
        except ChangedError as error:
            raise OptionError(f"{error.paths[0]} changed meanwhile, so nothing was written") from error
        except OSError as error:
            raise OptionError(f"cannot write {error.filename or self._path}: {error.strerror}") from error
        for removed in (each.path.relative_to(self._path) for each in changes if each.data is None):
            with suppress(OSError):  # at the first folder that is not empty
                for parent in removed.parents[:-1]:
                    (self._path / parent).rmdir()

    def _changes(self, files: Mapping[str, bytes], inputs: tuple[Path, ...]) -> list[Change]:
        changes = []
        for name, data in files.items():
            path = self._path / name
            old = contents(path) if self._is_plain(name) else None
            if not self._is_plain(name) or (path.exists() and not self._is_ours(name, old)):
                raise self._foreign(name)
            changes.append(Change(path, data, inputs=inputs, expected=Expected(old)))
        for name in (each for each in self._digests if each not in files and self._is_plain(each)):
            if self._is_ours(name, old := contents(self._path / name)):
                changes.append(Change(self._path / name, None, expected=Expected(old)))
        if not self._is_plain(MANIFEST) or (self._manifest is None and (self._path / MANIFEST).exists()):
            raise self._foreign(MANIFEST)
        listing = json.dumps({"files": {name: digest(data) for name, data in files.items()}}, indent=1) + "\n"
        before = Expected(self._manifest)
        return [*changes, Change(self._path / MANIFEST, listing.encode(), inputs=inputs, expected=before)]

    def _is_ours(self, name: str, data: bytes | None) -> bool:
        return data is not None and self._digests.get(name) == digest(data)

    def _is_plain(self, name: str) -> bool:
        """Returns whether a name leads to a regular file or to nothing, in the folder and through no link."""
        path = Path(os.path.realpath(self._path), name)
        is_inside = not PurePosixPath(name).is_absolute() and os.path.realpath(path) == str(path)
        return is_inside and (path.is_file() or not path.exists())

    def _make_folder(self, folder: Path, inputs: Sequence[Path]) -> None:
        """Makes a folder that only the readers of `inputs` can list, since its names come from them."""
        if not folder.exists():
            readers = permissions.allowed(inputs, folder, os.stat(self._path).st_gid) & 0o044
            folder.mkdir(0o700 | readers | readers >> 1 | readers >> 2)

    def _foreign(self, name: str) -> OptionError:
        return OptionError(
            f"{self._path / name} is not as an export left it; move it, or give another folder"
        )
