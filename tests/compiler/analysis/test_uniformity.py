"""How much the argument of `probe` varies."""

import pytest

from clport.compiler.analysis.uniformity import Level
from compiler.analysis.studies import analysis_of
from compiler.lower.sketches import kernel

GROUP, SUB_GROUP, LANE = Level


def level(body, helpers="", **settings):
    source = kernel(f"{body}\nv = intel_sub_group_shuffle(v, 0);", f"void probe(int x) {{}}\n{helpers}")
    analysis = analysis_of(source, **settings)
    [call] = [call for each in analysis.bodies.values() for call in each.calls if call.first.text == "probe"]
    return analysis.uniformity.level(call.arguments[0])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("n + get_group_id(0) * get_num_sub_groups()", GROUP),
        ("in[n]", GROUP),
        ("sg", SUB_GROUP),
        ("in[sg]", SUB_GROUP),
        ("sub_group_reduce_add(v)", SUB_GROUP),
        ("intel_sub_group_shuffle(v, n)", SUB_GROUP),
        ("intel_sub_group_shuffle(v, lane)", LANE),
        ("sub_group_scan_inclusive_add(1)", LANE),
        ("lid / 16", LANE),
        ("get_local_id(1)", LANE),
        ("atomic_inc(out)", LANE),
        ("HOST_CONSTANT", GROUP),
        ("HOST_CALL(n)", LANE),
    ],
)
def test_values(value, expected):
    assert level(f"probe({value});") is expected


@pytest.mark.parametrize(
    ("value", "shape", "expected"),
    [
        ("lid / 16", (32, 1, 1), SUB_GROUP),
        ("lid >> 3", (32, 1, 1), LANE),
        ("lid - lane", (32, 1, 1), SUB_GROUP),
        ("lid / 16", (24, 2, 1), LANE),
        ("g / 16", (32, 1, 1), LANE),
        ("get_local_id(1)", (16, 4, 1), SUB_GROUP),
        ("get_local_id(1)", (8, 4, 1), LANE),
        ("get_global_id(1)", (32, 1, 1), GROUP),
        ("sg", (16, 1, 1), GROUP),
    ],
)
def test_a_known_shape_proves_more(value, shape, expected):
    assert level(f"probe({value});", local_size=shape) is expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("int x = 0; if (sg) x = 1; probe(x);", SUB_GROUP),
        ("int x = 0; lane && x++; probe(x);", LANE),
        ("if (lane) for (int i = 0; i < n; ++i) probe(i);", GROUP),
        ("int i = 0; for (; i < n; ++i) if (i == sg) break; probe(i);", SUB_GROUP),
        ("int x = 0; for (int i = 0; i < n; ++i) { if (lane) continue; ++x; } probe(x);", LANE),
        ("int x = 0; if (sg) goto end; x = 1; end: probe(x);", SUB_GROUP),
        ("int x = 0, *p = &x; *p = lane; probe(x);", LANE),
        ("int a[2] = {0}; a[sg] = 1; probe(a[0]);", SUB_GROUP),
        ("int x = 0; { int x = lane; } probe(x);", GROUP),
    ],
)
def test_control_flow_reaches_variables(body, expected):
    assert level(body) is expected


def test_a_helper_is_as_varied_as_its_arguments_and_returns():
    assert level("f(n); f(sg);", "void f(int x) { probe(x); }") is SUB_GROUP
    assert level("probe(f(lane));", "int f(int x) { if (x) return 1; return 2; }") is LANE


def test_a_global_in_parentheses_is_not_a_cast():
    assert level("probe((bias)(lane));", "int bias(int x) { return 3; }") is GROUP


@pytest.mark.parametrize(("value", "expected"), [("n + 1", GROUP), ("sg", SUB_GROUP), ("in[lane]", LANE)])
def test_a_part_of_what_a_varying_variable_takes_has_its_own_level(value, expected):
    analysis = analysis_of(kernel(f"int x = lane; x += abs({value}); v = intel_sub_group_shuffle(v, 0);"))
    [call] = [call for each in analysis.bodies.values() for call in each.calls if call.first.text == "abs"]
    assert analysis.uniformity.level(call.arguments[0]) is expected


@pytest.mark.parametrize("value", ["y = lane", "lane && y++", "({ if (lane) y = 1; 0; })", "pass_on(lane)"])
def test_effects_count_in_what_a_varying_variable_takes(value):
    helper = "int pass_on(int x) { probe(x); return 0; }"
    assert level(f"int x = lane, y = 0; x = {value}; pass_on(y);", helper) is LANE
