"""Makes the contents of buffers and images.

Seeded data is the SHAKE-128 stream of the seed, so it depends on neither NumPy's version nor the machine.
"""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from clport.verify.elements import Array
from clport.verify.launches import Data, Fill, LaunchError, Number, Seeded, Stored

LARGEST_BYTES = 1 << 32


def contents(data: Data, dtype: np.dtype[Any], count: int | None, position: int, folder: Path) -> Array:
    """Returns the data of a buffer or an image, as a flat array of `count` scalars."""
    if isinstance(data, Stored):
        array = _stored(folder / data.path, dtype)
        if count not in (None, array.size):
            raise LaunchError(f"{data.path} holds {array.size} scalars, not {count}")
        return array
    if not count or count * dtype.itemsize > LARGEST_BYTES:
        raise LaunchError(f"it must hold from 1 byte to {LARGEST_BYTES >> 30} GiB")
    if isinstance(data, Fill):
        return np.repeat(exactly([data.value], dtype), count)
    return _seeded(data, dtype, count, position)


def exactly(values: list[Number], dtype: np.dtype[Any]) -> Array:
    """Returns the values as an array, with floats rounded.

    Raises `LaunchError` if the type cannot hold one.
    """
    for value in values:
        if dtype.kind == "f":
            fits = not float(np.finfo(dtype).max) < abs(value) < np.inf
        else:
            fits = isinstance(value, int) and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
        if not fits:
            raise LaunchError(f"{value} is not a value of {dtype.name}")
    return np.array(values, dtype)


def read_array(path: Path) -> Array:
    try:
        with path.open("rb") as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    except (OSError, ValueError, EOFError, MemoryError) as error:
        raise LaunchError(
            f"cannot read {path} as `.npy`: {getattr(error, 'strerror', None) or error}"
        ) from error


def _stored(path: Path, dtype: np.dtype[Any]) -> Array:
    array = read_array(path).ravel()
    if not array.size:
        raise LaunchError(f"{path} is empty")
    if array.dtype == np.uint8:
        # A host may allocate more than a whole number of elements.
        return np.pad(array, (0, -array.size % dtype.itemsize)).view(dtype)
    if array.dtype.newbyteorder("=") != dtype:
        raise LaunchError(f"{path} holds {array.dtype.name}, not {dtype.name}; convert it, or state `type`")
    return array.astype(dtype, copy=False)


def _seeded(data: Seeded, dtype: np.dtype[Any], count: int, position: int) -> Array:
    stream = hashlib.shake_128(str(position if data.seed is None else data.seed).encode())
    if dtype.kind != "f" and not data.range:
        return np.frombuffer(stream.digest(count * dtype.itemsize), dtype.newbyteorder("<")).astype(dtype)
    words = np.frombuffer(stream.digest(count * 8), "<u8")
    low, high = data.range or (-1, 1)
    if dtype.kind == "f":
        exactly([low, high], dtype)
        fractions = (words >> np.uint64(11)) * 2.0**-53
        values = (low * (1 - fractions) + high * fractions).astype(dtype)
        largest = np.nextafter(dtype.type(high), dtype.type(low))  # rounding may reach `high`
        return np.asarray(np.minimum(values, largest))
    first, _ = exactly([low, high - 1], dtype)
    span = int(high - low)
    steps: Array = (words % np.uint64(span) if span < 1 << 64 else words).astype(dtype)
    return np.asarray(steps + first)
