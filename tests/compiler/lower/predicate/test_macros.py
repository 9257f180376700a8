"""Predication around macros keeps the original, and each build's meaning."""

import pytest

from clport.portfile.unport import OneWayError, unport
from compiler.lower.sketches import all_sketches, kernel, reference
from support.cases import run_case
from support.porting import must_port

SKETCHES = {name: source for name, source in all_sketches().items() if name.startswith("macros/")}
STORE = """// options: -DADD=1
#if ADD
#define STORE(at, x) do { out[at] = in[at] + (x); } while (0)
#else
#define STORE(at, x) do { out[at] = (x); } while (0)
#endif
"""
OUTPUT = """#define OUTPUT(m) do { \\
    if (sg == m) { STORE(64 + g, intel_sub_group_shuffle(v, 4)); } \\
} while (0)
"""
UNFOLDED = {
    "twice on a line": kernel("    OUTPUT(0); OUTPUT(1); // both", STORE + OUTPUT),
    "by two levels": kernel(
        "    BOTH(0);\n    v++;\n    OUTPUT(\n        1);",
        STORE + OUTPUT + "#define BOTH(m) do { if (sg < 2) { OUTPUT(m); } } while (0)",
    ),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", [*SKETCHES, *UNFOLDED])
def test_auto_gives_the_original_back(name, newline):
    source = (SKETCHES | UNFOLDED)[name].replace("\n", newline)
    text = must_port(source).text
    assert unport(text) == source
    assert must_port(text).text == text


@pytest.mark.parametrize("name", UNFOLDED)
def test_unfolded_port_matches_intel(name, intel, oclgrind):
    source = UNFOLDED[name]
    expected = reference(intel(), source)
    for worker in (oclgrind, intel()):
        assert run_case(worker, must_port(source).text).tolist() == expected


def test_unfolding_is_one_way_without_a_native_branch():
    with pytest.raises(OneWayError):
        unport(must_port(UNFOLDED["twice on a line"], target="local").text)


@pytest.mark.parametrize("options", ["-DADD=1", "-DADD=1 -DOUTPUT=abs"])
def test_the_host_may_replace_a_macro_that_is_unfolded(options, intel, oclgrind):
    default = f"#ifndef OUTPUT\n{OUTPUT}#endif\n"
    source = kernel("    OUTPUT(0);", STORE + default).replace("-DADD=1", options)
    assert run_case(oclgrind, must_port(source, target="local").text).tolist() == reference(intel(), source)
