"""Leaving out a macro's repeated statements never changes a port."""

import pytest

import clport
from analysis.studies import study_of
from clport.analysis.forecast import likely_division
from passes.sketches import kernel

STEP = "y = sub_group_broadcast(w.s{0}, {1}); sum.x += (w.s{0} & {1}u) * y; sum.y -= mad(w.s{0}, y, {1});"


def whole(item):
    return item.tokens, {}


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
    monkeypatch.setattr("clport.analysis.unit.abridged", whole)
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
    monkeypatch.setattr("clport.analysis.unit.abridged", whole)
    assert port.ok
    assert port == clport.rewrite(text, target="local")


def repeated(statement, odd=None):
    return " ".join([statement] * 40 + [odd or statement] + [statement] * 40)


@pytest.mark.parametrize(
    ("steps", "body"),
    [
        (repeated("c.x += 4;"), "int2 c = 0; out[c.x + lane + 325] = v; STEPS v = out[c.x + lane];"),
        (repeated("c.x += 0;", "c.y += 1;"), "int2 c = 0; out[c.y + lane] = v; STEPS v = out[c.y + lane];"),
        (
            repeated("i += 64 * w.x;", "i += 1 * w.x;"),
            "__local uint t[999]; int2 w = n; int i = lane; t[i] = v; STEPS v = t[i];",
        ),
        (
            repeated("s.x += (uint)*(p + 0);", "s.x += (uint)*(p + 1);"),
            "uint2 s = 0; __global uint* p = out + lane; *p = v; STEPS v = s.x;",
        ),
        (
            repeated("s.x += convert_cell(out, 0);", "s.x += convert_cell(out, 1);"),
            "uint2 s = 0; out[lane] = v; STEPS v = s.x;",
        ),
        (
            repeated(
                "s.x += (get_group_id)(0) + (get_local_id)(3);",
                "s.x += (get_group_id)(0) + (get_local_id)(0);",
            ),
            "uint2 s = 0; STEPS if (s.x) v = sub_group_reduce_add(v);",
        ),
    ],
    ids=["steps", "component", "stride", "load", "helper", "call"],
)
def test_statements_that_make_an_address_are_not_missed(steps, body, monkeypatch):
    helper = "uint convert_cell(__global uint* p, int i) { return p[get_sub_group_local_id() + i]; }"
    text = kernel(body, f"{helper}\n#define STEPS {steps}").replace("out[g] = v;", "out[lane] = v;")
    study, port = study_of(text), clport.rewrite(text, target="local")
    monkeypatch.setattr("clport.analysis.unit.abridged", whole)
    assert port == clport.rewrite(text, target="local")
    assert study.needs_all_statements


def test_shuffles_that_were_left_out_count_towards_a_publication():
    others = repeated("sum.x += w.s0;")
    steps = f"{others} {repeated('sum.x += intel_sub_group_shuffle(w.s0, 1);')} {others}"
    text = kernel("uint2 sum = 0; uint4 w = v; STEPS v = sum.x;", f"#define STEPS {steps}")
    assert "CLPORT_PUBLISHES" in clport.rewrite(text, target="nvidia", local_size=(16, 1, 1)).text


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
