"""Launches of the kernels that llama.cpp runs only on Adreno, whose sub-groups have 64 lanes.

The host transposes the weights, so that neighbouring lanes read neighbouring rows.
"""

from typing import NamedTuple

import numpy as np

from clport.device import Launch
from clport.device.jobs import Image
from real.llama import buffers
from real.llama_half import halves, mul_mat_answer, mul_mat_arguments
from real.llama_quantised import bit_fields, integers
from real.problem import Problem, ints, noise, unwritten

WAVE = 64
BLOCK = 32


class Transposed(NamedTuple):
    words: np.ndarray
    """Four codes in each. A column is a row of `values`, as in `scales`."""
    scales: np.ndarray
    values: np.ndarray


def transposed(codes, scales, words):
    values = codes * scales.repeat(BLOCK, axis=1)
    return Transposed(words.T.copy(), scales.T.astype(np.float16, order="C"), values)


def short_scales(rows, blocks, largest):
    """With 4 bits or fewer, their product with a code fits in `half`."""
    return integers(1, largest + 1, rows, blocks, seed=1) / 64


def q4_0(rows, blocks, largest_scale=15):
    codes = integers(0, 16, rows, blocks * BLOCK)
    words = bit_fields(codes.reshape(rows, -1, 4), 4, axis=2).astype(np.uint16)
    return transposed(codes - 8, short_scales(rows, blocks, largest_scale), words)


def q8_0(rows, blocks, largest_scale=15, limit=128):
    codes = integers(-limit, limit, rows, blocks * BLOCK)
    return transposed(codes, short_scales(rows, blocks, largest_scale), codes.astype(np.int8).view(np.uint32))


def word_image(words):
    pixels = words.view(np.uint32).ravel()
    return Image("1d-buffer", (pixels.size,), "R", "UNSIGNED_INT32", pixels)


def vector_image(values):
    channel = "HALF_FLOAT" if values.dtype == np.float16 else "FLOAT"
    return Image("1d-buffer", (values.size // 4,), "RGBA", channel, values.reshape(-1, 4))


def gemv():
    """Four sub-groups share six blocks, so two of them broadcast for a round longer than the others."""
    rows, length = 4 * WAVE, 6 * BLOCK
    matrix, x = q4_0(rows, length // BLOCK), noise(length, seed=2)
    arguments = [word_image(matrix.words), matrix.scales, *buffers(vector_image(x), unwritten(rows))]
    arguments += ints(length, rows, 1, length, 1, rows, 1, 1, 1)
    launch = Launch("kernel_gemv_noshuffle_q4_0_f32", (2 * WAVE, 4, 1), (WAVE, 4, 1), arguments)
    file = "gemv_noshuffle_q4_0_f32.cl"
    defines = {"SIMDGROUP_WIDTH": str(WAVE), "VECTOR_SUB_GROUP_BROADCAST": "1"}
    return Problem(launch.kernel, "llama", file, launch, 4, matrix.values @ x, WAVE, defines)


def gemm(kind, matrix, describe):
    """It sums in `half`. These sums are all exact there, so the result must be too."""
    (rows, length), tokens, padded = matrix.values.shape, 13, 16
    x = integers(-2, 3, length, padded, seed=2).astype(np.float16)
    running_sums = np.cumsum(matrix.values[:, :, None] * x, axis=1)
    assert (running_sums == running_sums.astype(np.float16)).all()
    arguments = [matrix.words, matrix.scales, vector_image(x), unwritten(tokens, rows)]
    arguments += describe(*ints(rows, padded, length, tokens))
    launch = Launch(f"kernel_gemm_noshuffle_{kind}_f32", (padded // 8, rows // 4), (1, 2 * WAVE), arguments)
    file, expected = f"gemm_noshuffle_{kind}_f32.cl", running_sums[:, -1, :tokens].T
    return Problem(launch.kernel, "llama", file, launch, 3, expected, tolerance=0)


def gemm_by_dot_products(suffix, hold):
    """The last tiles of rows and of tokens are short."""
    rows, tokens, blocks = 70, 35, 3
    matrix = q8_0(rows, blocks)
    codes, scales = integers(-128, 128, tokens, blocks * BLOCK, seed=2), halves(tokens, blocks, seed=3)
    arguments = [hold(matrix.words), matrix.scales, codes.astype(np.int8), scales]
    arguments += [*buffers(unwritten(tokens, rows)), *ints(rows, tokens, blocks * BLOCK)]
    launch = Launch(f"kernel_gemm_noshuffle_q8_0_q8_1_dp4a{suffix}", (WAVE, 2, 2), (WAVE, 1, 1), arguments)
    expected = (codes * scales.repeat(BLOCK, axis=1)) @ matrix.values.T
    file = "gemm_noshuffle_q8_0_q8_1_dp4a.cl"
    return Problem(launch.kernel, "llama", file, launch, 4, expected, runs_on_intel=False)


def mul_mat_by_shuffles():
    """Each half of a sub-group sums a row with Qualcomm's shuffle."""
    a, b = halves(1, 1, 8, 160), noise(1, 2, 1, 160, seed=1)
    arguments = mul_mat_arguments(a, b, unwritten(1, 2, 1, 8))
    launch = Launch("kernel_mul_mat_f16_f32_l4_x8_pair", (WAVE, 1, 2), (WAVE, 1, 1), arguments)
    file, expected = "mul_mv_f16_f32_l4.cl", mul_mat_answer(a, b)
    return Problem(launch.kernel, "llama", file, launch, 4, expected, vendor="qcom", runs_on_intel=False)


PROBLEMS = [
    gemv(),
    gemm("q4_0", q4_0(8 * WAVE, 2, largest_scale=7), lambda m, n, k, tokens: [m, n, k, tokens]),
    gemm(
        "q8_0",
        q8_0(8 * WAVE, 2, largest_scale=2, limit=24),
        lambda m, n, k, tokens: [k, m, n, tokens, np.uint64(0)],
    ),
    gemm_by_dot_products("", lambda words: words),
    gemm_by_dot_products("_wimg", word_image),
    mul_mat_by_shuffles(),
]
