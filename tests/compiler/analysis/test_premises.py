"""A template's port stops its build where a macro breaks the proof that spared it a barrier."""

import re

import pytest

from clport.device import BuildError
from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port

TILE = "__local uint t[256]; for (int j = lid; j < 256; j += 32) t[j] = 7; barrier(CLK_LOCAL_MEM_FENCE);"


@pytest.mark.parametrize(
    ("body", "kept", "broken"),
    [
        ("if (lid < K) { t[lid] = v; v = t[lid + K]; }", "8", "-2"),
        ("int i = 2 * lid + K; t[i] = v; v = t[i + 1];", "2", "0.5f"),
        ("t[16 + lid + K] = v; v += t[16 + lid + K];", "3", "-(lane&1)"),
        ("const uchar o = K * 1.5f; t[lid + o] = v; v += t[lid + o];", "2.5f", "(lane&1)"),
    ],
)
def test_a_macro_that_breaks_a_proof_stops_the_build(body, kept, broken, intel, oclgrind):
    source = kernel(TILE + body)
    port = must_port(source, target="local")
    assert not [each for each in port.diagnostics if each.code == "CP303"]
    found = run_case(oclgrind, port.text, [f"-DK={kept}"]).tolist()
    assert found == reference(intel(), f"// options: -DK={kept}\n{source}")
    with pytest.raises(BuildError) as caught:
        run_case(oclgrind, port.text, [f"-DK={broken}"])
    assert re.search("error: .*(clport:|clport_needs_)", caught.value.result.log)


def test_a_threshold_on_data_may_be_any_expression(intel, oclgrind):
    source = kernel(TILE + "if (v > K) { if (lane == 0) t[sg] = v; if (lane == 0) v += t[sg]; }")
    options = "-DK=(n*0.5f)"
    found = run_case(oclgrind, must_port(source, target="local").text, [options]).tolist()
    assert found == reference(intel(), f"// options: {options}\n{source}")
