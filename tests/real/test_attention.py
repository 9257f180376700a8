"""llama.cpp's attention templates, ported with no defines, give the numbers of their originals."""

import numpy as np
import pytest

from clport.device import Launch
from real.llama import buffers, extents, strides
from real.llama_half import halves
from real.llama_quantised import integers
from real.problem import ints, noise
from real.test_numbers import PRECISE_EXP, TIMEOUT_S, assert_close
from support.porting import must_port

pytestmark = pytest.mark.slow

DEPTH, HEADS, KEYS, LANES, SPLITS = 64, 4, 37, 16, 2
SIZES = {"DK": DEPTH, "DV": DEPTH, "BLOCK_M": 16, "BLOCK_N": 16, "FA_SG": LANES, "MQ_GQA": HEADS}
BYTES_OF_CODES = {"q4_0": 16, "q8_0": 32}


def cache(kind, seed):
    """Keys or values for one head. A quantised block is a scale and 32 codes."""
    scales = (halves(KEYS, DEPTH // 32, 1, seed=seed) / 64).view(np.uint8)
    codes = integers(0, 256, KEYS, DEPTH // 32, BYTES_OF_CODES[kind], seed=seed).astype(np.uint8)
    return np.concatenate([scales, codes], -1).reshape(1, 1, KEYS, -1)


def inputs(kind, queries):
    """Returns the tensors, and the arguments from the bias to the mask."""
    mask = halves(1, 1, queries, KEYS, seed=1)
    rest = [*np.float32([0, 1, 1]), np.int32(HEADS), np.float32(0), np.int32(1)]
    rest += [*buffers(mask), *strides(mask)[1:], *extents(mask)[2:]]
    return [noise(1, HEADS, queries, DEPTH), cache(kind, 2), cache(kind, 3)], rest


def whole(kind, suffix, queries, size, group, *more):
    tensors, rest = inputs(kind, queries)
    tensors.append(np.zeros((1, queries, HEADS, DEPTH), np.float32))
    arguments = [*buffers(*tensors), np.float32(0.1), *ints(queries, KEYS, 0, HEADS)]
    arguments += [*(each for tensor in tensors for each in strides(tensor)[1:]), *rest, *buffers(None), *more]
    return Launch(f"flash_attn_f32_{kind}{suffix}", (size, HEADS), (group, 1), arguments), 6


def split(kind, suffix):
    """Each split of the keys leaves its maximum, its sum and its part of the result."""
    tensors, rest = inputs(kind, 1)
    arguments = [*buffers(*tensors), np.float32(0.1), *ints(1, KEYS, HEADS)]
    arguments += [*(each for tensor in tensors for each in strides(tensor)[1:]), *rest]
    arguments += [np.zeros((HEADS, SPLITS, 2 + DEPTH), np.float32), *ints(SPLITS, -(-KEYS // SPLITS))]
    launch = Launch(f"flash_attn_f32_{kind}{suffix}", (4 * LANES, 1, SPLITS), (4 * LANES, 1, 1), arguments)
    return launch, len(arguments) - 3


@pytest.mark.parametrize(("kind", "parts"), [("q4_0", 1), ("q8_0", 2)])
def test_template_port_matches_the_original(kind, parts, tree, intel):
    source = (tree("llama") / f"flash_attn_f32_{kind}.cl").read_text(encoding="utf-8")
    runs = [
        whole(kind, "_q1_vec", 1, 4 * LANES, 4 * LANES),
        split(kind, "_q1_vec_mq_split"),
        split(kind, "_q1_vec_mq_split_c8"),
        whole(kind, "", 20, 32 * parts, 16 * parts, None),
    ]
    launches = [launch for launch, _ in runs]
    options = [*(f"-D{name}={size}" for name, size in SIZES.items()), f"-DN_SPLIT={parts}", PRECISE_EXP]
    port = must_port(source, target="local", sub_group_size=LANES, source_vendor="intel")
    expected = intel(LANES).run(source, [*options, "-cl-std=CL3.0"], launches, timeout=TIMEOUT_S).buffers
    found = intel().run(port.text, options, launches, timeout=TIMEOUT_S).buffers
    for (_, output), ours, theirs in zip(runs, found, expected, strict=True):
        assert theirs[output].any()
        assert_close(ours[output], theirs[output], 1e-4)
