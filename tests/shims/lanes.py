"""Probes of the built-ins that count only active lanes, work in clusters, or span the work-group.

A `where` is a condition, in OpenCL C and as a function of the grid. Lanes that fail it skip the call.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import model
from .data import DTYPES, Type, inputs
from .probes import INT, UINT, Probe, _own

MASK = Type("uint", 4)
KINDS = ("reduce", "scan_inclusive", "scan_exclusive")
ARITHMETIC, BITWISE = ("add", "min", "max", "mul"), ("and", "or", "xor")
LOGICAL = tuple(f"logical_{each}" for each in BITWISE)


class Where(NamedTuple):
    code: str
    active: Callable


EVERYWHERE = Where("", lambda grid: np.ones(len(grid.item), bool))
SOMEWHERE = Where("if (in_uint[g + 3] % 3) ", lambda grid: inputs("uint")[grid.item + 3] % 3 != 0)


def _call(builtin, type, arguments, expected, where=EVERYWHERE):
    """`expected` takes the grid and which work-items are active."""

    def of_active(grid):
        active = where.active(grid)
        found = np.ma.array(expected(grid, active))
        found[~active] = np.ma.masked
        return found

    return Probe(builtin, type, f"{where.code}OUT[g] = {builtin}({arguments});", of_active)


def _predicate(modulus):
    """Any value but 0 is a yes."""
    return (
        f"(int)(in_uint[g] % {modulus} << 8)",
        lambda grid: (inputs("uint")[grid.item] % modulus != 0).astype(np.int32)[:, None],
    )


def _operand(type, operator):
    if operator in LOGICAL:
        return _predicate(2 if operator != "logical_and" else 9)
    if operator != "mul" or type.element in ("uchar", "ushort", "uint", "ulong"):
        return _own(type)
    factors = np.array([2, -1, -1, *[1] * 14], DTYPES[type.element])  # so that no product overflows
    return f"({type})(g % 37 == 0 ? 2 : g % 37 < 3 ? -1 : 1)", lambda grid: factors[
        np.minimum(grid.item % 37, 3)
    ][:, None]


def _folded(values, operator, spans):
    def expected(grid, active):
        found = model.fold_spans(values(grid), active, *spans(grid), operator.removeprefix("logical_"))
        return found & 1 if operator in LOGICAL else found

    return expected


def _spans(kind, first, end, item):
    return first, {"reduce": end, "scan_inclusive": item + 1, "scan_exclusive": item}[kind]


def non_uniform_fold(type, kind, operator, where=SOMEWHERE):
    code, values = _operand(type, operator)
    expected = _folded(values, operator, lambda g: _spans(kind, g.first, g.first + g.lanes, g.item))
    return _call(f"sub_group_non_uniform_{kind}_{operator}", type, code, expected, where)


def clustered_reduce(type, operator, width, where=SOMEWHERE):
    def spans(grid):
        start = grid.first + grid.lane // width * width
        return start, np.minimum(start + width, grid.first + grid.lanes)

    code, values = _operand(type, operator)
    name = f"sub_group_clustered_reduce_{operator}"
    return _call(name, type, f"{code}, {width}", _folded(values, operator, spans), where)


def folds(type, operators):
    for operator in operators:
        yield from (non_uniform_fold(type, kind, operator) for kind in KINDS)
        yield clustered_reduce(type, operator, 4)


def rotations(type):
    code, values = _own(type)

    def rotated(delta, width):
        def expected(grid, _):
            run = width or grid.size
            return model.fetch(grid, values(grid), grid.lane // run * run + (grid.lane + delta) % run)

        return expected

    yield _call("sub_group_rotate", type, f"{code}, -3", rotated(-3, None))
    yield _call("sub_group_rotate", type, f"{code}, 131", rotated(131, None))
    yield _call("sub_group_clustered_rotate", type, f"{code}, -1, 4", rotated(-1, 4))


def _leader(grid, active):
    return np.array(
        [np.argmax(active[at : at + count]) for at, count in zip(grid.first, grid.lanes, strict=True)]
    )


def _among(grid, yes):
    """For each work-item, a row of 128 flags: the lanes of its sub-group for which `yes` holds."""
    lanes = np.arange(128)
    exists = lanes < grid.lanes[:, None]
    return exists & yes[np.where(exists, grid.first[:, None] + lanes, 0)]


def _packed(flags):
    return np.packbits(flags, axis=1, bitorder="little").view(np.uint32)


def polls(where=SOMEWHERE):
    code, yes = _predicate(4)

    def voters(grid, active):
        return _among(grid, active & (yes(grid)[:, 0] != 0))

    def is_unanimous(grid, active):
        return (voters(grid, active) == _among(grid, active)).all(axis=1)

    yield _call("sub_group_ballot", MASK, code, lambda *at: _packed(voters(*at)), where)
    yield _call("sub_group_elect", INT, "", lambda grid, on: grid.lane == _leader(grid, on), where)
    yield _call("sub_group_non_uniform_any", INT, f"!{code}", lambda *at: ~is_unanimous(*at), where)
    yield _call("sub_group_non_uniform_all", INT, code, is_unanimous, where)


def from_active_lanes(type, where=SOMEWHERE):
    code, values = _own(type)

    def from_first(grid, active):
        return model.fetch(grid, values(grid), _leader(grid, active))

    def from_second(grid, active):
        found = model.fetch(grid, values(grid), np.ones_like(grid.lane))
        found[~active[np.minimum(grid.first + 1, len(active) - 1)]] = np.ma.masked
        return found

    def are_equal(grid, active):
        odd = grid.item % 11 == 5
        return ~(_among(grid, active & odd).any(axis=1) & _among(grid, active & ~odd).any(axis=1))

    yield _call("sub_group_broadcast_first", type, code, from_first, where)
    yield _call("sub_group_non_uniform_broadcast", type, f"{code}, 1", from_second, where)
    yield _call("sub_group_non_uniform_all_equal", INT, f"({type})(g % 11 == 5)", are_equal, where)


def equality_of_floats():
    name = "sub_group_non_uniform_all_equal"
    yield _call(name, INT, "lane & 1 ? -0.0f : 0.0f", lambda _, active: active)
    yield _call(name, INT, "as_float(in_uint[g] | 0x7FC00000)", lambda _, active: ~active)


def masks():
    code, values = _own(MASK)
    bits = np.arange(128)

    def flags(grid):
        found = np.unpackbits(values(grid).copy().view(np.uint8), axis=1, bitorder="little")
        return found.astype(bool)

    def within(grid):
        return flags(grid) & (bits < grid.size)

    def found(position):
        return lambda grid, _: np.ma.array(position(within(grid)), mask=~within(grid).any(axis=1))

    def mask(relation):
        return lambda grid, _: _packed(relation(bits, grid.lane[:, None]) & (bits < grid.size))

    def count(relation):
        return lambda grid, _: (flags(grid) & relation(bits, grid.lane[:, None])).sum(axis=1)

    relations = {"eq": np.equal, "ge": np.greater_equal, "gt": np.greater, "le": np.less_equal, "lt": np.less}
    yield from (_call(f"get_sub_group_{name}_mask", MASK, "", mask(each)) for name, each in relations.items())
    stem = "sub_group_ballot"
    yield _call(f"{stem}_bit_count", UINT, code, lambda grid, _: within(grid).sum(axis=1))
    yield _call(f"{stem}_inclusive_scan", UINT, code, count(np.less_equal))
    yield _call(f"{stem}_exclusive_scan", UINT, code, count(np.less))
    yield _call(f"{stem}_find_lsb", UINT, code, found(lambda rows: rows.argmax(axis=1)))
    yield _call(f"{stem}_find_msb", UINT, code, found(lambda rows: 127 - rows[:, ::-1].argmax(axis=1)))
    yield _call(
        f"{stem}_bit_extract",
        INT,
        f"{code}, g * 7 % SIZE",
        lambda g, _: flags(g)[g.item, g.item * 7 % g.size],
    )
    uniform = "((__global const uint4 *)in_uint)[first]"
    yield _call("sub_group_inverse_ballot", INT, uniform, lambda grid, _: flags(grid)[grid.first, grid.lane])


def qcom_shuffles(type, width, offset):
    """`width` is 4, 8, or None for the whole sub-group."""
    (code, values), (default_code, defaults) = _own(type), _own(type, 7)
    mode = f"CLK_SUB_GROUP_SHUFFLE_WIDTH_{f'W{width}' if width else 'WAVE_SIZE'}_QCOM"

    def shuffled(move):
        def expected(grid, _):
            run = width or grid.size
            place = move(grid.lane % run, run)
            theirs = model.fetch(grid, values(grid), grid.lane // run * run + place)
            return np.ma.where(((place >= 0) & (place < run))[:, None], theirs, defaults(grid))

        return expected

    for way, move in {
        "up": lambda at, _: at - offset,
        "down": lambda at, _: at + offset,
        "rotate_up": lambda at, run: (at - offset) % run,
        "rotate_down": lambda at, run: (at + offset) % run,
        "xor": lambda at, _: at ^ offset,
    }.items():
        arguments = f"{code}, {offset}, {mode}, {default_code}"
        yield _call(f"qcom_sub_group_shuffle_{way}", type, arguments, shuffled(move))


def _group_start(grid):
    return grid.item - grid.item % grid.group_items


def work_group_fold(type, kind, operator):
    def spans(grid):
        return _spans(kind, _group_start(grid), _group_start(grid) + grid.group_items, grid.item)

    code, values = _operand(type, operator)
    if operator == "add":  # hundreds are summed, and the sum must stay exact
        code, values = (
            f"({type})(in_uint[g] % 7)",
            lambda grid: (inputs("uint")[grid.item] % 7).astype(DTYPES[type.element])[:, None],
        )
    return _call(f"work_group_{kind}_{operator}", type, code, _folded(values, operator, spans))


def work_group_broadcast(type, dimensions):
    """From the middle of a work-group of so many dimensions."""
    code, values = _own(type)

    def expected(grid, _):
        middle = np.ravel_multi_index([each // 2 for each in grid.shape], grid.shape, order="F")
        return values(grid)[_group_start(grid) + middle]

    ids = ", ".join(f"get_local_size({axis}) / 2" for axis in range(dimensions))
    return _call("work_group_broadcast", type, f"{code}, {ids}", expected)


def work_group_votes():
    def in_first_group(grid, _):
        return grid.item < grid.group_items

    yield _call("work_group_any", INT, "g == items - 1 ? -256 : 0", in_first_group)
    yield _call("work_group_all", INT, "g == 2 * items - 1 ? 0 : 256", in_first_group)


def work_group_collectives(type):
    yield work_group_broadcast(type, 1)
    yield from (work_group_fold(type, kind, operator) for kind in KINDS for operator in ARITHMETIC[:3])
