"""An ordinary OpenVINO program: runs small networks on "GPU" and on "CPU", and prints how they compare.

It knows nothing of clport, and runs under OpenVINO 2022 with Python 3.9 too.
"""

import json
import sys
import time

import numpy as np

try:
    import openvino.opset8 as ops
    from openvino import Core, Model, get_version
except ImportError:
    import openvino.runtime.opset8 as ops
    from openvino.runtime import Core, Model, get_version

RANDOM = np.random.default_rng(7)


def weights(*shape, fan_in):
    return ops.constant((RANDOM.standard_normal(shape) / np.sqrt(fan_in)).astype(np.float32))


def convolution(x, outputs, side, stride=1):
    inputs, pads = x.shape[1], [side // 2] * 2
    filters = weights(outputs, inputs, side, side, fan_in=inputs * side * side)
    y = ops.convolution(x, filters, [stride] * 2, pads, pads, [1, 1])
    return ops.relu(ops.add(y, weights(1, outputs, 1, 1, fan_in=10)))


def depthwise(x, stride=1):
    filters = weights(x.shape[1], 1, 1, 3, 3, fan_in=9)
    return ops.relu(ops.group_convolution(x, filters, [stride] * 2, [1, 1], [1, 1], [1, 1]))


def dense(x, outputs):
    inputs = list(x.shape)[-1]
    return ops.matmul(x, weights(inputs, outputs, fan_in=inputs), False, False)


def permuted(x, *order):
    return ops.transpose(x, np.array(order, np.int64))


def small(x):
    x = convolution(x, 16, 3)
    return [ops.softmax(ops.reshape(x, np.array([16, -1], np.int64), False), 1), x]


def plain(x):
    x = convolution(convolution(x, 32, 3, 2), 32, 3)
    x = ops.max_pool(x, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2]).output(0)
    x = convolution(ops.relu(x), 64, 1)
    pooled = ops.avg_pool(x, [4, 4], [0, 0], [0, 0], [4, 4], True)
    scores = dense(ops.reshape(pooled, np.array([x.shape[0], -1], np.int64), False), 100)
    return [ops.softmax(scores, 1), scores]


def separable(x):
    x = convolution(depthwise(convolution(x, 32, 3)), 48, 1)
    x = convolution(depthwise(x, 2), 32, 1)
    return [permuted(x, 0, 2, 3, 1)]


def attention(x):
    def heads():
        return permuted(ops.reshape(dense(x, 64), np.array([2, 48, 4, 16], np.int64), False), 0, 2, 1, 3)

    scores = ops.softmax(ops.matmul(heads(), heads(), False, True), 3)
    return [permuted(ops.matmul(scores, heads(), False, False), 0, 2, 1, 3)]


SHAPES = {small: (1, 16, 8, 8), plain: (1, 3, 32, 32), separable: (1, 3, 28, 28), attention: (2, 48, 64)}


def compare(core, network):
    x = ops.parameter(list(SHAPES[network]), np.float32)
    model = Model(network(x), [x])
    data = RANDOM.standard_normal(SHAPES[network]).astype(np.float32)
    has_hint = not get_version().startswith("2022")
    precision = {"INFERENCE_PRECISION_HINT": "f32"} if has_hint else {}
    start = time.perf_counter()
    compiled = core.compile_model(model, "GPU", precision)
    seconds = time.perf_counter() - start
    if "--compile-only" in sys.argv:
        return {"compile_seconds": seconds}
    expected = core.compile_model(model, "CPU", precision if has_hint else {"ENFORCE_BF16": "NO"})([data])
    pairs = zip(compiled([data]).values(), expected.values())  # noqa: B905 - Python 3.9
    layers = (each.get_rt_info()["primitiveType"] for each in compiled.get_runtime_model().get_ordered_ops())
    return {
        "error": float(np.max([np.abs(actual - wanted).max() for actual, wanted in pairs])),
        "kernels": sorted({str(getattr(each, "value", each)) for each in layers}),
        "compile_seconds": seconds,
    }


if __name__ == "__main__":
    chosen = [each for each in SHAPES if each.__name__ in sys.argv[1:]] or SHAPES
    shared = Core()
    print(json.dumps({each.__name__: compare(shared, each) for each in chosen}))
