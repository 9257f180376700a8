"""Bounds that keep any input quick to refuse. Each is far above what real kernels need."""

FILE_BYTES = 16 << 20
INCLUDE_DEPTH = 64
INCLUSIONS = 4096
MACRO_NESTING = 256
EXPANDED_TOKENS = 4_000_000
"""Tokens that macros produce in one configuration, intermediate ones included, per megabyte of source."""
BRACKET_NESTING = 256
CONFIGURATIONS = 64
