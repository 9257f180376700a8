import dataclasses
import hashlib
import io
import tarfile

import pytest

from support.trees import Pin, fetch, pins


@pytest.fixture
def pin(tmp_path):
    """A tree whose archive is already in the cache at `tmp_path`."""
    archive = tmp_path / "downloads" / "p-1.tar.gz"
    archive.parent.mkdir()
    with tarfile.open(archive, "w:gz") as tar:
        for name in ("p-1/k/a.cl", "p-1/k/sub/b.cl", "p-1/k/c.h", "p-1/d.cl", "p-1/k/../e.cl"):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    return Pin("p", "pip", "p", "1", archive.name, sha256, "p-1/k", ["*.cl"])


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_only_the_kernels_are_kept(pin, tmp_path):
    fetch(pin, tmp_path)
    assert files(tmp_path / "trees") == ["p.lock", "p.pin", "p/a.cl", "p/sub/b.cl"]


def test_changed_pin_replaces_the_tree(pin, tmp_path):
    fetch(pin, tmp_path)
    assert files(fetch(dataclasses.replace(pin, keep=["*.h"]), tmp_path)) == ["c.h"]


def test_other_archive_is_refused(pin, tmp_path):
    with pytest.raises(ValueError, match="not the pinned"):
        fetch(dataclasses.replace(pin, sha256="0" * 64), tmp_path)


def test_each_archive_is_of_the_pinned_version():
    assert pins()
    assert all(pin.version in pin.archive for pin in pins().values())
