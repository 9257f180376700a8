"""The words of standard OpenCL C."""

import re
from functools import lru_cache

SCALAR_BYTES = {
    "char": 1,
    "uchar": 1,
    "short": 2,
    "ushort": 2,
    "half": 2,
    "int": 4,
    "uint": 4,
    "float": 4,
    "long": 8,
    "ulong": 8,
    "double": 8,
}
VECTOR_WIDTHS = (2, 3, 4, 8, 16)
VECTOR_BYTES = {
    f"{scalar}{width}": size * (4 if width == 3 else width)
    for scalar, size in SCALAR_BYTES.items()
    for width in VECTOR_WIDTHS
}
PRIMITIVES = frozenset("void char short int long float double half signed unsigned bool _Bool".split())
SCALAR_TYPES = frozenset({*PRIMITIVES, *SCALAR_BYTES, "size_t", "ptrdiff_t", "intptr_t", "uintptr_t"})
OPAQUE_TYPES = frozenset(
    """image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t image2d_depth_t
    image2d_array_depth_t image2d_msaa_t image2d_array_msaa_t image2d_msaa_depth_t
    image2d_array_msaa_depth_t image3d_t sampler_t event_t queue_t ndrange_t clk_event_t reserve_id_t
    cl_mem_fence_flags memory_order memory_scope kernel_enqueue_flags_t clk_profiling_info atomic_int
    atomic_uint atomic_long atomic_ulong atomic_float atomic_double atomic_half atomic_flag
    atomic_intptr_t atomic_uintptr_t atomic_size_t atomic_ptrdiff_t __auto_type""".split()
)
TYPE_NAMES = (SCALAR_TYPES | VECTOR_BYTES.keys() | OPAQUE_TYPES) - PRIMITIVES

_UNDERSCORED = "global local constant private generic kernel read_only write_only read_write"
QUALIFIERS = frozenset(
    {
        *(prefix + word for word in _UNDERSCORED.split() for prefix in ("", "__")),
        *"typedef extern static auto register const volatile restrict inline pipe _Noreturn".split(),
        *"__const __volatile __volatile__ __restrict __restrict__ __inline __inline__".split(),
    }
)
KEYWORDS = frozenset("if else switch case default while do for break continue goto return enum".split())

PURE_FUNCTION = re.compile(
    r"""(as|convert)_(u?(char|short|int|long)|float|double|half|size_t|u?intptr_t|ptrdiff_t)
          (2|3|4|8|16)?(_sat)?(_rt[ezpn])?
      | (native_|half_)?(cos|sin|tan|exp|exp2|exp10|log|log2|log10|powr|r?sqrt|recip|divide)
      | a?(cos|sin|tan)(h|pi)? | atan2(pi)? | cbrt|ceil|copysign|erfc?|expm1|fabs|fdim|floor|fma|fmax|fmin
      | fmod|hypot|i?logb|ldexp|[lt]gamma|log1p|mad|maxmag|minmag|nan|nextafter|pown?|remainder|rint|rootn
      | round|trunc|abs|abs_diff|(add|sub|mad)_sat|r?hadd|clamp|clz|ctz|(mad|mul)(_hi|24)|max|min|rotate
      | upsample|popcount|degrees|radians|mix|step|smoothstep|sign|cross|dot
      | (fast_)?(distance|length|normalize) | any|all|bitselect|select|shuffle2?|signbit
      | is(equal|notequal|greater|greaterequal|less|lessequal|lessgreater|finite|inf|nan|normal)
      | is(un)?ordered | get_image_\w+ | __builtin_(expect|astype|constant_p)
      | get_(work_dim|global_size|local_size|enqueued_local_size|num_groups|group_id|global_offset)
      | get_(global|local)(_linear)?_id""",
    re.VERBOSE,
)
"""Built-ins that touch no memory and cannot fault."""

READING_FUNCTION = re.compile(r"vloada?(_half)?(2|3|4|8|16)?|read_image(f|h|i|ui)|prefetch")
STORING_FUNCTION = re.compile(r"vstorea?(_half)?(2|3|4|8|16)?(_rt[ezpn])?")
ATOMIC_FUNCTION = re.compile(r"(atomic|atom)_\w+")
GROUP_FUNCTION = re.compile(r"barrier|work_group_\w+|async_work_group_\w+|wait_group_events")
"""Built-ins that the whole work-group must reach."""
BARRIERS = ("barrier", "work_group_barrier")

_OTHER_FUNCTION = re.compile(
    r"""printf|write_image(f|h|i|ui)|(read_|write_)?mem_fence|fract|frexp|lgamma_r|modf|remquo|sincos
      | to_(global|local|private)|get_fence|\w+_pipe(_\w+)?|enqueue_\w+|__builtin_\w+""",
    re.VERBOSE,
)
STANDARD_CONSTANT = re.compile(
    r"""true|false|NULL|NAN|INFINITY|MAXFLOAT|HUGE_VALF?|__func__|memory_(order|scope)_\w+|CLK?_\w+|cl_\w+
      | (FLT|DBL|HALF|FP)_[A-Z_0-9]+
      | M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT1?_?2)(_[FH])?
      | [SU]?(CHAR|SHRT|INT|LONG)_(MAX|MIN|BIT) | __OPENCL_\w+""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def is_standard_function(name: str) -> bool:
    patterns = (PURE_FUNCTION, READING_FUNCTION, STORING_FUNCTION, ATOMIC_FUNCTION, GROUP_FUNCTION)
    return any(pattern.fullmatch(name) for pattern in (*patterns, _OTHER_FUNCTION))
