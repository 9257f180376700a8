"""Probes of Khronos's and Intel's sub-group extensions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from clport.catalog.builtins import BUILTINS, Builtin, Kind
from clport.probe.model import (
    ADD,
    AND,
    MAX,
    MIN,
    MUL,
    OR,
    SUB_GROUPS,
    XOR,
    Item,
    Members,
    Model,
    Operator,
    Probe,
    Scope,
    fold,
    scans,
    vote,
)

_BYTES = {"uchar": 1, "ushort": 2, "uint": 4, "ulong": 8}
_CLUSTER = 2  # no wider than any sub-group but one of a single lane

Row = tuple[str, Model]
"""A row is a call, whose first word is the built-in, and the model of its result."""


def probes() -> Iterator[Probe]:
    for family in (_core, _shuffles, _ballots, _non_uniform, _blocks):
        yield from family()
    yield from (replace(each, is_variant=True) for each in _other_types())


def _probes(claims: tuple[str, ...], scope: Scope, *rows: Row) -> Iterator[Probe]:
    for code, model in rows:
        yield Probe(code.lstrip("!").partition("(")[0], claims, code, model, scope)


def _peers(w: Item) -> list[Item]:
    return list(w.peers.values())


def _cluster(w: Item) -> list[Item]:
    return [each for each in _peers(w) if each.lane // _CLUSTER == w.lane // _CLUSTER]


def _count_sub_groups(w: Item) -> int:
    return len({each.sub_group for each in w.group})


def _core() -> Iterator[Probe]:
    # The kernel itself uses these four; the search checks that their answers fit together.
    yield from _probes(
        SUB_GROUPS,
        Scope.ANY_LANES,
        ("get_sub_group_id()", lambda w: w.sub_group),
        ("get_sub_group_local_id()", lambda w: w.lane),
        ("get_max_sub_group_size()", lambda w: w.width),
        ("get_sub_group_size()", lambda w: w.size),
        ("get_num_sub_groups()", _count_sub_groups),
    )
    yield from _probes(
        ("cl_khr_subgroups", "__opencl_c_subgroups"),
        Scope.ANY_LANES,
        ("get_enqueued_num_sub_groups()", _count_sub_groups),
    )
    yield from _probes(
        SUB_GROUPS,
        Scope.SUB_GROUP,
        ("sub_group_broadcast(x, (sub_group + 1) % size)", lambda w: w.x_of((w.sub_group + 1) % w.size)),
        ("sub_group_reduce_add((float)(x % 256))", lambda w: sum(each.x % 256 for each in _peers(w))),
    )
    for kind, members in scans(_peers):
        for how in (ADD, MIN, MAX):
            yield fold(f"sub_group_{kind}_{how.name}", SUB_GROUPS, Scope.SUB_GROUP, how, members)
    yield vote("sub_group_any", SUB_GROUPS, Scope.SUB_GROUP, OR, _peers)
    yield vote("sub_group_all", SUB_GROUPS, Scope.SUB_GROUP, AND, _peers)
    wait = "sub_group_barrier(CLK_LOCAL_MEM_FENCE);"
    yield Probe(
        "sub_group_barrier",
        SUB_GROUPS,
        "tile[(lane + 1) % size]",
        lambda w: w.x_of((w.lane + 1) % w.size),
        Scope.SUB_GROUP,
        before=f"{wait} tile[lane] = x; {wait}",
    )


def _shuffles() -> Iterator[Probe]:
    for prefix, claim in (("", "cl_khr_subgroup_shuffle"), ("intel_", "cl_intel_subgroups")):
        yield from _probes(
            (claim,),
            Scope.ANY_LANES,
            (f"{prefix}sub_group_shuffle(x, z % size)", lambda w: w.x_of(w.z % w.size)),
            (f"{prefix}sub_group_shuffle_xor(x, z % size)", lambda w: w.x_of(w.lane ^ w.z % w.size)),
        )
    yield from _probes(
        ("cl_khr_subgroup_shuffle_relative",),
        Scope.ANY_LANES,
        ("sub_group_shuffle_up(x, z % (lane + 1))", lambda w: w.x_of(w.lane - w.z % (w.lane + 1))),
        ("sub_group_shuffle_down(x, z % (size - lane))", lambda w: w.x_of(w.lane + w.z % (w.size - w.lane))),
    )
    yield from _probes(
        ("cl_khr_subgroup_rotate",),
        Scope.ANY_LANES,
        ("sub_group_rotate(x, 3)", lambda w: w.x_of((w.lane + 3) % w.width)),
        (f"sub_group_clustered_rotate(x, 1, {_CLUSTER})", lambda w: w.x_of(w.lane ^ 1)),
    )

    def of_pair(w: Item, index: int) -> int | None:
        return w.x_of(index) if index < w.width else w.y_of(index - w.width)

    yield from _probes(
        ("cl_intel_subgroups",),
        Scope.ANY_LANES,
        ("intel_sub_group_shuffle((uint4)(x, x, y, x), z % size).z", lambda w: w.y_of(w.z % w.size)),
        ("intel_sub_group_shuffle_down(x, y, z % size)", lambda w: of_pair(w, w.lane + w.z % w.size)),
        ("intel_sub_group_shuffle_up(x, y, z % size)", lambda w: of_pair(w, w.width + w.lane - w.z % w.size)),
    )


def _ballots() -> Iterator[Probe]:
    def word(lanes: Iterable[int]) -> int:
        return sum(1 << lane for lane in lanes if lane < 32)

    def marked(w: Item) -> list[int]:
        """Returns the lanes that `bits` names. They are the same for a whole sub-group, and never none."""
        return [lane for lane in range(w.width) if (0x9D2C5681 * (w.sub_group + 1) | 1) >> lane % 32 & 1]

    bits = "(uint4)(0x9D2C5681u * (sub_group + 1) | 1)"
    yield from _probes(
        ("cl_khr_subgroup_ballot",),
        Scope.ANY_LANES,
        ("sub_group_non_uniform_broadcast(x, size - 1)", lambda w: w.x_of(w.size - 1)),
        ("sub_group_broadcast_first(x)", lambda w: _peers(w)[0].x),
        ("sub_group_ballot((int)(x & 1)).x", lambda w: word(each.lane for each in _peers(w) if each.x & 1)),
        (f"!!sub_group_inverse_ballot({bits})", lambda w: w.lane in marked(w)),
        (f"!!sub_group_ballot_bit_extract({bits}, z % size)", lambda w: w.z % w.size in marked(w)),
        (f"sub_group_ballot_bit_count({bits})", lambda w: len(marked(w))),
        (f"sub_group_ballot_inclusive_scan({bits})", lambda w: sum(lane <= w.lane for lane in marked(w))),
        (f"sub_group_ballot_exclusive_scan({bits})", lambda w: sum(lane < w.lane for lane in marked(w))),
        (f"sub_group_ballot_find_lsb({bits})", lambda w: marked(w)[0]),
        (f"sub_group_ballot_find_msb({bits})", lambda w: marked(w)[-1]),
        ("get_sub_group_eq_mask().x", lambda w: word([w.lane])),
        ("get_sub_group_ge_mask().x", lambda w: word(range(w.lane, w.width))),
        ("get_sub_group_gt_mask().x", lambda w: word(range(w.lane + 1, w.width))),
        ("get_sub_group_le_mask().x", lambda w: word(range(w.lane + 1))),
        ("get_sub_group_lt_mask().x", lambda w: word(range(w.lane))),
    )


def _non_uniform() -> Iterator[Probe]:
    claims = ("cl_khr_subgroup_non_uniform_vote",)
    yield vote("sub_group_non_uniform_any", claims, Scope.ANY_LANES, OR, _peers)
    yield vote("sub_group_non_uniform_all", claims, Scope.ANY_LANES, AND, _peers)
    yield from _probes(
        claims,
        Scope.ANY_LANES,
        ("!!sub_group_elect()", lambda w: w.lane == min(w.peers)),
        (
            "!!sub_group_non_uniform_all_equal(sub_group % 2 * x)",
            lambda w: len({w.sub_group % 2 * each.x for each in _peers(w)}) == 1,
        ),
    )
    families = [
        (f"sub_group_non_uniform_{kind}", "cl_khr_subgroup_non_uniform_arithmetic", members, "")
        for kind, members in scans(_peers)
    ]
    families += [
        ("sub_group_clustered_reduce", "cl_khr_subgroup_clustered_reduce", _cluster, f", {_CLUSTER}")
    ]
    for stem, claim, members, rest in families:
        for how in (ADD, MUL, MIN, MAX, AND, OR, XOR):
            yield fold(f"{stem}_{how.name}", (claim,), Scope.ANY_LANES, how, members, rest)
        for how in (AND, OR, XOR):
            yield vote(f"{stem}_logical_{how.name}", (claim,), Scope.ANY_LANES, how, members, rest)


def _other_types() -> Iterator[Probe]:
    yield from _probes(
        ("cl_khr_subgroup_extended_types",),
        Scope.SUB_GROUP,
        ("sub_group_broadcast((uint2)(x, y), size - 1).y", lambda w: w.y_of(w.size - 1)),
        ("sub_group_reduce_max((uchar)x)", lambda w: max(each.x % 256 for each in _peers(w))),
    )

    def fold_shorts(how: Operator, members: Members, w: Item) -> int:
        return how.fold(each.x % 256 for each in members(w)) & 0xFFFF

    yield from _probes(
        ("cl_intel_subgroups_short",),
        Scope.SUB_GROUP,
        ("intel_sub_group_broadcast((ushort)(x % 256), 0u)", lambda w: w.peers[0].x % 256),
        *(
            (f"intel_sub_group_{kind}_{how.name}((ushort)(x % 256))", partial(fold_shorts, how, members))
            for kind, members in scans(_peers)
            for how in (ADD, MIN, MAX)
        ),
    )


def _blocks() -> Iterator[Probe]:
    for builtin in BUILTINS.values():
        # No extension promises `_us16` for global memory.
        if builtin.kind.is_block and not builtin.name.endswith("_us16"):
            yield (_block_read if builtin.kind is Kind.BLOCK_READ else _block_write)(builtin)


def _block_read(row: Builtin) -> Probe:
    size = _BYTES[row.element]

    def element(w: Item, k: int) -> int:
        start = 64 * w.sub_group + size * (w.lane + k * w.width)
        return int.from_bytes(w.data[start : start + size], "little")

    call = f"{row.name}((const global {row.element}*)(in + 16 * sub_group))"
    parts = [f"v.s{k:x}" for k in range(row.width)] if row.width > 1 else ["v"]
    return _block(row, f"const {_type_of(row)} v = {call};", parts, element)


def _block_write(row: Builtin) -> Probe:
    def element(w: Item, k: int) -> int:
        return (w.x + k + row.width) % (1 << min(8 * _BYTES[row.element], 32))

    pointer = f"((global {row.element}*)spare)"
    values = ", ".join(f"({row.element})(x + {k + row.width})" for k in range(row.width))
    wait = "sub_group_barrier(CLK_GLOBAL_MEM_FENCE);"
    before = f"{wait} {row.name}({pointer}, ({_type_of(row)})({values})); {wait}"
    return _block(row, before, [f"{pointer}[lane + {k} * width]" for k in range(row.width)], element)


def _block(row: Builtin, before: str, parts: list[str], element: Callable[[Item, int], int]) -> Probe:
    """Returns the probe of a block read or write. It weighs the elements, so that their order counts."""

    def model(w: Item) -> int | None:
        return sum((2 * k + 1) * element(w, k) for k in range(row.width)) if w.size == w.width else None

    code = " + ".join(f"{2 * k + 1} * (uint){part}" for k, part in enumerate(parts))
    is_variant = row.extension != "cl_intel_subgroups" or row.width > 1
    return Probe(row.name, (row.extension,), code, model, Scope.SUB_GROUP, before, is_variant)


def _type_of(row: Builtin) -> str:
    return row.element + (str(row.width) if row.width > 1 else "")
