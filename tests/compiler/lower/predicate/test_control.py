"""What is restructured, what is left alone, and what is refused."""

import re

import pytest

import clport
from clport.portfile.unport import unport
from compiler.lower.sketches import kernel, reference
from support.cases import case, defines_of, run_case
from support.porting import must_port

SUM = "v = sub_group_reduce_add(v);"


def is_restructured(source, target="local", **settings):
    """Whether anything after the kernel's new first line differs from the original."""
    text = re.sub(r"#line .*\n", "", must_port(source, target=target, **settings).text)
    return not source.endswith(text.rpartition("CLPORT_EXCHANGES(")[2].partition("\n")[2])


@pytest.mark.parametrize("with_defines", [True, False])
def test_the_tiled_product_is_left_alone(with_defines):
    source = case("straight/gemm_tile").source
    defines = defines_of(source) if with_defines else None
    assert not is_restructured(source, defines=defines, optimize=False)
    assert unport(must_port(source, target="local", defines=defines).text) == source  # it has only marks


@pytest.mark.parametrize(
    "body",
    [
        f"if (n) {SUM}",
        f"if (get_group_id(0) > n) return; {SUM}",
        f"for (int i = 0; i < in[0]; ++i) {{ if (i == n) break; {SUM} }}",
        f"for (int i = 0; i < lane; ++i) {{ if (v & i) break; v++; }} {SUM}",
        f"for (int i = 0; i < 3; ++i) {{ {SUM} if (lane) continue; v++; }}",
        f"{SUM} if (lane) return;",
        "v = sub_group_reduce_add(lane < n ? in[lane] : 0);",
        "if (sg) v = intel_sub_group_block_read(in + 16 * sg);" + SUM,
    ],
)
def test_uniform_flow_is_left_alone(body):
    assert not is_restructured(kernel(body))


def test_a_uniform_loop_that_may_not_run_gets_only_the_mark_that_pocl_needs():
    body = f"for (int i = 0; i < n; ++i) {{ {SUM} if (lane) continue; v++; }}"
    assert not is_restructured(kernel(body), target="khr")
    assert body.replace("i < n", "CLPORT_JOIN_THEN i < n") in must_port(kernel(body), target="local").text


def test_what_is_known_saves_the_change():
    source = kernel(f"if (sg) {SUM}")
    assert is_restructured(source)
    assert not is_restructured(source, local_size=(16, 1, 1))
    assert not is_restructured(source, target="nvidia")


def test_comments_survive():
    port = must_port(kernel(f"if (sg) {{ // odd rows\n/* all lanes */ {SUM}\n}}"), target="local")
    assert "// odd rows" in port.text
    assert "/* all lanes */" in port.text


def test_a_break_in_the_head_of_a_loop_is_refused_at_its_line():
    port = clport.rewrite(kernel(f"while (({{ if (sg) break; v < 9; }}))\n{SUM}"), target="local")
    assert [(each.code, "break" in each.source_line) for each in port.diagnostics] == [("CP201", True)]


def test_inactive_work_items_join_a_barrier_that_is_an_operand(oclgrind):
    body = f"if (g >= 48) return; {SUM} barrier(CLK_LOCAL_MEM_FENCE)@ v++; {SUM}"
    operand, statement = (must_port(kernel(body.replace("@", each)), target="local").text for each in ",;")
    assert run_case(oclgrind, operand).tolist() == run_case(oclgrind, statement).tolist()


def test_cases_inside_loops_with_exchanges(intel, oclgrind, pocl):
    """Intel's runtime gets a jump into such a loop wrong, so it runs the same steps without one."""
    duff = kernel(f"""uint i = 0, j = 0;
    switch (g / 16) {{
        while (i < 3) {{
        case 0: {SUM}
        case 1: v ^= lane;
            for (j = 0; j < 2; ++j) {{ v += lane; default: v += sub_group_reduce_max(v); }}
            ++i;
        }}
    case 2: v *= 3;
    }}""")
    plain = kernel(f"""for (uint i = 0; i < 3 && g / 16 != 2; ++i) {{
        if (i || g / 16 == 0) {SUM}
        if (i || g / 16 < 2) v ^= lane;
        for (uint j = 0; j < 2; ++j) {{ if (i || j || g / 16 < 2) v += lane; v += sub_group_reduce_max(v); }}
    }}
    v *= 3;""")
    for worker in (oclgrind, pocl):
        assert run_case(worker, must_port(duff, target="local").text).tolist() == reference(intel(), plain)
