"""An OpenVINO program that compiles a chain of 3x3 convolutions for "GPU", for its kernels to be captured.

Its arguments are the batch, the channels and the side of the square images.
"""

import sys

import numpy as np
import openvino as ov
import openvino.opset13 as ops


def main(batch, channels, side):
    random = np.random.default_rng()
    node = image = ops.parameter([batch, channels, side, side], np.float32)
    for _ in range(12):  # with fewer, it keeps the plain layout and other kernels
        weights = ops.constant(random.standard_normal((channels, channels, 3, 3), np.float32))
        biases = ops.constant(random.standard_normal((1, channels, 1, 1), np.float32))
        node = ops.relu(ops.add(ops.convolution(node, weights, [1, 1], [1, 1], [1, 1], [1, 1]), biases))
    # With a mean at the end, as in ResNet, it does not block the batch too.
    node = ops.reduce_mean(node, np.int64([2, 3]), keep_dims=True)
    ov.Core().compile_model(ov.Model([node], [image]), "GPU", {"INFERENCE_PRECISION_HINT": "f32"})


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
