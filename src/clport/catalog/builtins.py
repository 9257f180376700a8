"""The built-ins that clport ports. A row names the shim family that implements it."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from clport.syntax.tokens import Token


class Kind(Enum):
    QUERY = "query"
    BLOCK_READ = "block read"
    BLOCK_WRITE = "block write"
    SHUFFLE = "shuffle"
    COLLECTIVE = "collective"
    BARRIER = "barrier"

    @property
    def is_exchange(self) -> bool:
        return self in (Kind.SHUFFLE, Kind.COLLECTIVE, Kind.BARRIER)

    @property
    def is_block(self) -> bool:
        return self in (Kind.BLOCK_READ, Kind.BLOCK_WRITE)


class Builtin(NamedTuple):
    name: str
    extension: str
    kind: Kind
    family: str
    operation: str
    """What the family's template does for it; synonyms share one."""
    arguments: int
    result: str = "lane"
    """What the result is the same across: `group`, `sub-group`, `index` (as its index is) or `lane`."""
    element: str = ""
    width: int = 1


def _queries() -> Iterator[Builtin]:
    for operation, result in (
        ("sub_group_size", "sub-group"),
        ("max_sub_group_size", "group"),
        ("num_sub_groups", "group"),
        ("enqueued_num_sub_groups", "group"),
        ("sub_group_id", "sub-group"),
        ("sub_group_local_id", "lane"),
    ):
        yield Builtin(f"get_{operation}", "cl_khr_subgroups", Kind.QUERY, "queries", operation, 0, result)


def _shuffles() -> Iterator[Builtin]:
    for name, extension, operation, arguments in (
        ("intel_sub_group_shuffle", "cl_intel_subgroups", "shuffle", 2),
        ("intel_sub_group_shuffle_xor", "cl_intel_subgroups", "shuffle_xor", 2),
        ("intel_sub_group_shuffle_down", "cl_intel_subgroups", "shuffle_pair_down", 3),
        ("intel_sub_group_shuffle_up", "cl_intel_subgroups", "shuffle_pair_up", 3),
        ("sub_group_shuffle", "cl_khr_subgroup_shuffle", "shuffle", 2),
        ("sub_group_shuffle_xor", "cl_khr_subgroup_shuffle", "shuffle_xor", 2),
        ("sub_group_shuffle_down", "cl_khr_subgroup_shuffle_relative", "shuffle_down", 2),
        ("sub_group_shuffle_up", "cl_khr_subgroup_shuffle_relative", "shuffle_up", 2),
    ):
        result = "index" if operation == "shuffle" else "lane"
        yield Builtin(name, extension, Kind.SHUFFLE, "shuffles", operation, arguments, result)


def _collectives() -> Iterator[Builtin]:
    for prefix, extension in (("", "cl_khr_subgroups"), ("intel_", "cl_intel_subgroups_short")):
        stem = f"{prefix}sub_group_"
        yield Builtin(f"{stem}broadcast", extension, Kind.COLLECTIVE, "shuffles", "broadcast", 2, "index")
        for fold in ("reduce", "scan_inclusive", "scan_exclusive"):
            result = "sub-group" if fold == "reduce" else "lane"
            for operation in (f"{fold}_{operator}" for operator in ("add", "min", "max")):
                yield Builtin(stem + operation, extension, Kind.COLLECTIVE, "folds", operation, 1, result)
    for vote in ("any", "all"):
        yield Builtin(f"sub_group_{vote}", "cl_khr_subgroups", Kind.COLLECTIVE, "votes", vote, 1, "sub-group")
    yield Builtin("sub_group_barrier", "cl_khr_subgroups", Kind.BARRIER, "barrier", "barrier", 1, "group")


def _blocks() -> Iterator[Builtin]:
    for suffix, extension, element, widths in (
        ("", "cl_intel_subgroups", "uint", (1, 2, 4, 8)),
        ("_ui", "cl_intel_subgroups_short", "uint", (1, 2, 4, 8)),
        ("_us", "cl_intel_subgroups_short", "ushort", (1, 2, 4, 8, 16)),
        ("_uc", "cl_intel_subgroups_char", "uchar", (1, 2, 4, 8, 16)),
        ("_ul", "cl_intel_subgroups_long", "ulong", (1, 2, 4, 8)),
    ):
        for width in widths:
            digits = str(width) if width > 1 else ""
            for verb, kind, arguments in (("read", Kind.BLOCK_READ, 1), ("write", Kind.BLOCK_WRITE, 2)):
                name = f"intel_sub_group_block_{verb}{suffix}{digits}"
                operation = f"{verb}_{element}{digits}"
                yield Builtin(name, extension, kind, "blocks", operation, arguments, "lane", element, width)


BUILTINS = {row.name: row for rows in (_queries, _shuffles, _collectives, _blocks) for row in rows()}

SIZE_QUERIES = {
    f"get_{operation}": Builtin(f"get_{operation}", "", Kind.QUERY, "sizes", operation, arguments, result)
    for operation, arguments, result in (
        ("global_size", 1, "group"),
        ("local_size", 1, "group"),
        ("enqueued_local_size", 1, "group"),
        ("local_linear_id", 0, "lane"),
        ("global_linear_id", 0, "lane"),
    )
}
"""Standard built-ins, which a port replaces only where the host pads the launch."""


def candidates(token: Token) -> list[Builtin]:
    """The built-ins that a name can be. One pasted from a host's macro can be any that start like it."""
    if token.text in BUILTINS:
        return [BUILTINS[token.text]]
    if not token.stem or "sub_group_" not in token.text:
        return []
    known = len(token.text)
    while known >= len(token.stem):
        rest = token.text[known:]
        if rest[:1].isupper() and (
            rows := [b for b in BUILTINS.values() if b.name.startswith(token.text[:known])]
        ):
            return rows
        known -= 1
    return []
