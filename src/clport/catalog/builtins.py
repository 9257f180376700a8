"""The built-ins that clport ports. A row names the shim family that implements it."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from clport.catalog.extensions import WORK_GROUP_COLLECTIVES
from clport.syntax.tokens import Token


class Kind(Enum):
    QUERY = "query"
    BLOCK_READ = "block read"
    BLOCK_WRITE = "block write"
    SHUFFLE = "shuffle"
    COLLECTIVE = "collective"
    BARRIER = "barrier"
    WORK_GROUP = "work-group collective"

    def __init__(self, value: str) -> None:
        self.is_block = value.startswith("block")
        self.is_exchange = not self.is_block and value != "query"

    __hash__ = object.__hash__  # rows are hashed often, and `Enum` does it in Python


class Builtin(NamedTuple):
    name: str
    extension: str
    kind: Kind
    family: str
    operation: str
    """What the family's template does for it; synonyms share one."""
    arguments: int
    result: str = "lane"
    """The result is the same across the `group`, `sub-group` or `lane`, or as its `index` or `arguments`."""
    element: str = ""
    width: int = 1

    @property
    def is_clustered(self) -> bool:
        """Whether its last argument is a cluster's size, which must be a constant."""
        return "_clustered_" in self.name

    @property
    def needs_known_flow(self) -> bool:
        """Whether its shim is right only where the port keeps track of the active lanes."""
        return (
            self.kind is Kind.WORK_GROUP or self.family in ("clusters", "polls") or "non_uniform" in self.name
        )

    def is_on_image(self, arguments: int) -> bool:
        """Whether a call with that many arguments takes an image and a coordinate in place of a pointer."""
        return self.kind.is_block and arguments == self.arguments + 1


_FOLDS = {"reduce": "sub-group", "scan_inclusive": "lane", "scan_exclusive": "lane"}
_BASIC_OPERATORS = ("add", "min", "max")
_OPERATORS = (*_BASIC_OPERATORS, "mul", "and", "or", "xor", "logical_and", "logical_or", "logical_xor")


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
        for fold, result in _FOLDS.items():
            for operation in (f"{fold}_{operator}" for operator in _BASIC_OPERATORS):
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


def _rotations() -> Iterator[Builtin]:
    for operation, family, arguments in (("rotate", "shuffles", 2), ("clustered_rotate", "segments", 3)):
        name = f"sub_group_{operation}"
        yield Builtin(name, "cl_khr_subgroup_rotate", Kind.SHUFFLE, family, operation, arguments)


def _ballots() -> Iterator[Builtin]:
    extension = "cl_khr_subgroup_ballot"
    for operation in ("ballot", "broadcast_first"):
        yield Builtin(
            f"sub_group_{operation}", extension, Kind.COLLECTIVE, "polls", operation, 1, "sub-group"
        )
    name = "sub_group_non_uniform_broadcast"
    yield Builtin(name, extension, Kind.COLLECTIVE, "shuffles", "broadcast", 2, "index")
    for operation, arguments, result in (
        ("inverse_ballot", 1, "lane"),
        ("ballot_bit_extract", 2, "arguments"),
        ("ballot_bit_count", 1, "arguments"),
        ("ballot_inclusive_scan", 1, "lane"),
        ("ballot_exclusive_scan", 1, "lane"),
        ("ballot_find_lsb", 1, "arguments"),
        ("ballot_find_msb", 1, "arguments"),
    ):
        yield Builtin(f"sub_group_{operation}", extension, Kind.QUERY, "masks", operation, arguments, result)
    for operation in (f"{relation}_mask" for relation in ("eq", "ge", "gt", "le", "lt")):
        yield Builtin(f"get_sub_group_{operation}", extension, Kind.QUERY, "masks", operation, 0)


def _non_uniform_votes() -> Iterator[Builtin]:
    extension = "cl_khr_subgroup_non_uniform_vote"
    yield Builtin("sub_group_elect", extension, Kind.COLLECTIVE, "polls", "elect", 0)
    for vote, family in (("any", "votes"), ("all", "votes"), ("all_equal", "polls")):
        yield Builtin(
            f"sub_group_non_uniform_{vote}", extension, Kind.COLLECTIVE, family, vote, 1, "sub-group"
        )


def _non_uniform_folds() -> Iterator[Builtin]:
    extension = "cl_khr_subgroup_non_uniform_arithmetic"
    for fold, result in _FOLDS.items():
        for operator in _OPERATORS:
            family, operation = "folds" if operator in _BASIC_OPERATORS else "clusters", f"{fold}_{operator}"
            name = f"sub_group_non_uniform_{operation}"
            yield Builtin(name, extension, Kind.COLLECTIVE, family, operation, 1, result)


def _clustered_reductions() -> Iterator[Builtin]:
    extension = "cl_khr_subgroup_clustered_reduce"
    for operation in (f"clustered_reduce_{operator}" for operator in _OPERATORS):
        yield Builtin(f"sub_group_{operation}", extension, Kind.COLLECTIVE, "clusters", operation, 2)


def _work_group_collectives() -> Iterator[Builtin]:
    results = dict.fromkeys(("any", "all", "broadcast"), "group")
    for fold in _FOLDS:
        results |= {f"{fold}_{each}": "group" if fold == "reduce" else "lane" for each in _BASIC_OPERATORS}
    for name, result in results.items():
        operation, arguments = f"group_{name}", 2 if name == "broadcast" else 1
        yield Builtin(
            f"work_{operation}",
            WORK_GROUP_COLLECTIVES,
            Kind.WORK_GROUP,
            "groups",
            operation,
            arguments,
            result,
        )


def _qcom_shuffles() -> Iterator[Builtin]:
    for way in ("up", "down", "rotate_up", "rotate_down", "xor"):
        name = f"qcom_sub_group_shuffle_{way}"
        yield Builtin(name, "cl_qcom_subgroup_shuffle", Kind.SHUFFLE, "segments", f"qcom_{way}", 4)


_TABLES = (
    _queries,
    _shuffles,
    _collectives,
    _blocks,
    _rotations,
    _ballots,
    _non_uniform_votes,
    _non_uniform_folds,
    _clustered_reductions,
    _work_group_collectives,
    _qcom_shuffles,
)
BUILTINS = {row.name: row for rows in _TABLES for row in rows()}

IMAGE_BLOCKS = {
    name: row._replace(family="images", operation=f"{row.operation}_of_image", arguments=row.arguments + 1)
    for name, row in BUILTINS.items()
    if row.kind.is_block
}
"""The overloads that take an image."""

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
    if not token.stem or ("sub_group_" not in token.text and "work_group_" not in token.text):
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
