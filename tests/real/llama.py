"""Launches of llama.cpp's f32 kernels.

A tensor has four dimensions. Kernels take its extents and its strides in bytes, innermost first.
"""

import numpy as np

from clport.device import Launch, LocalMemory
from real.problem import Problem, ints, noise, softmax, unwritten

EPSILON = np.float32(1e-5)
MXFP4_VALUES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])
ROW = 32
"""The work-items that the host gives each row on Intel's GPUs, in kernels that state no size."""


def buffers(*tensors):
    """Each is followed by its offset."""
    return [value for tensor in tensors for value in (tensor, np.uint64(0))]


def extents(tensor):
    return ints(*tensor.shape[::-1])


def strides(tensor):
    return [np.uint64(stride) for stride in tensor.strides[::-1]]


def group_per_row(kernel, tensor, group, arguments):
    batches, heads, rows, _ = tensor.shape
    return Launch(kernel, (rows * group, heads, batches), (group, 1, 1), arguments)


def soft_max(file, kernel, mask_type=np.float32):
    x, mask, sinks = noise(2, 2, 3, 100), noise(1, 1, 3, 100, seed=1).astype(mask_type), noise(2, seed=2)
    scale, slope_base = 0.5, 0.25
    arguments = [*buffers(x, mask, sinks, unwritten(*x.shape)), extents(x)[0], *strides(x)[1:]]
    arguments += [*extents(mask)[2:], *strides(mask)[1:], *strides(x)[1:]]
    arguments += [*np.float32([scale, 8, slope_base, 0]), np.int32(2)]
    logits = x * scale + slope_base ** np.array([1, 2]).reshape(2, 1, 1) * mask
    sink_column = np.broadcast_to(sinks.reshape(2, 1, 1), (2, 2, 3, 1))
    expected = softmax(np.concatenate([logits, sink_column], axis=-1), axis=-1)[..., :-1]
    launch = group_per_row(kernel, x, ROW, arguments)
    return Problem(kernel, "llama", file, launch, 6, expected, sub_group_size=ROW)


def normalise_rows(file, kernel, sub_groups, reduce):
    x = noise(2, 2, 3, 600)
    arguments = [*buffers(x, unwritten(*x.shape)), *extents(x), *strides(x)[1:], EPSILON]
    launch = group_per_row(kernel, x, 32 * sub_groups, [*arguments, LocalMemory(4 * sub_groups)])
    expected = x / np.sqrt(reduce(x * x, axis=-1, keepdims=True) + EPSILON)
    return Problem(f"{kernel}_in_{sub_groups}_sub_groups", "llama", file, launch, 2, expected)


def rms_norm_mul():
    x, weights = noise(2, 2, 3, 600), noise(1, 1, 1, 600, seed=1)
    arguments = [*buffers(x, weights, unwritten(*x.shape)), *extents(x), *strides(x)[1:]]
    arguments += [*extents(weights), *strides(weights)[1:], *strides(x)[1:], EPSILON, LocalMemory(4 * 32)]
    launch = group_per_row("kernel_rms_norm_mul", x, 128, arguments)
    expected = weights * x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + EPSILON)
    return Problem(launch.kernel, "llama", "rms_norm.cl", launch, 4, expected)


def group_norm():
    x = noise(5, 150) + 1
    arguments = [*buffers(x, unwritten(*x.shape)), *ints(x.size, x.shape[1]), EPSILON]
    launch = Launch("kernel_group_norm", (32 * len(x),), (32,), arguments)
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + EPSILON)
    return Problem(launch.kernel, "llama", "group_norm.cl", launch, 2, expected)


def reduce_rows(file, kernel, reduce):
    x, result = noise(2, 2, 3, 600), unwritten(2, 2, 3, 1)
    arguments = [*buffers(x, result), *extents(x), *strides(x)[1:], *strides(result)[1:]]
    expected = reduce(x.astype(np.float64), axis=-1, keepdims=True)
    return Problem(kernel, "llama", file, group_per_row(kernel, x, 64, arguments), 2, expected, 16)


def mul_mat(length):
    """Rows shorter than 128 take a loop of their own."""
    a, b = noise(1, 2, 5, length), noise(1, 2, 6, length, seed=1)
    arguments = [*buffers(a, b, unwritten(1, 2, 6, 5)), *extents(a)[:3], *strides(a)]
    arguments += [*extents(b)[:3], *strides(b), *ints(5, 6, 1, 1)]
    launch = Launch("kernel_mul_mat_f32_f32", (5 * ROW, 2, 2), (ROW, 1, 1), arguments)
    expected = b.astype(np.float64) @ a.swapaxes(2, 3)
    return Problem(f"{launch.kernel}_{length}", "llama", "mul_mv_f32_f32.cl", launch, 4, expected, ROW)


def cumsum():
    """Only the first of four sub-groups scans their totals."""
    x = noise(2, 2, 3, 120)
    arguments = [*buffers(x), unwritten(1), *buffers(unwritten(*x.shape)), *extents(x), *strides(x)]
    launch = group_per_row("kernel_cumsum_blk", x, 128, [*arguments, *np.uint32([1, 3, 2])])
    return Problem(launch.kernel, "llama", "cumsum.cl", launch, 3, np.cumsum(x.astype(np.float64), -1))


def mul_mv_mxfp4():
    """A sub-group reduces once for each of its two rows. In the last work-group they have 1 row and none."""
    rows, stored_rows, blocks = 5, 8, 10
    random = np.random.default_rng(0)
    exponents = random.integers(123, 127, (1, 1, stored_rows, blocks, 1), np.uint8)
    nibbles = random.integers(0, 256, (1, 1, stored_rows, blocks, 16), np.uint8)
    packed = np.concatenate([exponents, nibbles], -1).reshape(1, 1, stored_rows, -1)
    weights = MXFP4_VALUES[np.concatenate([nibbles & 15, nibbles >> 4], -1)] * 2.0 ** (exponents - 127.0)
    x = noise(1, 1, 3, 32 * blocks)
    arguments = [*buffers(packed, x, unwritten(3, rows)), extents(x)[0], *strides(packed)[1:]]
    arguments += [extents(x)[2], *strides(x)[1:], *ints(rows, 3, 1, 1), LocalMemory(4 * 16)]
    launch = Launch("kernel_mul_mv_mxfp4_f32", (2 * 16, 3 * 2, 1), (16, 2, 1), arguments)
    expected = x[0, 0] @ weights.reshape(stored_rows, -1)[:rows].T
    return Problem(launch.kernel, "llama", "mul_mv_mxfp4_f32.cl", launch, 4, expected)


UNIFORM = [
    soft_max("softmax_f32.cl", "kernel_soft_max"),
    soft_max("softmax_4_f32.cl", "kernel_soft_max_4"),
    normalise_rows("rms_norm.cl", "kernel_rms_norm", 2, np.mean),
    normalise_rows("l2_norm.cl", "kernel_l2_norm_f32", 2, np.sum),
    rms_norm_mul(),
    group_norm(),
    reduce_rows("sum_rows.cl", "kernel_sum_rows_f32", np.sum),
    reduce_rows("sum_rows.cl", "kernel_sum_rows_f32_4", np.sum),
    reduce_rows("mean.cl", "kernel_mean_f32", np.mean),
    mul_mat(70),
    mul_mat(200),
]
DIVERGENT = [cumsum(), mul_mv_mxfp4()]
# From four sub-groups on, lanes add up the partial sums through local memory with no barrier between steps.
LOCKSTEP = [
    normalise_rows("rms_norm.cl", "kernel_rms_norm", 4, np.mean),
    normalise_rows("l2_norm.cl", "kernel_l2_norm_f32", 8, np.sum),
]
