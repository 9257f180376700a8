"""Tests a source's text for the later names, before it is preprocessed."""

import re


class Patterns:
    """A hint that any of its patterns meets. Each starts with a literal, which `re` finds much faster."""

    def __init__(self, *patterns: str) -> None:
        self.patterns = patterns
        self._compiled = [re.compile(each) for each in patterns]

    def search(self, text: str, /) -> bool:
        return any(each.search(text) for each in self._compiled)


ATOMICS = Patterns(
    r"atomic_(?:u?int|u?long|float|double|half|flag|size_t|ptrdiff_t|init|load|store|exchange|compare|fetch|work|\b)",
    "memory_order",
    "ATOMIC_(?:VAR|FLAG)_INIT",
)
FUNCTIONS = Patterns(r"ctz\b", r"_linear_id\b", "enqueued_", "memory_scope", "CLK_IMAGE_MEM_FENCE")
ANY = Patterns(
    *ATOMICS.patterns,
    *FUNCTIONS.patterns,
    r"work_group_(?!size)",
    "sub_group",
    r"to_(?:global|local|private)\b",
    r"get_(?:fence|kernel_|pipe_|default_queue)",
    r"pipe\b\s*[^\w\s]",
    r"queue_(?:kernel|marker|t)\b",
    r"_event(?:_t|_status)?\b",
    "ndrange_",
    "reserve_id",
    # A call of `popcount` is common, and follows an operator or `return`.
    r"popcount(?:(?<=\w\spopcount)(?<!return popcount)|(?<=[\s*]\*popcount|\s\spopcount)|\s*[^\w\s(])",
)
