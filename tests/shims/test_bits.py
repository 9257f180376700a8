"""`cl_khr_extended_bit_ops`, against Intel's own."""

import numpy as np
import pytest

import clport
from clport.catalog.operations import INTEGERS
from support.cases import run_case
from support.porting import must_port


def kernel(width):
    """Over its work-items, each type meets every count of bits, at offsets that leave room for it."""
    blocks = [
        f"""{{
        const {element}{width} a = ((__global const {element}{width}*)in)[g];
        const {element}{width} b = ((__global const {element}{width}*)in)[g + 7];
        const uint bits = 8 * sizeof({element}), count = g % (bits + 1), at = in[g] % (bits + 1 - count);
        const long{width} results[] = {{
            convert_long{width}(bit_reverse(a)), convert_long{width}(bitfield_insert(a, b, at, count)),
            convert_long{width}(bitfield_extract_signed(a, at, count)),
            convert_long{width}(bitfield_extract_unsigned(a, at, count))}};
        for (int i = 0; i < 4; ++i) sum = sum * 31 + as_ulong{width}(results[i]);
    }}"""
        for element in INTEGERS
    ]
    store = f"vstore{width}(sum, g, (__global ulong*)out)" if width else "((__global ulong*)out)[g] = sum"
    return f"""// launch: global=260 local=20 n=0
__kernel void k(__global const uint* in, __global uint* out, int n) {{
    const uint g = get_global_id(0);
    ulong{width} sum = 0;
    {"".join(blocks)}
    {store};
}}"""


@pytest.mark.parametrize("width", ["", "3", pytest.param("16", marks=pytest.mark.slow)])
def test_every_type(intel, pocl, width):
    source = kernel(width)
    assert np.array_equal(run_case(pocl, must_port(source).text), run_case(intel(), source))


@pytest.mark.parametrize(
    "source",
    [
        "uint bit_reverse(uint x) { return x; }\nkernel void k(global uint* p) { *p = bit_reverse(*p); }",
        "kernel void k(global uint* p) {\n#ifdef cl_khr_extended_bit_ops\n*p = bit_reverse(*p);\n#endif\n}",
    ],
)
def test_a_source_with_its_own_is_left_alone(source):
    assert clport.rewrite(source).text == source
