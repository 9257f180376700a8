"""An ordinary OpenCV program: a matrix product and a convolution in OpenCL, each against the CPU's result."""

import json

import cv2
import numpy as np

RANDOM = np.random.default_rng(3)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def product(rows, inner, columns, flags=0):
    a = normal(*(inner, rows) if flags & cv2.GEMM_1_T else (rows, inner))
    b = normal(*(columns, inner) if flags & cv2.GEMM_2_T else (inner, columns))
    c = normal(rows, columns)
    result = cv2.gemm(cv2.UMat(a), cv2.UMat(b), 1.5, cv2.UMat(c), 0.5, cv2.UMat(c.copy()), flags)
    return float(np.abs(result.get() - cv2.gemm(a, b, 1.5, c, 0.5, flags=flags)).max())


def field(number, value):
    """Returns an encoded field of a protocol buffer, which is all that an ONNX file is."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(number, *values):
    return b"".join(field(number, each) for each in values)


def model(weights, shape):
    def tensor(name, extents):
        dimensions = fields(1, *(field(1, each) for each in extents))
        return field(1, name) + field(2, field(1, field(1, 1) + field(2, dimensions)))

    def numbers(name, *values):
        return field(1, name) + fields(8, *values) + field(20, 7)

    attributes = fields(5, numbers(b"kernel_shape", 3, 3), numbers(b"pads", 1, 1, 1, 1))
    node = fields(1, b"x", b"w") + field(2, b"y") + field(4, b"Conv") + attributes
    stored = fields(1, *weights.shape) + field(2, 1) + field(8, b"w") + field(9, weights.tobytes())
    ends = field(11, tensor(b"x", shape)) + field(12, tensor(b"y", (1, len(weights), *shape[2:])))
    return field(1, 7) + field(7, field(1, node) + field(5, stored) + ends) + field(8, field(2, 13))


def convolution(target, data, weights):
    network = cv2.dnn.readNetFromONNX(np.frombuffer(model(weights, data.shape), np.uint8))
    network.setPreferableBackend(cv2.dnn.DNN_BACKEND_OPENCV)
    network.setPreferableTarget(target)
    network.setInput(data)
    return network.forward()


if __name__ == "__main__":
    errors = {"gemm": product(64, 64, 64), "non-uniform gemm": product(72, 40, 52)}
    errors["transposed gemm"] = product(64, 64, 64, cv2.GEMM_2_T)
    problem = normal(1, 8, 24, 24), normal(32, 8, 3, 3) / 8
    difference = convolution(cv2.dnn.DNN_TARGET_OPENCL, *problem) - convolution(
        cv2.dnn.DNN_TARGET_CPU, *problem
    )
    errors["convolution"] = float(np.abs(difference).max())
    print(json.dumps(errors))
