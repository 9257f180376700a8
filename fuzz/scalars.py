"""C's conversions among scalar types. A variable's name gives its type: `char_0` is a `char`."""

import numpy as np

INTEGERS = {
    "bool": np.bool_,
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
}
DTYPES = INTEGERS | {"float": np.float32}
_BY_RANK = ("int", "uint", "long", "ulong", "float")


def type_of(variable: str) -> str:
    """The type of a variable, of its elements, or of a member such as `r0.char_1`."""
    prefix, underscore, _ = variable.replace("->", ".").rpartition(".")[2].partition("_")
    return prefix if underscore else "uint"


def narrowed(type_name: str, words: np.ndarray) -> np.ndarray:
    """`(uint)(type_name)words`"""
    return words.astype(INTEGERS[type_name]).astype(np.uint32)


def common_type(*operands: str) -> str:
    """The result of the integer promotions and the usual arithmetic conversions."""
    return max((name if name in _BY_RANK else "int" for name in operands), key=_BY_RANK.index)
