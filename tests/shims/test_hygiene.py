"""No macro of the host's or the source's, and no variable of the source's, changes what the shims do."""

import re

import numpy as np
import pytest

from clport.catalog import arithmetic, half, standard
from clport.catalog.builtins import BUILTINS, IMAGE_BLOCKS
from clport.compiler.emit import shims
from clport.compiler.needs import Needs
from clport.targets import TARGETS
from support.cases import run_case
from support.compiler import preprocessed
from support.porting import must_port

KEYWORDS = """break case char const continue default defined do else enum float for goto if inline int long
    return short sizeof static struct switch typedef union unsigned void volatile while true false vec_step
    reqd_work_group_size push_macro pop_macro"""
RESERVED = re.compile(
    rf"{'|'.join(KEYWORDS.split())}|_\w+|(?i:clport_|cl_|clk_|cles_)\w+|POCL_\w+|\w+_(MIN|MAX)|INFINITY|M_\w+"
    r"|(u?(char|short|int|long)|half|float|double)\d+|image\w+_t|(sampler|event)_t|as_\w+|memory_scope_\w+"
)
TYPEDEFS = {"bool", "uchar", "ushort", "uint", "ulong", "size_t", "ptrdiff_t"}
"""A source may define these. A host cannot, since the compiler's own header needs them."""
HALF_NAMES = [*half.FUNCTIONS, "vload4", "vstore4", "convert_half4_rtz", "convert_int4", "read_imageh"]
DEVICES = {
    "khr": ["-Dcl_khr_subgroups", "-Dcl_khr_subgroup_shuffle", "-Dcl_khr_fp16", "-Dcl_khr_fp64"],
    "khr-without-shuffles": ["-Dcl_khr_subgroups"],
    "nvidia": ["-D__NV_CL_C_VERSION"],
    "pocl": ["-DPOCL_DEVICE_ADDRESS_BITS", "-Dcl_khr_fp64"],
}


@pytest.fixture(scope="module")
def prelude():
    polyfills = {"half", "group_barrier", "images:read_imagef", "images:write_imagei", "specialization"}
    polyfills |= {f"half:{name}" for name in HALF_NAMES} | {f"arithmetic:{n}" for n in arithmetic.FUNCTIONS}
    needs = Needs(set(BUILTINS), set(IMAGE_BLOCKS), parts={*shims._PARTS, "pack"}, polyfills=polyfills)
    return shims.prelude(TARGETS["auto"], needs)


def free_names(prelude):
    """Every identifier that a program may define, less the names that the shims define themselves."""
    code = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*|/\*.*?\*/|#pragma clang.*|(?m:^)#\w+', " ", prelude)
    own = {*re.findall(r"#define (\w+)", prelude), *BUILTINS, "OPENCL", "EXTENSION"}
    return {word for word in re.findall(r"\b[A-Za-z_]\w*", code) if not RESERVED.fullmatch(word)} - own


def device_options(device):
    return [*DEVICES[device], "-D__SPIR__", "-D__IMAGE_SUPPORT__", "-D__OPENCL_C_VERSION__=120"]


@pytest.mark.parametrize("device", DEVICES)
def test_no_macro_of_the_host_changes_the_shims(prelude, clang, device):
    names = free_names(prelude) - TYPEDEFS
    assert {"lo", "s0", "x", "lane", "atomic_or", "double", "enable"} <= names
    options = device_options(device)
    spoiled = preprocessed(clang, prelude + "lo atomic_or", [*options, *(f"-D{n}=host_{n}" for n in names)])
    assert spoiled[-2:] == ["host_lo", "host_atomic_or"]
    assert set(re.findall(r"host_\w+", " ".join(spoiled[:-2]))) == set()


def uses_in_the_source(prelude):
    """A use of each macro that the shims define and do not use themselves, which leaves it to a port."""
    heads = dict(re.findall(r"#define (\w+)(\([^)]*\))?", prelude))
    bodies = re.sub(r"#(define|undef|ifdef|ifndef) \w+|//.*", "", prelude)
    internal = {word for word in re.findall(r"\w+", bodies) if word.startswith("CLPORT_")}
    pasted = re.compile(r"CLPORT_(PAIR_\w+|[a-z]+)")
    for name, parameters in heads.items():
        if name not in internal and not pasted.fullmatch(name):
            yield name + re.sub(r"\w+|\.\.\.", "clport_operand", parameters)


@pytest.mark.parametrize("device", DEVICES)
def test_no_name_of_the_source_changes_a_macro_that_expands_there(prelude, clang, device):
    """A variable would capture the same names as a macro. `printf` needs its format at the call."""
    source = prelude + "END_OF_SHIMS\n" + "\n".join(uses_in_the_source(prelude))
    tokens = preprocessed(clang, source, device_options(device))
    expanded = " ".join(token for token in tokens[tokens.index("END_OF_SHIMS") :] if token[0] != '"')
    unexpanded = {use.partition("(")[0] for use in uses_in_the_source(prelude)}
    free = free_names(prelude) | standard.FUNCTIONS.keys() - unexpanded
    captured = {word for word in re.findall(r"\w+", expanded) if word in free and word[:2] != "__"}
    assert sorted(captured - {"printf"}) == []


SPOILED = """// launch: global=64 local=32 n=3
// options: -Dlo=10 -Dhi=200 -Ds0=3 -Deven=2 -Dlane=5
#define bool int
#define size_t int
#define select(a, b) ((a) + (b))
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    uint min = lo, barrier = hi, get_local_id = s0 + even;
#define uint short
    const ulong wide = (ulong)(in[g] & 1) << 40;
    if (wide) min += sub_group_non_uniform_reduce_add(select(in[g], barrier));
    out[g] = min + intel_sub_group_shuffle(wide, lane) / 65536 + sub_group_ballot(g % 3).x + get_local_id
        + intel_sub_group_block_read(in + 64 - g);
}
"""


@pytest.mark.parametrize("defines", [None, {"lo": "10", "hi": "200", "s0": "3", "even": "2", "lane": "5"}])
def test_a_port_runs_under_such_names(intel, oclgrind, defines):
    expected = run_case(intel(), SPOILED)
    for target, worker in (("local", oclgrind), ("khr", intel(32))):
        port = must_port(SPOILED, target=target, defines=defines)
        assert np.array_equal(run_case(worker, port.text, port.build_options), expected)
