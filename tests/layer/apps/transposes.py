"""An ordinary OpenVINO program: transposes a 4-D tensor in every order, on "GPU" and with NumPy.

Its arguments are the tensor's extents.
"""

import json
import sys
from itertools import permutations

import numpy as np
import openvino.opset8 as ops
from openvino import Core, Model


def compare(shape):
    orders = list(permutations(range(4)))
    x = ops.parameter(shape, np.float32)
    model = Model([ops.transpose(x, np.array(each, np.int64)) for each in orders], [x])
    compiled = Core().compile_model(model, "GPU", {"INFERENCE_PRECISION_HINT": "f32"})
    data = np.random.default_rng(7).standard_normal(shape).astype(np.float32)
    results = zip(orders, compiled([data]).values(), strict=True)
    layers = (each.get_rt_info()["primitiveType"] for each in compiled.get_runtime_model().get_ordered_ops())
    return {
        "wrong": [order for order, actual in results if not np.array_equal(actual, data.transpose(order))],
        "kernels": sorted({str(getattr(each, "value", each)) for each in layers}),
    }


if __name__ == "__main__":
    print(json.dumps(compare(list(map(int, sys.argv[1:])))))
