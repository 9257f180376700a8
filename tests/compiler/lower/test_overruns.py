"""A kernel with a local array for one sub-group, which its host launches with two."""

import pytest

from clport.portfile.unport import unport
from compiler.lower.sketches import kernel
from support.cases import INPUT, run_case
from support.porting import must_port

TOTAL = """local uint t[16];
t[lid] = v;
sub_group_barrier(CLK_LOCAL_MEM_FENCE);
for (uint s = 8; s; s /= 2) { if (lid < s) t[lid] += t[lid + s]; sub_group_barrier(CLK_LOCAL_MEM_FENCE); }
v = lid ? 0 : t[0];"""


def test_the_second_sub_groups_stores_are_dropped(oclgrind):
    source = kernel(TOTAL)
    port = must_port(source).text
    totals = [int(INPUT[start : start + 16].sum(dtype="uint32")) for start in (0, 32)]
    assert run_case(oclgrind, port)[[0, 32]].tolist() == totals
    assert unport(port) == source


@pytest.mark.parametrize(
    "source",
    [
        kernel(TOTAL.replace("t[16]", "t[64]")),
        kernel(TOTAL.replace("t[lid] = v;", "if (!sg) { t[lid] = v; }")),
        kernel(TOTAL, "__attribute__((reqd_work_group_size(16, 1, 1)))"),
    ],
)
def test_other_stores_have_no_guard(source):
    assert "CLPORT_WITHIN(" not in must_port(source).text
