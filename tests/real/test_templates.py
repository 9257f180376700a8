"""Real templates, ported with no defines and then built as their host builds them."""

import numpy as np
import pytest

import clport
from clport.device import Launch
from real.problem import ints, noise, unwritten
from support.porting import must_port

pytestmark = pytest.mark.slow

TIMEOUT_S = 600
F32 = {"TYPE": 1, "Dtype": "float", "as_Dtype": "as_float", "DTYPE_MAX": "FLT_MAX"}
F32 |= {f"{prefix}Dtype{n}": f"{prefix}float{n}" for prefix in ("", "as_") for n in (2, 4, 8, 16)}
CHANNELS, FILTERS, SIDE, TAPS, LANES = 3, 20, 10, 3, 16
ALIGNED_FILTERS = 2 * LANES
CONVOLUTION = {
    **F32,
    "KERNEL_IDLF": 1,
    "convolve_simd": "convolve",
    "SIMD_SIZE": LANES,
    "APPLY_BIAS": 1,
    **dict.fromkeys(("KERNEL_WIDTH", "KERNEL_HEIGHT"), TAPS),
    **dict.fromkeys(("STRIDE_X", "STRIDE_Y", "DILATION_X", "DILATION_Y"), 1),
    **dict.fromkeys(("INPUT_PAD_W", "INPUT_PAD_H", "INPUT_PAD_RIGHT", "INPUT_PAD_BOTTOM"), 1),
    **dict.fromkeys(("INPUT_WIDTH", "INPUT_HEIGHT"), SIDE),
    **dict.fromkeys(("INPUT_PITCH", "OUTPUT_PITCH"), SIDE * SIDE),
    **dict.fromkeys(("INPUT_DEPTH", "TOTAL_INPUT_DEPTH_SIZE"), CHANNELS),
    **dict.fromkeys(("NUM_FILTERS", "TOTAL_OUTPUT_DEPTH"), FILTERS),
    "OUT_BLOCK_WIDTH": 4,
    "OUT_BLOCK_HEIGHT": 2,
    "INVEC_SIZE": 2 + TAPS - 1,
    "ALIGNED_NUM_FILTERS": ALIGNED_FILTERS,
    "FILTERS_IN_GROUP": 2,
    "LEFT_FILTERS": FILTERS % LANES,
}


def options(defines):
    return [f"-D{name}={value}" for name, value in defines.items()]


def ported(tree, name):
    return must_port((tree("opencv") / "dnn/src/opencl" / name).read_text(encoding="utf-8"), filename=name)


@pytest.mark.parametrize("name", ["gemm_buffer.cl", "gemm_image.cl", "softmax_loss.cl"])
def test_ocl4dnn_builds_on_pocl(name, tree, pocl):
    result = pocl.build(ported(tree, name).text, options(F32), timeout=TIMEOUT_S)
    assert result.ok, result.log


def test_ocl4dnn_convolution_on_pocl(tree, pocl):
    image, bias = noise(CHANNELS, SIDE, SIDE, seed=1), noise(FILTERS, seed=2)
    weights = noise(ALIGNED_FILTERS, CHANNELS, TAPS, TAPS, seed=3)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(image, ((0,), (1,), (1,))), (TAPS, TAPS), (1, 2)
    )
    expected = np.einsum("cyxij,fcij->fyx", windows, weights[:FILTERS]) + bias[:, None, None]
    # The host stores each tap of 16 filters together, one for each lane.
    by_lane = np.ascontiguousarray(weights.reshape(2, LANES, -1).transpose(0, 2, 1))
    buffers = (image, by_lane, bias, unwritten(FILTERS, SIDE, SIDE))
    arguments = [value for each in buffers for value in (each, *ints(0))] + [np.uint16(SIDE)] * 4
    launch = Launch("convolve", (3, 5, ALIGNED_FILTERS), (1, 1, LANES), arguments)
    source = ported(tree, "conv_layer_spatial.cl").text
    result = pocl.run(source, options(CONVOLUTION), [launch], timeout=TIMEOUT_S)
    np.testing.assert_allclose(result.buffers[0][6], expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("target", ["local", "khr", "nvidia"])
@pytest.mark.parametrize("name", ["llama", "opencv"])
def test_only_unported_builtins_block_a_file(name, target, tree):
    ports = {
        path.name: clport.rewrite(text, filename=path, target=target)
        for path in sorted(tree(name).rglob("*.cl"))
        if "sub_group" in (text := path.read_text(encoding="utf-8", errors="replace"))
    }
    errors = {
        (file, d.code) for file, port in ports.items() for d in port.diagnostics if d.severity == "error"
    }
    assert any(port.ok for port in ports.values())
    assert {(file, code) for file, code in errors if code != "CP101"} == set()


@pytest.fixture(scope="module")
def spatial(tree):
    return ported(tree, "conv_layer_spatial.cl").text


@pytest.mark.parametrize(
    ("variant", "rows", "lanes", "filters", "fused"),
    [
        ("32_1", 1, 8, 40, {"FUSED_CONV_TANH": 1}),
        ("32_2", 2, 8, 32, {"APPLY_BIAS": 0}),
        ("32_1_SIMD16", 1, 16, 48, {"FUSED_CONV_TANH": 1}),
        ("32_2_SIMD16", 2, 16, 32, {}),
    ],
)
def test_ocl4dnn_interleaved_convolution(variant, rows, lanes, filters, fused, spatial, tree, pocl, intel):
    """Its exchanges stand in pasted `LOOP` macros, and in the arguments of one that the fusions redefine."""
    defines = {
        name: value for name, value in CONVOLUTION.items() if name not in ("KERNEL_IDLF", "convolve_simd")
    }
    defines |= {
        "KERNEL_GEMM_LIKE": 1,
        f"GEMM_LIKE_CONV_{variant}": 1,
        "Conv_Interleaved": "convolve",
        **fused,
    }
    defines |= {"Dtype3": "float3", "WIDTH1": filters, "OUT_DEPTH": filters, "KERNEL_WIDTH_DIV2": TAPS // 2}
    defines |= {"TILE_N_LAST": filters % 32, "TILE_N_LAST_DIV8": filters % 32 // 8}
    defines |= {"OUT_PADDING_LEFT": 0, "OUT_PADDING_HEIGHT": 0}
    image, weights = noise(CHANNELS + 1, SIDE, SIDE, seed=1), noise(CHANNELS * TAPS * 4, 2 * filters, seed=2)
    bias = [noise(64, seed=3), *ints(0)] * defines["APPLY_BIAS"]
    arguments = [image, *ints(0, image.size), weights, *ints(0, weights.size), *bias]
    arguments += [unwritten(64, SIDE, SIDE), *ints(0, 64 * SIDE * SIDE), *[np.uint16(SIDE)] * 4]
    arguments += ints(SIDE * SIDE, filters * SIDE * SIDE, CHANNELS * SIDE * SIDE, SIDE * SIDE)
    size = (-(-filters // 32), -(-SIDE * SIDE // (rows * lanes)) * lanes, 1)
    launches = [Launch("convolve", size, (1, lanes, 1), arguments)]
    original = (tree("opencv") / "dnn/src/opencl/conv_layer_spatial.cl").read_text(encoding="utf-8")
    expected, got = (
        device.run(text, options(defines), launches, timeout=TIMEOUT_S).buffers[0][6 + len(bias)]
        for device, text in ((intel(), original), (pocl, spatial))
    )
    assert np.isfinite(expected[:filters]).all()
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)
