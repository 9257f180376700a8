"""Launches of llama.cpp's f16 kernels."""

import numpy as np

from clport.device import Launch
from real.llama import ROW, buffers, extents, group_per_row, soft_max, strides
from real.problem import Problem, ints, noise, softmax, unwritten

HALF_STEP = 2.0**-10
"""The widest gap between neighbouring values, relative to them."""


def halves(*shape, seed=0):
    return noise(*shape, seed=seed).astype(np.float16)


def eighths(*shape, seed=0):
    """The product of two fits in `half`, so it does not matter whether a device rounds it."""
    return np.round(8 * halves(*shape, seed=seed)).clip(-45, 45) / 8


def mul_mat_arguments(a, b, result):
    """Consecutive heads of `b` share one of `a`."""
    arguments = [*buffers(a, b, result), *extents(a)[:3], *strides(a), *extents(b)[:3], *strides(b)]
    return [*arguments, *extents(result)[:2], *ints(b.shape[1] // a.shape[1], 1)]


def mul_mat_answer(a, b):
    return b.astype(np.float64) @ a.repeat(b.shape[1] // a.shape[1], axis=1).swapaxes(2, 3)


def mul_mat(types, a, b):
    """Rows shorter than 128 take a loop of their own. The second group of four columns breaks off."""
    arguments = mul_mat_arguments(a, b, unwritten(1, 2, 6, 5))
    launch = Launch(f"kernel_mul_mat_{types}", (5 * ROW, 2, 2), (ROW, 1, 1), arguments)
    name = f"{launch.kernel}_{a.shape[-1]}"
    return Problem(name, "llama", f"mul_mv_{types}.cl", launch, 4, mul_mat_answer(a, b), ROW)


def copy_to_half():
    """With ties, subnormals and overflow."""
    x = noise(1, 2, 3, 40) * np.exp2(np.arange(-26, 14, dtype=np.float32))
    x[0, 0, 0, :8] = [2049, 2051, 2049.001, 65519, 65520, -1e9, 2.0**-25, 3 * 2.0**-25]
    result = unwritten(*x.shape, dtype=np.float16)
    arguments = [*buffers(x, result), *extents(x), *strides(x), *extents(result), *strides(result)]
    launch = group_per_row("kernel_cpy_f32_f16", x, 16, arguments)
    with np.errstate(over="ignore"):
        return Problem(launch.kernel, "llama", "cpy.cl", launch, 2, x.astype(np.float16), tolerance=0)


def swiglu():
    """`exp` may be two steps off in `half`, and two roundings follow it."""
    gate, x, result = 3 * halves(3, 100), halves(3, 100, seed=1), unwritten(3, 100, dtype=np.float16)
    row = strides(x)[1]
    arguments = [*buffers(gate, x, result), row, row, extents(x)[0], row, *ints(0, 0)]
    launch = Launch("kernel_swiglu_f16", (3 * 32,), (32,), arguments)
    expected = gate / (1 + np.exp(-gate.astype(np.float64))) * x
    return Problem(launch.kernel, "llama", "glu.cl", launch, 4, expected, tolerance=3 * HALF_STEP)


def rope_neox():
    """The first 16 of a row's 24 values turn, as 8 complex numbers with their real parts first."""
    x, result = halves(1, 3, 2, 24), unwritten(1, 3, 2, 24, dtype=np.float16)
    positions, slowdowns, base = np.int32([1, 4, 9]), np.linspace(1, 2, 8, dtype=np.float32), 100
    arguments = [*buffers(x, positions, slowdowns, result), *extents(x), *strides(x)]
    arguments += [*extents(result), *strides(result), *ints(0, 16, 512)]
    arguments += [*np.float32([base, 1, 0, 1, 32, 1]), np.int32(0)]
    angles = positions.reshape(3, 1, 1) * base ** (-np.arange(8) / 8) / slowdowns
    turned = (x[..., :8] + 1j * x[..., 8:16]) * np.exp(1j * angles)
    expected = np.concatenate([turned.real, turned.imag, x[..., 16:]], -1)
    launch = group_per_row("kernel_rope_neox_f16", x, 8, arguments)
    # Intel's compiler refuses the mismatched pointer types in two other kernels of the file.
    return Problem(
        launch.kernel, "llama", "rope.cl", launch, 6, expected, tolerance=HALF_STEP, runs_on_intel=False
    )


def flash_attention(kernel, queries, keys):
    """Two heads share their keys and values. The last tile of keys is short."""
    heads, depth, group, scale = 2, 8, 16, 0.5
    q, mask = halves(1, heads, queries, depth), halves(1, 1, queries, keys, seed=1)
    k, v = (halves(1, 1, keys, depth, seed=seed) for seed in (2, 3))
    result = unwritten(1, queries, heads, depth, dtype=np.float16)
    arguments = [*buffers(q, k, v, result), np.float32(scale), *ints(queries, keys, 0, heads)]
    arguments += [stride for tensor in (q, k, v, result) for stride in strides(tensor)[1:]]
    arguments += [*np.float32([0, 1, 1]), np.int32(heads), np.float32(0), np.int32(1)]
    arguments += [*buffers(mask), *strides(mask)[1:], *extents(mask)[2:], *buffers(None)]
    launch = Launch(kernel, (-(-queries // group) * group, heads), (group, 1), arguments)
    expected = (softmax(scale * q.astype(np.float64) @ k.swapaxes(2, 3) + mask, -1) @ v).swapaxes(1, 2)
    # A sub-group smaller than the tile of queries makes the kernel use a barrier instead of lockstep.
    sizes = {"DK": depth, "DV": depth, "BLOCK_M": group, "BLOCK_N": 8, "FA_SG": 8 if queries > 1 else group}
    defines = {name: str(size) for name, size in sizes.items()}
    return Problem(kernel, "llama", "flash_attn_f16.cl", launch, 6, expected, None, defines, HALF_STEP)


PROBLEMS = [
    soft_max("softmax_f16.cl", "kernel_soft_max_f16", np.float16),
    soft_max("softmax_4_f16.cl", "kernel_soft_max_4_f16", np.float16),
    mul_mat("f16_f32", halves(1, 1, 5, 200), noise(1, 2, 6, 200, seed=1)),
    mul_mat("f16_f16", eighths(1, 2, 5, 70), eighths(1, 2, 6, 70, seed=1)),
    mul_mat("f16_f16", eighths(1, 2, 5, 200), eighths(1, 2, 6, 200, seed=1)),
    copy_to_half(),
    swiglu(),
    rope_neox(),
    flash_attention("flash_attn_f16", queries=20, keys=21),
    flash_attention("flash_attn_f16_q1", queries=1, keys=37),
]
