"""A packed port, launched several work-groups to one, writes what the unpacked port writes."""

from math import prod

import pytest

from clport.api import port_source
from clport.layer import facts, plans, wire
from clport.options import Options
from compiler.lower.programs import Piece, launch, outputs
from compiler.lower.staging.samples import TWO

QUERIES = ("local_id", "local_size", "group_id", "num_groups", "global_id", "global_size", "global_offset")
IDS = (
    "uint @_ids(uint axis) { return "
    + " + ".join(f"get_{q}(axis) * {37**i % 2**31}u" for i, q in enumerate(QUERIES))
    + "; }"
)
ALL_IDS = f"for (uint i = 0; i < 3; ++i) v = v * 7 + @_ids(i); v += sg + get_num_sub_groups(); {TWO}"
EXCHANGE = "v += sub_group_scan_inclusive_add(x);"
# Each with its number of work-groups, and the launched work-group that they make.
PACKED = {
    "line": (Piece(ALL_IDS, IDS, 8, (8, 1, 1)), (32,), (128, 1, 1)),
    "odd": (Piece(ALL_IDS, IDS, 16, (16, 1, 1)), (3, 6), (16, 2, 1)),
    "column": (Piece(ALL_IDS, IDS, 8, (1, 8, 1)), (4, 2), (32, 2, 1)),
    "cube": (Piece(ALL_IDS, IDS, 8, (2, 2, 2)), (2, 2, 4), (16, 2, 4)),
    "single": (Piece(ALL_IDS.replace(TWO, EXCHANGE), IDS, 1, (1, 1, 1)), (4, 2), (4, 2, 1)),
    "as_asked": (Piece(ALL_IDS, IDS, 8, (4, 2, 1)), (3, 3), (4, 2)),
    "loop_on_the_group_id": (
        Piece(f"for (int i = 0; i < in[get_group_id(0)] % 3; ++i) {EXCHANGE}", shape=(8, 1, 1)),
        (4, 4),
        (8, 4, 1),
    ),
    "leaving": (Piece(f"if (get_group_id(1) == 1) return; {EXCHANGE}", shape=(8, 1, 1)), (4, 4), (32, 1, 1)),
}
SPINS = "while (get_group_id(0) && !atomic_or(out + 99, 0));"


def port(source, target="local", pack=128, **settings):
    return port_source(source, "k.cl", Options(target, {}, pack=pack, **settings))


def note_of(ported, name="k"):
    fields = wire.decode(facts.table(ported._plans, Options("nvidia", pack=128), {}))
    return plans.Note.read(fields[fields.index(name.encode()) + 2])


def run_all(worker, names, pack, options=()):
    texts, launches = [], []
    for name in names:
        piece, groups, packed_group = PACKED[name]
        ported, shape = port(piece.source(name), pack=pack), piece.shape[: len(groups)]
        extents = tuple(map(prod, zip(groups, shape, strict=True)))
        plan = plans.plan(plans.Launch(name, extents, shape, (0, 0, 0), 256), note_of(ported, name))
        assert plan.local_size == (packed_group if pack else shape)
        offset = (*(5, 3, 2)[: len(groups)], 0, 0)[: len(plan.global_size)]
        texts.append(ported.text)
        launches.append(launch(name, plan.global_size, plan.local_size, offset=offset))
    return outputs(worker, "".join(texts), launches, options)


@pytest.fixture(autouse=True)
def _pack_small_launches(monkeypatch):
    monkeypatch.setattr(plans, "_LEAST_GROUPS", 0)


def test_ids_and_exchanges_are_the_kernels_own(oclgrind, pocl):
    wanted = run_all(oclgrind, PACKED, 0, ["-cl-opt-disable"])
    assert run_all(oclgrind, PACKED, 128, ["-cl-opt-disable"]) == wanted
    found = run_all(pocl, ["cube", "loop_on_the_group_id"], 128)
    assert found == {name: wanted[name] for name in found}


@pytest.mark.parametrize("target", ["local", "nvidia"])
@pytest.mark.parametrize(
    "body",
    [
        "__local uint own; own = 1; v += own;",
        "barrier(CLK_GLOBAL_MEM_FENCE);",
        "v += work_group_reduce_add(x);",
        "v += get_work_dim();",
        "v += get_local_linear_id();",
        SPINS,
    ],
)
def test_a_kernel_that_could_tell_is_not_packed(body, target):
    assert note_of(port(Piece(EXCHANGE, shape=(8, 1, 1)).source(), target)).axes == [0, 1, 2]
    assert not note_of(port(Piece(body + EXCHANGE, shape=(8, 1, 1)).source(), target)).shape


def test_nor_is_one_of_two_sub_groups_or_one_that_is_not_optimized():
    assert not note_of(port(Piece(EXCHANGE).source())).shape
    assert not note_of(port(Piece(EXCHANGE, shape=(8, 1, 1)).source(), optimize=False)).shape


def test_nor_are_kernels_that_share_a_helper_with_ids():
    first = Piece(f"v += a_ids(0); {EXCHANGE}", IDS, shape=(8, 1, 1))
    assert note_of(port(first.source("a")), "a").shape
    assert not note_of(port(first.source("a") + first._replace(above="").source("b")), "a").shape


@pytest.mark.parametrize(
    ("body", "axes", "is_in_step"),
    [
        (f"if (get_group_id(0)) return; {EXCHANGE}", [0, 1, 2], True),
        (f"if (get_group_id(0)) {EXCHANGE}", [1, 2], True),
        ("if (lane < 2) v += SH(x + 1, 1);", [0, 1, 2], False),
    ],
)
def test_a_warp_waits_as_one_only_if_its_work_groups_stay_together(body, axes, is_in_step):
    ported = port(Piece(body, shape=(8, 1, 1)).source(), "nvidia")
    assert note_of(ported).axes == axes
    assert ("CLPORT_IN_STEP" in ported.text.rpartition("__kernel")[2]) == is_in_step


@pytest.mark.parametrize(
    "piece",
    [
        Piece("v += (get_group_id)(0);"),
        Piece(EXCHANGE, "#undef get_group_id"),
        Piece(EXCHANGE, "#ifdef get_local_id\n#endif"),
        Piece(f"v += linked(); {EXCHANGE}", "uint linked(void);"),
    ],
    ids=["in_parentheses", "undefined", "tested", "linked"],
)
def test_a_kernel_that_could_get_past_the_macros_is_not_packed(piece):
    assert not note_of(port(piece._replace(size=16).source())).shape
    assert note_of(port(Piece(EXCHANGE, size=16).source())).shape
