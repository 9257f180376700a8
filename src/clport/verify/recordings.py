"""Keeps the reference's results beside a kernel, for machines that have no reference.

A recording is a `.npz` archive. `index` is JSON, which lists for each launch's key the positions of the
buffers that it changed, and `KEY.POSITION` is each of those. A key is a digest of what decides them.
"""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from clport.base.files import Change, write_one
from clport.device.jobs import Image, LocalMemory, Sampler
from clport.verify.binding import Call
from clport.verify.comparison import Expected
from clport.verify.elements import Array
from clport.verify.originals import Original

VERSION = 1
_DAMAGE = (ValueError, KeyError, TypeError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error)


class RecordingError(Exception):
    """A recording is missing, damaged or stale."""


def path_for(kernel: Path) -> Path:
    return kernel.with_suffix(".recorded.npz")


def key_of(original: Original, call: Call) -> str:
    launch = call.launch
    sizes = [list(each or ()) for each in (launch.global_size, launch.local_size, launch.offset)]
    facts: list[object] = [original.digest, launch.kernel, original.assumed_size(launch), *sizes]
    for position, value in enumerate(launch.arguments):
        match value:
            case np.ndarray() | Image() if position not in call.memories:
                facts.append(["same", next(i for i in call.memories if launch.arguments[i] is value)])
            case Image(kind, size, order, channel, pixels):
                facts.append(["image", kind, size, order, channel, _digest(pixels.tobytes())])
            case np.ndarray() | np.generic():
                facts.append(_digest(value.tobytes()))
            case LocalMemory(size_in_bytes):
                facts.append(["local", size_in_bytes])
            case Sampler(addressing, filtering, is_normalized):
                facts.append(["sampler", addressing, filtering, is_normalized])
            case None:
                facts.append(None)
    return _digest(json.dumps(facts).encode())


def save(path: Path, results: Mapping[str, Expected], inputs: Iterable[Path] = ()) -> None:
    """Writes a recording that is no more readable than the `inputs` from which its results come."""
    launches = {
        key: {"reference": each.origin, "changed": list(each.changed)} for key, each in results.items()
    }
    index = json.dumps({"version": VERSION, "launches": launches}, sort_keys=True).encode()
    arrays = {f"{key}.{i}": array for key, each in results.items() for i, array in each.changed.items()}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, array in {"index": np.frombuffer(index, np.uint8), **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    write_one(Change(path, stream.getvalue(), inputs=tuple(inputs)))


def look_up(path: Path, original: Original, call: Call) -> Expected:
    """Returns the recorded results of a call. Raises `RecordingError`."""
    key = key_of(original, call)
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(_member(archive, "index").tobytes())
            if index["version"] != VERSION:
                raise RecordingError(
                    f"{path} has version {index['version']}, and this clport reads {VERSION}"
                )
            if key not in index["launches"]:
                raise RecordingError(f"{path} is stale: it is for another source, defines or launch")
            entry = index["launches"][key]
            changed = {
                i: _like(call.memories[i].before, _member(archive, f"{key}.{i}")) for i in entry["changed"]
            }
            return Expected(changed, f"recorded on {entry['reference']}")
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from error
    except _DAMAGE as error:
        raise RecordingError(f"{path} is damaged: {error}") from error


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    return np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


def _like(model: Array, array: Array) -> Array:
    """Returns an array with the type and shape of `model`. A key covers a buffer's bytes, not its type."""
    return array.view(model.dtype).reshape(model.shape)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
