"""Lists the built-ins that take `half` under `cl_khr_fp16`, as data for their polyfills."""

import re
from typing import NamedTuple

EXTENSION = "cl_khr_fp16"


class Function(NamedTuple):
    name: str
    template: str
    """The name of its macro in `shims/polyfills/half/functions.cl.j2`."""
    signatures: tuple[str, ...] = ()
    """A letter for the result, then one for each parameter.

    `T` is the type at any width, and `t` its scalar. `I` is `int` at that width, and `i` its scalar. `B` is
    a comparison's result. `S` and `U` are the signed and unsigned integers of the type's size. `P` and `Q`
    point to a `T` and an `I`, which receive a second result.
    """
    types: str = "FLOAT"
    """Those that the device's own function takes: `FLOAT`, `GEOMETRIC` or `NUMBER`."""


_COMPUTED = (
    (
        """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi degrees erf erfc exp
        exp10 exp2 expm1 fabs floor lgamma log log10 log1p log2 logb radians rint round rsqrt sign sin sinh
        sinpi sqrt tan tanh tanpi tgamma trunc""",
        ("TT",),
        "FLOAT",
    ),
    ("atan2 atan2pi copysign fdim fmod hypot maxmag minmag pow powr remainder", ("TTT",), "FLOAT"),
    ("fmax fmin", ("TTT", "TTt"), "FLOAT"),
    ("max min", ("TTT", "TTt"), "NUMBER"),
    ("clamp", ("TTTT", "TTtt"), "NUMBER"),
    ("mix", ("TTTT", "TTTt"), "FLOAT"),
    ("step", ("TTT", "TtT"), "FLOAT"),
    ("smoothstep", ("TTTT", "TttT"), "FLOAT"),
    ("ldexp", ("TTI", "TTi"), "FLOAT"),
    ("pown rootn", ("TTI",), "FLOAT"),
    ("ilogb", ("IT",), "FLOAT"),
    ("isfinite isinf isnan signbit", ("BT",), "FLOAT"),
    (
        "isequal isgreater isgreaterequal isless islessequal islessgreater isnotequal isordered isunordered",
        ("BTT",),
        "FLOAT",
    ),
    ("distance dot", ("tTT",), "GEOMETRIC"),
    ("length", ("tT",), "GEOMETRIC"),
    ("normalize", ("TT",), "GEOMETRIC"),
)
FUNCTIONS = {
    name: Function(name, "computed", signatures, types)
    for names, signatures, types in _COMPUTED
    for name in names.split()
} | {
    "select": Function("select", "bitwise", ("TTTS", "TTTU"), "NUMBER"),
    "bitselect": Function("bitselect", "bitwise", ("TTTT",), "NUMBER"),
    "cross": Function("cross", "cross", ("TTT",)),
    "nan": Function("nan", "nan", ("TU",)),
    "mad": Function("mad", "multiply_add", ("TTTT",)),
    # Their answer in `float` does not round to their answer in `half`.
    "fma": Function("fma", "multiply_add", ("TTTT",)),
    "nextafter": Function("nextafter", "own", ("TTT",)),
    "isnormal": Function("isnormal", "own", ("BT",)),
    **{name: Function(name, "two_results", ("TTP",)) for name in ("fract", "modf", "sincos")},
    **{name: Function(name, "two_results", ("TTQ",)) for name in ("frexp", "lgamma_r")},
    "remquo": Function("remquo", "two_results", ("TTTQ",)),
}
_WIDTH = "(?:2|3|4|8|16)"
_NUMBER = "(?:u?(?:char|short|int|long)|float|double)"
_PATTERNS = {
    "to_half": rf"convert_half{_WIDTH}?(?:_rt[ezpn])?",
    "from_half": rf"convert_{_NUMBER}{_WIDTH}?(?:_sat)?(?:_rt[ezpn])?",
    "reinterpreted": rf"as_(?:half|{_NUMBER}){_WIDTH}?",
    "memory": rf"v(?:load|store){_WIDTH}",
    "shuffles": "shuffle2?",
    "copies": "async_work_group_(?:strided_)?copy",
    "prefetch": "prefetch",
    "images": "(?:read|write)_imageh",
}
_PATTERN = re.compile("|".join(f"(?P<{template}>{pattern})" for template, pattern in _PATTERNS.items()))

CONSTANTS = {
    "HALF_DIG": "3",
    "HALF_MANT_DIG": "11",
    "HALF_MAX_10_EXP": "4",
    "HALF_MAX_EXP": "16",
    "HALF_MIN_10_EXP": "(-4)",
    "HALF_MIN_EXP": "(-13)",
    "HALF_RADIX": "2",
    "HALF_MAX": "0x1.ffcp15h",
    "HALF_MIN": "0x1.0p-14h",
    "HALF_EPSILON": "0x1.0p-10h",
    **{
        f"M_{name}_H": f"((half)M_{name}_F)"
        for name in "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2".split()
    },
}
NEEDS_EXTENSION = re.compile(
    rf"(?:(?:convert_|as_)half{_WIDTH}?(?:_rt[ezpn])?|half{_WIDTH}|(?:read|write)_imageh)"
)
"""Names that no compiler knows without it."""


def function(name: str) -> Function | None:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    found = _PATTERN.fullmatch(name)
    return Function(name, found.lastgroup, types="NUMBER") if found and found.lastgroup else None


def needs_no_operand(name: str) -> bool:
    """Whether a name may need its polyfill although no operand is a `half`. `nan` makes one of a `ushort`."""
    return name in CONSTANTS or name == "nan" or bool(NEEDS_EXTENSION.fullmatch(name))
