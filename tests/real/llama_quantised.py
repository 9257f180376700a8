"""Launches of llama.cpp's kernels for quantised weights.

Each format draws the numbers that its blocks stand for, and packs them, so no answer depends on unpacking.
"""

from typing import NamedTuple

import numpy as np

from clport.device import Launch
from real.llama import strides
from real.problem import Problem, ints, noise, unwritten

ROWS, STORED_ROWS, COLUMNS = 7, 8, 2


class Weights(NamedTuple):
    packed: np.ndarray
    values: np.ndarray


def integers(low, high, *shape, seed=0):
    return np.random.default_rng(seed).integers(low, high, shape)


def block_scales(blocks, seed):
    return (noise(STORED_ROWS, blocks, 1, seed=seed) / 16).astype(np.float16)


def bit_fields(codes, width, axis):
    """Packs the codes along an axis into one integer, the first in its lowest bits."""
    return sum(code << (width * place) for place, code in enumerate(np.moveaxis(codes, axis, 0)))


def weights(values, *fields):
    """A block is its fields in order: bytes, or a `half`."""
    stored = (each.view(np.uint8) if each.dtype == np.float16 else each.astype(np.uint8) for each in fields)
    packed = np.concatenate([each.reshape(*each.shape[:2], -1) for each in stored], -1)
    return Weights(packed.reshape(1, 1, STORED_ROWS, -1), values.reshape(STORED_ROWS, -1))


def q4_0(blocks):
    scale, codes = block_scales(blocks, 1), integers(0, 16, STORED_ROWS, blocks, 2, 16)
    return weights(scale[..., None] * (codes - 8), scale, bit_fields(codes, 4, axis=2))


def q8_0(blocks):
    scale, codes = block_scales(blocks, 1), integers(-128, 128, STORED_ROWS, blocks, 32)
    return weights(scale * codes, scale, codes)


def q4_k(blocks):
    """Each run of 32 has a factor and a minimum of 6 bits. Those of the last four runs are split up."""
    scale, minimum_scale = block_scales(blocks, 1), block_scales(blocks, 2)
    codes = integers(0, 16, STORED_ROWS, blocks, 8, 32)
    sixes = integers(0, 64, STORED_ROWS, blocks, 2, 8, seed=3)
    values = (scale * sixes[:, :, 0])[..., None] * codes - (minimum_scale * sixes[:, :, 1])[..., None]
    first, last = sixes[..., :4], sixes[..., 4:]
    fields = [scale, minimum_scale, first | (last >> 4 << 6), bit_fields(last & 15, 4, axis=2)]
    return weights(values, *fields, bit_fields(codes.reshape(STORED_ROWS, blocks, 4, 2, 32), 4, axis=3))


def q6_k(blocks):
    """Each run of 16 has a signed factor. The upper 2 bits of the codes are stored apart."""
    scale, codes = block_scales(blocks, 1), integers(0, 64, STORED_ROWS, blocks, 16, 16)
    factors = integers(-128, 128, STORED_ROWS, blocks, 16, seed=2)
    lower = bit_fields(codes.reshape(STORED_ROWS, blocks, 2, 2, 64) & 15, 4, axis=3)
    upper = bit_fields(codes.reshape(STORED_ROWS, blocks, 2, 4, 32) >> 4, 2, axis=3)
    return weights((scale * factors)[..., None] * (codes - 32), lower, upper, factors, scale)


def by_extents(packed, x):
    length = x.shape[-1]
    return ints(length, ROWS, 1, length, 1)


def by_strides(packed, x):
    return [*ints(x.shape[-1], ROWS), *strides(packed)[1:], np.int32(1), *strides(x)[1:]]


def mul_mv(file, kernel, matrix, describe, *, groups, sub_groups, offset=np.uint64):
    """The last work-group has a row too few."""
    x = noise(1, 1, COLUMNS, matrix.values.shape[1], seed=4)
    arguments = [each for data in (matrix.packed, x, unwritten(COLUMNS, ROWS)) for each in (data, offset(0))]
    arguments += [*describe(matrix.packed, x), *ints(ROWS, COLUMNS, 1, 1)]
    launch = Launch(kernel, (16 * groups, sub_groups * COLUMNS, 1), (16, sub_groups, 1), arguments)
    return Problem(kernel, "llama", file, launch, 4, x[0, 0] @ matrix.values[:ROWS].T)


def unshuffle_q4_0():
    """Splits structs of 18 bytes, and brings the codes of neighbouring weights into one byte."""
    blocks = 4
    matrix, count = q4_0(blocks), STORED_ROWS * blocks
    codes = np.rint(matrix.values.reshape(STORED_ROWS, blocks, 32) / block_scales(blocks, 1)).astype(int) + 8
    expected = bit_fields(codes.reshape(count, 16, 2), 4, axis=2)
    arguments = [matrix.packed, np.zeros((count, 16), np.uint8), unwritten(count, dtype=np.float16)]
    launch = Launch("kernel_convert_block_q4_0_noshuffle", (count,), (16,), arguments)
    return Problem(launch.kernel, "llama", "cvt.cl", launch, 1, expected, tolerance=0)


PROBLEMS = [
    mul_mv("mul_mv_q4_0_f32.cl", "kernel_mul_mat_q4_0_f32", q4_0(10), by_extents, groups=2, sub_groups=1),
    mul_mv("mul_mv_q8_0_f32.cl", "kernel_mul_mv_q8_0_f32", q8_0(6), by_strides, groups=1, sub_groups=2),
    mul_mv(
        "mul_mv_q4_k_f32.cl",
        "kernel_mul_mv_q4_K_f32",
        q4_k(3),
        by_strides,
        groups=2,
        sub_groups=1,
        offset=np.int32,
    ),
    mul_mv("mul_mv_q6_k_f32.cl", "kernel_mul_mv_q6_K_f32", q6_k(2), by_extents, groups=4, sub_groups=2),
    unshuffle_q4_0(),
]
