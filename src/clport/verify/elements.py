"""Maps OpenCL's scalar, vector and pixel types to NumPy's."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clport.syntax.language import VECTOR_WIDTHS

Array: TypeAlias = NDArray[Any]


class Element(NamedTuple):
    dtype: np.dtype[Any]
    width: int = 1

    @property
    def slots(self) -> int:
        """The number of scalars that it takes in memory, which is four for a vector of three."""
        return 4 if self.width == 3 else self.width


_SCALARS = {
    "char": "i1",
    "short": "i2",
    "int": "i4",
    "long": "i8",
    "uchar": "u1",
    "ushort": "u2",
    "uint": "u4",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
TYPES = {
    f"{name}{width if width > 1 else ''}": Element(np.dtype(code), width)
    for name, code in _SCALARS.items()
    for width in (1, *VECTOR_WIDTHS)
}

IMAGE_DIMENSIONS = {"1d": 1, "1d-buffer": 1, "2d": 2, "2d-array": 3, "3d": 3}
ORDERS = {"r": 1, "a": 1, "intensity": 1, "luminance": 1, "rg": 2, "ra": 2, "rgba": 4, "bgra": 4, "argb": 4}
CHANNELS = {
    "float": "f4",
    "half_float": "f2",
    **{f"{name}_int{bits}": f"i{bits // 8}" for name in ("snorm", "signed") for bits in (8, 16)},
    **{f"{name}_int{bits}": f"u{bits // 8}" for name in ("unorm", "unsigned") for bits in (8, 16)},
    "signed_int32": "i4",
    "unsigned_int32": "u4",
}


def image_type(kind: str) -> str:
    return f"image{kind.replace('-', '_')}_t"
