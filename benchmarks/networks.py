"""OpenVINO on a GPU, with and without `clport run`, against PyTorch. Needs torchvision and onnx too.

    python -m benchmarks.networks [--profile] [NAME...]

The weights are random, with batch statistics taken from data, so that outputs are of the order of 1.
All programs compile at once, and are then timed one after another.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torchvision

INFER = Path(__file__).with_name("infer.py")


class Case(NamedTuple):
    network: str
    batch: int
    precision: str = "f32"
    has_baseline: bool = False

    @property
    def name(self):
        return f"{self.network}-{self.batch}-{self.precision}"


CASES = (
    Case("resnet50", 1, has_baseline=True),
    Case("resnet50", 32, has_baseline=True),
    Case("resnet50", 1, "f16"),
    Case("mobilenet_v2", 1),
    Case("encoder", 2),
)


def network(name):
    torch.manual_seed(0)
    if name == "encoder":
        layer = torch.nn.TransformerEncoderLayer(256, 8, 1024, batch_first=True)
        return torch.nn.TransformerEncoder(layer, 4, enable_nested_tensor=False).eval().cuda(), (128, 256)
    model = getattr(torchvision.models, name)().cuda()
    for path, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            if path.endswith("bn3"):  # as after training, a residual branch is smaller than its trunk
                torch.nn.init.constant_(module.weight, 0.25)
    with torch.no_grad():
        model.train()(torch.randn(16, 3, 224, 224).cuda())
    return model.eval(), (3, 224, 224)


def export(case, path):
    """Gives a function that times PyTorch, with transfers."""
    model, shape = network(case.network)
    data = torch.randn(case.batch, *shape)
    torch.onnx.export(model, (data.cuda(),), f"{path}.onnx", dynamo=False, opset_version=17)

    @torch.no_grad()
    def infer():
        start = time.perf_counter()
        return model(data.cuda()).cpu(), time.perf_counter() - start

    np.savez(f"{path}.npz", input=data.numpy(), output=infer()[0].numpy())
    return lambda: 1e3 * statistics.median([infer()[1] for _ in range(25)][5:])


def start(prefix, path, case, mode):
    command = [*prefix, sys.executable, INFER, path, case.precision, mode]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def result_of(process):
    lines = process.communicate("go\n")[0].splitlines()
    return json.loads(lines[-1]) if lines and not process.returncode else {"failed": process.returncode}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the cases' names")
    parser.add_argument("--profile", action="store_true", help="give the time of each kind of kernel")
    parser.add_argument("--flags", action="append", help="for `clport run`; each is a run of its own")
    parser.add_argument("--json", type=Path, help="write every figure here")
    arguments = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.mha.set_fastpath_enabled(False)
    mode = "profile" if arguments.profile else "time"
    cases = [each for each in CASES if any(part in each.name for part in arguments.names or [""])]
    results, processes, rivals = {}, {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            path = Path(folder, case.name)
            rivals[case] = export(case, path)
            for flags in arguments.flags or [""]:
                prefix = [sys.executable, "-m", "clport", "run", "--as", "intel", *flags.split(), "--"]
                processes[case, f"clport {flags}".strip()] = start(prefix, path, case, mode)
            if case.has_baseline:
                processes[case, "as shipped"] = start([], path, case, mode)
        for process in processes.values():
            while process.stdout.readline() not in ("ready\n", ""):
                continue
        for (case, label), process in processes.items():
            found = results[f"{case.name}, {label}"] = result_of(process)
            print(f"{case.name}, {label}:", {key: found[key] for key in found if key != "layers"}, flush=True)
        for case, rival in rivals.items():
            print(
                f"{case.name}, PyTorch with cuDNN in f32 on {torch.cuda.get_device_name()}: {rival():.3f} ms"
            )
    if arguments.json:
        arguments.json.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
