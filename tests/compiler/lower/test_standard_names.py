"""A build that would take a built-in's name for another thing stops with clport's message."""

import pytest

from clport.device import BuildError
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
