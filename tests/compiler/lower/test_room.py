"""A port must not outgrow a local memory that the original fits, whatever size the host's macros give."""

import pytest

from clport.device import BuildError
from clport.portfile.unport import restored
from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port

SOURCE = kernel("""__local uint fixed[32], t[N];
#ifdef MORE
__local uint more[N];
#endif
__local uint last[N];
fixed[lid] = t[lid] = last[lid] = v;
v = sub_group_reduce_add(fixed[lid] + t[lid] + last[lid]);""")


def test_arrays_that_leave_room(oclgrind, intel):
    port = must_port(SOURCE).text
    expected = reference(intel(), f"// options: -DN=64\n{SOURCE}")
    assert run_case(oclgrind, port, ["-DN=64", "-Werror"]).tolist() == expected
    assert restored(port) == SOURCE


@pytest.mark.parametrize(("length", "limit"), [(4080, None), (1000, 8192)])
def test_arrays_that_leave_none_stop_the_build(length, limit, oclgrind):
    port = must_port(SOURCE, target="local", local_memory=limit).text
    with pytest.raises(BuildError, match="clport_needs_a_port_with_the_size_of_this_local_memory"):
        run_case(oclgrind, port, [f"-DN={length}"])
