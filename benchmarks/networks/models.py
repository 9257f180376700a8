"""A PyTorch program that exports one network to ONNX, and then times it when told to.

The weights are random, with batch statistics taken from data, so that outputs are of the order of 1.
"""

import json
import statistics
import sys
import time

import numpy as np
import torch


class Bert(torch.nn.Module):
    def __init__(self):
        import transformers

        super().__init__()
        self.model = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)

    def forward(self, tokens):
        return self.model.encoder(self.model.embeddings(tokens))[0]


def vision_model(name):
    import torchvision

    model = getattr(torchvision.models, name)().cuda()
    for path, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            if path.endswith("bn3"):  # as after training, a residual branch is smaller than its trunk
                torch.nn.init.constant_(module.weight, 0.25)
        elif path == "heads.head":  # ViT's starts at zero
            module.reset_parameters()
    with torch.no_grad():
        model.train()(torch.randn(16, 3, 224, 224).cuda())
    return model


def main(path, name, batch):
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.mha.set_fastpath_enabled(False)
    if name == "bert":
        model, data = Bert().cuda().eval(), torch.randint(30000, (int(batch), 128))
    else:
        model, data = vision_model(name).eval(), torch.randn(int(batch), 3, 224, 224)
    torch.onnx.export(model, (data.cuda(),), f"{path}.onnx", dynamo=False, opset_version=17)

    @torch.no_grad()
    def infer():
        start = time.perf_counter()
        return model(data.cuda()).cpu(), time.perf_counter() - start

    np.savez(f"{path}.npz", input=data.numpy(), output=infer()[0].numpy())
    print("ready", flush=True)
    sys.stdin.readline()
    print(json.dumps({"ms": round(1e3 * statistics.median([infer()[1] for _ in range(25)][5:]), 3)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
