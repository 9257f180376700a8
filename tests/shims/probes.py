"""One call of a built-in each, beside what the model expects of it.

The names and types are copied from the specifications, not taken from the catalog. In the code, `g`
is the work-item's row, `lane` its lane, `first` the row of lane 0, and `OUT` the probe's results.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import model
from .data import DTYPES, Type, inputs

UINT, INT = Type("uint"), Type("int")
SCALARS = [Type(element) for element in DTYPES]
NARROW = SCALARS[:4]
VECTORS = [
    Type(element, width)
    for element in "char uchar short ushort int uint float".split()
    for width in (2, 3, 4, 8, 16)
    if width != 3 or "char" not in element
]
UNSPECIFIED_VECTORS = [
    Type("char", 3),
    Type("half", 8),
    Type("long", 3),
    Type("ulong", 16),
    Type("double", 2),
]
BLOCKS = [
    (suffix, Type(element, width))
    for suffix, element, widest in [
        ("", "uint", 8),
        ("_ui", "uint", 8),
        ("_us", "ushort", 16),
        ("_uc", "uchar", 16),
        ("_ul", "ulong", 8),
    ]
    for width in (1, 2, 4, 8, 16)
    if width <= widest
]


class Probe(NamedTuple):
    builtin: str
    type: Type
    code: str
    expected: Callable


def _call(builtin, type, arguments, expected):
    return Probe(builtin, type, f"OUT[g] = {builtin}({arguments});", expected)


def _own(type, shift=0):
    """A value for each work-item: as code, and as a function of the grid."""
    code = f"((__global const {type} *)in_{type.element})[g + {shift}]"
    return code, lambda grid: type.rows(inputs(type.element), len(grid.item) + shift)[shift:]


def queries():
    for name, expected in {
        "get_sub_group_size": lambda grid: grid.lanes,
        "get_max_sub_group_size": lambda grid: grid.size,
        "get_num_sub_groups": lambda grid: grid.sub_groups,
        "get_sub_group_id": lambda grid: grid.sub_group,
        "get_sub_group_local_id": lambda grid: grid.lane,
    }.items():
        yield _call(name, UINT, "", expected)


def enqueued_query():
    yield _call("get_enqueued_num_sub_groups", UINT, "", lambda grid: grid.sub_groups)


def _fetch(builtin, type, index, source):
    code, values = _own(type)
    return _call(
        builtin, type, f"{code}, {index}", lambda grid: model.fetch(grid, values(grid), source(grid))
    )


def _scattered(grid):
    return inputs("uint")[grid.item].astype(np.int64) % grid.size


_SCATTERED = "in_uint[g] % SIZE"


def _plain_shuffles(prefix, type):
    yield _fetch(f"{prefix}_shuffle", type, _SCATTERED, _scattered)
    yield _fetch(f"{prefix}_shuffle_xor", type, _SCATTERED, lambda grid: grid.lane ^ _scattered(grid))


def intel_shuffles(type):
    yield from _plain_shuffles("intel_sub_group", type)
    (low_code, low), (high_code, high) = _own(type), _own(type, 7)

    def pair(name, source):
        return _call(
            name,
            type,
            f"{low_code}, {high_code}, {_SCATTERED}",
            lambda grid: model.fetch_from_pair(grid, low(grid), high(grid), source(grid)),
        )

    yield pair("intel_sub_group_shuffle_down", lambda grid: grid.lane + _scattered(grid))
    yield pair("intel_sub_group_shuffle_up", lambda grid: grid.size + grid.lane - _scattered(grid))


def khr_shuffles(type):
    yield from _plain_shuffles("sub_group", type)
    yield _fetch("sub_group_shuffle_down", type, "1", lambda grid: grid.lane + 1)
    yield _fetch("sub_group_shuffle_up", type, "2", lambda grid: grid.lane - 2)


def broadcast(type, prefix="sub_group"):
    index = "(get_sub_group_id() + 3) % get_sub_group_size()"
    yield _fetch(f"{prefix}_broadcast", type, index, lambda grid: (grid.sub_group + 3) % grid.lanes)


def fold(type, kind, operator, prefix="sub_group"):
    code, values = _own(type)
    name = f"{prefix}_{kind}_{operator}"
    yield _call(name, type, code, lambda grid: model.fold(grid, values(grid), kind, operator))


def collectives(type, prefix="sub_group"):
    yield from broadcast(type, prefix)
    for kind in ("reduce", "scan_inclusive", "scan_exclusive"):
        for operator in ("add", "min", "max"):
            yield from fold(type, kind, operator, prefix)


def votes():
    """Any value but 0 is a yes, and Intel's runtime answers with exactly 0 or 1."""

    def expected(operator, yes):
        return lambda grid: model.fold(grid, yes(grid.item % 23).astype(np.int32), "reduce", operator)

    yield _call("sub_group_any", INT, "g % 23 == 2 ? -256 : 0", expected("max", lambda rest: rest == 2))
    yield _call("sub_group_all", INT, "g % 23 << (lane & 7)", expected("min", lambda rest: rest != 0))


def barrier(arguments="CLK_LOCAL_MEM_FENCE"):
    """Lanes swap through memory. The index is loaded, so that only the barrier can order the two."""
    code, values = _own(UINT)
    at = "((__local uint *)tile)"
    swap = f"{at}[id] = {code}; sub_group_barrier({arguments}); "
    swap += f"OUT[g] = {at}[id - lane + {_SCATTERED} % get_sub_group_size()]; barrier(CLK_LOCAL_MEM_FENCE);"
    yield Probe(
        "sub_group_barrier",
        UINT,
        swap,
        lambda grid: model.fetch(grid, values(grid), _scattered(grid) % grid.lanes),
    )


def blocks(suffix, type, space):
    element, width = type
    read, write = (
        f"intel_sub_group_block_{verb}{suffix}{width if width > 1 else ''}" for verb in ("read", "write")
    )
    code, values = _own(type)

    def was_read(grid):
        return inputs(element)[model.block_places(grid, width)]

    def was_written(grid):
        memory = np.empty(len(grid.item) * width, DTYPES[element])
        memory[model.block_places(grid, width)] = values(grid)
        return memory.reshape(-1, width)

    if space == "__global":
        yield _call(read, type, f"in_{element} + first * {width}", was_read)
        yield Probe(
            write, type, f"{write}((__global {element} *)OUT + first * {width}, {code});", was_written
        )
        return
    own, block = f"((__local {type} *)tile)[id]", f"(__local {element} *)tile + (id - lane) * {width}"
    wait = "barrier(CLK_LOCAL_MEM_FENCE);"
    yield Probe(read, type, f"{own} = {code}; {wait} OUT[g] = {read}({block}); {wait}", was_read)
    yield Probe(write, type, f"{write}({block}, {code}); {wait} OUT[g] = {own}; {wait}", was_written)
