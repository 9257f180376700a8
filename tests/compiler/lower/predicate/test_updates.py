"""Lanes that update one place in lockstep all load it first, so it changes once."""

from pathlib import Path

import pytest

from compiler.lower.sketches import kernel
from support.cases import INPUT, UNWRITTEN, run_case
from support.porting import must_port

TILE = """__local uint4 t[64]; __local uint* w = (__local uint*)(t + 32 * sg);
t[lid * 2] = t[lid * 2 + 1] = 100; barrier(CLK_LOCAL_MEM_FENCE);
"""


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("w[0] += 3; v = w[0];", 103),
        ("w[n & lane & 4]++; v = w[0];", 101),
        ("v = w[0]--;", 100),
        ("v = ++*w;", 101),
        ("int i = 0; w[i++] <<= 1; v = w[0] + i;", 201),
        ("t[32 * sg].y *= 2; v = w[1];", 200),
        ("if (lane & 1) w[0] -= n; v = w[0];", 97),
        ("if (sg) w[0] += 5; v = w[0] - 5 * sg;", 100),
        ("for (int i = 0; i < n; w[0] += 2) ++i; v = w[0];", 106),
        ("\n#define BUMP(x) x += 1\nBUMP(w[0]); BUMP(v); v = w[0];", 101),
        ("if (!lane) out[64 + g / 16] = 7; out[64 + g / 16] += 2; v = out[64 + g / 16];", 9),
    ],
)
def test_a_shared_place_changes_once(statement, expected, oclgrind):
    port = must_port(kernel(TILE + statement), target="local")
    assert run_case(oclgrind, port.text, port.build_options)[:64].tolist() == [expected] * 64


def test_a_value_may_need_a_barrier_and_an_active_lane(oclgrind):
    port = must_port(Path(__file__).with_name("synced_from_active.cl").read_text(), target="local")
    assert "SYNCED(CLPORT_FROM_ACTIVE(" in port.text
    sums = run_case(oclgrind, port.text, port.build_options)[1024:1056]
    assert (sums - INPUT[13]).tolist() == [UNWRITTEN] * 32
