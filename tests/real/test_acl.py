"""Arm Compute Library's programs that call `arm_dot`, with their dot-product path switched on."""

import functools

import numpy as np
import pytest

from clport.device import Launch
from support.porting import must_port

pytestmark = pytest.mark.slow

TIMEOUT_S = 600
GEMM, DEPTHWISE = "gemmlowp_output_stage_quantize_down_float.cl", "dwc_MxN_native_quantized8_nhwc.cl"
M, N, K = 8, 12, 40
DOT = {"ARM_COMPUTE_OPENCL_DOT8_ENABLED": 1, "GPU_ARCH": 0x200, "DATA_TYPE": "uchar"}
ACCUMULATE = {"ARM_COMPUTE_OPENCL_DOT8_ACC_ENABLED": 1}
MATRICES = {
    **DOT,
    "ACC_DATA_TYPE": "uint",
    "M": M,
    "N": N,
    "K": K,
    "M0": 2,
    "N0": 4,
    "K0": 4,
    "V0": 1,
    "H0": 1,
}
MATRICES |= {"COLS_A": K}
FILTERS = {
    **DOT,
    "WEIGHTS_TYPE": "uchar",
    "WEIGHTS_PROMOTED_TYPE": "ushort",
    "IS_DOT8": 1,
    "VEC_SIZE": 4,
    "WEIGHTS_OFFSET": -3,
    "INPUT_OFFSET": -5,
    "K_OFFSET": 135,
    "OUTPUT_OFFSET": 7,
    "OUTPUT_MULTIPLIER": 1 << 30,
    "OUTPUT_SHIFT": 4,
    "NUM_ROWS_PROCESSED": 2,
    "NUM_PLANES_PROCESSED": 2,
    **dict.fromkeys(("CONV_STRIDE_X", "CONV_STRIDE_Y", "DILATION_X", "DILATION_Y", "DEPTH_MULTIPLIER"), 1),
    **dict.fromkeys(("CONV_PAD_TOP", "CONV_PAD_LEFT"), 1),
    **dict.fromkeys(("SRC_DIM_1", "SRC_DIM_2", "DST_DIM_2", "DST_CHANNELS"), 8),
}


def options(defines):
    return [f"-D{name}={value}" for name, value in defines.items()]


@pytest.fixture(scope="module")
def ported(tree):
    """As templates, so that one port serves every build."""
    return functools.cache(lambda name: must_port((tree("acl") / name).read_text(), source_vendor="arm").text)


def test_no_other_program_calls_arm_dot(tree):
    assert {path.name for path in tree("acl").glob("*.cl") if "arm_dot(" in path.read_text()} == {
        GEMM,
        DEPTHWISE,
    }


@pytest.mark.parametrize("accumulate", [{}, ACCUMULATE], ids=["arm_dot", "arm_dot_acc"])
@pytest.mark.parametrize(
    ("name", "defines", "kernels"),
    [
        (GEMM, MATRICES, {"gemmlowp_matrix_a_reduction_dot8", "gemmlowp_mm_reshaped_lhs_nt_rhs_t"}),
        (
            DEPTHWISE,
            FILTERS,
            {"dwc_3x3_native_quantized8_dot8_nchw", "dwc_3x3_reshaped_quantized8_dot8_stride1_nhwc"},
        ),
    ],
    ids=["gemm", "depthwise"],
)
def test_the_dot_product_kernels_build(name, defines, kernels, accumulate, ported, pocl):
    result = pocl.build(ported(name), options(defines | accumulate), timeout=TIMEOUT_S)
    assert result.ok, result.log
    assert kernels <= result.kernels.keys()


@pytest.mark.parametrize(
    ("element", "total", "dtype"), [("uchar", "uint", np.uint8), ("char", "int", np.int8)]
)
def test_a_quantised_product_agrees_with_numpy(element, total, dtype, ported, pocl):
    random, limits = np.random.default_rng(6), np.iinfo(dtype)
    left, right = (random.integers(limits.min, limits.max + 1, shape, dtype) for shape in ((M, K), (K, N)))
    matrices = (left, right, np.zeros((M, N), np.int32))
    arguments = [part for each in matrices for part in (each, *np.uint32([0, 0, each.strides[0], 0, 0]))]
    launch = Launch("gemmlowp_mm_native", (N // 4, M // 2), None, [*arguments, *np.uint32([0, 0, 0])])
    defines = MATRICES | ACCUMULATE | {"DATA_TYPE": element, "ACC_DATA_TYPE": total}
    result = pocl.run(ported(GEMM), options(defines), [launch], timeout=TIMEOUT_S)
    np.testing.assert_array_equal(result.buffers[0][12], left.astype(int) @ right)
