"""`sub_group_barrier` with a scope, beside the form with none."""

import re

import numpy as np
import pytest

from clport.portfile.unport import unport
from clport.targets import TARGETS
from support.cases import run_case
from support.compiler import INTEL_MACROS, complaints, preprocessed
from support.porting import must_port

OPENCL_2 = ["-cl-std=CL2.0"]
TEMPLATE = """// launch: global=64 local=32 n=3
#define JOIN(a, b) a##b
#define FLAGS CLK_LOCAL_MEM_FENCE
#define BOTH FLAGS, memory_scope_sub_group
#define WAIT(flags, scope) sub_group_barrier(flags, scope)
__attribute__((intel_reqd_sub_group_size(8)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local uint tile[32];
    const uint me = get_local_id(0), g = get_global_id(0);
    tile[me] = in[g];
    sub_group_barrier(FLAGS);
    uint v = tile[me ^ 1];
    sub_group_barrier(FLAGS);
    if (CONDITION) {
        tile[me] = v + g;
        BARRIER;
        v = tile[me ^ 2];
    }
    out[g] = v;
}
"""
FOLDED = [
    "sub_group_barrier(FLAGS, memory_scope_sub_group)",
    "sub_group_barrier(n ? FLAGS : FLAGS | CLK_GLOBAL_MEM_FENCE, memory_scope_device)",
    "WAIT(FLAGS, memory_scope_work_group)",
    "JOIN(sub_group_, barrier)(FLAGS, memory_scope_sub_group)",
]
VARIADIC = ["sub_group_barrier(BOTH)", "sub_group_barrier(FLAGS\n#ifdef X\n, memory_scope_device\n#endif\n)"]


def kernel(barrier, condition="get_sub_group_id() % 2"):
    return TEMPLATE.replace("BARRIER", barrier).replace("CONDITION", condition)


@pytest.mark.parametrize("barrier", FOLDED)
@pytest.mark.parametrize("target", TARGETS)
def test_no_macro_is_variadic_except_on_pocl(barrier, target):
    text = must_port(kernel(barrier), target=target).text
    assert "..." not in re.sub(r"(?s)#if defined\(POCL_DEVICE_ADDRESS_BITS\) && .*?#endif", "", text)


def test_a_compiler_without_variadic_macros_takes_the_port(clang):
    text = must_port(kernel(FOLDED[0]), target="local").text
    assert "variadic" not in complaints(clang, text, [*OPENCL_2, "-pedantic"])
    assert not complaints(clang, text, OPENCL_2)


@pytest.mark.parametrize("barrier", [*FOLDED, *VARIADIC])
def test_numbers(barrier, intel, oclgrind):
    source = kernel(barrier)
    expected = run_case(intel(), source, OPENCL_2)
    for target, worker in (("local", oclgrind), ("khr", intel(8))):
        assert np.array_equal(run_case(worker, must_port(source, target=target).text, OPENCL_2), expected)


@pytest.mark.parametrize("barrier", [*FOLDED, *VARIADIC])
@pytest.mark.parametrize("condition", ["n", "get_sub_group_id() % 2"])
def test_the_original_is_kept(barrier, condition, clang):
    source = kernel(barrier, condition)
    text, options = must_port(source).text, [*INTEL_MACROS, "-D__OPENCL_C_VERSION__=200"]
    assert preprocessed(clang, text, options) == preprocessed(clang, source, options)
    assert unport(text) == source


@pytest.mark.parametrize("options", [[], OPENCL_2])
def test_the_sub_group_s_scope_can_be_named_anywhere(clang, options):
    source = """kernel void k(global int* p) {
    #if __OPENCL_C_VERSION__ >= 200
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_sub_group);
    #endif
        const int scope = memory_scope_sub_group;
        *p = scope;
    }"""
    without_sub_groups = [*options, "-Xclang", "-cl-ext=-all"]
    assert "memory_scope_sub_group" in complaints(clang, source, without_sub_groups, "x86_64")
    assert not complaints(clang, must_port(source).text, without_sub_groups, "x86_64")
