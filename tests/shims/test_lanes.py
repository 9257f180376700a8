"""Ballots, non-uniform and clustered folds, rotations, Qualcomm's shuffles and work-group collectives."""

import re

import pytest

from . import lanes
from .data import Type
from .lanes import ARITHMETIC, BITWISE, LOGICAL
from .probes import INT, SCALARS, UINT
from .routes import KHR, KHR_BY_BROADCASTS, KHR_WITHOUT_SHUFFLE, OCLGRIND, ORIGINAL, POCL, over

FLOAT = Type("float")
FAMILIES = {
    "folds": [*lanes.folds(UINT, (*ARITHMETIC, *BITWISE)), *lanes.folds(INT, LOGICAL)],
    "ballots": [*lanes.polls(), *lanes.masks(), *lanes.from_active_lanes(FLOAT), *lanes.equality_of_floats()],
    "rotations": [*lanes.rotations(FLOAT)],
    "qcom": [
        *lanes.qcom_shuffles(FLOAT, 4, 1),
        *lanes.qcom_shuffles(UINT, 8, 3),
        *lanes.qcom_shuffles(INT, None, 5),
    ],
    "work_group": [*lanes.work_group_collectives(INT), *lanes.work_group_votes()],
    "work_group_arithmetic": [
        lanes.work_group_fold(INT if operator in LOGICAL else UINT, kind, operator)
        for operator in ("mul", *BITWISE, *LOGICAL)
        for kind in lanes.KINDS
    ],
}
SAMPLE = [
    *lanes.polls(),
    *lanes.from_active_lanes(Type("long")),
    lanes.non_uniform_fold(FLOAT, "reduce", "min"),
    lanes.non_uniform_fold(Type("ushort"), "scan_exclusive", "mul"),
    lanes.clustered_reduce(FLOAT, "add", 4),
    *lanes.rotations(UINT),
    lanes.work_group_fold(FLOAT, "scan_exclusive", "max"),
    *list(lanes.qcom_shuffles(UINT, None, 3))[:2],
]


@over(OCLGRIND)
@pytest.mark.parametrize("family", FAMILIES)
def test_family(mismatches, family):
    assert not mismatches(FAMILIES[family], 8, [(21,)])


@over(ORIGINAL)
def test_the_model_agrees_with_intel(mismatches):
    """Its runtime gives any number for true, and is wrong in `work_group_all(256)` and `logical_xor`."""
    lacking = ("qcom", "work_group_arithmetic")
    probes = (probe for family, each in FAMILIES.items() if family not in lacking for probe in each)
    right = [
        each._replace(code=each.code.replace("OUT[g] = ", "OUT[g] = !!"))
        if re.search("logical|_any|_all", each.builtin)
        else each
        for each in probes
        if not re.search("logical_xor|work_group_all", each.builtin)
    ]
    assert not mismatches(right, 8, [(24,)], ["-cl-std=CL2.0"])


@over(OCLGRIND, KHR)
@pytest.mark.parametrize("size", [4, 16, *(pytest.param(each, marks=pytest.mark.slow) for each in (32, 128))])
def test_size(mismatches, size):
    assert not mismatches([*SAMPLE, *lanes.masks()], size, [(size + 5,), (3, 5, 2)])


@over(OCLGRIND)
def test_sets_of_128_lanes(mismatches):
    assert not mismatches([*lanes.polls(), *lanes.masks()], 128, [(133,)])


@pytest.mark.slow
@over(POCL, KHR_WITHOUT_SHUFFLE, KHR_BY_BROADCASTS)
def test_lesser_devices(mismatches):
    assert not mismatches(SAMPLE, 8, [(21,)])


@over(OCLGRIND, POCL, KHR)
def test_work_group_larger_than_the_scratch(mismatches):
    probes = [lanes.work_group_fold(Type("long"), kind, "add") for kind in lanes.KINDS]
    assert not mismatches([*probes, *lanes.work_group_votes()], 16, [(300,)])


@over(OCLGRIND, KHR)
@pytest.mark.parametrize("shape", [(5, 3), (3, 5, 4)])
def test_broadcast_by_several_ids(mismatches, shape):
    assert not mismatches([lanes.work_group_broadcast(FLOAT, len(shape))], 8, [shape])


@pytest.mark.slow
@over(OCLGRIND, KHR)
@pytest.mark.parametrize("type", SCALARS, ids=str)
def test_type(mismatches, type):
    is_real = type.element in ("half", "float", "double")
    probes = [
        *lanes.folds(type, ARITHMETIC if is_real else (*ARITHMETIC, *BITWISE)),
        *lanes.rotations(type),
        *list(lanes.from_active_lanes(type))[: 2 if type.element == "half" else 3],
        *lanes.qcom_shuffles(type, 8, 3),
        *(lanes.work_group_collectives(type) if is_real or type.bytes >= 4 else ()),
    ]
    assert not mismatches(probes, 16, [(21,)])
