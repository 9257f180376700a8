"""A structure that a shim keeps across a barrier is each work-item's own."""

import numpy as np
import pytest

from compiler.lower.sketches import kernel
from support.cases import run_case
from support.porting import must_port

HEAD = """typedef struct { uint key; float rest[3]; } Record;
Record swapped(Record r, uint skip) { if (skip) return r; r.key = sub_group_reduce_add(r.key); return r; }
uint sum(Record r, uint x) { return r.key + x; }"""
FILL = """__local Record r[64]; uint t = get_local_id(0);
r[t].key = v; r[t].rest[0] = r[t].rest[1] = r[t].rest[2] = 0;"""


@pytest.mark.parametrize(
    "statements",
    [
        "r[t] = r[t ^ 1]; v = r[t].key;",
        "if (sg) r[t] = r[t ^ 1]; v = r[t].key;",
        "r[t] = swapped(r[t], sg & 1); v = r[t].key;",
        "if (sg) v = sum(r[t], intel_sub_group_shuffle_xor(v, 1));",
    ],
)
def test_pocl_agrees_with_oclgrind(statements, pocl, oclgrind):
    port = must_port(kernel(FILL + statements, HEAD), target="local").text
    expected = run_case(oclgrind, port, ["-cl-opt-disable"])
    assert len(np.unique(expected)) > 2
    assert run_case(pocl, port).tolist() == expected.tolist()
