"""Each kernel of `kernels/` gives in Oclgrind what it gives on Intel's runtime, or is refused."""

import re

import pytest

import clport
from compiler.lower.sketches import all_sketches, reference
from support.cases import defines_of, run_case
from support.porting import must_port

SKETCHES = all_sketches()
REFUSED = [name for name, source in SKETCHES.items() if "// refuses:" in source]
TEMPLATES = [name for name, source in SKETCHES.items() if defines_of(source)]


def warnings(port):
    return {each.code for each in port.diagnostics if each.severity == "warning"}


@pytest.mark.parametrize("name", [name for name in SKETCHES if name not in REFUSED])
def test_port_matches_intel(name, intel, oclgrind):
    source = SKETCHES[name]
    port = must_port(source, target="local", defines=defines_of(source))
    assert not warnings(port)
    assert run_case(oclgrind, port.text, port.build_options).tolist() == reference(intel(), source)


@pytest.mark.parametrize("name", TEMPLATES)
def test_port_without_defines_matches_intel(name, intel, oclgrind):
    port = must_port(SKETCHES[name], target="local")
    assert run_case(oclgrind, port.text, port.build_options).tolist() == reference(intel(), SKETCHES[name])


@pytest.mark.parametrize("target", ["local", "khr", "nvidia"])
@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_ported_is_refused(name, target):
    port = clport.rewrite(SKETCHES[name], target=target)
    errors = {each.code for each in port.diagnostics if each.severity == "error"}
    assert errors == set(re.findall(r"// refuses: (\w+)", SKETCHES[name]))


@pytest.mark.parametrize("name", [name for name, source in SKETCHES.items() if "// keeps:" in source])
def test_macro_is_not_expanded(name):
    source = SKETCHES[name]
    [macro] = re.findall(r"// keeps: (\w+)", source)
    port = must_port(source, target="local").text
    assert port.count(f"{macro}(") >= source.count(f"{macro}(")
    assert "CLPORT_VERSION" not in port
