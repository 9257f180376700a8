"""oneDNN's templates, ported with no defines, then built with their host's and compared with NumPy."""

from functools import cache

import numpy as np
import pytest

from clport.device import Launch
from real.problem import noise, unwritten
from support.porting import must_port

pytestmark = pytest.mark.slow

TIMEOUT_S = 600
LANES = 16
TYPES = {"F32": ("float", np.float32), "S32": ("int", np.int32)}


@cache
def ported(root, name):
    path = root / "gpu/intel/ocl" / name
    return must_port(path.read_text(encoding="utf-8"), filename=str(path), include_dirs=[root]).text


def options(type_, **defines):
    """Returns what `set_data_type` and `def_data_type` define, and more."""
    for tensor in ("SRC", "DST"):
        defines |= {f"{tensor}_DATA_T": TYPES[type_][0], f"{tensor}_DT_{type_}": 1}
    return [f"-D{name}={value}" for name, value in {f"DT_{type_}": 1, "DETERMINISTIC": 0, **defines}.items()]


@pytest.mark.parametrize("type_", TYPES)
def test_sum_on_pocl(type_, tree, pocl):
    length, count = 1000, 3  # the last sub-group has no whole block
    inputs = np.rint(100 * noise(16, length, seed=1)).astype(TYPES[type_][1])
    scales = np.arange(1, 17, dtype=np.float32)
    launch = Launch("gen9_sum", (128,), (32,), [*inputs, np.zeros_like(inputs[0]), scales])
    defines = options(type_, VECT_DT_N=8, N_INPUTS=count, N_ELEMS=length)
    result = pocl.run(ported(tree("dnnl"), "gen9_sum.cl"), defines, [launch], timeout=TIMEOUT_S)
    np.testing.assert_array_equal(result.buffers[0][16], scales[:count] @ inputs[:count])


@pytest.mark.parametrize("is_log", [0, 1])
def test_softmax_on_pocl(is_log, tree, pocl):
    rows, length, group = 3, 512, 4 * LANES  # a lane takes 8 values
    values, one = noise(rows, length, seed=2), np.ones(1, np.float32)
    flags = "IS_NHWC IS_BLOCKED SUBGROUPS_REPEATED WITH_SRC_SCALES WITH_DST_SCALES"
    defines = options(
        "F32",
        **dict.fromkeys(flags.split(), 0),
        **dict.fromkeys(("IS_FWD", "IS_READ_ALIGNED", "IS_WRITE_ALIGNED", "SOFTMAX_AXIS_IDX"), 1),
        **dict.fromkeys(("SOFTMAX_AXIS_SIZE", "CHANNELS", "CHANNELS_PADDED"), length),
        **dict.fromkeys(("THREAD_BUF_SIZE", "REPEAT_SUBGRP_BUF_SIZE"), 8),
        SOFTMAX_BUF=8 * LANES,
        GROUP_SIZE=group,
        SUB_GROUP_SIZE=LANES,
        LOGSOFTMAX=is_log,
    )
    launch = Launch(
        "gen9_softmax_fwd", (rows * group,), (group,), [values, unwritten(rows, length), one, one]
    )
    result = pocl.run(ported(tree("dnnl"), "gen9_softmax.cl"), defines, [launch], timeout=TIMEOUT_S)
    expected = np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.buffers[0][1], np.log(expected) if is_log else expected, rtol=1e-5)
