"""An ordinary OpenVINO program: runs a pretrained model on "GPU" and on "CPU", and prints how they compare.

Its arguments are the model's name, and its weights as a safetensors file.
"""

import json
import sys

import numpy as np
import openvino.opset13 as ops
from openvino import Core, Model
from safetensors.numpy import load_file

MASKED_SENTENCE = [101, 1996, 3007, 1997, 2605, 2003, 103, 1012, 102]
"""The tokens of "the capital of france is [MASK]."."""


def indices(*numbers):
    return np.array(numbers, np.int64)


def resnet18(weights):
    def convolution(x, name, norm, stride=1):
        filters = weights[f"{name}.weight"]
        pads = [filters.shape[-1] // 2] * 2
        y = ops.convolution(x, filters, [stride] * 2, pads, pads, [1, 1])
        statistics = (weights[f"{norm}.{each}"] for each in ("weight", "bias", "running_mean", "running_var"))
        return ops.batch_norm_inference(y, *statistics, 1e-5)

    def block(x, name, stride):
        y = ops.relu(convolution(x, f"{name}.conv1", f"{name}.bn1", stride))
        if stride > 1:
            x = convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return ops.relu(ops.add(x, convolution(y, f"{name}.conv2", f"{name}.bn2")))

    image = ops.parameter([1, 3, 224, 224], np.float32)
    x = ops.relu(convolution(image, "conv1", "bn1", 2))
    x = ops.max_pool(x, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0)
    for layer in range(1, 5):
        x = block(block(x, f"layer{layer}.0", min(layer, 2)), f"layer{layer}.1", 1)
    scores = ops.matmul(ops.reduce_mean(x, indices(2, 3)), weights["fc.weight"], False, True)
    data = np.random.default_rng(7).standard_normal((1, 3, 224, 224)).astype(np.float32)
    return Model([ops.add(scores, weights["fc.bias"])], [image]), data


def distilbert(weights):
    length, words = len(MASKED_SENTENCE), weights["distilbert.embeddings.word_embeddings.weight"]

    def dense(x, name):
        return ops.add(ops.matmul(x, weights[f"{name}.weight"], False, True), weights[f"{name}.bias"])

    def normalized(x, name):
        x = ops.mvn(x, indices(-1), True, 1e-12, "inside_sqrt")
        return ops.add(ops.multiply(x, weights[f"{name}.weight"]), weights[f"{name}.bias"])

    def attention(x, name):
        query, key, value = (
            ops.transpose(
                ops.reshape(dense(x, f"{name}.{each}_lin"), indices(1, length, 12, 64), False),
                indices(0, 2, 1, 3),
            )
            for each in "qkv"
        )
        scores = ops.softmax(ops.multiply(ops.matmul(query, key, False, True), np.float32(0.125)), 3)
        heads = ops.transpose(ops.matmul(scores, value, False, False), indices(0, 2, 1, 3))
        return dense(ops.reshape(heads, indices(1, length, 768), False), f"{name}.out_lin")

    tokens = ops.parameter([1, length], np.int32)
    positions = weights["distilbert.embeddings.position_embeddings.weight"][:length]
    x = normalized(ops.add(ops.gather(words, tokens, 0), positions), "distilbert.embeddings.LayerNorm")
    for name in (f"distilbert.transformer.layer.{each}" for each in range(6)):
        x = normalized(ops.add(x, attention(x, f"{name}.attention")), f"{name}.sa_layer_norm")
        hidden = ops.gelu(dense(x, f"{name}.ffn.lin1"), "erf")
        x = normalized(ops.add(x, dense(hidden, f"{name}.ffn.lin2")), f"{name}.output_layer_norm")
    x = normalized(ops.gelu(dense(x, "vocab_transform"), "erf"), "vocab_layer_norm")
    scores = ops.add(ops.matmul(x, words, False, True), weights["vocab_projector.bias"])
    return Model([scores], [tokens]), np.array([MASKED_SENTENCE], np.int32)


def compare(model, data):
    core, precision = Core(), {"INFERENCE_PRECISION_HINT": "f32"}
    actual, wanted = (core.compile_model(model, each, precision)([data])[0] for each in ("GPU", "CPU"))
    return {
        "error": float(np.abs(actual - wanted).max() / np.abs(wanted).max()),
        "best": actual.argmax(-1).ravel().tolist(),
        "expected_best": wanted.argmax(-1).ravel().tolist(),
    }


if __name__ == "__main__":
    build = {each.__name__: each for each in (resnet18, distilbert)}[sys.argv[1]]
    print(json.dumps(compare(*build(load_file(sys.argv[2])))))
