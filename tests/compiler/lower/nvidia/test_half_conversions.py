"""Under fast arithmetic, NVIDIA's driver builds no direct conversion of `half` but to and from `float`."""

import re
import subprocess

import pytest

from clport.portfile.unport import unport
from support.porting import must_port

CONVERSIONS = [
    "d[0] = h[0];",
    "float f = h[0]; i[0] = f;",
    "i[0] = whole(h[0]);",
    'float f[1] = {h[0]}; printf("%f", f[0]);',
    "i[0] = h[0] > d[0];",
    "vstore2((int2)(h[0], h[1]), 0, i);",
    "h[0] = d[0];",
    "h[0] = h[1] * 0.3;",
    "h[0] *= 0.3; i[0] += h[1];",
]
_DIRECT = re.compile(r"(?:fpto[su]i half .* to|fpext half .* to double|fptrunc double .* to half)")


def source_of(body):
    return f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
static int whole(float f) {{ return f; }}
kernel void k(global half* h, global double* d, global int* i) {{ {body} }}
"""


def direct_conversions(clang, text):
    options = "-x cl -target nvptx64-nvidia-nvcl -D__NV_CL_C_VERSION=120 -cl-fast-relaxed-math -O2"
    command = [clang, *options.split(), "-Xclang", "-cl-ext=+cl_khr_fp16", "-S", "-emit-llvm", "-o", "-", "-"]
    return _DIRECT.findall(
        subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.parametrize("body", CONVERSIONS)
def test_a_port_has_no_direct_conversion(body, clang):
    source = source_of(body)
    assert direct_conversions(clang, source)
    assert not direct_conversions(clang, must_port(source, target="nvidia").text)
    assert unport(must_port(source).text) == source


def test_what_cannot_be_a_half_has_no_mark():
    body = "half x = 0.3; float f = h[0] * 2.5f; i[0] = f + 1; h[1] = f * x; h[2] = i[1]; i[2] = floor(f);"
    assert body in must_port(source_of(body), target="nvidia").text
