"""Lists the standard functions and constants of OpenCL C, which every device has."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from clport.catalog.operations import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    OTHER,
    READ_IMAGE,
    VALUE,
    WRITTEN_IMAGE,
    Effect,
    Operand,
    Result,
    Role,
    Rule,
    loaded,
    stored,
    vector_name,
)
from clport.syntax.language import VECTOR_WIDTHS

_WIDTHS = (1, *VECTOR_WIDTHS)
_ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
_UPDATED = Operand(Role.POINTER, reads=True, writes=True)


class Standard(NamedTuple):
    """Describes a standard function's operands, result and effects."""

    returns: Result
    operands: tuple[Operand, ...] = ()
    """A call may have more, which are `OTHER`."""
    scalars: tuple[str, ...] = NUMBERS
    """The scalar types that its `VALUE` operands may have."""
    effects: Effect = Effect.NONE
    """Those that its operands do not show."""
    is_work_item_id: bool = False
    is_conversion: bool = False

    @property
    def is_pure(self) -> bool:
        """Whether it touches no memory and cannot fault."""
        return not self.effects and not any(each.reads or each.writes for each in self.operands)

    @property
    def only_reads(self) -> bool:
        return not self.effects and not any(each.writes for each in self.operands)


_Rows = Iterator[tuple[str, Standard]]
"""Names, with spaces between them, and the row that they share."""


def _mathematics() -> _Rows:
    one, two, three = (VALUE,), (VALUE, VALUE), (VALUE, VALUE, VALUE)
    yield (
        """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi degrees erf erfc exp
        exp10 exp2 expm1 fabs floor lgamma log log10 log1p log2 logb radians rint round rsqrt sign sin sinh
        sinpi sqrt tan tanh tanpi tgamma trunc normalize""",
        Standard(Rule.SAME, one, FLOATS),
    )
    yield (
        """atan2 atan2pi copysign cross fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder
        step""",
        Standard(Rule.SAME, two, FLOATS),
    )
    yield "fma mad mix smoothstep", Standard(Rule.SAME, three, FLOATS)
    yield "ldexp pown rootn", Standard(Rule.SAME, (VALUE, OTHER), FLOATS)
    yield "fract frexp lgamma_r modf sincos", Standard(Rule.SAME, (VALUE, stored()), FLOATS)
    yield "remquo", Standard(Rule.SAME, (VALUE, VALUE, stored()), FLOATS)
    yield "ilogb", Standard(Rule.INT, one, FLOATS)
    yield "nan", Standard(Rule.FLOATING, one, ("ushort", "uint", "ulong"))
    for prefix in ("native_", "half_"):
        for name in "cos exp exp10 exp2 log log10 log2 recip rsqrt sin sqrt tan".split():
            yield prefix + name, Standard(Rule.SAME, one, ("float",))
        yield f"{prefix}divide {prefix}powr", Standard(Rule.SAME, two, ("float",))
    yield "length", Standard(Rule.ELEMENT, one, FLOATS)
    yield "distance dot", Standard(Rule.ELEMENT, two, FLOATS)
    yield "fast_length fast_distance", Standard("float")
    yield "fast_normalize", Standard(Rule.SAME, one, ("float",))
    yield "max min", Standard(Rule.SAME, two)
    yield "clamp bitselect", Standard(Rule.SAME, three)
    yield "abs", Standard(Rule.UNSIGNED, one, INTEGERS)
    yield "abs_diff", Standard(Rule.UNSIGNED, two, INTEGERS)
    yield "clz ctz popcount", Standard(Rule.SAME, one, INTEGERS)
    yield "add_sat sub_sat hadd rhadd mul_hi rotate", Standard(Rule.SAME, two, INTEGERS)
    yield "mad_hi mad_sat", Standard(Rule.SAME, three, INTEGERS)
    yield "mul24", Standard(Rule.SAME, two, ("int", "uint"))
    yield "mad24", Standard(Rule.SAME, three, ("int", "uint"))
    yield "upsample", Standard(Rule.WIDER, (VALUE, OTHER), INTEGERS[:6])
    yield "isfinite isinf isnan isnormal signbit", Standard(Rule.RELATION, one, FLOATS)
    yield (
        "isequal isgreater isgreaterequal isless islessequal islessgreater isnotequal isordered isunordered",
        Standard(Rule.RELATION, two, FLOATS),
    )
    yield "any all", Standard("int")
    yield "select", Standard(Rule.SAME, (VALUE, VALUE, OTHER))
    yield "shuffle shuffle2", Standard(Rule.SHUFFLED, (VALUE, OTHER))


def _conversions() -> _Rows:
    suffixes = ["".join(each) for each in product(("", "_sat"), _ROUNDINGS)]
    for name in (vector_name(*each) for each in product(NUMBERS, _WIDTHS)):
        names = " ".join([f"as_{name}", *(f"convert_{name}{suffix}" for suffix in suffixes)])
        yield names, Standard(name, (VALUE,), is_conversion=True)
    for name in ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"):
        yield f"as_{name}", Standard(name, (VALUE,), is_conversion=True)


def _work_items() -> _Rows:
    yield "get_work_dim", Standard("uint")
    yield (
        """get_global_size get_local_size get_enqueued_local_size get_num_groups get_group_id
        get_global_offset""",
        Standard("size_t", (OTHER,)),
    )
    yield "get_global_id get_local_id", Standard("size_t", (OTHER,), is_work_item_id=True)
    yield "get_global_linear_id get_local_linear_id", Standard("size_t", is_work_item_id=True)


def _vector_accesses() -> _Rows:
    for width in _WIDTHS:
        digits = vector_name("", width)
        offset = Operand(Role.OFFSET, elements=width)
        yield f"vload{digits}", Standard(Rule.TARGET, (offset, loaded(width)))
        yield f"vstore{digits}", Standard("void", (VALUE, offset, stored(width)))
        for aligned in ("", "a"):
            step = offset._replace(elements=4) if aligned and width == 3 else offset
            yield f"vload{aligned}_half{digits}", Standard(f"float{digits}", (step, loaded(width)))
            names = " ".join(f"vstore{aligned}_half{digits}{rounding}" for rounding in _ROUNDINGS)
            yield names, Standard("void", (VALUE, step, stored(width)))
    yield "prefetch", Standard("void", (loaded(None), OTHER))


def _synchronization() -> _Rows:
    yield "barrier work_group_barrier", Standard("void", effects=Effect.BARRIER | Effect.FENCE)
    yield (
        "mem_fence read_mem_fence write_mem_fence atomic_work_item_fence",
        Standard("void", effects=Effect.FENCE),
    )
    yield (
        "async_work_group_copy async_work_group_strided_copy",
        Standard("event_t", (stored(None), loaded(None)), effects=Effect.BARRIER),
    )
    yield "wait_group_events", Standard("void", (OTHER, loaded(None)), effects=Effect.BARRIER | Effect.FENCE)


def _atomics() -> _Rows:
    def row(returns: Result, *operands: Operand) -> Standard:
        return Standard(returns, operands, effects=Effect.ATOMIC)

    for name in "add sub xchg inc dec cmpxchg min max and or xor".split():
        yield f"atomic_{name} atom_{name}", row(Rule.TARGET, _UPDATED)
    yield "atomic_init", row("void", stored())
    updates = [f"fetch_{name}" for name in "add sub or xor and min max".split()]
    for names, shared in (
        (["exchange", *updates], row(Rule.TARGET, _UPDATED)),
        (["load"], row(Rule.TARGET, loaded())),
        (["store", "flag_clear"], row("void", stored())),
        (["flag_test_and_set"], row("bool", _UPDATED)),
        (["compare_exchange_strong", "compare_exchange_weak"], row("bool", _UPDATED, _UPDATED)),
    ):
        yield " ".join(f"atomic_{name} atomic_{name}_explicit" for name in names), shared


def _images() -> _Rows:
    for suffix, pixel in (("f", Rule.PIXEL), ("h", "half4"), ("i", "int4"), ("ui", "uint4")):
        yield f"read_image{suffix}", Standard(pixel, (READ_IMAGE,))
        yield f"write_image{suffix}", Standard("void", (WRITTEN_IMAGE,))
    for name in "width height depth channel_data_type channel_order num_samples num_mip_levels".split():
        yield f"get_image_{name}", Standard("int")
    yield "get_image_array_size", Standard("size_t")
    yield "get_image_dim", Standard(Rule.DIMENSIONS)


def _others() -> _Rows:
    def external(returns: Result, *operands: Operand) -> Standard:
        return Standard(returns, operands, effects=Effect.EXTERNAL)

    yield "to_global to_local to_private", Standard(Rule.IN_SPACE)
    yield "get_fence", Standard("uint")
    yield "printf", external("int", loaded(None))
    yield "read_pipe", external("int", OTHER, stored(), OTHER, stored())
    yield "write_pipe", external("int", OTHER, loaded(), OTHER, loaded())
    for verb, returns in (("reserve", "reserve_id_t"), ("commit", "void")):
        yield f"{verb}_read_pipe {verb}_write_pipe", external(returns)
        collective = Standard(returns, effects=Effect.EXTERNAL | Effect.BARRIER)
        yield f"work_group_{verb}_read_pipe work_group_{verb}_write_pipe", collective
    yield "get_pipe_num_packets get_pipe_max_packets", external("uint")
    yield "enqueue_kernel", external("int", OTHER, OTHER, OTHER, OTHER, loaded(None), stored())
    yield "enqueue_marker", external("int", OTHER, OTHER, loaded(None), stored())
    yield "__builtin_expect", Standard("long")
    yield "__builtin_constant_p", Standard("int")
    yield "__builtin_astype", Standard(Rule.NAMED)


_TABLES = (
    _mathematics,
    _conversions,
    _work_items,
    _vector_accesses,
    _synchronization,
    _atomics,
    _images,
    _others,
)
FUNCTIONS = {name: row for rows in _TABLES for names, row in rows() for name in names.split()}

COMPILERS_OWN = Standard(Rule.UNKNOWN, effects=Effect.EVERYTHING)


def function(name: str) -> Standard | None:
    """Returns the row for a name. A compiler's `__builtin_` that has none may do anything."""
    return FUNCTIONS.get(name) or (COMPILERS_OWN if name.startswith("__builtin_") else None)


_MATHEMATICAL = "M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT1?_?2)"
_LIMITS = "(?:MAX|MIN|EPSILON)"
_CONSTANTS = {
    "bool": "true|false",
    "float": rf"NAN|INFINITY|MAXFLOAT|HUGE_VALF|FLT_{_LIMITS}|{_MATHEMATICAL}_F",
    "double": rf"HUGE_VAL|DBL_{_LIMITS}|{_MATHEMATICAL}",
    "half": rf"HALF_{_LIMITS}|{_MATHEMATICAL}_H",
    "uint": "UINT_MAX",
    "long": "LONG_M(?:AX|IN)",
    "ulong": "ULONG_MAX",
    "null": "NULL",
    "unknown": r"__func__|CLK_NULL_\w+",
    "int": r"""memory_(?:order|scope)_\w+|CLK?_\w+|cl_\w+|(?:FLT|DBL|HALF|FP)_[A-Z_0-9]+|__OPENCL_\w+
        |[SU]?(?:CHAR|SHRT|INT)_(?:MAX|MIN|BIT)""",
}
_CONSTANT = re.compile("|".join(f"(?P<{name}>{row})" for name, row in _CONSTANTS.items()), re.VERBOSE)
_INTEGER_MACRO = re.compile(
    r"[SU]?(CHAR|SHRT|INT)_(MAX|MIN|BIT)|(FLT|DBL|HALF)_((MANT_)?DIG|RADIX|M(AX|IN)(_10)?_EXP)|CLK_\w+|FP_ILOGB\w+"
)


@lru_cache(maxsize=4096)
def constant_type(name: str) -> str | None:
    """Returns the name of a standard constant's type, or `null` or `unknown`. Any other name has None."""
    found = _CONSTANT.fullmatch(name)
    return found.lastgroup if found else None


def is_predefined(name: str) -> bool:
    """Whether OpenCL C has a macro of this name, which a source may test for before it defines its own."""
    is_number = constant_type(name) not in (None, "bool", "unknown", "int")
    return is_number or bool(_INTEGER_MACRO.fullmatch(name))
