"""How a `uint` is turned into each type that is exchanged, and back: as OpenCL C, and in NumPy."""

import hashlib
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .tree import WORDS

U32 = np.uint32
INPUT = np.frombuffer(hashlib.shake_128(b"clport").digest(4 * WORDS), U32)
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "": lambda _, new: new,
    "<<": lambda a, b: a << (b & 31),
    ">>": lambda a, b: a >> (b & 31),
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">=": operator.ge,
}
COMBINE = {"add": np.add, "min": np.minimum, "max": np.maximum, "xor": np.bitwise_xor}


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

# The operands of mixed arithmetic.
OPERANDS = {name: SCALARS[name] for name in SCALARS if name != "double"} | {
    "char": Payload("(char)({})", "(uint){}", lambda x: x.astype(np.int8)),
    "bool": Payload("(bool)(({}) & 2u)", "(uint){}", lambda x: (x & 2) != 0),
}


def _promoted(name: str) -> Payload:
    return Payload(OPERANDS[name].pack_text, "(uint){}", lambda x: OPERANDS[name].pack(x).astype(np.int32))


# A work-group's collectives have no overloads for these types, so they work in `int`.
PROMOTED = {f"promoted {name}": _promoted(name) for name in ("bool", "char", "uchar", "short", "ushort")}
# For a sub-group's collectives by Khronos's names. Only `bool` and the results of arithmetic are promoted.
EXTENDED = {f"extended {name}": OPERANDS[name] for name in ("uchar", "short", "ushort")} | {
    "extended char": Payload(
        "(char)(as_int({}) % 2)", "(uint){}", lambda x: np.fmod(x.view(np.int32), 2).astype(np.int8)
    ),
    "extended bool": _promoted("bool"),
    "difference": Payload("(uchar)({}) - 100", "(uint){}", lambda x: (x & 255).astype(np.int32) - 100),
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
PAYLOADS = SCALARS | VECTORS | PROMOTED | EXTENDED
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
