"""What a source declares under a later built-in's name keeps its meaning."""

import re

import numpy as np
import pytest

from clport.device import Launch
from clport.portfile.unport import unport
from support.cases import run_case
from support.porting import must_port

from .test_later_builtins import KERNELS, NEW, NEWEST, OLD, kernel

OWN = "uint ctz(uint v) { return v + 1; }"


def test_every_kind_of_declaration(intel, pocl):
    source = (KERNELS / "own_names.cl").read_text()
    harmless = re.sub(r"\b(memory_|atomic_|to_|work_group_|ctz|pipe|popcount|get_local_l)", r"my_\1", source)
    expected, text = run_case(intel(), harmless), must_port(source).text
    for worker, standard in ((intel(), OLD), (intel(), NEW), (pocl, OLD), (pocl, NEWEST)):
        assert np.array_equal(run_case(worker, text, [standard]), expected)
    assert unport(text) == source


@pytest.mark.parametrize(
    "top",
    [
        f"#ifndef HAS_CTZ\n{OWN}\n#endif",
        f"#ifndef ctz\n{OWN}\n#endif",
        f"#ifdef FAST\n{OWN}\n#else\n#define F(f) uint f(uint v) {{ return 1 + v; }}\nF(ctz)\n#endif",
        "#ifndef ctz\n#define ctz(v) (v + 1)\n#endif",
    ],
)
def test_under_conditions(top, intel, pocl):
    source = kernel("out[g] = ctz(g);", top)
    text = must_port(source).text
    for worker, standard in ((intel(), OLD), (intel(), NEW), (pocl, OLD)):
        assert run_case(worker, text, [standard])[:3].tolist() == [1, 2, 3]
    assert unport(text) == source


def test_a_sub_group_s_name_on_the_vendor_s_compiler(intel):
    source = kernel("out[g] = sub_group_reduce_add(n);", "int sub_group_reduce_add(int x) { return x; }")
    assert run_case(intel(), must_port(source).text, [OLD])[:2].tolist() == [3, 3]


def test_a_kernel_keeps_its_name(pocl):
    text = must_port("kernel void atomic_load(global int* p) { *p = 7; }").text
    result = pocl.run(text, [OLD], [Launch("atomic_load", (1,), (1,), [np.zeros(1, np.int32)])])
    assert result.buffers[0][0].tolist() == [7]


def test_the_analyses_do_not_take_it_for_the_built_in(oclgrind):
    """The built-in would be the same for the whole work-group, and would need no predication."""
    top = "size_t get_enqueued_local_size(uint d) { return get_local_id(d) / 4; }\n"
    body = "out[g] = 1; if (get_enqueued_local_size(0)) out[g] = sub_group_reduce_add(g);"
    text = must_port(kernel(body, top + "__attribute__((intel_reqd_sub_group_size(4)))"), target="local").text
    assert run_case(oclgrind, text)[:8].tolist() == [1] * 4 + [22] * 4
