"""What a profile says of the sizes, types and memory that its device has."""

from dataclasses import replace

import numpy as np
import pytest

import clport
from clport.device import Launch
from clport.portfile import stamp
from clport.targets.profile import Profile
from support.porting import must_port

XE2 = Profile(
    "xe2",
    language=(3, 0),
    extensions=frozenset({"cl_intel_subgroups", "cl_intel_required_subgroup_size", "cl_khr_subgroups"}),
    sub_group_widths=(16, 32),
)


def kernel(size):
    return f"""__attribute__((intel_reqd_sub_group_size({size}))) kernel void k(global uint* out) {{
    out[get_global_id(0)] = sub_group_reduce_add(1);
}}
"""


@pytest.mark.parametrize(
    ("size", "widths", "is_native"), [(8, (16, 32), 0), (16, (16, 32), 1), (8, (8, 16), 1)]
)
def test_intels_compiler_gets_the_original_only_at_a_size_that_the_device_lists(
    intel, size, widths, is_native
):
    port = must_port(kernel(size), target=replace(XE2, sub_group_widths=widths))
    assert stamp.find(port.text).features.sizes == widths
    checked = f"{port.text}\n#if CLPORT_NATIVE != {is_native}\n#error\n#endif\n"
    launch = Launch("k", (32,), (32,), [np.zeros(32, np.uint32)])
    assert (intel().run(checked, port.build_options, [launch]).buffers[0][0] == size).all()


def test_mali_t860_has_doubles_and_32_kib():
    source = "kernel void k(global double* p) { local double t[LENGTH]; t[0] = *p; *p = t[0] * 0.1; }"
    fits, exceeds = (clport.rewrite(source, target="mali-t860", defines={"LENGTH": n}) for n in (4096, 4097))
    assert (fits.text, fits.diagnostics) == (source, ())
    assert [each.code for each in exceeds.diagnostics] == ["CP305"]
