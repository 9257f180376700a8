"""Where a built-in's name means another thing too, a port is right or stops with clport's message."""

import pytest

from clport.device import BuildError
from clport.portfile.unport import unport
from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port


@pytest.mark.parametrize("defines", [None, {"step": "4"}], ids=["template", "defines"])
def test_a_hosts_value_that_is_named_like_a_function(defines, pocl, oclgrind, intel):
    source = kernel("v = sub_group_reduce_add(v + step);")
    port = must_port(source, target="local", defines=defines).text
    assert run_case(oclgrind, port, ["-Dstep=4"]).tolist() == reference(
        intel(), f"// options: -Dstep=4\n{source}"
    )
    with pytest.raises(BuildError, match="clport: PoCL's own macros replace the host's of these names: step"):
        run_case(pocl, port, ["-Dstep=4"])


def test_a_hosts_macro_calls_arithmetic_that_the_device_lacks(pocl):
    port = must_port(kernel("v = sub_group_reduce_add(FLIP(v));"), target="local").text
    with pytest.raises(BuildError, match="clport: a macro of the host's uses this"):
        run_case(pocl, port, ["-DFLIP(x)=bit_reverse(x)"])


@pytest.mark.slow
def test_a_hosts_macro_calls_arithmetic_that_the_source_has_too(pocl):
    source = kernel("v = sub_group_reduce_add(v) ^ FLIP(bit_reverse(v));")
    plain = must_port(source.replace("FLIP(bit_reverse(v))", "v"), target="local").text
    found = run_case(pocl, must_port(source, target="local").text, ["-DFLIP(x)=bit_reverse(x)"])
    assert found.tolist() == run_case(pocl, plain).tolist()


def test_a_macro_that_calls_the_function_of_its_name_is_expanded_once(pocl, oclgrind, intel):
    head = """#define min(a, b) min((uint)(a) / 2, (uint)(b))
    #define LEAST(i) sub_group_reduce_add(min(in[i], ~0))"""
    source = kernel("if (sg) v = LEAST(g); v ^= min(v, ~0);", head)
    port = must_port(source).text
    expected = reference(intel(), source)
    assert run_case(pocl, port).tolist() == run_case(oclgrind, port).tolist() == expected
    assert run_case(intel(), port).tolist() == expected
    assert unport(port) == source
