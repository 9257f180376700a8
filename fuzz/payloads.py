"""How a `uint` is turned into each type that is exchanged, and back: as OpenCL C, and in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

U32 = np.uint32


@dataclass(frozen=True)
class Payload:
    pack_text: str  # "{}" stands for the operand
    unpack_text: str
    pack: Callable[[np.ndarray], np.ndarray]
    unpack: Callable[[np.ndarray], np.ndarray] = lambda values: values.astype(U32)
    definition: str = ""  # of a function that `unpack_text` calls
    width: int = 1


def _middle_bits(values: np.ndarray) -> np.ndarray:
    return (values >> 16).astype(U32)


# Signed and floating values are kept small, so that a sum over 64 lanes neither overflows nor rounds.
SCALARS = {
    "uint": Payload("{}", "{}", lambda x: x),
    "int": Payload("as_int({}) >> 8", "as_uint({})", lambda x: x.view(np.int32) >> 8),
    "ushort": Payload("(ushort)({})", "(uint){}", lambda x: x.astype(np.uint16)),
    "uchar": Payload("(uchar)({})", "(uint){}", lambda x: x.astype(np.uint8)),
    "short": Payload(
        "(short)(as_int({}) % 500)", "(uint){}", lambda x: np.fmod(x.view(np.int32), 500).astype(np.int16)
    ),
    "long": Payload(
        "as_int({}) * 1000003L",
        "(uint)({} >> 16)",
        lambda x: x.view(np.int32).astype(np.int64) * 1000003,
        _middle_bits,
    ),
    "ulong": Payload(
        "({}) * 0x9E3779B97F4A7C15UL",
        "(uint)({} >> 16)",
        lambda x: x.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15),
        _middle_bits,
    ),
    "float": Payload(
        "(float)(({}) % 4093u)", "as_uint({})", lambda x: (x % 4093).astype(np.float32), lambda v: v.view(U32)
    ),
    "double": Payload(
        "(double)({})",
        "(uint)(as_ulong({}) >> 16)",
        lambda x: x.astype(np.float64),
        lambda v: _middle_bits(v.view(np.uint64)),
    ),
}

# For each element type: the conversion from a vector of uint, and the same in NumPy.
_ELEMENTS = {
    "uint": ("{x}", lambda x: x),
    "int": ("as_int{n}({x})", lambda x: x.view(np.int32)),
    "float": ("convert_float{n}({x} >> 9)", lambda x: (x >> 9).astype(np.float32)),
    "ushort": ("convert_ushort{n}({x})", lambda x: x.astype(np.uint16)),
    "short": ("as_short{n}(convert_ushort{n}({x}))", lambda x: x.astype(np.int16)),
    "uchar": ("convert_uchar{n}({x})", lambda x: x.astype(np.uint8)),
    "char": ("as_char{n}(convert_uchar{n}({x}))", lambda x: x.astype(np.int8)),
}


def _vector(element: str, width: int) -> Payload:
    """Components differ and are weighted differently, so that a lost or swapped one shows."""
    name = f"{element}{width}"
    conversion, convert = _ELEMENTS[element]
    odd = np.arange(1, 2 * width, 2, dtype=U32)
    spread = f"({{}}) * (uint{width})({', '.join(map(str, odd))})"
    weighted = " + ".join(f"(uint)v.s{i:x} * {weight}u" for i, weight in enumerate(odd + 2))
    return Payload(
        conversion.format(n=width, x=spread),
        f"fold_{name}({{}})",
        lambda x: convert(x[:, None] * odd),
        lambda v: (v.astype(U32) * (odd + 2)).sum(axis=1, dtype=U32),
        f"uint fold_{name}({name} v) {{ return {weighted}; }}",
        width,
    )


_WIDTHS = {"uint": (2, 3, 4, 8, 16), "int": (2, 4), "float": (2, 3, 4, 8), "ushort": (2, 4), "short": (8,)}
_WIDTHS |= {"uchar": (4, 16), "char": (2,)}
COMPONENT_TYPES = ("uint", "int", "float", "ushort", "short", "uchar")  # each is also in `SCALARS`
VECTORS = {f"{name}{n}": _vector(name, n) for name, widths in _WIDTHS.items() for n in widths}
PAYLOADS = SCALARS | VECTORS
NARROW = ("ushort", "uchar", "short")  # their collectives carry the prefix "intel_"


def component_type(vector: str) -> str:
    return vector.rstrip("0123456789")


# For each type of block: the built-in's suffix, and the element that its pointer points to.
BLOCKS = {
    "uint": ("", "uint"),
    "uint2": ("2", "uint"),
    "uint4": ("4", "uint"),
    "ushort": ("_us", "ushort"),
    "ushort4": ("_us4", "ushort"),
    "uchar4": ("_uc4", "uchar"),
}
ELEMENT_DTYPES = {"uint": np.uint32, "ushort": np.uint16, "uchar": np.uint8}
