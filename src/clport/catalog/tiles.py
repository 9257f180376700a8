"""Lists Intel's 2D block reads, writes and prefetches, and says which element of a block each lane holds.

A *tile* is what one call moves: one to four blocks that lie side by side in a row-major matrix. Block after
block, its units are dealt out to the lanes in row-major order, or in column-major order if it is transposed.
"""

from collections.abc import Iterator
from enum import Enum
from itertools import product
from typing import NamedTuple

from clport.catalog.operations import vector_name

BLOCK_IO = "cl_intel_subgroup_2d_block_io"
EXTENDED_READ = "cl_intel_subgroup_extended_block_read"
BUFFER_PREFETCH = "cl_intel_subgroup_buffer_prefetch"
LANES = 16
"""The only sub-group size that the functions are defined for."""

_UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_FEW_ROWS, _ANY_ROWS = (1, 2, 4, 8), (1, 2, 4, 8, 16, 32)


class Style(Enum):
    """How a function takes the matrix and a lane's values."""

    ARRAY = "array"
    """A pointer, the width, height, pitch and coordinate, and a private array."""
    VECTOR = "vector"
    """The same, but the values are the result."""
    INTERNAL = "internal"
    """The address is a `long`, each extent is one less, and the values are the result or the last operand."""


class Tile(NamedTuple):
    verb: str
    """`read`, `write` or `prefetch`."""
    form: str
    """Empty, `transpose` or `transform`."""
    bits: int
    rows: int
    columns: int
    blocks: int
    style: Style = Style.ARRAY

    @property
    def name(self) -> str:
        """Its name in the specification, less the prefix that all have."""
        action = f"{self.verb}_{self.form}" if self.form else self.verb
        return f"{action}_{self.bits}b_{self.rows}r{self.columns}x{self.blocks}c"

    @property
    def is_transposed(self) -> bool:
        return self.form == "transpose"

    @property
    def unit_size(self) -> int:
        """The bytes that a lane takes from one place: an element, or a pair from a row of 32 bytes."""
        return 2 if (self.bits, self.columns) == (8, 32) else self.bits // 8

    @property
    def unit(self) -> str:
        return _UNSIGNED[self.unit_size]

    @property
    def units_per_word(self) -> int:
        """A transform packs the units of consecutive rows into 32 bits."""
        return 4 // self.unit_size if self.form == "transform" else 1

    @property
    def word(self) -> str:
        """The type of the elements of a lane's array."""
        return _UNSIGNED[self.unit_size * self.units_per_word]

    @property
    def vector(self) -> str:
        """The type that holds all of a lane's values, in the styles that have one."""
        return vector_name(self.word, len(self.places) // self.units_per_word)

    @property
    def block_width(self) -> int:
        """The units in one row of a block."""
        return self.columns * self.bits // 8 // self.unit_size

    @property
    def lanes_across(self) -> int:
        """With this as `n`, lane `l` starts `l % n` units right of the corner, and `l / n` rows down."""
        return 1 if self.is_transposed else min(self.block_width, LANES)

    @property
    def places(self) -> list[tuple[int, int]]:
        """Where a lane's units are, in order: each so many units and rows from where the lane starts."""
        across = range(0, self.block_width, self.lanes_across)
        down = range(0, self.rows, LANES // self.lanes_across)
        if self.is_transposed:
            return list(product(across, down))
        return [
            (block * self.block_width + x, y) for block in range(self.blocks) for y in down for x in across
        ]

    @property
    def fills_rows(self) -> bool:
        """Whether it reads groups of eight rows as a matrix product takes them for `a`, 16 bits to a lane."""
        is_whole = self.block_width == LANES and self.rows % 8 == 0
        return is_whole and (self.verb, self.form, self.unit_size) == ("read", "", 2)

    @property
    def fragment_places(self) -> list[tuple[int, int]]:
        """If it reads groups of eight words as a product takes them for `b`, where a lane's fragments are.

        Each group has four: two consecutive words of one lane, each followed by that of the eighth next lane.
        """
        words = self.places[:: self.units_per_word]
        is_whole = self.rows == LANES if self.is_transposed else self.block_width == LANES
        if (self.verb, self.word) != ("read", "uint") or not is_whole or len(words) // self.blocks % 8:
            return []
        across, down = (0, 8) if self.is_transposed else (8, 0)
        pairs = (each for start in range(0, len(words), 8) for each in words[start : start + 2])
        return [place for x, y in pairs for place in ((x, y), (x + across, y + down))]


def _specified() -> Iterator[Tile]:
    for verbs, form, bits, heights, columns, counts in (
        ("read prefetch", "", 8, _ANY_ROWS, 32, (1, 2)),
        ("read prefetch", "", 8, (8, 16, 32), 16, (4,)),
        ("read prefetch", "", 16, _ANY_ROWS, 16, (1, 2)),
        ("read prefetch", "", 32, _ANY_ROWS, 8, (1, 2)),
        ("read prefetch", "", 32, _ANY_ROWS, 16, (1,)),
        ("prefetch", "", 8, (32,), 16, (1, 2)),
        ("read", "transform", 8, (32,), 16, (1, 2, 4)),
        ("read", "transform", 16, (16, 32), 16, (1, 2)),
        ("read", "transpose", 32, (16, 32), 8, (1,)),
        ("write", "", 8, _FEW_ROWS, 16, (1,)),
        ("write", "", 8, _FEW_ROWS, 32, (1,)),
        ("write", "", 16, _FEW_ROWS, 16, (1,)),
        ("write", "", 32, _FEW_ROWS, 16, (1,)),
    ):
        for verb, rows, blocks in product(verbs.split(), heights, counts):
            yield Tile(verb, form, bits, rows, columns, blocks)


def _extended() -> Iterator[tuple[str, Tile]]:
    """Yields the reads that came before the specification, by the end of their names."""
    for rows, (bits, columns) in product(_FEW_ROWS, ((8, 32), (16, 16))):
        yield f"u{bits}_m{rows}k{columns}v2", Tile("read", "", bits, rows, columns, 2)
    for bits, rows in ((8, 32), (16, 16)):
        yield f"transform_u{bits}_k{rows}", Tile("read", "transform", bits, rows, LANES, 1)
    for bits, columns in ((32, 8), (64, 4)):
        yield f"transpose_u{bits}_k{columns}", Tile("read", "transpose", bits, LANES, columns, 1)


def _internal() -> Iterator[tuple[str, Tile]]:
    """Yields those, and the single blocks that sources such as oneDNN declare for themselves."""
    yield from _extended()
    shapes = (8, 32), (16, 16), (16, 32), (32, 16)
    for verb, rows, (bits, columns) in product(("read", "write"), _FEW_ROWS, shapes):
        yield f"u{bits}_m{rows}k{columns}v1", Tile(verb, "", bits, rows, columns, 1)


def _named() -> Iterator[tuple[str, Tile]]:
    for tile in _specified():
        yield f"intel_sub_group_2d_block_{tile.name}", tile
    for end, tile in _extended():
        yield f"intel_subgroup_block_read_{end}", tile._replace(style=Style.VECTOR)
    for end, tile in _internal():
        yield f"__builtin_IB_subgroup_block_{tile.verb}_flat_{end}", tile._replace(style=Style.INTERNAL)


TILES = dict(_named())
