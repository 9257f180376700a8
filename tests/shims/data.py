"""OpenCL C's types, and the values that the kernels read."""

import functools
from typing import NamedTuple

import numpy as np

DTYPES = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "half": np.float16,
    "float": np.float32,
    "double": np.float64,
}
_ELEMENTS = 1 << 15


class Type(NamedTuple):
    element: str
    width: int = 1

    def __str__(self):
        return self.element + (str(self.width) if self.width > 1 else "")

    @property
    def stride(self):
        return 4 if self.width == 3 else self.width

    @property
    def bytes(self):
        return self.stride * np.dtype(DTYPES[self.element]).itemsize

    def rows(self, elements, count):
        """The first `count` values of this type in a buffer."""
        return elements[: count * self.stride].reshape(count, self.stride)[:, : self.width]


@functools.cache
def inputs(element):
    """Sums of 64 are exact in any order, and no signed one overflows unless C would promote it."""
    dtype, random = np.dtype(DTYPES[element]), np.random.default_rng(1)
    if dtype.kind == "f":
        bound = 1 << (np.finfo(dtype).nmant - 5)
        return (random.integers(-bound, bound, _ELEMENTS) / 4).astype(dtype)
    limits = np.iinfo(dtype)
    values = random.integers(limits.min, limits.max, _ELEMENTS, dtype, endpoint=True)
    return values >> 6 if element in ("int", "long") else values
