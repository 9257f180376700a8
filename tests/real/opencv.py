"""Launches of OpenCV's kernels, with the work-groups that its host code uses."""

import math

import numpy as np

from clport.device import Launch, LocalMemory
from real.problem import Problem, ints, noise, softmax, unwritten

ALPHA, BETA = np.float32(1.5), np.float32(-0.5)
# The columns and rows of the product that one work-item computes, and the work-group.
GEMM_TILES = {
    "NN_sp": ((4, 8), (8, 4)),
    "NN": ((4, 8), (8, 4)),
    "NT": ((1, 8), (8, 16)),
    "TN": ((4, 8), (8, 4)),
    "TT": ((4, 8), (8, 4)),
}


def gemm(variant, m, n, k):
    a, b, c = noise(m, k, seed=1), noise(k, n, seed=2), noise(m, n, seed=3)
    stored = [a.T if variant[0] == "T" else a, b.T if variant[1] == "T" else b, c]
    arguments = [value for matrix in stored for value in (_padded(matrix), np.int32(0))]
    arguments += [*ints(m, n, k), ALPHA, BETA, *ints(*(matrix.shape[1] for matrix in stored))]
    if variant != "NT":
        arguments += ints(0, k)  # all of k in one launch
    tile, group = GEMM_TILES[variant]
    size = [math.ceil(extent / (t * g)) * g for extent, t, g in zip((n, m), tile, group, strict=True)]
    return Problem(
        f"gemm_{variant}_{m}x{n}x{k}",
        "opencv",
        "core/src/opencl/intel_gemm.cl",
        Launch(f"intelblas_gemm_buffer_{variant}", size, group, arguments),
        output=4,
        expected=_padded(ALPHA * (a.astype(np.float64) @ b) + BETA * c),
        sub_group_size=8,
    )


def _padded(matrix):
    """The kernels read whole tiles, also past a matrix's end."""
    return np.pad(matrix.ravel(), (0, 8192))


def softmax_over_channels(kernel):
    """Two loops with a reduction share 19 positions among 16 sub-groups, so only three go round twice."""
    images, channels, positions, width = 2, 300, 19, 16
    data = noise(images, channels, positions)
    scale = unwritten(images * positions * (1 + width))
    arguments = [*ints(images, channels, positions), scale, data, unwritten(*data.shape)]
    if kernel.endswith("_slm"):
        arguments += [LocalMemory(4 * positions * count) for count in (channels, 1, width)]
    return Problem(
        kernel,
        "opencv",
        "dnn/src/opencl/softmax_loss.cl",
        Launch(f"{kernel}_float", (width * width, images), (width * width, 1), arguments),
        output=5,
        expected=softmax(data, axis=1),
        sub_group_size=width,
        defines={"Dtype": "float", "DTYPE_MAX": "FLT_MAX"},
    )


UNIFORM = [
    *(gemm(variant, 64, 64, 48) for variant in GEMM_TILES),
    *(gemm(variant, 43, 52, 36) for variant in ("NN", "NT", "TN", "TT")),  # tiles cut short on every side
]
DIVERGENT = [softmax_over_channels("softmax_forward"), softmax_over_channels("softmax_forward_slm")]
