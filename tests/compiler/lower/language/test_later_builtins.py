"""C11's atomics and the other functions of OpenCL C 2.0, against Intel's runtime, which has them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import clport
from clport.catalog import later
from clport.compiler.lower.language import later_hints
from clport.portfile.unport import unport
from fuzz import nvptx
from support.cases import INPUT, run_case
from support.compiler import INTEL_MACROS, complaints, preprocessed
from support.porting import must_port

KERNELS = Path(__file__).with_name("kernels")
NAMES = [
    *(f"atomics_{name}" for name in ("integers", "exchanges", "floating", "in_sub_groups")),
    *("later_functions", "later_overloads"),
]
OLD, NEW, NEWEST = (f"-cl-std=CL{version}" for version in ("1.2", "2.0", "3.0"))
WIDE = ["-Xclang", "-cl-ext=+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics"]
STORE = "atomic_store((global atomic_uint*)out + g, 5u);"
ADD = "out[g] = 0; atomic_fetch_add((global atomic_float*)out + g, as_float(5));"


def kernel(body, top=""):
    head = "kernel void k(global const uint* in, global uint* out, int n) {"
    return f"// launch: global=8 local=8 n=3\n{top}\n{head}\nconst uint g = get_global_id(0);\n{body}\n}}\n"


def in_oclgrind(oclgrind, source, **settings):
    return run_case(oclgrind, must_port(source, target="local", **settings).text, [OLD, "-cl-opt-disable"])


@pytest.mark.parametrize("name", NAMES)
def test_numbers(name, intel, oclgrind):
    source = (KERNELS / f"{name}.cl").read_text()
    expected, text = run_case(intel(), source, [NEW]), must_port(source).text
    assert np.array_equal(in_oclgrind(oclgrind, source), expected)
    assert np.array_equal(run_case(intel(), text, [OLD]), expected)
    assert unport(text) == source
    for standard in (OLD, NEW, NEWEST):
        assert not nvptx.errors(must_port(source, target="nvidia").text, [standard, *WIDE])


@pytest.mark.parametrize("standard", [OLD, NEW, NEWEST])
def test_pocl_under_each_standard(standard, intel, pocl):
    source = (KERNELS / "atomics_exchanges.cl").read_text()
    assert np.array_equal(
        run_case(pocl, must_port(source).text, [standard]), run_case(intel(), source, [NEW])
    )


def test_half(pocl):
    output = run_case(pocl, must_port((KERNELS / "atomics_half.cl").read_text()).text).view(np.float16)
    values = (INPUT[:32] % 32).astype(int) - 12
    far, near = ([s + values.sum(), s - values.sum(), values.min(), values.max(), s] for s in (2, 1))
    assert output[1:11].tolist() == [*far, *np.add(far, near)]
    assert output.view(np.uint16)[[0, 11]].tolist() == [0xBEEF, 0xDEAD]


def test_a_generic_pointer_finds_its_space(intel):
    helper = "void add(atomic_float* p) { atomic_fetch_add(p, 2.0f); }"
    body = """local atomic_float near; if (!g) atomic_init(&near, 0); out[g] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        add(g % 2 ? (atomic_float*)&near : (atomic_float*)(out + g)); barrier(CLK_LOCAL_MEM_FENCE);
        if (g == 1) out[g] = as_uint(atomic_load(&near));"""
    shims = must_port(kernel(f"{ADD} atomic_init(out, atomic_load(in));"), target="khr").text
    output = run_case(intel(), shims.partition("kernel void k")[0] + kernel(body, helper), [NEW])
    assert output[:4].view(np.float32).tolist() == [2, 8, 2, 0]


@pytest.mark.parametrize("name", ["atomics_integers", "later_functions"])
def test_a_vendor_that_has_them_sees_the_original(name, clang):
    source, options = (KERNELS / f"{name}.cl").read_text(), [*INTEL_MACROS, "-D__OPENCL_C_VERSION__=200"]
    assert preprocessed(clang, must_port(source).text, options) == preprocessed(clang, source, options)


@pytest.mark.parametrize(
    "source",
    [
        kernel(f"#if __OPENCL_C_VERSION__ >= 200\n{STORE}\n#else\nout[g] = 5;\n#endif"),
        kernel(
            f"#ifdef C11\n{STORE}\n#endif", "#if __OPENCL_C_VERSION__ >= CL_VERSION_2_0\n#define C11\n#endif"
        ),
        kernel(f"#ifdef __opencl_c_atomic_order_seq_cst\n{STORE}\n#else\nout[g] = 5;\n#endif"),
        kernel(f"#ifdef cl_ext_float_atomics\n{ADD}\n#else\nout[g] = 5;\n#endif"),
        kernel("out[g] = ctz(g);", "#if __OPENCL_C_VERSION__ < 200\nuint ctz(uint v) { return v; }\n#endif"),
        kernel("out[g] = ctz(g);", "#define ctz(v) (31 - clz(v & -v))"),
        kernel("uint ctz = 3, memory_order = 2; *out = ctz * memory_order;"),
        kernel("out[g] = popcount(g);", "#define UNUSED(p) atomic_load(p)"),
    ],
)
def test_what_every_compiler_runs_is_unchanged(source):
    assert must_port(source).text == source


@pytest.mark.parametrize(
    "source",
    [
        kernel(f"#ifdef __opencl_c_ext_fp32_global_atomic_add\n{ADD}\n#endif"),
        kernel(ADD, "#ifndef cl_ext_float_atomics\n#error needs it\n#endif"),
        kernel(
            f"{STORE} out[g] = 0; atomic_fetch_add((global TYPE*)out + g, as_float(5));",
            "// options: -DTYPE=atomic_float",
        ),
        kernel(
            "out[g] = 4; JOIN(atomic_fetch_, OP)((global atomic_uint*)out + g, 1);",
            "// options: -DOP=or\n#define PASTE(a, b) a##b\n#define JOIN(a, b) PASTE(a, b)",
        ),
        kernel("out[g] = ctz(32u);", "uint __attribute__((overloadable)) ctz(uint);"),
        kernel(
            "out[g] = ctz(32u);", "// options: -DHAS\n#ifndef HAS\nuint ctz(uint v) { return 0; }\n#endif"
        ),
    ],
)
def test_templates_and_gates(source, oclgrind):
    assert in_oclgrind(oclgrind, source)[:8].tolist() == [5] * 8


def test_ports_can_be_joined(oclgrind):
    first = kernel(f"{STORE} out[g] += ctz(g);").replace("void k(", "void other(")
    second = kernel(f"{STORE} atomic_fetch_add((global atomic_float*)out + g, as_float(ctz(4)));")
    text = "".join(must_port(each, target="local").text for each in (first, second))
    assert run_case(oclgrind, text, [OLD])[:8].tolist() == [7] * 8


def test_a_system_scope_stops_a_compiler_that_lacks_it(clang):
    source = kernel(
        STORE.replace("store(", "store_explicit(").replace("5u", "5u, 0, memory_scope_all_svm_devices")
    )
    port = must_port(source)
    assert [(each.code, each.line) for each in port.diagnostics] == [("CP135", 5)]
    assert "clport: this compiler's atomics" in complaints(clang, port.text, [OLD])


def test_wide_atomics_stop_a_device_that_lacks_them(clang):
    text = must_port(kernel("atomic_store((global atomic_ulong*)out, 1);")).text
    assert "clport: this needs 64-bit atomics" in nvptx.errors(text, [OLD])


def test_a_check_of_the_version_is_reported():
    port = clport.rewrite(kernel(STORE, "#if __OPENCL_C_VERSION__ < 200\n#error too old\n#endif"))
    assert [(each.code, each.line) for each in port.diagnostics] == [("CP136", 3)]


@pytest.mark.parametrize(
    ("arguments", "fences"),
    [
        ("memory_order_relaxed", []),
        ("memory_order_release, memory_scope_work_group", ["membar.cta"]),
        ("memory_order_acq_rel", ["membar.gl", "membar.gl"]),
    ],
)
def test_nvidia_gets_the_fences_of_the_order_and_the_scope(clang, arguments, fences):
    source = kernel(f"atomic_fetch_add_explicit((global atomic_float*)out, 1.0f, {arguments});")
    options = [
        "-x",
        "cl",
        "-target",
        "nvptx64-nvidia-nvcl",
        "-D__NV_CL_C_VERSION=120",
        "-O2",
        "-S",
        "-o",
        "-",
        "-",
    ]
    text = must_port(source, target="nvidia").text
    ptx = subprocess.run([clang, *options], input=text, capture_output=True, text=True, check=True).stdout
    assert [word.rstrip(";") for word in ptx.split() if word.startswith("membar")] == fences
    assert "atom.global.add.f32" in ptx


def test_each_name_meets_its_hint():
    assert [name for name in later.NAMES if not later_hints.ANY.search(f"int {name}(")] == []
    assert all(map(later_hints.ATOMICS.search, later.ATOMIC_NAMES))
    assert all(map(later_hints.FUNCTIONS.search, later.FUNCTIONS | later.SCOPE_NAMES))
    assert not later_hints.ANY.search("x = popcount(y) + atomic_add(p, 1); return popcount(get_group_id(0));")
