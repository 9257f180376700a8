"""Leaving out a macro's repeated statements never changes a port."""

import pytest

import clport
from analysis.studies import study_of
from clport.analysis.forecast import likely_division
from passes.sketches import kernel

STEP = "y = sub_group_broadcast(w.s{0}, {1}); sum.x += (w.s{0} & {1}u) * y; sum.y -= mad(w.s{0}, y, {1});"


def source(use, extra=""):
    steps = " ".join(STEP.format(index % 4, index) + extra for index in range(16))
    body = f"uint y; uint2 sum = 0; uint4 w = v; __local uint t[64];\n{use}\nv = sum.x;"
    return kernel(body, f"#define STEPS {steps}")


@pytest.mark.parametrize(
    ("text", "is_abridged"),
    [
        (source("STEPS"), True),
        (source("for (int i = 0; i < sg; ++i) { STEPS }"), True),
        (source("if (lane & 1) { STEPS }", "w.s1 += 1;"), True),
        (source("if (sg) STEPS"), True),
        (source("if (sg) { STEPS }", "t[lid] = t[lid ^ 1];"), False),
        (source("if (sg) { STEPS }", "y = w.s0 * *in;"), False),
    ],
)
def test_port_is_the_same(text, is_abridged, monkeypatch):
    assert bool(study_of(text).unit.abridged_uses) == is_abridged
    port = clport.rewrite(text, target="local")
    monkeypatch.setattr("clport.analysis.unit.abridged", lambda item: (item.tokens, set()))
    assert port.ok
    assert port == clport.rewrite(text, target="local")


@pytest.mark.parametrize(
    ("body", "needs_all"),
    [
        ("t[lid] = v; barrier(CLK_LOCAL_MEM_FENCE); LOADS", False),
        ("t[lid] = v; LOADS", False),
        ("if (sg) { LOADS } t[lid] = v;", False),
        ("if (lane == 0) t[20] = v; LOADS", True),
        ("LOADS if (lane == 0) t[20] = v;", True),
        ("LOADS if (lane == 0) t[60] = v;", True),
        ("{ uint t[8] = {0}; if (lane & 1) { LOADS v = sub_group_reduce_add(v); } }", True),
    ],
)
def test_loads_that_were_left_out_are_not_missed(body, needs_all, monkeypatch):
    loads = " ".join(f"sum.x += t[{index}] * v;" for index in range(40))
    text = kernel(
        f"uint2 sum = 0; __local uint t[64];\n{body}\nv = sub_group_reduce_add(sum.x);",
        f"#define LOADS {loads}",
    )
    study, port = study_of(text), clport.rewrite(text, target="local")
    assert study.unit.abridged_uses
    assert study.needs_all_statements == needs_all
    monkeypatch.setattr("clport.analysis.unit.abridged", lambda item: (item.tokens, set()))
    assert port.ok
    assert port == clport.rewrite(text, target="local")


@pytest.mark.parametrize(("count", "condition"), [(800, "defined(GUARD)"), (3, "None")])
def test_a_large_template_is_divided_before_it_is_analysed(count, condition):
    body = "#ifdef GUARD\nif (sg) {\n#else\n{\n#endif\n" + "v += sub_group_reduce_add(v);" * count + "}"
    assert str(likely_division(study_of(kernel(body)).unit)) == condition


def test_the_count_that_shifts_an_id_is_not_a_detail():
    steps = " ".join(f"x += (id >> {0 if index == 9 else 4}) * w.s0;" for index in range(40))
    text = f"""#define STEPS {steps}
        __attribute__((intel_reqd_sub_group_size(16))) __attribute__((reqd_work_group_size(16, 1, 1)))
        __kernel void k(__global int* out, int4 w) {{
            int id = get_local_id(0), x = 0;
            STEPS
            if (x > 3) out[id] = sub_group_reduce_add(id);
        }}"""
    assert "CLPORT_IF (x > 3)" in clport.rewrite(text, target="local").text
