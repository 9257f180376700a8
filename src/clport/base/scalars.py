"""Converts the values of scalar kernel arguments: from what users write, to bytes and to literals."""

import math
import re
import struct

_CODES = dict(
    zip("char uchar short ushort int uint long ulong float double".split(), "bBhHiIqQfd", strict=True)
)
_SUFFIXES = {"uint": "u", "long": "L", "ulong": "UL", "float": "f"}
TYPES = tuple(_CODES)


def number(text: str) -> int | float:
    """Returns the finite number that a text spells. Raises `ValueError`."""
    if re.fullmatch(r"[-+]?(0|[1-9]\d*|0[xX][\da-fA-F]+)", text):
        return int(text, 0)
    if re.fullmatch(r"[-+]?(?=.*[.eE])(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) and math.isfinite(float(text)):
        return float(text)
    raise ValueError(f"{text!r} is not a finite number, such as 64, 0x40 or 0.5")


def packed(value: int | float, type_: str) -> bytes | None:
    """Returns the bytes of a value of an OpenCL C type, or None if the type cannot hold the value."""
    try:
        return struct.pack("=" + _CODES[type_], value)
    except (struct.error, OverflowError):
        return None


def literal(value: int | float, type_: str) -> str:
    """Returns the OpenCL C literal for a value, which the type must be able to hold."""
    if type_ in ("float", "double"):
        return repr(float(value)) + _SUFFIXES.get(type_, "")
    return "LONG_MIN" if value == -(1 << 63) else f"{value}{_SUFFIXES.get(type_, '')}"


def rounded(value: int | float, type_: str) -> int | float:
    """Returns a `float` as a short decimal, and a value of any other type as it is.

    The decimal names the same `float` whether or not it is read as a double first.
    """
    if type_ != "float":
        return value
    stored = struct.pack("=f", value)
    tries = (float(f"{struct.unpack('=f', stored)[0]:.{digits}g}") for digits in range(1, 18))
    return next(each for each in tries if packed(each, type_) == stored)
