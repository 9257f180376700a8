"""Lists the built-ins that clport ports. A row names the shim family that implements it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum

from clport.base.caching import Memo
from clport.catalog import amdgcn, tiles, warps
from clport.catalog.extensions import WORK_GROUP_ARITHMETIC, WORK_GROUP_COLLECTIVES
from clport.catalog.matrices import PRODUCTS
from clport.catalog.operations import (
    LANE,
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
from clport.syntax.tokens import Token


class Kind(Enum):
    QUERY = "query"
    BLOCK_READ = "block read"
    BLOCK_WRITE = "block write"
    TILE = "2D block"
    PREFETCH = "prefetch"
    SHUFFLE = "shuffle"
    COLLECTIVE = "collective"
    BARRIER = "barrier"
    WORK_GROUP = "work-group collective"

    def __init__(self, value: str) -> None:
        self.is_block = value.startswith("block")
        self.is_transfer = self.is_block or value == "2D block"
        """Whether the lanes read or write neighbouring places, from one address for all."""
        self.is_exchange = not self.is_block and value not in ("query", "2D block", "prefetch")


@dataclass(frozen=True, eq=False)
class Builtin:
    name: str
    extension: str
    kind: Kind
    family: str
    operation: str
    """What the family's template does for it; synonyms share one."""
    operands: tuple[Operand, ...]
    returns: Result
    result: str = "lane"
    """The result is the same across the `group`, `sub-group` or `lane`, or as its `index` or `arguments`."""
    element: str = ""
    width: int = 1

    @property
    def arguments(self) -> int:
        return len(self.operands)

    @property
    def effects(self) -> Effect:
        """Those that its operands do not show."""
        return _EFFECTS.get(self.kind, Effect.NONE)

    def positions(self, role: Role) -> list[int]:
        """Returns the indices of the operands that have a role."""
        return [index for index, operand in enumerate(self.operands) if operand.role is role]

    @property
    def scalars(self) -> tuple[str, ...]:
        """The scalar types that its values may have. A work-group's collectives promote narrow integers."""
        is_promoted = self.kind is Kind.WORK_GROUP
        return NUMBERS[NUMBERS.index("int") :] if is_promoted else NUMBERS

    @property
    def is_clustered(self) -> bool:
        """Whether its last argument is a cluster's size, which must be a constant."""
        return "_clustered_" in self.name

    @property
    def needs_known_flow(self) -> bool:
        """Whether its shim is right only where the port keeps track of the active lanes."""
        families = "clusters", "polls", "wave_moves", "wave_polls"
        is_wide = self.kind is Kind.WORK_GROUP or self.pairs_sub_groups
        return is_wide or self.family in families or "non_uniform" in self.name

    @property
    def pairs_sub_groups(self) -> bool:
        """Whether two sub-groups carry it out together."""
        return self.name in PRODUCTS and PRODUCTS[self.name].is_split

    def is_on_image(self, arguments: int) -> bool:
        """Whether a call with that many arguments takes an image and a coordinate in place of a pointer."""
        return self.kind.is_block and arguments == self.arguments + 1


_KHR = "cl_khr_subgroups"
_EFFECTS = {
    Kind.SHUFFLE: Effect.EXCHANGE,
    Kind.COLLECTIVE: Effect.EXCHANGE,
    Kind.BARRIER: Effect.EXCHANGE | Effect.FENCE,
    Kind.WORK_GROUP: Effect.CONVERGENT,
}
_FOLDS = {"reduce": "sub-group", "scan_inclusive": "lane", "scan_exclusive": "lane"}
_BASIC_OPERATORS = ("add", "min", "max")
_OPERATORS = (*_BASIC_OPERATORS, "mul", "and", "or", "xor", "logical_and", "logical_or", "logical_xor")

# Operands with a result's type.
_FOLD = (VALUE,), Rule.SAME
_VOTE = (VALUE,), "int"
_SHUFFLE = (VALUE, LANE), Rule.SAME
_PAIR_SHUFFLE = (VALUE, VALUE, LANE), Rule.SAME


def _queries() -> Iterator[Builtin]:
    for operation, result in (
        ("sub_group_size", "sub-group"),
        ("max_sub_group_size", "group"),
        ("num_sub_groups", "group"),
        ("enqueued_num_sub_groups", "group"),
        ("sub_group_id", "sub-group"),
        ("sub_group_local_id", "lane"),
    ):
        yield Builtin(f"get_{operation}", _KHR, Kind.QUERY, "queries", operation, (), "uint", result)


def _shuffles() -> Iterator[Builtin]:
    for name, extension, operation, (operands, returns) in (
        ("intel_sub_group_shuffle", "cl_intel_subgroups", "shuffle", _SHUFFLE),
        ("intel_sub_group_shuffle_xor", "cl_intel_subgroups", "shuffle_xor", _SHUFFLE),
        ("intel_sub_group_shuffle_down", "cl_intel_subgroups", "shuffle_pair_down", _PAIR_SHUFFLE),
        ("intel_sub_group_shuffle_up", "cl_intel_subgroups", "shuffle_pair_up", _PAIR_SHUFFLE),
        ("sub_group_shuffle", "cl_khr_subgroup_shuffle", "shuffle", _SHUFFLE),
        ("sub_group_shuffle_xor", "cl_khr_subgroup_shuffle", "shuffle_xor", _SHUFFLE),
        ("sub_group_shuffle_down", "cl_khr_subgroup_shuffle_relative", "shuffle_down", _SHUFFLE),
        ("sub_group_shuffle_up", "cl_khr_subgroup_shuffle_relative", "shuffle_up", _SHUFFLE),
    ):
        result = "index" if operation == "shuffle" else "lane"
        yield Builtin(name, extension, Kind.SHUFFLE, "shuffles", operation, operands, returns, result)


def _collectives() -> Iterator[Builtin]:
    kind = Kind.COLLECTIVE
    for stem, extension in (("sub_group_", _KHR), ("intel_sub_group_", "cl_intel_subgroups_short")):
        yield Builtin(f"{stem}broadcast", extension, kind, "shuffles", "broadcast", *_SHUFFLE, "index")
        for fold, result in _FOLDS.items():
            for operation in (f"{fold}_{operator}" for operator in _BASIC_OPERATORS):
                yield Builtin(stem + operation, extension, kind, "folds", operation, *_FOLD, result)
    for vote in ("any", "all"):
        yield Builtin(f"sub_group_{vote}", _KHR, kind, "votes", vote, *_VOTE, "sub-group")
    yield Builtin("sub_group_barrier", _KHR, Kind.BARRIER, "barrier", "barrier", (OTHER,), "void", "group")


def _blocks() -> Iterator[Builtin]:
    for suffix, extension, element, widths in (
        ("", "cl_intel_subgroups", "uint", (1, 2, 4, 8)),
        ("_ui", "cl_intel_subgroups_short", "uint", (1, 2, 4, 8)),
        ("_us", "cl_intel_subgroups_short", "ushort", (1, 2, 4, 8, 16)),
        ("_uc", "cl_intel_subgroups_char", "uchar", (1, 2, 4, 8, 16)),
        ("_ul", "cl_intel_subgroups_long", "ulong", (1, 2, 4, 8)),
    ):
        for width in widths:
            data = vector_name(element, width)
            for verb, kind, operands, returns in (
                ("read", Kind.BLOCK_READ, (loaded(width),), data),
                ("write", Kind.BLOCK_WRITE, (stored(width), VALUE), "void"),
            ):
                name, operation = (
                    vector_name(f"intel_sub_group_block_{verb}{suffix}", width),
                    f"{verb}_{data}",
                )
                yield Builtin(
                    name, extension, kind, "blocks", operation, operands, returns, "lane", element, width
                )


def _tiles() -> Iterator[Builtin]:
    for name, tile in tiles.TILES.items():
        is_read, has_array = tile.verb == "read", tile.style is tiles.Style.ARRAY
        base, array = (loaded(None), stored(None)) if is_read else (stored(None), loaded(None))
        operands = base, OTHER, OTHER, OTHER, OTHER, *([array] if has_array else [] if is_read else [OTHER])
        returns = tile.vector if is_read and not has_array else "void"
        extension = tiles.EXTENDED_READ if tile.style is tiles.Style.VECTOR else tiles.BLOCK_IO
        operation = tile.name if has_array else f"{tile.name}_{tile.style.value}"
        if tile.verb != "prefetch":
            yield Builtin(name, extension, Kind.TILE, "tiles", operation, operands, returns)


def _prefetches() -> Iterator[Builtin]:
    kind = Kind.PREFETCH
    for name, tile in tiles.TILES.items():
        if tile.verb == "prefetch":
            yield Builtin(name, tiles.BLOCK_IO, kind, "prefetches", "prefetch_tile", (OTHER,) * 5, "void")
    for suffix in ("uc", "us", "ui", "ul"):
        for width in (1, 2, 4, 8, 16) if suffix in ("uc", "us") else (1, 2, 4, 8):
            name = vector_name(f"intel_sub_group_block_prefetch_{suffix}", width)
            yield Builtin(name, tiles.BUFFER_PREFETCH, kind, "prefetches", "prefetch_block", (OTHER,), "void")


def _rotations() -> Iterator[Builtin]:
    for operation, family, operands in (
        ("rotate", "shuffles", (VALUE, LANE)),
        ("clustered_rotate", "segments", (VALUE, LANE, OTHER)),
    ):
        name = f"sub_group_{operation}"
        yield Builtin(name, "cl_khr_subgroup_rotate", Kind.SHUFFLE, family, operation, operands, Rule.SAME)


def _ballots() -> Iterator[Builtin]:
    extension, kind = "cl_khr_subgroup_ballot", Kind.COLLECTIVE
    yield Builtin("sub_group_ballot", extension, kind, "polls", "ballot", (VALUE,), "uint4", "sub-group")
    yield Builtin(
        "sub_group_broadcast_first", extension, kind, "polls", "broadcast_first", *_FOLD, "sub-group"
    )
    name = "sub_group_non_uniform_broadcast"
    yield Builtin(name, extension, kind, "shuffles", "broadcast", *_SHUFFLE, "index")
    for operation, operands, returns, result in (
        ("inverse_ballot", (OTHER,), "int", "lane"),
        ("ballot_bit_extract", (OTHER, OTHER), "int", "arguments"),
        ("ballot_bit_count", (OTHER,), "uint", "arguments"),
        ("ballot_inclusive_scan", (OTHER,), "uint", "lane"),
        ("ballot_exclusive_scan", (OTHER,), "uint", "lane"),
        ("ballot_find_lsb", (OTHER,), "uint", "arguments"),
        ("ballot_find_msb", (OTHER,), "uint", "arguments"),
    ):
        name = f"sub_group_{operation}"
        yield Builtin(name, extension, Kind.QUERY, "masks", operation, operands, returns, result)
    for operation in (f"{relation}_mask" for relation in ("eq", "ge", "gt", "le", "lt")):
        yield Builtin(f"get_sub_group_{operation}", extension, Kind.QUERY, "masks", operation, (), "uint4")


def _non_uniform_votes() -> Iterator[Builtin]:
    extension = "cl_khr_subgroup_non_uniform_vote"
    yield Builtin("sub_group_elect", extension, Kind.COLLECTIVE, "polls", "elect", (), "int")
    for vote, family in (("any", "votes"), ("all", "votes"), ("all_equal", "polls")):
        name = f"sub_group_non_uniform_{vote}"
        yield Builtin(name, extension, Kind.COLLECTIVE, family, vote, *_VOTE, "sub-group")


def _non_uniform_folds() -> Iterator[Builtin]:
    extension = "cl_khr_subgroup_non_uniform_arithmetic"
    for fold, result in _FOLDS.items():
        for operator in _OPERATORS:
            family, operation = "folds" if operator in _BASIC_OPERATORS else "clusters", f"{fold}_{operator}"
            name, returns = f"sub_group_non_uniform_{operation}", _result_of(operator)
            yield Builtin(name, extension, Kind.COLLECTIVE, family, operation, (VALUE,), returns, result)


def _clustered_reductions() -> Iterator[Builtin]:
    extension = "cl_khr_subgroup_clustered_reduce"
    for operator in _OPERATORS:
        operation, returns = f"clustered_reduce_{operator}", _result_of(operator)
        name = f"sub_group_{operation}"
        yield Builtin(name, extension, Kind.COLLECTIVE, "clusters", operation, (VALUE, OTHER), returns)


def _result_of(operator: str) -> Result:
    return "int" if operator.startswith("logical") else Rule.SAME


def _work_group_collectives() -> Iterator[Builtin]:
    def row(name: str, operands: tuple[Operand, ...], returns: Result, result: str) -> Builtin:
        operation, extension = f"group_{name}", WORK_GROUP_COLLECTIVES
        return Builtin(
            f"work_{operation}", extension, Kind.WORK_GROUP, "groups", operation, operands, returns, result
        )

    yield row("any", *_VOTE, "group")
    yield row("all", *_VOTE, "group")
    yield row("broadcast", *_SHUFFLE, "group")
    for fold in _FOLDS:
        for operator in _OPERATORS:
            result = "group" if fold == "reduce" else "lane"
            folding = row(f"{fold}_{operator}", (VALUE,), _result_of(operator), result)
            yield (
                folding if operator in _BASIC_OPERATORS else replace(folding, extension=WORK_GROUP_ARITHMETIC)
            )


def _qcom_shuffles() -> Iterator[Builtin]:
    extension, operands = "cl_qcom_subgroup_shuffle", (VALUE, LANE, OTHER, OTHER)
    for way in ("up", "down", "rotate_up", "rotate_down", "xor"):
        name = f"qcom_sub_group_shuffle_{way}"
        yield Builtin(name, extension, Kind.SHUFFLE, "segments", f"qcom_{way}", operands, Rule.SAME)


def _amdgcn() -> Iterator[Builtin]:
    kinds = {"wave_queries": Kind.QUERY, "wave_barrier": Kind.BARRIER}
    for name, row in amdgcn.LANES.items():
        operands = tuple({"value": VALUE, "lane": LANE}.get(each, OTHER) for _, each in row.parameters)
        kind, operation = kinds.get(row.family, Kind.COLLECTIVE), "broadcast" if name == "readlane" else name
        yield Builtin(
            amdgcn.PREFIX + name,
            amdgcn.COMPILER,
            kind,
            row.family,
            operation,
            operands,
            row.returns,
            row.result,
        )


def _matrix_products() -> Iterator[Builtin]:
    for name, each in PRODUCTS.items():
        yield Builtin(
            name, each.extension, Kind.COLLECTIVE, "matrices", each.operation, (OTHER,) * 3, Rule.PRODUCT
        )


_TABLES = (
    _queries,
    _shuffles,
    _collectives,
    _blocks,
    _tiles,
    _prefetches,
    _rotations,
    _ballots,
    _non_uniform_votes,
    _non_uniform_folds,
    _clustered_reductions,
    _work_group_collectives,
    _qcom_shuffles,
    _amdgcn,
    _matrix_products,
)
BUILTINS = {row.name: row for rows in _TABLES for row in rows()}
BUILTINS |= {
    warps.PREFIX + name: replace(BUILTINS[name], name=warps.PREFIX + name, extension=warps.PTX)
    for name in warps.SYNONYMS
}


def _on_image(row: Builtin) -> Builtin:
    pointer, *others = row.operands
    operands = WRITTEN_IMAGE if pointer.writes else READ_IMAGE, OTHER, *others
    return replace(row, family="images", operation=f"{row.operation}_of_image", operands=operands)


IMAGE_BLOCKS = {name: _on_image(row) for name, row in BUILTINS.items() if row.kind.is_block}
"""The overloads that take an image."""

SIZE_QUERIES = {
    f"get_{operation}": Builtin(
        f"get_{operation}", "", Kind.QUERY, "sizes", operation, operands, "size_t", result
    )
    for operation, operands, result in (
        ("global_size", (OTHER,), "group"),
        ("local_size", (OTHER,), "group"),
        ("enqueued_local_size", (OTHER,), "group"),
        ("local_linear_id", (), "lane"),
        ("global_linear_id", (), "lane"),
    )
}
"""Standard built-ins, which a port replaces only where the host pads the launch."""


def candidates(token: Token) -> list[Builtin]:
    """The built-ins that a name can be. One pasted from a host's macro can be any that start like it."""
    if token.text in BUILTINS:
        return [BUILTINS[token.text]]
    if not token.stem or ("sub_group_" not in token.text and "work_group_" not in token.text):
        return []
    for known in range(len(token.text) - 1, len(token.stem) - 1, -1):
        if token.text[known].isupper() and (rows := _STARTING_WITH[token.text[:known]]):
            return list(rows)
    return []


_STARTING_WITH: Memo[str, list[Builtin]] = Memo(
    lambda stem: [each for each in BUILTINS.values() if each.name.startswith(stem)]
)
