"""Names the source fixes that only strict compilers need. Stamps hold these names."""

INLINE = "inline"
PRAGMAS = "pragmas"
KEYWORDS = "keywords"
LITERALS = "literals"
INLINE_ORDER = "inline-order"
IMPLICIT_INT = "implicit-int"
VARIADIC = "variadic"
ALL = frozenset({INLINE, PRAGMAS, KEYWORDS, LITERALS, INLINE_ORDER, IMPLICIT_INT, VARIADIC})
"""The fixes that are always safe: none changes a result where the original builds."""

NO_DOUBLE = "no-double"
"""The device is known to lack `double`, so code that needs it is refused."""

VARIADIC_PROBE = "__VA_ARGS__"
"""What a profile lists as missing if its compiler refuses variadic macros."""

FP64_MACROS = ("cl_khr_fp64", "cl_amd_fp64", "__opencl_c_fp64")
