"""Bounds that keep any input quick to refuse. Each is far above what real kernels need."""

FILE_BYTES = 16 << 20
INCLUDED_BYTES = 64 << 20
"""Of all inclusions together."""
INCLUDE_DEPTH = 64
INCLUSIONS = 4096
MACRO_NESTING = 200
INVOCATION_TOKENS = 1_000_000
"""Tokens that one use of a macro reads and produces, intermediate ones included."""
EXPANDED_TOKENS = 4_000_000
"""The same for all uses in one configuration, per megabyte of source."""
CONFIGURATION_TOKENS = 4_000_000
"""Tokens that are left after preprocessing."""
BRACKET_NESTING = 256
CONDITION_NESTING = 256
"""Levels of operators and parentheses in one `#if`."""
OPEN_CONDITIONS = 512
"""Conditions on the host's macros that lead to one line."""
CONFIGURATIONS = 64
