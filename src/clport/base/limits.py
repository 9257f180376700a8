"""Sets the resource limits that bound the work on any input. Each is far above what real kernels need."""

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
OPEN_BRANCHES = 512
"""Branches of one `#if` group that test the host's macros."""
CONFIGURATIONS = 64
"""Configurations that are tried for a source with no long `#elif` chain."""
CONFIGURATIONS_PER_BRANCH = 4
"""The same for each branch of the longest chain, where that gives more."""
SMALL_CONFIGURATIONS = 256
"""The same while they have under `SMALL_TOKENS` together, or those past the usual number `LATE_TOKENS`."""
SMALL_TOKENS, LATE_TOKENS = 1_000_000, 400_000
LARGE_CONFIGURATIONS, LARGE_TOKENS = 24, 600_000
"""A template with both, over all its configurations, is large. It gets fewer versions, each found sooner."""
COSTLY_CONFIGURATIONS, COSTLY_TOKENS = 16, 80_000
"""The versions of a template with both start from its configurations."""
FURTHER_CONFIGURATIONS = 8
"""Those that are tried for a version of a large template, besides the ones that it starts from."""
COVERAGE_STEPS = 500_000
"""Operations on decision diagrams, in checking what the configurations of one source cover."""
STEPS_PER_EXPANSION = 20
"""What that check is charged for expanding a directive, or for writing out one test."""
EXPLORED_TOKENS = 8_000_000
"""Tokens in all configurations together, past which a long chain gets no further ones."""
CACHED_READINGS = 16
"""Versions of one `#if` group or statement that are kept for other configurations."""
CACHED_EXPANSIONS = 48
"""The same for a macro use or a top-level item, which cost far more to make again."""
