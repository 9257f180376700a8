"""A quirk is a driver's fault that a port works around. Each target lists those that it may meet."""

from enum import Enum


class Quirk(Enum):
    """Each value says what the driver does. `compiler/lower` has the workarounds."""

    COPIES_AFTER_BARRIERS = "PoCL 3 copies the code after a conditional barrier, and picks one copy for all"
    EXPONENTIAL_COPIES = "PoCL 3 never finishes those copies in a function with many conditional barriers"
    MERGES_JOINS = "PoCL 3 sends all work-items one way once LLVM has merged their join with a uniform one"
    SPLITS_SHARED_EXIT = "PoCL 3 does so too at a kernel's end, if a check of the launch may return there"
    REPEATS_WORK_ITEM = "PoCL 3 runs the first work-item twice around a branch, in a work-group one wide"
    REPEATS_FULL_SWITCH = "PoCL 3 does so too around a switch with a case for every value"
    REPEATS_LOOP_EXIT = "PoCL 3 does so too after a loop between constants, if LLVM puts code after its test"
    UNALIGNED_ARRAYS = "PoCL keeps a private array in memory, aligned only for its elements"
    SINKS_SMALL_STORES = "PoCL 3's vectorizer moves the stores to a small private aggregate past its loads"
    SHARES_CAST_VARIABLES = "PoCL 3 gives all work-items one copy of a variable that only casts reach"
    PRIVATIZES_LOCAL_VARIABLES = "PoCL 3 gives each work-item a copy of a local variable that all of them set"
    LOSES_LOCAL_ARRAYS = "PoCL 3 misses the uses of a local array that LLVM has moved into a helper"
    LOSES_STRUCT_ARGUMENTS = "PoCL 3 garbles the structures that are passed to a helper which prints"
    DROPS_NARROWING = "PoCL 3.0 leaves its conversion of `double` to `half` out of a kernel"
    SLOW_BARRIERS = "PoCL's compile time grows with the square of a kernel's barriers"
    BARRIERS_IN_CALLS = "Mesa and Intel's CPU runtime mishandle a call of a function that holds a barrier"
    SHARES_NEGATIONS = "Intel's CPU runtime gives all sub-groups one's negated number after a barrier"
    WIDE_SUB_GROUP_BARRIERS = "Mesa's llvmpipe takes a sub-group's barrier for the whole work-group's"
    ALIASES_ARGUMENTS = "NVIDIA's driver lets a store through a pointer change a structure passed by value"
    ENDS_ARGUMENTS_EARLY = "NVIDIA's driver reuses the memory of such a structure while a helper reads it"
    OVERLAPS_PAST_LABELS = "NVIDIA's driver does so too with an array in a function that has a `goto`"
    ALIGNS_BARRIERS = "NVIDIA's barrier hangs a warp of which some threads come to it and others go on"
    MISSES_GENERIC_TYPES = "NVIDIA's driver takes the `default` of every `_Generic`"
    FLUSHES_HALF_CONVERSIONS = "NVIDIA's driver marks conversions of `half` as flushing, which ptxas refuses"


OF_LOCAL_LOWERING = frozenset({Quirk.COPIES_AFTER_BARRIERS, Quirk.UNALIGNED_ARRAYS, Quirk.SLOW_BARRIERS})
"""The quirks that any port works around, since `-DCLPORT_FORCE_LOCAL` can bring any port to PoCL."""
OF_POCL = OF_LOCAL_LOWERING | {
    Quirk.EXPONENTIAL_COPIES,
    Quirk.MERGES_JOINS,
    Quirk.SPLITS_SHARED_EXIT,
    Quirk.REPEATS_WORK_ITEM,
    Quirk.REPEATS_FULL_SWITCH,
    Quirk.REPEATS_LOOP_EXIT,
    Quirk.SINKS_SMALL_STORES,
    Quirk.SHARES_CAST_VARIABLES,
    Quirk.PRIVATIZES_LOCAL_VARIABLES,
    Quirk.LOSES_LOCAL_ARRAYS,
    Quirk.LOSES_STRUCT_ARGUMENTS,
    Quirk.DROPS_NARROWING,
}
OF_NVIDIA = frozenset(
    {
        Quirk.ALIASES_ARGUMENTS,
        Quirk.ENDS_ARGUMENTS_EARLY,
        Quirk.OVERLAPS_PAST_LABELS,
        Quirk.ALIGNS_BARRIERS,
        Quirk.MISSES_GENERIC_TYPES,
        Quirk.FLUSHES_HALF_CONVERSIONS,
    }
)
OF_INTEL_CPU = frozenset({Quirk.BARRIERS_IN_CALLS, Quirk.SHARES_NEGATIONS})
OF_MESA = frozenset({Quirk.BARRIERS_IN_CALLS, Quirk.WIDE_SUB_GROUP_BARRIERS})
