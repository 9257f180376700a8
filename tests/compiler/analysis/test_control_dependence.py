"""Along which axes a kernel's work-groups may come to different exchanges."""

import pytest

from clport.compiler.analysis.control_dependence import controlling_axes
from compiler.analysis.studies import analysis_of
from compiler.lower.programs import Piece

MEET = "v += sub_group_reduce_add(x);"
X, Y, Z = (f"get_group_id({axis})" for axis in range(3))
FLAG = "((volatile __global uint*)out)[99]"
AGAIN = "uint f(uint a, uint turns) { again: a += SH(a, 1); if (!turns--) return a; goto again; }"


def axes(body, above="", shape=(8, 1, 1), may_leave=False):
    analysis = analysis_of(Piece(body, above, shape=shape).source(), defines={})
    return controlling_axes(analysis, next(iter(analysis.kernels)), may_leave=may_leave)


@pytest.mark.parametrize(
    ("body", "above", "wanted"),
    [
        (f"if ({X}) v++; {MEET} if ({Y}) return;", "", set()),
        (f"for (int i = 0; i < n + get_num_groups(0); ++i) {MEET}", "", set()),
        (f"if ({X}) {MEET}", "", {0}),
        (f"for (int i = 0; i < get_global_id(1); ++i) {MEET}", "", {1}),
        (f"v += {Z} && SH(x, 1);", "", {2}),
        (f"v += {Z} ? SH(x, 1) : 0;", "", {2}),
        (f"if (in[{Y}]) {MEET}", "", {1}),
        (f"int m = 0; if ({X}) m = 2; while (m--) {MEET}", "", {0}),
        (f"int m[2] = {{}}; m[{Y} % 2] = 1; if (m[0]) {MEET}", "", {1}),
        (f"for (int i = 0; i < n; ++i) {{ {MEET} if ({X}) break; }}", "", {0}),
        (f"for (int i = 0; i < n; ++i) {{ {MEET} if ({X}) return; }}", "", {0}),
        (f"if ({Z}) goto end; {MEET} end:;", "", {2}),
        (f"switch ({X} + {Y}) {{ case 0: {MEET} }}", "", {0, 1}),
        (f"if (f()) {MEET}", f"int f(void) {{ if ({Y}) return 1; return 0; }}", {1}),
        (f"v += f(x, {X});", "uint f(uint a, uint b) { if (b) return 0; return SH(a, 1); }", {0}),
        (f"v += f(x, {X});", AGAIN, {0}),
        (f"if (get_group_id(n)) {MEET}", "", {0, 1, 2}),
        (f"if (sub_group_any(x & 1)) {MEET}", "", {0, 1, 2}),
        (f"if (SH(x, 0)) {MEET}", "", {0, 1, 2}),
        ("if (lane < 2) v += SH(x, 1);", "", None),
        (f"if (atomic_inc(out)) {MEET}", "", None),
        (f"for (int i = 0; i < n; ++i) atomic_inc(out); {MEET}", "", set()),
    ],
)
def test_axes(body, above, wanted):
    assert axes(body, above) == wanted


@pytest.mark.parametrize(
    ("body", "above", "may_leave", "wanted"),
    [
        (f"if (sg) {MEET}", "", True, None),
        (f"if (sg) return; {MEET}", "", True, set()),
        (f"if (sg) return; {MEET}", "", False, None),
        ("v += f(x, sg);", AGAIN, True, None),
    ],
)
def test_sub_groups_that_part(body, above, may_leave, wanted):
    assert axes(body, above, (32, 1, 1), may_leave) == wanted


@pytest.mark.parametrize(
    "waiting",
    [
        f"while (!{FLAG});",
        "do v = atomic_or(out + 99, 0); while (!v);",
        f"for (;; ++v) if ({FLAG}) break;",
        f"for (v = 0; !v; ++x) v = {FLAG};",
        f"again: if (!{FLAG}) goto again;",
        f"for (uint i = 0; i < UINT_MAX; ++i) if ({FLAG}) break;",
        f"for (int done = 0; !done; ++x) if ({FLAG}) done = 1;",
        f"for (int i = 0; i < 1; ++i) if (!{FLAG}) --i;",
        f"for (int i = 0; i < 1; i += {FLAG});",
        f"for (int done = 0, *p = &done; !done; ++x) *p = {FLAG};",
    ],
)
def test_one_that_waits_for_another_cannot_also_be_waited_for(waiting):
    assert axes(f"if (sg) {{ {waiting} }} {MEET} {FLAG} = 1;", shape=(16, 1, 1), may_leave=True) is None


@pytest.mark.parametrize(
    ("waiting", "above"),
    [
        ("while (!((__global Flag*)out)[99]);", "typedef volatile uint Flag;"),
        ("while (!((__global struct Flags*)out)->first);", "struct Flags { __volatile__ uint first; };"),
        ("while (!out[99]) mem_fence(CLK_GLOBAL_MEM_FENCE);", ""),
    ],
)
def test_other_ways_to_see_a_store(waiting, above):
    assert axes(f"if (sg) {{ {waiting} }} {MEET} out[99] = 1;", above, (16, 1, 1), may_leave=True) is None
